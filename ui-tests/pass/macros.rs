use pothook::prelude::*;

use super::after;

macro_rules! simple_agent {
    ($name:ident, $model:literal, $key:expr, $extra:expr) => {
        #[agent]
        fn $name() -> String {
            use_model($model);
            let (value, _) = use_persistent_state($key, 1);
            format!("{value} {}", $extra)
        }
    };
}

macro_rules! agent_with_body {
    ($name:ident, $body:block) => {
        #[agent]
        fn $name() -> String $body
    };
}

macro_rules! give_up {
    () => {
        panic!("gave up")
    };
}

simple_agent!(first, "test/first", "a", use_conversation_id());
agent_with_body!(second, {
    use_model("test/second");
    use_delivery().body().to_owned()
});

#[test]
fn agents_made_by_macro_rules() {
    let (first, second) = (after(first(), "hi"), after(second(), "hi"));
    assert_eq!((first.model().spec(), first.prompt()), ("test/first", "1 test"));
    assert_eq!((second.model().spec(), second.prompt()), ("test/second", "hi"));
}

#[test]
fn a_branch_that_ends_in_an_unknown_macro() {
    #[agent]
    fn subject() {
        match use_delivery().body() {
            "hi" => use_model("test/model"),
            _ => give_up!(),
        }
    }
    assert_eq!(after(subject(), "hi").model().spec(), "test/model");
}

#[test]
fn a_local_macro_beside_a_local_initial_data_type_and_a_constant_name() {
    #[agent]
    fn subject() -> String {
        macro_rules! two {
            () => {
                2
            };
        }
        const TIMES: usize = two!();
        const PART: &str = "part";

        use_model("test/model");
        let writers = if use_delivery().body() == "hi" {
            vec![use_data_writer::<u8>(PART)]
        } else {
            vec![use_data_writer::<u8>(PART); two!()]
        };
        use_initial_data::<Option<String>>().unwrap_or_else(|| "a".repeat(TIMES + writers.len()))
    }
    assert_eq!(after(subject(), "hi").prompt(), "aaa");
}
