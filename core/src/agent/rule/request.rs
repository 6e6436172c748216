//! A validated tool call, as policies and wrappers see it.

use std::fmt;
use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::Value;

use crate::agent::tool::{Definition, ToolAnnotations, ToolSource};
use crate::base::failure::Failure;
use crate::base::json::Json;

/// A tool call that has passed validation, and has yet to run.
#[derive(Clone)]
pub struct ToolRequest {
    pub(super) tool: Arc<Definition>,
    pub(super) id: Arc<str>,
    pub(super) input: Arc<Value>,
}

impl ToolRequest {
    pub(crate) fn new(tool: &Definition, id: &str, input: &Json) -> Self {
        Self { tool: Arc::new(tool.clone()), id: id.into(), input: input.shared() }
    }

    /// The id that the model and clients know the call by.
    pub fn call_id(&self) -> &str {
        &self.id
    }

    /// The name that the model called.
    pub fn name(&self) -> &str {
        &self.tool.name
    }

    /// The input, which is an object.
    pub fn input(&self) -> &Value {
        &self.input
    }

    /// The input as a type of yours, which can leave fields out.
    pub fn input_as<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        Ok(self.storable_input()?.decode().map_err(|problem| {
            format!(
                "the input of {:?} is no `{}`: {problem}",
                self.name(),
                std::any::type_name::<T>()
            )
        })?)
    }

    /// Where the tool comes from.
    pub fn source(&self) -> &ToolSource {
        &self.tool.source
    }

    /// What its MCP server says of it. Other tools have none.
    pub fn annotations(&self) -> Option<&ToolAnnotations> {
        self.tool.annotations.as_ref()
    }

    /// The same call with another input, for [`NextTool::run`](super::NextTool::run).
    #[must_use]
    pub fn with_input(self, input: Value) -> Self {
        Self { input: Arc::new(input), ..self }
    }

    pub(super) fn storable_input(&self) -> Result<Json, Failure> {
        Ok(Json::from_shared(self.input.clone())
            .map_err(|problem| format!("the input was refused: {problem}"))?)
    }
}

impl fmt::Debug for ToolRequest {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ToolRequest")
            .field("call_id", &self.id)
            .field("name", &self.name())
            .field("input", &self.input)
            .finish_non_exhaustive()
    }
}
