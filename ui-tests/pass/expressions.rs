use pothook::prelude::*;

use super::after;

#[test]
fn hooks_as_arguments_in_conditions_and_in_struct_fields() {
    struct Pair {
        id: String,
        count: u8,
    }

    #[agent]
    fn subject() -> String {
        use_model(use_persistent_state("model", "test/inner".to_owned()).0);
        if use_delivery().body() == "hi" && use_persistent_state("flag", true).0 {
            use_instruction(use_conversation_id());
        }
        let pair = Pair { id: use_conversation_id(), count: use_persistent_state("count", 2).0 };
        pair.id.repeat(pair.count.into())
    }
    let rendered = after(subject(), "hi");
    assert_eq!((rendered.model().spec(), rendered.prompt()), ("test/inner", "testtest\n\ntest"));
}

#[test]
fn hooks_inside_format_vec_and_json() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let mut list = vec![use_persistent_state("a", 1).0; 2];
        list.extend(vec![use_persistent_state("b", 2).0, 3].into_boxed_slice());
        let object = serde_json::json!({
            "id": use_conversation_id(),
            "nested": { "list": [null, use_persistent_state::<u8>("c", 4).0, { "x": use_delivery().body() }] },
        });
        assert!(!use_conversation_id().is_empty(), "{}", use_delivery().body());
        format!(
            "{list:?} {object} {} {named}",
            use_conversation_id(),
            named = use_delivery().body()
        )
    }
    let expected = r#"[1, 1, 2, 3] {"id":"test","nested":{"list":[null,4,{"x":"hi"}]}} test hi"#;
    assert_eq!(after(subject(), "hi").prompt(), expected);
}

#[test]
fn locals_may_share_the_names_of_expansions() {
    /// Add.
    #[tool]
    fn add(input: u8, context: u8, output: u8) -> u8 {
        input + context + output
    }

    #[agent]
    fn subject() -> String {
        let (frame, agent, add) = ("f", "a", add());
        use_model("test/model");
        use_tool(add);
        format!("{frame}{agent}")
    }
    let subject = after(subject(), "hi");
    assert_eq!((subject.prompt(), subject.tool_names()), ("fa", vec!["add"]));
}
