//! What a message's sender can do and wants to see.

use std::collections::HashSet;
use std::fmt;
use std::panic::{RefUnwindSafe, UnwindSafe};
use std::sync::Arc;

use once_cell::sync::OnceCell;
use serde::{Deserialize, Serialize};
use serde_json::Value;

use crate::base::json::{MAX_DEPTH, is_deeper_than};
use crate::base::schema::Schema;
use crate::base::tool_name::check_name;

const MAX_TOOLS: usize = 100;
const MAX_BYTES: usize = 256 << 10;

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
pub(crate) struct Client {
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub(crate) tools: Vec<OfferedTool>,
    pub(crate) wants_previews: bool,
}

/// A tool that the sender of a message runs, such as a browser. See [`Message::offer`](crate::Message::offer).
#[derive(Clone, PartialEq)]
pub struct ClientTool(pub(super) OfferedTool);

/// A [`ClientTool`] as a log has it.
#[derive(Clone, Serialize, Deserialize)]
pub(crate) struct OfferedTool {
    pub(crate) name: String,
    pub(crate) description: String,
    pub(crate) input: Value,
    #[serde(skip)]
    compiled: OnceCell<Arc<Schema>>,
}

// A panic leaves `compiled` empty or whole, and a schema never changes. `Message` has these traits only if this does.
impl UnwindSafe for OfferedTool {}
impl RefUnwindSafe for OfferedTool {}

impl ClientTool {
    /// `input_schema` is the JSON Schema of an object. A name or a schema that is not valid is refused when it is sent.
    pub fn new(
        name: impl Into<String>,
        description: impl Into<String>,
        input_schema: Value,
    ) -> Self {
        Self(OfferedTool {
            name: name.into(),
            description: description.into(),
            input: input_schema,
            compiled: OnceCell::new(),
        })
    }
}

impl OfferedTool {
    pub(crate) fn schema(&self) -> Result<Arc<Schema>, String> {
        let compile = || Schema::foreign(self.input.clone()).map(Arc::new);
        self.compiled
            .get_or_try_init(compile)
            .cloned()
            .map_err(|problem| format!("the input of the client's tool {:?} {problem}", self.name))
    }
}

impl Client {
    pub(crate) fn bytes(&self) -> usize {
        let bytes = |tool: &OfferedTool| {
            tool.name.len() + tool.description.len() + tool.input.to_string().len()
        };
        self.tools.iter().map(bytes).sum()
    }

    pub(super) fn check(&self) -> Result<(), String> {
        if self.tools.len() > MAX_TOOLS
            || self.tools.iter().any(|tool| is_deeper_than(&tool.input, MAX_DEPTH))
            || self.bytes() > MAX_BYTES
        {
            return Err(format!(
                "a message may offer {MAX_TOOLS} tools at most, of {} KiB together and {MAX_DEPTH} levels each",
                MAX_BYTES >> 10
            ));
        }
        let mut names = HashSet::new();
        for tool @ OfferedTool { name, .. } in &self.tools {
            check_name(name).map_err(|problem| format!("the client's tool {name:?}: {problem}"))?;
            if !names.insert(name) {
                return Err(format!("the client has two tools named {name:?}"));
            }
            tool.schema()?;
        }
        Ok(())
    }
}

impl PartialEq for OfferedTool {
    fn eq(&self, other: &Self) -> bool {
        (&self.name, &self.description, &self.input)
            == (&other.name, &other.description, &other.input)
    }
}

impl fmt::Debug for ClientTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        self.0.fmt(f)
    }
}

impl fmt::Debug for OfferedTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("ClientTool").field("name", &self.name).finish_non_exhaustive()
    }
}
