//! What a call's record says of its request. It is part of the stored format.

use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::json::{Json, memory_bytes, texts_bytes};
use crate::base::schema::SchemaDocument;
use crate::conversation::ToolStamp;
use crate::provider::{Channel, ToolDefinition};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct Reconciliation {
    /// The tools that the log does not hold yet.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) defined: Vec<StoredTool>,
    pub(crate) start: Start,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Start {
    Kept,
    /// It is kept, and this follows the turns.
    Changed(Arc<StoredChange>),
    /// It is the call's own prompt, and these tools.
    Based(Arc<Base>),
}

#[derive(Debug, Serialize, Deserialize)]
pub(crate) struct Base {
    pub(crate) channel: Channel,
    pub(crate) cause: BaseCause,
    pub(crate) tools: Vec<ToolStamp>,
    /// Declared before the first turn and apart from `tools`, where they can be redefined.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) redefinable: Vec<ToolStamp>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub(super) hosted: Vec<ToolStamp>,
    /// No later record names another tool without defining it again.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(super) forgets_other_tools: bool,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum BaseCause {
    /// There was none for this model and this history.
    Missing,
    /// The model takes no such change of its tools.
    Tools,
    /// The changes had come to cost more than a fresh read, or to crowd the window.
    Outgrown,
    /// The provider may have refused something that the old base or a change holds.
    Refused,
}

#[derive(Debug, Default, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct StoredChange {
    /// Word for word, so that no later release writes the request in another way.
    pub(super) note: Arc<str>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) added: Vec<ToolStamp>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) restored: Vec<String>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(super) withdrawn: Vec<String>,
    /// How many of the last turns are signals that say the same.
    pub(super) announcements: usize,
}

#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(from = "ToolFields", into = "ToolFields")]
pub(super) struct StoredTool {
    pub(super) stamp: ToolStamp,
    pub(super) definition: ToolDefinition,
}

#[derive(Serialize, Deserialize)]
struct ToolFields {
    stamp: ToolStamp,
    description: String,
    schema: serde_json::Value,
}

impl Reconciliation {
    pub(crate) fn weight(&self) -> usize {
        let stamps = |stamps: &[ToolStamp]| texts_bytes(stamps.iter().map(|stamp| &stamp.0));
        let tool = |StoredTool { stamp, definition }: &StoredTool| {
            texts_bytes([&stamp.0])
                + definition.description().len()
                + memory_bytes(definition.input_schema())
        };
        let start = match &self.start {
            Start::Kept => 0,
            Start::Changed(change) => {
                let names = texts_bytes(change.restored.iter().chain(&change.withdrawn));
                change.note.len() + stamps(&change.added) + names
            }
            Start::Based(base) => {
                stamps(&base.tools) + stamps(&base.redefinable) + stamps(&base.hosted)
            }
        };
        self.defined.iter().map(tool).sum::<usize>() + start
    }

    #[cfg(feature = "cli")]
    pub(crate) fn definitions(&self) -> impl Iterator<Item = (ToolStamp, ToolDefinition)> {
        self.defined.iter().map(|tool| (tool.stamp.clone(), tool.definition.clone()))
    }
}

impl StoredTool {
    /// `None` for a schema that is too deep to be read back.
    pub(super) fn of(tool: &ToolDefinition) -> Option<Self> {
        Json::new(tool.input_schema().clone()).ok()?;
        Some(Self { stamp: ToolStamp::of(tool), definition: tool.clone() })
    }
}

impl From<ToolFields> for StoredTool {
    fn from(ToolFields { stamp, description, schema }: ToolFields) -> Self {
        let (name, description) = (stamp.0.as_str().into(), description.into());
        Self {
            stamp,
            definition: ToolDefinition { name, description, schema: SchemaDocument::new(schema) },
        }
    }
}

impl From<StoredTool> for ToolFields {
    fn from(StoredTool { stamp, definition }: StoredTool) -> Self {
        Self {
            stamp,
            description: definition.description().into(),
            schema: definition.input_schema().clone(),
        }
    }
}
