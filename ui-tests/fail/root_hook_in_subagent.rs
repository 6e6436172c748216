use pothook::prelude::*;

/// Looks things up.
#[subagent]
fn researcher() {
    use_model("openai/gpt-5-mini");
    use_persistent_state("count", 0);
    use_data_writer::<u8>("progress");
    use_agent_start(async |_| Ok(()));
    use_response_finish(|_| ());
}

fn main() {}
