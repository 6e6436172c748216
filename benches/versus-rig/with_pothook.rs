//! pothook, with its database in memory.

use pothook::Event;
use pothook::prelude::*;

use crate::{Contender, DESCRIPTION, MESSAGE, Outcome, PROMPT, Terms, check};

#[agent]
fn adder() -> &'static str {
    use_model("lab/huge");
    use_tool(Tool::new("add", DESCRIPTION, async |terms: Terms, _| Ok(terms.sum())));
    PROMPT
}

pub(crate) async fn start(url: &str) -> Outcome<Runtime> {
    let provider = OpenAiCompatible::new("lab", url).api_key("lab");
    Ok(Runtime::builder().provider(provider).agent(adder()).start().await?)
}

impl Contender for Runtime {
    async fn submit(&self, number: u32) -> Outcome<()> {
        let chat = self.conversation(adder(), number.to_string());
        let mut events = chat.stream(&chat.dispatch(MESSAGE).await?);
        while let Some(event) = events.next().await {
            if let Event::Completed(reply) = event? {
                return check(reply.text());
            }
        }
        Err("no reply".into())
    }
}
