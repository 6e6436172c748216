//! Agents and helpers that many tests share.

use std::collections::HashMap;
use std::io::Write;
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Once};
use std::time::Duration;

use pothook::prelude::*;
use pothook::testing::{Answer, Hold, ScriptedModel};
use pothook::{CallContext, Conversation, Part, Retry, RuntimeBuilder, ToolState};
use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::json;

use crate::postgres::Scratch;

pub type Outcome = Result<(), Failure>;

/// The world outside the runtime: it notes each effect, and can keep one waiting.
#[derive(Clone, Default)]
pub struct World {
    effects: Arc<Mutex<Vec<String>>>,
    holds: Arc<Mutex<HashMap<String, Hold>>>,
}

impl World {
    /// Holds the next effect with this label.
    pub fn hold(&self, label: &str) -> Hold {
        self.holds.lock().unwrap().entry(label.into()).or_default().clone()
    }

    pub fn effects(&self) -> Vec<String> {
        self.effects.lock().unwrap().clone()
    }

    pub fn note(&self, label: &str) {
        self.effects.lock().unwrap().push(label.into());
    }
}

pub async fn effect(cx: &CallContext, label: &str) -> Result<String, Failure> {
    let world = cx.context::<World>()?;
    world.note(label);
    let hold = world.holds.lock().unwrap().remove(label);
    if let Some(hold) = hold {
        hold.wait().await;
    }
    Ok(label.to_uppercase())
}

/// A scripted model, a world and a database, which outlive the runtimes started on them.
pub struct Bench {
    pub model: ScriptedModel,
    pub world: World,
    pub postgres: Option<Scratch>,
    dir: tempfile::TempDir,
}

impl Bench {
    pub fn new() -> Self {
        Self {
            model: ScriptedModel::new("test"),
            world: World::default(),
            postgres: None,
            dir: tempfile::tempdir().unwrap(),
        }
    }

    pub async fn on_postgres() -> Self {
        Self { postgres: Some(Scratch::create().await), ..Self::new() }
    }

    pub fn path(&self) -> PathBuf {
        self.dir.path().join("agents.db")
    }

    pub fn builder(&self) -> RuntimeBuilder {
        let retry = Retry::new().max_retries(2).first_delay(Duration::from_millis(1));
        Runtime::builder()
            .provider(self.model.provider())
            .context(self.world.clone())
            .retry(retry)
            .lease(Duration::from_secs(1))
            .database(
                self.postgres.as_ref().map_or_else(|| self.path(), |scratch| scratch.url().into()),
            )
    }

    /// The only handle to a new runtime, so dropping it is a crash.
    pub async fn chat(&self, agent: Agent) -> Conversation {
        self.builder().agent(agent.clone()).start().await.unwrap().conversation(agent, "c")
    }

    pub async fn chat_with_tools_in_order(&self, agent: Agent) -> Conversation {
        let builder = self.builder().agent(agent.clone()).max_parallel_tools(1);
        builder.start().await.unwrap().conversation(agent, "c")
    }

    pub fn last_request(&self) -> pothook::testing::RecordedRequest {
        self.model.requests().pop().unwrap()
    }

    /// Scripts one batch of calls, each with a label as its input.
    pub fn batch(&self, calls: &[(&str, &str)]) -> &ScriptedModel {
        self.model.answer(calls.iter().fold(Answer::new(), |answer, (tool, label)| {
            answer.call(*tool, json!({ "label": label }))
        }))
    }

    pub fn last_results(&self) -> Vec<String> {
        self.last_request().tool_results().iter().map(|result| result.text.clone()).collect()
    }
}

#[agent]
pub fn plain() {
    use_model("test/model");
}

#[derive(Deserialize, JsonSchema)]
pub struct Label {
    pub label: String,
}

/// Have an effect.
#[tool]
pub async fn act(label: String, cx: ToolContext) -> Result<String, Failure> {
    effect(&cx, &label).await
}

#[agent(max_attempts = 3)]
pub fn counter() -> String {
    use_model("test/model");
    let (count, set_count) = use_persistent_state("count", 0);
    use_tool(act());
    use_tool(Tool::new("bump", "Add one.", async move |Label { label }, cx| {
        set_count.update(|count| count + 1)?;
        effect(&cx, &label).await
    }));
    format!("count {count}")
}

pub fn tool_states(parts: &[Part]) -> Vec<ToolState> {
    parts
        .iter()
        .filter_map(|part| {
            if let Part::ToolCall { state, .. } = part { Some(state.clone()) } else { None }
        })
        .collect()
}

/// Polls until `check` holds. The limit only ends a test that would hang.
pub async fn eventually(check: impl AsyncFn() -> bool) {
    for _ in 0..6000 {
        if check().await {
            return;
        }
        tokio::time::sleep(Duration::from_millis(5)).await;
    }
    panic!("it never happened");
}

#[track_caller]
pub fn assert_has(text: &(impl ToString + ?Sized), parts: &[&str]) {
    let text = text.to_string();
    for part in parts {
        assert!(text.contains(part), "{part:?} is not in:\n{text}");
    }
}

/// Everything that any test has logged since the first call of this.
pub fn logs() -> String {
    struct Sink;
    static WRITTEN: Mutex<Vec<u8>> = Mutex::new(Vec::new());
    static INSTALL: Once = Once::new();
    impl Write for Sink {
        fn write(&mut self, bytes: &[u8]) -> std::io::Result<usize> {
            WRITTEN.lock().unwrap().write(bytes)
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    INSTALL.call_once(|| {
        tracing_subscriber::fmt().with_max_level(tracing::Level::DEBUG).with_writer(|| Sink).init()
    });
    String::from_utf8_lossy(&WRITTEN.lock().unwrap()).into_owned()
}
