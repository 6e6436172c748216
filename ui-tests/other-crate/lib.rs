//! A library of public hooks, tools and agents. It depends on pothook under another name, and on
//! neither serde nor schemars.

use renamed::{agent, hook, tool, use_model, use_persistent_state, use_tool};

/// Repeat a word.
#[tool(crate = "renamed")]
pub fn repeat(word: String, times: u8) -> String {
    word.repeat(times.into())
}

/// Offers `repeat`, and returns the number of visits.
#[hook(crate = "renamed")]
pub fn use_visits() -> u32 {
    use_tool(repeat());
    use_persistent_state("visits", 7).0
}

/// Counts visits.
#[agent(crate = "renamed")]
pub fn doorman() -> String {
    use_model("test/model");
    use_visits().to_string()
}
