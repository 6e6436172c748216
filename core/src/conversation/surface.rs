//! The prompt and tools that the model was last shown, and how a change is announced.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::digest::Digest;
use crate::message::Signal;
use crate::provider::ToolDefinition;

#[derive(Clone, Debug, Default)]
pub(crate) struct Surface {
    pub(crate) prompt: String,
    pub(crate) tools: Vec<ToolStamp>,
}

/// A tool's name, and a fingerprint of its description and schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ToolStamp(pub(crate) String, Digest);

impl ToolStamp {
    pub(crate) fn of(tool: &ToolDefinition) -> Self {
        Self(
            tool.name.clone(),
            Digest::of(&[tool.description.as_bytes(), &tool.schema.digest.0.to_le_bytes()]),
        )
    }
}

/// The names of the tools that differ between two lists.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct ToolChanges {
    pub(crate) added: Vec<String>,
    pub(crate) removed: Vec<String>,
    pub(crate) updated: Vec<String>,
}

impl ToolChanges {
    pub(crate) fn between(before: &[ToolStamp], after: &[ToolStamp]) -> Self {
        let has_name =
            |list: &[ToolStamp], tool: &ToolStamp| list.iter().any(|other| other.0 == tool.0);
        let names = |list: &[ToolStamp], keep: &dyn Fn(&ToolStamp) -> bool| {
            list.iter().filter(|tool| keep(tool)).map(|tool| tool.0.clone()).collect()
        };
        Self {
            added: names(after, &|tool| !has_name(before, tool)),
            removed: names(before, &|tool| !has_name(after, tool)),
            updated: names(after, &|tool| has_name(before, tool) && !before.contains(tool)),
        }
    }
}

impl Surface {
    pub(crate) fn update(&mut self, prompt: Option<&str>, tools: Option<&[ToolStamp]>) {
        if let Some(prompt) = prompt {
            prompt.clone_into(&mut self.prompt);
        }
        if let Some(tools) = tools {
            tools.clone_into(&mut self.tools);
        }
    }

    /// The signals that tell the model what is different in the call to come.
    pub(crate) fn announcements(&self, prompt: &str, tools: &[ToolStamp]) -> Vec<Signal> {
        let mut signals = Vec::new();
        if self.prompt != prompt {
            signals.push(Signal::new("instructions", "Your instructions have changed."));
        }
        if self.tools == tools {
            return signals;
        }
        let ToolChanges { added, removed, updated } = ToolChanges::between(&self.tools, tools);
        let mut body = String::new();
        for (heading, names) in
            [("Tools added", added), ("Tools removed", removed), ("Tools changed", updated)]
        {
            if !names.is_empty() {
                let _ = writeln!(body, "{heading}: {}", names.join(", "));
            }
        }
        if !body.is_empty() {
            let names: Vec<_> = tools.iter().map(|tool| tool.0.as_str()).collect();
            let _ = write!(
                body,
                "Tools now available: {}",
                if names.is_empty() { "none".into() } else { names.join(", ") }
            );
            signals.push(Signal::new("resources", body).attribute("resource", "tool"));
        }
        signals
    }
}
