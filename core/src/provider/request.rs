//! One request to a model, in no provider's terms.

use std::fmt;
use std::sync::Arc;

use serde_json::Value;
use smol_str::SmolStr;

use super::dialect::{SchemaSupport, ToolLimit};
use super::{HostedTool, ModelInfo, Reconciled, StemSlot, ThinkingControl, Turn};
use crate::base::model::{CacheLifetime, Model, Thinking, ToolChoice, split_spec};
use crate::base::schema::SchemaDocument;
use crate::base::usage::Rates;

/// Everything that one model call is to be given.
#[derive(Clone, Debug)]
pub struct Request {
    pub(crate) model: Model,
    pub(crate) info: ModelInfo,
    pub(crate) system: String,
    pub(crate) turns: Vec<Arc<Turn>>,
    pub(crate) tools: Vec<ToolDefinition>,
    pub(crate) hosted_tools: Vec<HostedTool>,
    pub(crate) answer_schema: Option<Arc<SchemaDocument>>,
    pub(crate) cache_key: Option<String>,
    pub(crate) is_summary: bool,
    /// An estimate of its size, or zero.
    pub(crate) input_tokens: u64,
    /// Another way to write the same prompt, tools and turns.
    pub(crate) reconciled: Option<Reconciled>,
    /// Its conversation's, if it goes on from that one's last request.
    pub(crate) stem: Option<StemSlot>,
}

impl Request {
    pub(crate) fn new(
        model: Model,
        info: ModelInfo,
        system: String,
        turns: Vec<Arc<Turn>>,
    ) -> Self {
        let (tools, hosted_tools) = (Vec::new(), Vec::new());
        Self {
            model,
            info,
            system,
            turns,
            tools,
            hosted_tools,
            answer_schema: None,
            cache_key: None,
            is_summary: false,
            input_tokens: 0,
            reconciled: None,
            stem: None,
        }
    }

    /// The model as `provider/model`.
    pub fn model_spec(&self) -> &str {
        self.model.spec()
    }

    /// The model as its provider knows it: what follows the first slash.
    pub fn model_name(&self) -> &str {
        split_spec(self.model_spec()).map_or(self.model_spec(), |(_, model)| model)
    }

    /// Whether it asks for a summary of older history, and not for the agent's next turn.
    pub fn is_summary(&self) -> bool {
        self.is_summary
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

    /// The tools on offer that the provider is to run itself.
    pub fn hosted_tools(&self) -> &[HostedTool] {
        &self.hosted_tools
    }

    /// The JSON Schema of an object, which an answer without tool calls is to be. Only a model with
    /// [structured output](ModelInfo::structured_output) gets one.
    pub fn answer_schema(&self) -> Option<&Value> {
        self.answer_schema.as_ref().map(|schema| &schema.json)
    }

    /// Which tools this call must or may use. The runtime refuses a call to any other.
    pub fn tool_choice(&self) -> &ToolChoice {
        &self.model.tool_choice
    }

    /// The thinking level, if the author set one and the model thinks.
    pub fn thinking(&self) -> Option<Thinking> {
        self.model.thinking.filter(|_| self.info.thinking != Some(ThinkingControl::Unsupported))
    }

    /// The temperature, if the author set one and the model takes one.
    pub fn temperature(&self) -> Option<f64> {
        self.model.temperature.filter(|_| self.info.takes_sampling != Some(false))
    }

    /// The author's `top_p`, if the model takes one.
    pub fn top_p(&self) -> Option<f64> {
        self.model.top_p.filter(|_| self.info.takes_sampling != Some(false))
    }

    /// The author's seed.
    pub fn seed(&self) -> Option<u32> {
        self.model.seed
    }

    /// The texts before which the answer is to end.
    pub fn stop_sequences(&self) -> &[String] {
        &self.model.stop_sequences
    }

    /// The same for all of a conversation's calls, and free of the author's ids. A summary has none.
    pub fn cache_key(&self) -> Option<&str> {
        self.cache_key.as_deref()
    }

    /// How long the prompt cache is to last.
    pub fn cache_lifetime(&self) -> CacheLifetime {
        self.model.cache_lifetime
    }

    /// The objects given to [`Model::extra_body`], in order.
    pub fn extra_body(&self) -> &[Value] {
        self.model.extra_body.patches()
    }

    /// The tools that a server is shown. Where it can be told of the tool choice, the list stays
    /// whole, and with it the prompt cache.
    pub(crate) fn shown_tools(&self, limit: ToolLimit) -> (Vec<&ToolDefinition>, Vec<&HostedTool>) {
        let choice = self.tool_choice();
        let is_allowed = |name: &str| choice.demands_a_call() || choice.allows(name);
        let hosted: Vec<_> =
            self.hosted_tools.iter().filter(|tool| is_allowed(tool.name())).collect();
        let can_be_told = hosted.is_empty()
            && match limit {
                ToolLimit::None => false,
                ToolLimit::AllOrNothing => !self.tools.iter().any(|tool| is_allowed(tool.name())),
                ToolLimit::AllowedTools => true,
            };
        (self.tools.iter().filter(|tool| can_be_told || is_allowed(tool.name())).collect(), hosted)
    }

    /// Whether this request, with its tools, can hold the model to `schema`, which is that of an object.
    pub(crate) fn can_hold_answer_to(&self, schema: &Value) -> bool {
        let (beside, subset) = self.info.answer_schemas.unzip();
        let by_dialect = match beside {
            None | Some(SchemaSupport::Never) => false,
            Some(SchemaSupport::WithoutTools) => {
                self.tools.is_empty() && self.hosted_tools.is_empty()
            }
            Some(SchemaSupport::WithFunctions) => self.hosted_tools.is_empty(),
            Some(SchemaSupport::WithAnyTools) => true,
        };
        self.info.has_structured_output.unwrap_or(by_dialect)
            && subset.is_none_or(|subset| subset.express(schema).is_some())
    }

    pub(crate) fn rates(&self) -> Option<Rates> {
        let is_for_an_hour =
            self.info.has_hour_cache && self.cache_lifetime() == CacheLifetime::Hour;
        self.info
            .rates
            .clone()
            .map(|rates| if is_for_an_hour { rates.for_hour_cache() } else { rates })
    }

    /// The output limit if the author set one, held to what the model can give.
    pub fn max_output_tokens(&self) -> Option<u64> {
        self.model
            .max_output_tokens
            .map(|wanted| wanted.min(self.info.max_output_tokens.unwrap_or(u64::MAX)))
    }
}

/// A tool as the model is told of it.
#[derive(Clone)]
pub struct ToolDefinition {
    pub(crate) name: SmolStr,
    pub(crate) description: SmolStr,
    pub(crate) schema: Arc<SchemaDocument>,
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
