//! rig's streaming agent, which stores nothing.

use futures_util::StreamExt;
use rig::agent::MultiTurnStreamItem;
use rig::providers::openai::OpenAIConfig;
use rig::tool::PortableTool;
use rig::{Agent, AgentBuilder};

use crate::{Contender, DESCRIPTION, MESSAGE, Outcome, PROMPT, Sum, Terms, check};

struct Add(serde_json::Value);

impl PortableTool for Add {
    const NAME: &'static str = "add";
    type Args = Terms;
    type Output = Sum;
    type Error = std::convert::Infallible;

    fn description(&self) -> String {
        DESCRIPTION.into()
    }

    fn parameters(&self) -> serde_json::Value {
        self.0.clone()
    }

    async fn call(&self, terms: Terms) -> Result<Sum, Self::Error> {
        Ok(terms.sum())
    }
}

pub(crate) fn start(url: &str) -> Agent {
    let model = OpenAIConfig::new("lab").with_base_url(url).client().chat("huge");
    let add = Add(schemars::schema_for!(Terms).to_value());
    AgentBuilder::new(model).preamble(PROMPT).default_max_turns(5).tool(add).build()
}

impl Contender for Agent {
    async fn submit(&self, _: u32) -> Outcome<()> {
        let mut items = self.prompt(MESSAGE).stream();
        while let Some(item) = items.next().await {
            if let MultiTurnStreamItem::FinalResponse(response) = item? {
                return check(&response.output());
            }
        }
        Err("no reply".into())
    }
}
