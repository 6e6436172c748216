use std::fmt::Display;

use pothook::prelude::*;
use pothook::testing::render;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::after;

#[hook]
fn use_setting<T: Serialize + DeserializeOwned + Default, const N: usize>(key: &str) -> T {
    use_persistent_state(format!("{key}{N}"), T::default()).0
}

#[hook]
fn use_first_word(text: &str) -> &str {
    use_instruction(text);
    text.split(' ').next().unwrap_or_default()
}

#[hook]
fn use_labelled<'a>(
    label: &'a str,
    (mut count, _): (u8, u8),
    value: impl Display + 'a,
) -> impl Display + 'a {
    count += use_setting::<u8, 2>("count");
    format!("{label}{count}{value}")
}

#[hook]
fn use_cheap_model() -> Option<()> {
    use_delivery().body().strip_prefix("cheap")?;
    use_model("test/cheap");
    Some(())
}

#[test]
fn generic_borrowed_and_impl_trait_hooks() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let text = String::from("hello there");
        format!(
            "{} {}",
            use_setting::<u8, 1>("n"),
            use_labelled(use_first_word(&text), (1, 0), '!')
        )
    }
    assert_eq!(
        render(subject()).state("n1", 5).run().unwrap().prompt(),
        "5 hello1!\n\nhello there"
    );
}

#[test]
fn a_model_from_a_custom_hook() {
    #[agent]
    fn subject() {
        if use_cheap_model().is_none() {
            use_model("test/dear");
        }
    }
    assert_eq!(after(subject(), "cheap").model().spec(), "test/cheap");
    assert_eq!(after(subject(), "other").model().spec(), "test/dear");
}

#[test]
fn full_paths_and_renames_that_keep_the_prefix() {
    use pothook::use_instruction as use_note;

    #[agent]
    fn subject() {
        ::pothook::prelude::use_model("test/model");
        use_note("note");
        self::use_first_word("word");
    }
    assert_eq!(after(subject(), "hi").prompt(), "note\n\nword");
}

#[tokio::test]
async fn hooks_from_another_crate_with_a_renamed_dependency() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        other_crate::use_visits().to_string()
    }
    let rendered = after(subject(), "hi");
    assert_eq!((rendered.prompt(), after(other_crate::doorman(), "hi").prompt()), ("7", "7"));
    let run =
        rendered.call("repeat", serde_json::json!({ "word": "ab", "times": 2 })).await.unwrap();
    assert_eq!(run.output, "abab");
}

#[test]
fn initial_data_of_a_local_type_under_an_alias() {
    #[agent]
    fn subject() -> String {
        #[derive(serde::Deserialize, schemars::JsonSchema)]
        struct Local {
            name: String,
        }
        type Alias = Local;

        use_model("test/model");
        use_initial_data::<Local>().name + &use_initial_data::<Alias>().name
    }
    #[agent(initial_data = u8)]
    fn inferred() -> String {
        use_model("test/model");
        let number: u8 = use_initial_data();
        number.to_string()
    }
    assert_eq!(
        render(subject()).initial_data(serde_json::json!({ "name": "a" })).run().unwrap().prompt(),
        "aa"
    );
    assert_eq!(render(inferred()).initial_data(3).run().unwrap().prompt(), "3");
}
