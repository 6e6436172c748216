//! One render, and one tool call, without a runtime.

use std::collections::BTreeMap;
use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde::Serialize;
use serde_json::Value;

use crate::agent::render::{
    CallContext, ChildAnswer, Contexts, Delegation, Effect, Environment, Host, Render, State, Steps,
};
use crate::agent::rule::{Clearance, Ruling, ToolChain, ToolRequest, judge};
use crate::agent::tool::{Definition, Tool};
use crate::base::error::{Error, ErrorKind};
use crate::base::failure::Failure;
use crate::base::ids::{Receipt, Seq, SubmissionId, Uid};
use crate::base::json::Json;
use crate::base::message::{Attachment, Message, Signal};
use crate::base::model::Model;
use crate::base::timer::{Timer, TimerDefinition};
use crate::provider::ToolDefinition;
use crate::{Agent, agent, use_model};

/// Begins a render of `agent` for a test.
///
/// ```
/// use pothook::prelude::*;
/// use pothook::testing::render;
///
/// #[agent]
/// fn counter() -> String {
///     use_model("openai/gpt-5-mini");
///     let (count, set_count) = use_persistent_state("count", 0);
///     use_tool(Tool::new("bump", "Add one.", async move |(), _| Ok(set_count.update(|n| n + 1)?)));
///     format!("The count is {count}.")
/// }
///
/// # #[tokio::main] async fn main() -> Result<(), Failure> {
/// let rendered = render(counter()).state("count", 41).run()?;
/// assert_eq!(rendered.prompt(), "The count is 41.");
/// assert_eq!(rendered.tool_names(), ["bump"]);
///
/// let run = rendered.call("bump", serde_json::json!({})).await?;
/// assert_eq!(run.state["count"], 42);
/// # Ok(()) }
/// ```
pub fn render(agent: Agent) -> TestRender {
    TestRender {
        agent,
        conversation_id: "test".into(),
        state: Vec::new(),
        initial_data: Ok(Json::default()),
        delivery: "Hello.".into(),
        contexts: Contexts::default(),
    }
}

/// Calls a tool that needs nothing from an agent, with the validation that the model's calls get.
pub async fn call_tool<In>(tool: Tool<In>, input: Value) -> Result<Value, Failure> {
    Ok(render(bare()).run()?.call_tool(tool, input).await?.output)
}

#[agent]
fn bare() {
    use_model("test/test");
}

/// What a test render reads.
#[must_use]
pub struct TestRender {
    agent: Agent,
    conversation_id: String,
    state: Vec<(String, Result<Json, String>)>,
    initial_data: Result<Json, String>,
    delivery: Message,
    contexts: Contexts,
}

impl TestRender {
    /// Stores state under `key`.
    pub fn state(mut self, key: impl Into<String>, value: impl Serialize) -> Self {
        self.state.push((key.into(), Json::encode(&value)));
        self
    }

    /// Sets the initial data, which is validated as a creating message's is.
    pub fn initial_data(self, data: impl Serialize) -> Self {
        Self { initial_data: Json::encode(&data), ..self }
    }

    /// Sets the delivery, by default the user's "Hello.".
    pub fn delivery(self, message: impl Into<Message>) -> Self {
        Self { delivery: message.into(), ..self }
    }

    /// Sets the conversation's id, by default "test".
    pub fn conversation_id(self, id: impl Into<String>) -> Self {
        Self { conversation_id: id.into(), ..self }
    }

    /// Adds a context value.
    pub fn context<T: Send + Sync + 'static>(mut self, value: T) -> Self {
        self.contexts.insert(value);
        self
    }

    /// Renders. It fails where a submission would, with the same error. MCP servers and
    /// sandboxes are not opened, so their tools are not there.
    pub fn run(self) -> Result<Rendered, Error> {
        let initial_data = self.initial_data.map_err(Error::invalid)?;
        self.agent.check_initial_data(&initial_data)?;
        self.delivery.check()?;
        let state: Result<State, _> = self
            .state
            .into_iter()
            .map(|(key, value)| Ok((key, value.map_err(Error::invalid)?)))
            .collect();
        let host = Arc::<TestHost>::default();
        let environment = Environment {
            agent: self.agent.name.clone(),
            rules: Vec::new(),
            conversation_id: self.conversation_id.into(),
            initial_data,
            delivery: Arc::new(self.delivery),
            contexts: self.contexts,
            lineage: None,
            host: host.clone(),
        };
        let mut render = Render::of(&self.agent, environment, Arc::new(state?))?;
        render.equip(None, &[])?;
        Ok(Rendered { tools: render.tool_definitions()?, render, host })
    }
}

/// Keeps the messages that are dispatched.
#[derive(Default)]
struct TestHost(Mutex<Vec<Message>>);

impl Host for TestHost {
    fn dispatch(self: Arc<Self>, message: Message) -> BoxFuture<'static, Result<Receipt, Error>> {
        Box::pin(async move {
            message.check()?;
            self.0.lock().push(message);
            Ok(SubmissionId { uid: Uid::random(), seq: Seq(1) }.into())
        })
    }

    fn delegate(self: Arc<Self>, _: Delegation) -> BoxFuture<'static, Result<ChildAnswer, Error>> {
        Box::pin(async {
            Err(Error::new(
                ErrorKind::Config,
                "a test render has no model; use a `ScriptedModel` for subagents and prompts",
            ))
        })
    }
}

/// What an agent declared in a test render.
pub struct Rendered {
    render: Render,
    tools: Vec<ToolDefinition>,
    host: Arc<TestHost>,
}

/// What one tool call in a test did.
#[derive(Debug)]
#[non_exhaustive]
pub struct ToolRun {
    /// What it returned.
    pub output: Value,
    /// The state that calls on this render have changed, by key.
    pub state: BTreeMap<String, Value>,
    /// Its writes of data parts, in order, each with the part's name.
    pub data: Vec<(String, Value)>,
    /// The messages that it dispatched.
    pub dispatched: Vec<Message>,
    /// Whether it asked to end the response.
    pub ends_response: bool,
    /// Whether a runtime would have held it for approval, for its [tool's](Tool::needs_approval) or a policy's sake.
    pub needs_approval: bool,
    /// The files that it attached.
    pub attachments: Vec<Attachment>,
}

impl Rendered {
    /// The system prompt, instructions included.
    pub fn prompt(&self) -> &str {
        &self.render.prompt
    }

    /// The model that the render asked for.
    pub fn model(&self) -> &Model {
        &self.render.model
    }

    /// The tools, with their schemas. Those that the provider runs have none, and are left out.
    pub fn tools(&self) -> &[ToolDefinition] {
        &self.tools
    }

    /// The tools' names, in order.
    pub fn tool_names(&self) -> Vec<&str> {
        self.render.tools.iter().map(|tool| tool.name.as_str()).collect()
    }

    /// The names of its [timers](crate::use_timer()), in order.
    pub fn timer_names(&self) -> Vec<&str> {
        names(&self.render.plans.timers)
    }

    /// When the timer of this name fires, if it declared one.
    pub fn timer(&self, name: &str) -> Option<Timer> {
        self.timer_definition(name).map(|timer| Timer(timer.schedule.clone()))
    }

    /// What the timer of this name sends, if it declared one.
    pub fn timer_signal(&self, name: &str) -> Option<&Signal> {
        self.timer_definition(name).map(|timer| &timer.signal)
    }

    fn timer_definition(&self, name: &str) -> Option<&TimerDefinition> {
        self.render.plans.timers.iter().find(|(each, ..)| each == name).map(|(_, timer, _)| timer)
    }

    /// The names of its [`use_settled`](crate::use_settled()) callbacks, in order.
    pub fn settled_names(&self) -> Vec<&str> {
        names(&self.render.plans.callbacks)
    }

    /// The names of its [`use_approval_change`](crate::use_approval_change()) callbacks, in order.
    pub fn approval_change_names(&self) -> Vec<&str> {
        names(&self.render.plans.approval_callbacks)
    }

    /// How many [policies](crate::use_tool_policy()) it declared.
    pub fn policy_count(&self) -> usize {
        self.render.rules.iter().filter(|rule| rule.is_policy()).count()
    }

    /// How many [tool wrappers](crate::use_around_tool()) it declared.
    pub fn tool_wrapper_count(&self) -> usize {
        self.render.rules.iter().filter(|rule| rule.is_around_tool()).count()
    }

    /// How many [model wrappers](crate::use_around_model()) it declared.
    pub fn model_wrapper_count(&self) -> usize {
        self.render.rules.iter().filter(|rule| rule.is_around_model()).count()
    }

    /// Calls one of the render's tools as the model would, through its policies and wrappers. Calls on
    /// one render form one batch. One that needs approval runs as if it had it.
    pub async fn call(&self, name: &str, input: Value) -> Result<ToolRun, Failure> {
        self.run(self.render.tool(name)?.clone(), input).await
    }

    /// Calls any tool, with this render's initial data, delivery and context values.
    pub async fn call_tool<In>(&self, tool: Tool<In>, input: Value) -> Result<ToolRun, Failure> {
        self.run(tool.definition, input).await
    }

    async fn run(&self, tool: Definition, input: Value) -> Result<ToolRun, Failure> {
        let given = Json::new(input)?;
        let input = tool.read(&given.to_string()).input.unwrap_or(given);
        let (call, key) = (ToolRequest::new(&tool, "call_test", &input), Uid::random().to_string());
        let steps = Steps::new(&key, Arc::default());
        let cx = CallContext::new(&self.render, self.model().clone(), key, steps);
        let (scope, mut data) = (&self.render.scope, Vec::new());
        let mut running = pin!(async {
            let (needs_approval, clearance) = match judge(&call, &cx).await {
                Ruling::Allow => (false, Clearance::Unseen),
                Ruling::Ask(_) => (true, Clearance::Approved),
                Ruling::Deny(failure) => return Err(failure),
            };
            Ok((needs_approval, ToolChain::run(call, clearance, cx).await?))
        });
        let (needs_approval, returned) = loop {
            let ended = tokio::select! {
                ended = &mut running => Some(ended),
                () = scope.has_effects() => None,
            };
            for effect in scope.take_effects() {
                match effect {
                    Effect::Data { name, value } => data.push((name, value.to_value())),
                    Effect::ChildUsage { .. } => {}
                    Effect::Step { stored, .. } => drop(stored.send(())),
                }
            }
            if let Some(ended) = ended {
                break ended?;
            }
        };
        let state =
            scope.changed_state().into_iter().map(|(key, value)| (key, value.to_value())).collect();
        Ok(ToolRun {
            output: returned.output,
            attachments: returned.attachments,
            state,
            data,
            dispatched: std::mem::take(&mut self.host.0.lock()),
            ends_response: returned.ends_response,
            needs_approval,
        })
    }
}

fn names<Plan, Place>(plans: &[(String, Plan, Place)]) -> Vec<&str> {
    plans.iter().map(|(name, ..)| name.as_str()).collect()
}

impl fmt::Debug for TestRender {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("TestRender").field("agent", &self.agent).finish_non_exhaustive()
    }
}

impl fmt::Debug for Rendered {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Rendered")
            .field("model", self.model())
            .field("prompt", &self.prompt())
            .field("tools", &self.tools)
            .finish_non_exhaustive()
    }
}
