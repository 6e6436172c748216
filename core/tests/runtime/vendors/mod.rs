//! The vendors' documented rules, each held up by a mock that refuses whatever breaks one.

pub mod answers;
mod errors;
mod file_rules;
mod hosted_tools;
mod in_place;
pub mod mock;
mod readme;
mod reconciliation;
mod result_files;
mod rules;
mod schema_rules;
mod settings;
mod thinking;
mod tour;
mod typed_answers;

use std::sync::{Arc, Mutex, MutexGuard};

use answers::Say;
use mock::Mock;
use pothook::prelude::*;
use pothook::provider::{AnthropicMessages, Gemini, OpenAiResponses};
use pothook::{Conversation, RuntimeBuilder};
use serde_json::{Value, json};

use crate::support::*;

/// What the agent declares. A test may change it between messages.
#[derive(Clone)]
struct Declared(Arc<Mutex<Declarations>>);

struct Declarations {
    model: Model,
    tools: Vec<Tool>,
    instruction: Box<dyn Fn() -> String + Send>,
}

impl Declared {
    fn new(model: impl Into<Model>) -> Self {
        let (model, instruction) = (model.into(), Box::new(String::new));
        Self(Arc::new(Mutex::new(Declarations { model, tools: Vec::new(), instruction })))
    }

    fn lock(&self) -> MutexGuard<'_, Declarations> {
        self.0.lock().unwrap()
    }
}

/// Calling `switch` changes the prompt, and takes `add` away or gives it back.
#[agent]
fn switcher() -> String {
    let declared = use_context::<Declared>().get().clone();
    let Declarations { model, tools, instruction } = &*declared.lock();
    use_model(model.clone());
    use_instruction(instruction());
    let (is_on, set_on) = use_persistent_state("on", true);
    use_tool(Tool::new("switch", "Switch.", async move |(), _| Ok(set_on.set(!is_on)?)));
    if is_on {
        use_tool(Tool::new("add", "Add.", async |_: Value, _| Ok(42)));
    }
    for tool in tools {
        use_tool(tool.clone());
    }
    format!("It is {}.", if is_on { "on" } else { "off" })
}

/// A conversation with the mock of a model's vendor. `openai-chat` is OpenAI on chat completions.
struct Visit {
    mock: Arc<Mock>,
    chat: Conversation,
    declared: Declared,
    bench: Bench,
}

impl Visit {
    async fn to(spec: &str) -> Self {
        Self::with(spec, |model| model).await
    }

    async fn with(spec: &str, settings: impl FnOnce(Model) -> Model) -> Self {
        let (vendor, name) = spec.split_once('/').unwrap();
        let model = Model::new(format!("{}/{name}", vendor.trim_end_matches("-chat")));
        Self::through(vendor, settings(model), |builder, url| built_in(builder, vendor, url)).await
    }

    async fn through(
        vendor: &str,
        model: Model,
        register: impl FnOnce(RuntimeBuilder, &str) -> RuntimeBuilder,
    ) -> Self {
        let (mock, bench) = (Mock::start(vendor).await, Bench::new());
        let declared = Declared::new(model);
        let builder =
            register(bench.builder().agent(switcher()).context(declared.clone()), &mock.url);
        let chat = builder.start().await.unwrap().conversation(switcher(), "c");
        Self { mock: Arc::new(mock), chat, declared, bench }
    }

    fn offer(&self, tools: impl IntoIterator<Item = Tool>) {
        self.declared.lock().tools = tools.into_iter().collect();
    }

    fn instruct(&self, text: &'static str) {
        self.declared.lock().instruction = Box::new(|| text.into());
    }

    /// The prompt is then another for each call.
    fn tell_the_count(&self) {
        let mock = Arc::downgrade(&self.mock);
        let count = move || mock.upgrade().map_or(0, |mock| mock.count());
        self.declared.lock().instruction = Box::new(move || format!("This is call {}.", count()));
    }

    fn move_to(&self, model: impl Into<Model>) {
        self.declared.lock().model = model.into();
    }

    /// One message, which the model answers by calling these tools in turn and then in words.
    async fn round(&self, message: impl Into<Message>, tools: &[&'static str]) -> pothook::Reply {
        for tool in tools {
            self.mock.say(Say::Call(tool));
        }
        self.mock.say(Say::Text("Done."));
        self.chat.ask(message).await.unwrap()
    }

    /// These places of the first request's body, after one round.
    async fn sent(self, places: &[&str]) -> Value {
        self.round("Go.", &[]).await;
        let body = self.mock.bodies().remove(0);
        json!(places.iter().map(|place| body.pointer(place)).collect::<Vec<_>>())
    }
}

pub fn built_in(builder: RuntimeBuilder, vendor: &str, url: &str) -> RuntimeBuilder {
    macro_rules! on {
        ($protocol:ty) => {
            builder.provider(
                <$protocol>::built_in(vendor.trim_end_matches("-chat"))
                    .unwrap()
                    .base_url(url)
                    .api_key("test-key"),
            )
        };
    }
    match vendor {
        "anthropic" => on!(AnthropicMessages),
        "google" | "google-vertex" => on!(Gemini),
        "openai" | "azure" => on!(OpenAiResponses),
        #[cfg(feature = "bedrock")]
        "amazon-bedrock" => on!(pothook::provider::BedrockConverse),
        _ => on!(OpenAiCompatible),
    }
}
