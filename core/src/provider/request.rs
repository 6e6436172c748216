//! One request to a model, in no provider's terms.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use smol_str::SmolStr;

use super::{ModelInfo, ThinkingControl};
use crate::message::Attachment;
use crate::model::{Model, Thinking, split_spec};
use crate::schema::SharedSchema;

/// Everything that one model call is to be given.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) model: Model,
    pub(crate) info: ModelInfo,
    pub(crate) system: String,
    pub(crate) turns: Vec<Arc<Turn>>,
    pub(crate) tools: Vec<ToolDefinition>,
}

impl Request {
    /// The model as `provider/model`.
    pub fn model_spec(&self) -> &str {
        self.model.spec()
    }

    /// The model as its provider knows it: what follows the first slash.
    pub fn model_name(&self) -> &str {
        split_spec(self.model_spec()).map_or(self.model_spec(), |(_, model)| model)
    }

    /// The system prompt, which may be empty.
    pub fn prompt(&self) -> &str {
        &self.system
    }

    /// The conversation, oldest first. Each turn with calls is followed by one with all their results.
    pub fn turns(&self) -> impl DoubleEndedIterator<Item = &Turn> + ExactSizeIterator {
        self.turns.iter().map(|turn| &**turn)
    }

    /// The tools on offer, in the order of their declaration.
    pub fn tools(&self) -> &[ToolDefinition] {
        &self.tools
    }

    /// The thinking level, if the author set one and the model thinks.
    pub fn thinking(&self) -> Option<Thinking> {
        self.model.thinking.filter(|_| self.info.thinking != Some(ThinkingControl::Unsupported))
    }

    /// The temperature, if the author set one and the model takes one.
    pub fn temperature(&self) -> Option<f64> {
        self.model.temperature.filter(|_| self.info.takes_temperature != Some(false))
    }

    /// The output limit if the author set one, held to what the model can give.
    pub fn max_output_tokens(&self) -> Option<u64> {
        self.model
            .max_output_tokens
            .map(|wanted| wanted.min(self.info.max_output_tokens.unwrap_or(u64::MAX)))
    }
}

/// One step of the conversation.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Turn {
    /// A user's message, or a signal in its markup.
    #[non_exhaustive]
    User {
        /// It can be empty when there are attachments.
        text: String,
        /// Images and PDFs.
        attachments: Vec<Attachment>,
    },
    /// An earlier answer.
    #[non_exhaustive]
    Assistant {
        /// The `provider/model` that gave it. Reasoning and seals mean something to that model alone.
        model: String,
        /// Its content, in order.
        blocks: Vec<Block>,
    },
    /// The results of all the calls in the turn before, in their order.
    #[non_exhaustive]
    ToolResults {
        /// One for each call.
        results: Vec<ToolResult>,
    },
}

/// A part of an earlier answer.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub struct Block {
    /// What it says.
    pub content: Content,
    /// The token given to [`Output::seal`](super::Output::seal).
    pub seal: Option<String>,
}

/// What a [`Block`] holds.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
pub enum Content {
    /// Text for the user.
    Text(String),
    /// The model's thinking.
    Reasoning(String),
    /// A tool call.
    ToolCall(ToolCall),
}

/// A tool call in an earlier answer.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolCall {
    /// Unique within the request.
    pub id: String,
    /// The tool's name.
    pub name: String,
    /// The text of a JSON object.
    pub arguments: String,
}

/// What came of a [`ToolCall`].
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct ToolResult {
    /// The call's id.
    pub call_id: String,
    /// The tool's name.
    pub name: String,
    /// A string that the tool returned, any other output as JSON, or the error.
    pub text: String,
    /// Whether `text` is an error.
    pub is_error: bool,
}

/// A tool as the model is told of it.
#[derive(Clone)]
pub struct ToolDefinition {
    pub(crate) name: SmolStr,
    pub(crate) description: SmolStr,
    pub(crate) schema: SharedSchema,
}

impl ToolDefinition {
    /// Its name.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// Its description.
    pub fn description(&self) -> &str {
        &self.description
    }

    /// The JSON Schema of its input: an object, with `$ref` only where a type contains itself.
    pub fn input_schema(&self) -> &Value {
        &self.schema.json
    }
}

impl fmt::Debug for ToolDefinition {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolDefinition").field("name", &self.name).finish_non_exhaustive()
    }
}
