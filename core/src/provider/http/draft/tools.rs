//! The tools that the server is shown, and what it is told about calling them.

use std::collections::HashSet;

use schemars::Schema;
use schemars::transform::{RecursiveTransform, Transform};
use serde_json::{Value, json};

use crate::base::digest::Digest;
use crate::base::model::ToolChoice;
use crate::provider::dialect::{Dialect, ToolLimit, When};
use crate::provider::{Channel, HostedTool, ProviderError, Reconciled, Request, ToolDefinition};

pub(in crate::provider::http) struct Tools<'a> {
    /// Those at the request's start.
    pub functions: Vec<&'a ToolDefinition>,
    /// The declarations of the tools that the server runs itself.
    pub hosted: Vec<Value>,
    pub choice: Choice<'a>,
    /// Whether this request or a later one with the same start may change tools by blocks.
    pub awaits_blocks: bool,
}

pub(in crate::provider::http) enum Choice<'a> {
    /// Nothing needs saying.
    Auto,
    None,
    Required,
    Named(&'a str),
    /// Only where the dialect has [`ToolLimit::AllowedTools`].
    Allowed {
        names: Vec<&'a str>,
        is_required: bool,
    },
}

impl<'a> Tools<'a> {
    pub(super) fn new(
        request: &'a Request,
        reconciled: Option<&'a Reconciled>,
        dialect: &Dialect,
        is_thinking: bool,
    ) -> Result<Self, ProviderError> {
        let wanted = request.tool_choice();
        if wanted.demands_a_call() && !dialect.takes_forced_call.holds(is_thinking) {
            return Err(ProviderError::misconfigured(
                if dialect.takes_forced_call == When::Never {
                    "the model cannot be made to call a tool; remove `Model::tool_choice`, and ask for the call in the prompt"
                } else {
                    "the model cannot be made to call a tool while it thinks; set `Thinking::Off`, or remove `Model::tool_choice`"
                },
            ));
        }
        let (shown, hosted) = request.shown_tools(dialect.tool_limit);
        let limit = if hosted.is_empty() { dialect.tool_limit } else { ToolLimit::None };
        let hosted = hosted.into_iter().map(|tool| declaration(tool, dialect));
        let hosted: Vec<_> = hosted.collect::<Result<_, _>>()?;
        let names = shown.iter().map(|tool| tool.name());
        let callable: Vec<_> = names.filter(|name| wanted.allows(name)).collect();
        let declared = reconciled
            .filter(|reconciled| reconciled.channel.withdraws_in_words())
            .map_or(shown.len(), count_declared);
        let is_required = *wanted == ToolChoice::Required;
        let choice = match (wanted, limit) {
            (ToolChoice::Named { tool: name }, _) => Choice::Named(name),
            (_, ToolLimit::AllOrNothing | ToolLimit::AllowedTools)
                if callable.is_empty() && declared > 0 =>
            {
                Choice::None
            }
            (_, ToolLimit::AllowedTools) if callable.len() < declared => {
                Choice::Allowed { names: callable, is_required }
            }
            _ if is_required => Choice::Required,
            _ => Choice::Auto,
        };
        let functions = reconciled.map_or(shown, |reconciled| reconciled.tools.iter().collect());
        let awaits_blocks = reconciled
            .is_some_and(|reconciled| reconciled.channel == Channel::Blocks)
            && functions.len() + hosted.len() > 0;
        Ok(Self { functions, hosted, choice, awaits_blocks })
    }

    /// Of all that comes before the first turn.
    pub(super) fn digest_with(&self, prompt: &str) -> Digest {
        let start = Digest::of(&[prompt.as_bytes()]);
        let start = if self.awaits_blocks { start.and(&[]) } else { start };
        let functions = self.functions.iter().fold(start, |digest, tool| tool.appended_to(digest));
        self.hosted
            .iter()
            .fold(functions, |digest, tool| digest.and(&[tool.to_string().as_bytes()]))
    }

    /// Each function as `write` has it, and then the hosted tools.
    pub fn declarations(&self, write: impl Fn(&ToolDefinition) -> Value) -> Vec<Value> {
        self.functions.iter().map(|tool| write(tool)).chain(self.hosted.iter().cloned()).collect()
    }
}

fn count_declared(reconciled: &Reconciled) -> usize {
    let added = reconciled.changes.iter().flat_map(|(_, change)| &change.added);
    reconciled.tools.iter().chain(added).map(ToolDefinition::name).collect::<HashSet<_>>().len()
}

/// Its values stay allowed, and the model reads them in the description.
fn enum_in_words(schema: &mut Schema) {
    let has_empty =
        |choices: &Value| choices.as_array().is_some_and(|all| all.iter().any(|one| one == ""));
    let constant = schema.get("const").map(|only| json!([only]));
    let Some(choices) = constant.or_else(|| schema.get("enum").cloned()).filter(has_empty) else {
        return;
    };
    let earlier = schema.get("description").and_then(Value::as_str).unwrap_or_default();
    let description = format!("{earlier}\nOne of: {choices}");
    schema.insert("description".into(), description.trim_start().into());
    let keywords = schema.ensure_object();
    keywords.retain(|key, _| key != "enum" && key != "const");
    if choices.as_array().is_some_and(|all| all.iter().all(Value::is_string)) {
        keywords.entry("type").or_insert("string".into());
    }
}

impl ToolDefinition {
    pub(in crate::provider::http) fn schema_in(&self, dialect: &Dialect) -> Schema {
        let mut schema = Schema::try_from(self.input_schema().clone()).unwrap_or_default();
        if !dialect.takes_empty_choice {
            RecursiveTransform(enum_in_words).transform(&mut schema);
        }
        schema
    }

    pub(super) fn appended_to(&self, prefix: Digest) -> Digest {
        prefix.and(&[
            self.name.as_bytes(),
            self.description.as_bytes(),
            &self.schema.digest.0.to_le_bytes(),
        ])
    }
}

fn declaration(tool: &HostedTool, dialect: &Dialect) -> Result<Value, ProviderError> {
    match (tool.declaration(), dialect.web_search) {
        (Some(declaration), _) => Ok(declaration.clone()),
        (None, Some(search)) => serde_json::from_str(search).map_err(|error| {
            ProviderError::misconfigured(format!("the dialect's `web_search` is not JSON: {error}"))
        }),
        (None, None) => Err(ProviderError::misconfigured(
            "the model has no web search of its own; remove `Tool::web_search`, or give it a search tool of yours",
        )),
    }
}
