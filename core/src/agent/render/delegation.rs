//! Work that a tool or hook hands to a conversation of its own: a subagent's task, or a prompt.

use std::any::type_name;
use std::sync::Arc;

use schemars::JsonSchema;
use serde::Deserialize;
use serde_json::Value;

use super::steps::current_step;
use super::{CallContext, Declarations, Equipment, Frame, Scope, Tether};
use crate::agent::rule::Rule;
use crate::base::digest::Digest;
use crate::base::error::{Error, ErrorKind};
use crate::bounds::ToolInput;

use crate::agent::subagent::Subagent;
use crate::agent::tool::Tool;
use crate::base::json::Json;
use crate::base::message::Signal;
use crate::base::model::Model;

const MAX_DEPTH: u8 = 4;
/// How often the model is reminded to give its answer in the required form.
const MAX_PROMPT_BYTES: usize = 64 << 20;
const MAX_REMINDERS: u8 = 2;

#[derive(Clone, Copy, PartialEq)]
pub(crate) enum ChildKind {
    /// The whole of a durable call, so it can pause between its steps.
    Task,
    /// Part of an author's tool or hook, which may not be able to run again.
    Prompt,
}

/// What a child conversation takes from its parent.
pub(crate) struct Lineage {
    pub(crate) kind: ChildKind,
    pub(crate) name: &'static str,
    pub(crate) rules: Vec<Rule>,
    pub(crate) depth: u8,
    pub(crate) model: Model,
    pub(crate) sandbox: Option<Arc<Equipment>>,
    /// Declares what the child's own function cannot.
    pub(crate) preset: Option<fn(&mut Declarations)>,
}

pub(crate) struct Delegation {
    /// Names the child's log, and is the same when the parent's call runs again.
    pub(crate) key: String,
    pub(crate) subagent: Subagent,
    pub(crate) prompt: String,
    pub(crate) lineage: Lineage,
    /// Where the child reports its usage.
    pub(crate) parent: Arc<Scope>,
    /// A task has one.
    pub(crate) tether: Option<Arc<Tether>>,
}

pub(crate) struct ChildAnswer {
    pub(crate) text: String,
    /// The input of the last tool call that succeeded.
    pub(crate) accepted_input: Option<Value>,
}

const SCRATCH: Subagent =
    Subagent { name: "(prompt)", description: "", render: |_: Frame| String::new(), model: None };

#[derive(Deserialize, JsonSchema)]
struct Answer<T> {
    value: T,
}

impl CallContext {
    /// Asks the submission's model, in a scratch conversation that has only this text, of 64 MiB at most.
    ///
    /// Its usage counts towards the response. When a durable tool or a hook runs again after a
    /// crash, the same text gets the recorded answer.
    pub async fn prompt(&self, text: impl Into<String>) -> Result<String, Error> {
        Ok(self.delegate(&SCRATCH, None, text.into()).await?.text)
    }

    /// Like [`prompt`](Self::prompt), but the model must give a value that fits `T`'s schema. It
    /// hears what is wrong with one that does not, and can try again. If it gives none, the error is
    /// [`EmptyAnswer`](ErrorKind::EmptyAnswer).
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// #[derive(serde::Deserialize, schemars::JsonSchema, PartialEq)]
    /// enum Mood { Calm, Angry }
    ///
    /// #[hook]
    /// fn use_mood() {
    ///     let (_, set_angry) = use_persistent_state("angry", false);
    ///     use_agent_start(async move |cx| {
    ///         let mood: Mood = cx.prompt_as(format!("The mood of this message: {}", cx.delivery().body())).await?;
    ///         Ok(set_angry.set(mood == Mood::Angry)?)
    ///     });
    /// }
    /// ```
    pub async fn prompt_as<T: ToolInput>(&self, text: impl Into<String>) -> Result<T, Error> {
        let answer = self.delegate(&SCRATCH, Some(require_answer::<T>), text.into()).await?;
        let accepted = answer.accepted_input.ok_or_else(|| {
            Error::new(ErrorKind::EmptyAnswer, format!("the model gave no `{}`", type_name::<T>()))
        })?;
        let decoded = Json::new(accepted).and_then(|json| json.decode::<Answer<T>>());
        decoded.map(|answer| answer.value).map_err(|problem| {
            Error::new(
                ErrorKind::Render,
                format!("the recorded answer no longer fits `{}`: {problem}", type_name::<T>()),
            )
        })
    }

    pub(crate) async fn delegate(
        &self,
        subagent: &Subagent,
        preset: Option<fn(&mut Declarations)>,
        prompt: String,
    ) -> Result<ChildAnswer, Error> {
        let call = &self.0;
        let depth = call.environment.lineage.as_ref().map_or(0, |lineage| lineage.depth) + 1;
        if depth > MAX_DEPTH {
            return Err(Error::public(
                ErrorKind::InvalidInput,
                format!("work can be handed down {MAX_DEPTH} levels at most"),
            ));
        }
        if prompt.len() > MAX_PROMPT_BYTES {
            return Err(Error::invalid(format!(
                "a prompt or a subagent's task may have {} MiB at most",
                MAX_PROMPT_BYTES >> 20
            )));
        }
        let model = subagent.model.clone().unwrap_or_else(|| call.model.clone().inherited());
        model.check().map_err(|problem| Error::new(ErrorKind::Config, problem))?;
        // A wrapper may word a task anew each time that it runs, and must get the same child back.
        let models_own = call
            .tether
            .as_ref()
            .filter(|_| subagent.name != SCRATCH.name)
            .and_then(|tether| tether.input["prompt"].as_str());
        // By step and content, because a replayed step skips its prompts and would shift a plain count.
        let content = Digest::of(&[
            subagent.name.as_bytes(),
            &[preset.is_some().into()],
            models_own.unwrap_or(&prompt).as_bytes(),
        ])
        .0;
        let owner =
            current_step().map_or_else(|| call.idempotency_key.clone(), |step| step.to_string());
        let work = format!("{owner}_{content:x}");
        let repeat = *call
            .delegations
            .lock()
            .entry(work.clone())
            .and_modify(|count| *count += 1)
            .or_default();
        let (kind, sandbox, tether) = if subagent.name == SCRATCH.name {
            (ChildKind::Prompt, None, None)
        } else {
            (ChildKind::Task, call.sandbox.clone(), call.tether.clone())
        };
        let delegation = Delegation {
            key: format!("{work}_{repeat}"),
            subagent: subagent.clone(),
            prompt,
            lineage: Lineage {
                kind,
                name: subagent.name,
                rules: call.rules.clone(),
                depth,
                model,
                sandbox,
                preset,
            },
            parent: call.scope.clone(),
            tether,
        };
        call.environment.host.clone().delegate(delegation).await
    }
}

fn require_answer<T: ToolInput>(declared: &mut Declarations) {
    let answer = Tool::new("answer", "Give your answer.", async |_: Answer<T>, cx| {
        cx.end_response()?;
        Ok(Value::Null)
    });
    // Its one tool does nothing, and an allow-list of an author's tools must not deny it.
    declared.rules.retain(Rule::is_around_model);
    declared.tools.push((answer.durable().definition, std::panic::Location::caller()));
    declared.instructions.push("Give your answer by calling the `answer` tool, once.".into());
    declared.callbacks.agent_finish.push(Box::new(|cx| {
        Box::pin(async move {
            let reminders = cx
                .delivery()
                .attribute("count")
                .and_then(|count| count.parse().ok())
                .unwrap_or(0_u8);
            if reminders == MAX_REMINDERS || cx.tool_calls().iter().any(|call| !call.is_error()) {
                return Ok(());
            }
            Ok(cx.append(
                Signal::new("reminder", "Call the `answer` tool.")
                    .attribute("count", (reminders + 1).to_string()),
            )?)
        })
    }));
}
