//! An author's own fields for the body of a request.

use serde::{Deserialize, Serialize};
use serde_json::{Map, Value};

use crate::base::json::{MAX_DEPTH, is_deeper_than, memory_bytes};

const MAX_BYTES: usize = 64 << 10;
/// Where some protocol keeps the model, the prompt, the messages or the tools.
const RESERVED: [&str; 11] = [
    "contents",
    "functions",
    "input",
    "instructions",
    "messages",
    "model",
    "stream",
    "system",
    "systemInstruction",
    "system_instruction",
    "tools",
];

/// Merge patches, as in RFC 7396, in the order in which they apply.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
pub(crate) struct ExtraBody(Vec<Value>);

impl ExtraBody {
    pub(crate) fn weight(&self) -> usize {
        self.0.iter().map(memory_bytes).sum()
    }

    pub(crate) fn push(&mut self, patch: Value) {
        self.0.push(patch);
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    pub(crate) fn patches(&self) -> &[Value] {
        &self.0
    }

    pub(crate) fn check(&self) -> Result<(), String> {
        let mut bytes = 0;
        for patch in &self.0 {
            let fields = patch.as_object().ok_or("`extra_body` takes a JSON object")?;
            // Bedrock has its tools one level down.
            let holds_tools = |config: &Value| !config.is_object() || config.get("tools").is_some();
            let reserved = RESERVED.into_iter().find(|name| fields.contains_key(*name));
            let nested = fields.get("toolConfig").is_some_and(holds_tools);
            if let Some(name) = reserved.or(nested.then_some("toolConfig.tools")) {
                return Err(format!(
                    "`extra_body` cannot set `{name}`, which pothook writes itself"
                ));
            }
            if is_deeper_than(patch, MAX_DEPTH) {
                return Err(format!("`extra_body` is nested more than {MAX_DEPTH} levels deep"));
            }
            bytes += patch.to_string().len();
        }
        if bytes > MAX_BYTES {
            return Err("`extra_body` is larger than 64 KiB".into());
        }
        Ok(())
    }

    pub(crate) fn apply(&self, body: &mut Value) {
        self.0.iter().for_each(|patch| merge(body, patch));
    }
}

fn merge(target: &mut Value, patch: &Value) {
    let Value::Object(changes) = patch else { return target.clone_from(patch) };
    let mut fields = if let Value::Object(fields) = target.take() { fields } else { Map::new() };
    for (name, change) in changes {
        if change.is_null() {
            fields.remove(name);
        } else {
            merge(fields.entry(name).or_insert(Value::Null), change);
        }
    }
    *target = fields.into();
}
