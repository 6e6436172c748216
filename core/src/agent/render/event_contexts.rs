//! What event callbacks are given.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::sync::Arc;

use parking_lot::Mutex;
use serde_json::{Map, Value};

use crate::agent::render::{CallContext, WriteError, refuse_inside_step};
use crate::base::json::Json;
use crate::base::message::Signal;
use crate::base::usage::Usage;

const MAX_SIGNALS: usize = 100_000;
const MAX_SIGNAL_BYTES: usize = 64 << 20;
/// Of a signal's type in an error, since that may be what is too large.
const MAX_QUOTED_CHARS: usize = 100;

/// The signals that one round of callbacks appended, or `None` once they have been taken.
#[derive(Clone, Debug)]
pub(crate) struct Appended(Arc<Mutex<Option<Signals>>>);

#[derive(Debug, Default)]
struct Signals {
    all: Vec<Signal>,
    bytes: usize,
}

impl Appended {
    pub(crate) fn new() -> Self {
        Self(Arc::new(Mutex::new(Some(Signals::default()))))
    }

    pub(crate) fn take(&self) -> Vec<Signal> {
        self.0.lock().take().unwrap_or_default().all
    }

    fn push(&self, signal: Signal) -> Result<(), WriteError> {
        refuse_inside_step()?;
        let invalid = |problem| WriteError::Invalid {
            name: signal.kind().chars().take(MAX_QUOTED_CHARS).collect(),
            problem,
        };
        signal.check().map_err(|problem| invalid(problem.to_string()))?;
        let mut appended = self.0.lock();
        let signals = appended.as_mut().ok_or(WriteError::Expired)?;
        let bytes = signals.bytes + signal.bytes();
        if signals.all.len() >= MAX_SIGNALS || bytes > MAX_SIGNAL_BYTES {
            let mebibytes = MAX_SIGNAL_BYTES >> 20;
            return Err(invalid(format!(
                "a hook may append {MAX_SIGNALS} signals and {mebibytes} MiB at most"
            )));
        }
        signals.all.push(signal);
        signals.bytes = bytes;
        Ok(())
    }
}

/// The context of a [`use_agent_start`](crate::use_agent_start()) callback. It dereferences to
/// [`CallContext`].
#[derive(Clone, Debug)]
pub struct AgentStartContext {
    pub(crate) common: CallContext,
    pub(crate) appended: Appended,
}

impl AgentStartContext {
    /// Puts a signal in front of the model, after the delivered message.
    ///
    /// The callbacks for one message can append 100,000 signals and 64 MiB together.
    pub fn append(&self, signal: Signal) -> Result<(), WriteError> {
        self.appended.push(signal)
    }
}

impl Deref for AgentStartContext {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        &self.common
    }
}

/// The context of a [`use_agent_finish`](crate::use_agent_finish()) callback. It dereferences to
/// [`CallContext`].
#[derive(Clone, Debug)]
pub struct AgentFinishContext {
    pub(crate) common: CallContext,
    pub(crate) appended: Appended,
    pub(crate) response: Arc<ResponseContext>,
}

impl AgentFinishContext {
    /// Sends the model back to work, with this signal to read.
    ///
    /// Each time that they run, the callbacks can append 100,000 signals and 64 MiB together.
    pub fn append(&self, signal: Signal) -> Result<(), WriteError> {
        self.appended.push(signal)
    }

    /// The reply so far: its text, data parts and typed value.
    pub fn response(&self) -> &ResponseContext {
        &self.response
    }

    /// Every tool call of the response so far.
    pub fn tool_calls(&self) -> &[ToolCallInfo] {
        self.response.tool_calls()
    }

    /// What the response has used so far.
    pub fn usage(&self) -> Usage {
        self.response.usage()
    }
}

impl Deref for AgentFinishContext {
    type Target = CallContext;

    fn deref(&self) -> &CallContext {
        &self.common
    }
}

/// The response so far, as `use_response_start` and `use_response_finish` callbacks see it.
#[derive(Clone, Debug, Default)]
pub struct ResponseContext {
    pub(crate) metadata: Map<String, Value>,
    pub(crate) tool_calls: Vec<ToolCallInfo>,
    pub(crate) usage: Usage,
    pub(crate) texts: Vec<Arc<str>>,
    pub(crate) data: BTreeMap<String, Json>,
    pub(crate) value: Option<Json>,
}

impl ResponseContext {
    /// What [`Reply::text`](crate::Reply::text) would give now.
    pub fn text(&self) -> String {
        self.texts.join("\n\n")
    }

    /// The last text part alone, without what the model said between its tool calls.
    pub fn final_text(&self) -> &str {
        self.texts.last().map_or("", |text| text)
    }

    /// The last value written to the data part `name`.
    pub fn data(&self, name: &str) -> Option<&Value> {
        self.data.get(name).map(|value| &**value)
    }

    /// The valid value that a [typed](crate::Message::answer_as) message has got.
    pub fn value(&self) -> Option<&Value> {
        self.value.as_deref()
    }

    /// What earlier callbacks have returned, merged.
    pub fn metadata(&self) -> &Map<String, Value> {
        &self.metadata
    }

    /// Every tool call of the response.
    pub fn tool_calls(&self) -> &[ToolCallInfo] {
        &self.tool_calls
    }

    /// The tokens and cost of all the response's model calls.
    pub fn usage(&self) -> Usage {
        self.usage
    }
}

/// A finished tool call.
#[derive(Clone, Debug, PartialEq, Eq, serde::Serialize)]
pub struct ToolCallInfo {
    pub(crate) name: String,
    pub(crate) error: Option<String>,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_repaired: bool,
}

impl ToolCallInfo {
    /// The name that the model called.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Whether the model got an error instead of output.
    pub fn is_error(&self) -> bool {
        self.error.is_some()
    }

    /// Whether the model wrote the input in the wrong form, and it was [repaired](crate::Tool::without_repairs).
    pub fn is_repaired(&self) -> bool {
        self.is_repaired
    }

    /// The error as the model read it, which may say more than clients are told.
    pub fn error(&self) -> Option<&str> {
        self.error.as_deref()
    }
}
