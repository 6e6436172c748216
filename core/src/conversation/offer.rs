//! What a model call was offered, and how a change is announced.

use std::fmt::Write;

use serde::{Deserialize, Serialize};

use crate::agent::render::Catalog;
use crate::base::digest::Digest;
use crate::base::message::Signal;
use crate::provider::{HostedTool, ToolDefinition};

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(crate) struct Offer {
    pub(crate) prompt: String,
    pub(crate) tools: Vec<ToolStamp>,
    pub(crate) catalog: CatalogStamps,
}

/// The skills and subagents on offer, stamped as tools are.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct CatalogStamps {
    skills: Vec<ToolStamp>,
    subagents: Vec<ToolStamp>,
}

impl CatalogStamps {
    pub(super) fn names(&self) -> impl Iterator<Item = &String> {
        self.skills.iter().chain(&self.subagents).map(|stamp| &stamp.0)
    }
}

impl From<Catalog> for CatalogStamps {
    fn from(Catalog { skills, subagents }: Catalog) -> Self {
        let stamp = |(name, description): (String, String)| {
            ToolStamp(name, Digest::of(&[description.as_bytes()]))
        };
        Self {
            skills: skills.into_iter().map(stamp).collect(),
            subagents: subagents.into_iter().map(stamp).collect(),
        }
    }
}

/// A tool's name, and a fingerprint of its description and schema.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub(crate) struct ToolStamp(pub(crate) String, Digest);

impl ToolStamp {
    pub(crate) fn of(tool: &ToolDefinition) -> Self {
        Self(
            tool.name().into(),
            Digest::of(&[tool.description.as_bytes(), &tool.schema.digest.0.to_le_bytes()]),
        )
    }

    pub(crate) fn of_hosted(tool: &HostedTool) -> Self {
        let declaration = tool.declaration().map(ToString::to_string).unwrap_or_default();
        Self(tool.name().into(), Digest::of(&[declaration.as_bytes()]))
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

impl Offer {
    pub(crate) fn update(
        &mut self,
        prompt: Option<&str>,
        tools: Option<&[ToolStamp]>,
        catalog: Option<&CatalogStamps>,
    ) {
        if let Some(prompt) = prompt {
            prompt.clone_into(&mut self.prompt);
        }
        if let Some(tools) = tools {
            tools.clone_into(&mut self.tools);
        }
        if let Some(catalog) = catalog {
            catalog.clone_into(&mut self.catalog);
        }
    }

    /// The signals that tell the model what is different in the call to come.
    pub(crate) fn announcements(
        &self,
        prompt: &str,
        tools: &[ToolStamp],
        catalog: &CatalogStamps,
    ) -> Vec<Signal> {
        let instructions = (self.prompt != prompt)
            .then(|| Signal::new("instructions", "Your instructions have changed."));
        let resources = [
            announcement("tool", "Tools", &self.tools, tools),
            announcement("skill", "Skills", &self.catalog.skills, &catalog.skills),
            announcement("subagent", "Subagents", &self.catalog.subagents, &catalog.subagents),
        ];
        instructions.into_iter().chain(resources.into_iter().flatten()).collect()
    }
}

fn announcement(
    resource: &str,
    heading: &str,
    before: &[ToolStamp],
    after: &[ToolStamp],
) -> Option<Signal> {
    let ToolChanges { added, removed, updated } =
        (before != after).then(|| ToolChanges::between(before, after))?;
    let mut body = String::new();
    for (change, names) in [("added", added), ("removed", removed), ("changed", updated)] {
        if !names.is_empty() {
            let _ = writeln!(body, "{heading} {change}: {}", names.join(", "));
        }
    }
    let names: Vec<_> = after.iter().map(|each| each.0.as_str()).collect();
    let now = if names.is_empty() { "none".into() } else { names.join(", ") };
    (!body.is_empty()).then(|| {
        Signal::new("resources", format!("{body}{heading} now available: {now}"))
            .attribute("resource", resource)
    })
}
