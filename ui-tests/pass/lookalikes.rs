use std::cell::Cell;

use pothook::prelude::*;

use super::after;

struct Client(u8);

impl Client {
    fn use_default() -> Self {
        Self(1)
    }

    fn use_tls(self) -> Self {
        Self(self.0 + 1)
    }
}

fn use_colour() -> bool {
    true
}

#[test]
fn methods_locals_and_functions_named_like_hooks() {
    #[agent]
    fn subject() -> String {
        fn use_nested() -> u8 {
            4
        }

        use_model("test/model");
        let use_closure = || 3;
        let client = Client::use_default().use_tls();
        format!(
            "{} {} {} {} {}",
            client.0,
            use_closure(),
            use_nested(),
            (use_colour)(),
            stringify!(use_model())
        )
    }
    assert_eq!(after(subject(), "hi").prompt(), "2 3 4 true use_model()");
}

#[test]
fn a_shadowed_setter_name() {
    #[agent]
    fn subject() -> String {
        use_model("test/model");
        let (count, set) = use_persistent_state("count", 1);
        use_tool(Tool::new("reset", "Reset.", async move |(), _| Ok(set.set(0)?)));
        for set in [Cell::new(0), Cell::new(1)] {
            set.set(2);
        }
        let set = Cell::new(count);
        set.set(5);
        set.get().to_string()
    }
    assert_eq!(after(subject(), "hi").prompt(), "5");
}
