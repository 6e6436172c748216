//! The pieces of a message.

use std::time::Duration;

use serde::Serialize;
use serde_json::Value;

use crate::base::ids::FileId;
use crate::base::web_source::WebSource;
use crate::conversation::FileInfo;

/// A piece of an [`Entry`](crate::Entry) or a [`Reply`](crate::Reply).
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
#[non_exhaustive]
pub enum Part {
    /// Text for the user.
    #[non_exhaustive]
    Text {
        /// What has come so far.
        text: String,
        /// Whether more may come.
        is_streaming: bool,
    },
    /// What the model shows of its thinking.
    #[non_exhaustive]
    Reasoning {
        /// What has come so far.
        text: String,
        /// Whether more may come.
        is_streaming: bool,
    },
    /// A tool call, and what came of it.
    #[non_exhaustive]
    ToolCall {
        /// Unique within the model's context.
        id: String,
        /// The tool's name.
        name: String,
        /// As the model gave it, before validation.
        input: Value,
        /// Its output or its error, once it has one.
        #[serde(flatten)]
        state: ToolState,
        /// How long it ran, or zero until it has ended.
        #[serde(rename = "duration_ms", serialize_with = "super::serialise::in_millis")]
        duration: Duration,
    },
    /// A data part.
    #[non_exhaustive]
    Data {
        /// The name given to [`use_data_writer`](crate::use_data_writer()).
        name: String,
        /// The latest value.
        value: Value,
    },
    /// A web page that the answer before it draws on.
    Source(WebSource),
    /// An attachment, without its bytes.
    #[non_exhaustive]
    Attachment {
        /// What the HTTP server's route for attachments takes.
        id: String,
        /// Such as `image/png`.
        media_type: String,
        /// The name that its sender gave it.
        filename: Option<String>,
        /// In bytes.
        size: usize,
    },
    /// The value that answers a [typed](crate::Message::answer_as) message.
    #[non_exhaustive]
    Value {
        /// It fits the message's schema.
        value: Value,
    },
}

/// How far a tool call is.
#[derive(Clone, Debug, PartialEq, Serialize)]
#[serde(tag = "state", content = "result", rename_all = "snake_case")]
#[non_exhaustive]
pub enum ToolState {
    /// It has no result yet.
    Running,
    /// It returned this.
    Output(Value),
    /// It failed. The text is the one meant for clients; the [trace](crate::Trace) has the full one.
    Error(String),
}

impl Part {
    pub(super) fn text(&self) -> Option<&str> {
        if let Self::Text { text, .. } = self { Some(text) } else { None }
    }

    pub(super) fn file(id: FileId, file: &FileInfo) -> Self {
        let FileInfo { media_type, filename, size } = file.clone();
        Self::Attachment { id: id.to_string(), media_type, filename, size }
    }
}
