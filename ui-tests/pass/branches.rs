use pothook::prelude::*;

use super::after;

fn named(name: &str) -> Tool<()> {
    Tool::new(name, "A tool.", async |(), _| Ok(()))
}

#[test]
fn tools_state_and_event_hooks_under_conditions() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        if use_delivery().body() == "on" {
            use_tool(named("extra"));
            use_agent_start(async |_| Ok(()));
            use_agent_finish(async |_| Ok(()));
            use_response_start(|_| ());
            use_response_finish(|_| ());
            return use_persistent_state("key", "kept".to_owned()).0;
        }
        String::new()
    }
    let (on, off) = (after(subject(), "on"), after(subject(), "off"));
    assert_eq!((on.tool_names(), on.prompt()), (vec!["extra"], "kept"));
    assert_eq!((off.tool_names(), off.prompt()), (vec![], ""));
}

#[test]
fn tools_in_loops() {
    #[agent]
    fn subject() {
        use_model("test/model");
        for name in ["a", "b"] {
            use_tool(named(name));
        }
        let mut names = vec!["d", "c"];
        let mut next = || named(names.pop().unwrap());
        use_tool(next());
        use_tool(next());
    }
    assert_eq!(after(subject(), "hi").tool_names(), ["a", "b", "c", "d"]);
}

#[test]
fn a_model_once_in_each_branch() {
    #[agent]
    fn subject() -> &'static str {
        let delivery = use_delivery();
        let Some(word) = delivery.body().strip_prefix('/') else {
            use_model("test/plain");
            return "early";
        };
        match word {
            "a" => use_model("test/a"),
            "never" => unreachable!(),
            "exit" => std::process::exit(1),
            _ if word.len() > 3 => use_model("test/long"),
            _ => 'short: {
                if word.is_empty() {
                    use_model("test/empty");
                    break 'short;
                }
                use_model("test/short");
            }
        }
        "late"
    }
    let models = ["x", "/a", "/long", "/", "/b"]
        .map(|message| after(subject(), message).model().spec().to_owned());
    assert_eq!(models, ["test/plain", "test/a", "test/long", "test/empty", "test/short"]);
}

#[test]
fn one_name_in_exclusive_branches() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let value = if use_delivery().body() == "a" {
            use_tool(Tool::new("same", "The first.", async |(), _| Ok(1)));
            use_data_writer::<u8>("part");
            use_persistent_state("key", 1).0
        } else {
            use_tool(Tool::new("same", "The second.", async |(), _| Ok(2)));
            use_data_writer::<u8>("part");
            use_persistent_state("key", 2).0
        };
        value.to_string()
    }
    assert_eq!((after(subject(), "a").prompt(), after(subject(), "b").prompt()), ("1", "2"));
}

#[test]
fn one_name_in_two_ifs_is_left_to_the_run() {
    #[agent]
    fn subject() {
        use_model("test/model");
        if use_delivery().body().contains('a') {
            use_persistent_state("key", 1);
        }
        if use_delivery().body().contains('b') {
            use_persistent_state("key", 2);
        }
    }
    assert_eq!(after(subject(), "a").prompt(), "");
    let error = pothook::testing::render(subject()).delivery("ab").run().unwrap_err().to_string();
    assert_eq!(error.matches("branches.rs:").count(), 2, "{error}");
}

#[test]
fn cfg_on_statements_and_arms() {
    #[agent]
    fn subject() -> String {
        #[cfg(test)]
        use_model("test/on");
        #[cfg(not(test))]
        use_model("test/off");
        #[cfg(test)]
        let (value, _) = use_persistent_state("key", 1);
        #[cfg(not(test))]
        let (value, _) = use_persistent_state("key", 2);
        #[cfg(not(test))]
        let _ = use_initial_data::<Missing>();
        match value {
            #[cfg(not(test))]
            0 => return String::new(),
            1 => use_instruction("one"),
            _ => use_instruction("other"),
        }
        use_data_writer::<u8>("part");
        value.to_string()
    }
    let rendered = after(subject(), "hi");
    assert_eq!((rendered.model().spec(), rendered.prompt()), ("test/on", "1\n\none"));
}
