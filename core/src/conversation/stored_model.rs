//! A model in a log. The public [`Model`] does not serialise, so that it can change apart from this.

use serde::{Deserialize, Serialize};

use crate::base::json::texts_bytes;
use crate::base::model::{
    CacheLifetime, Compaction, ExtraBody, Model, Thinking, ToolChoice, Trigger,
};

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct StoredModel {
    pub(crate) spec: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    thinking: Option<Thinking>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    temperature: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    max_output_tokens: Option<u64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    compaction: Option<StoredCompaction>,
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    fallbacks: Vec<StoredModel>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    more: Option<Box<MoreSettings>>,
}

/// The settings that format 1 lacks.
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(default)]
struct MoreSettings {
    #[serde(skip_serializing_if = "Option::is_none")]
    top_p: Option<f64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    seed: Option<u32>,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    stop_sequences: Vec<String>,
    tool_choice: StoredToolChoice,
    #[serde(with = "StoredCacheLifetime")]
    cache_lifetime: CacheLifetime,
    #[serde(skip_serializing_if = "ExtraBody::is_empty")]
    extra_body: ExtraBody,
    #[serde(skip_serializing_if = "std::ops::Not::not")]
    without_reconciliation: bool,
}

#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
enum StoredToolChoice {
    #[default]
    Auto,
    Required,
    Named(String),
    Only(Vec<String>),
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "CacheLifetime", rename_all = "snake_case")]
enum StoredCacheLifetime {
    Usual,
    Hour,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[serde(default)]
struct StoredCompaction {
    #[serde(skip_serializing_if = "Option::is_none")]
    model: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    reserve_tokens: Option<u64>,
    #[serde(skip_serializing_if = "Option::is_none")]
    keep_recent_tokens: Option<u64>,
    trigger: Trigger,
}

impl StoredModel {
    pub(super) fn format(&self) -> u32 {
        let own = if self.more.is_some() || self.thinking == Some(Thinking::Max) { 2 } else { 1 };
        self.fallbacks.iter().map(Self::format).fold(own, u32::max)
    }

    pub(super) fn weight(&self) -> usize {
        let summariser = self.compaction.iter().flat_map(|compaction| &compaction.model);
        texts_bytes(summariser.chain([&self.spec]))
            + self.more.as_deref().map_or(0, MoreSettings::weight)
            + self.fallbacks.iter().map(|model| size_of::<Self>() + model.weight()).sum::<usize>()
    }
}

impl MoreSettings {
    fn weight(&self) -> usize {
        let tools = match &self.tool_choice {
            StoredToolChoice::Auto | StoredToolChoice::Required => &[],
            StoredToolChoice::Named(name) => std::slice::from_ref(name),
            StoredToolChoice::Only(names) => &names[..],
        };
        texts_bytes(self.stop_sequences.iter().chain(tools)) + self.extra_body.weight()
    }
}

impl From<Model> for StoredModel {
    fn from(model: Model) -> Self {
        let Model {
            spec,
            thinking,
            temperature,
            top_p,
            seed,
            stop_sequences,
            max_output_tokens,
            tool_choice,
            cache_lifetime,
            extra_body,
            reconciles,
            compaction,
            fallbacks,
        } = model;
        let more = MoreSettings {
            top_p,
            seed,
            stop_sequences,
            tool_choice: match tool_choice {
                ToolChoice::Auto => StoredToolChoice::Auto,
                ToolChoice::Required => StoredToolChoice::Required,
                ToolChoice::Named { tool } => StoredToolChoice::Named(tool),
                ToolChoice::Only { tools } => StoredToolChoice::Only(tools),
            },
            cache_lifetime,
            extra_body,
            without_reconciliation: !reconciles,
        };
        let more = (more != MoreSettings::default()).then(|| Box::new(more));
        let compaction =
            compaction.map(|Compaction { model, reserve_tokens, keep_recent_tokens, trigger }| {
                StoredCompaction { model, reserve_tokens, keep_recent_tokens, trigger }
            });
        let fallbacks = fallbacks.into_iter().map(Self::from).collect();
        Self { spec, thinking, temperature, max_output_tokens, compaction, fallbacks, more }
    }
}

impl From<StoredModel> for Model {
    fn from(stored: StoredModel) -> Self {
        let StoredModel {
            spec,
            thinking,
            temperature,
            max_output_tokens,
            compaction,
            fallbacks,
            more,
        } = stored;
        let MoreSettings {
            top_p,
            seed,
            stop_sequences,
            tool_choice,
            cache_lifetime,
            extra_body,
            without_reconciliation,
        } = more.map(|more| *more).unwrap_or_default();
        let compaction =
            compaction.map(
                |StoredCompaction { model, reserve_tokens, keep_recent_tokens, trigger }| {
                    Compaction { model, reserve_tokens, keep_recent_tokens, trigger }
                },
            );
        let fallbacks = fallbacks.into_iter().map(Self::from).collect();
        Self {
            spec,
            thinking,
            temperature,
            top_p,
            seed,
            stop_sequences,
            max_output_tokens,
            tool_choice: match tool_choice {
                StoredToolChoice::Auto => ToolChoice::Auto,
                StoredToolChoice::Required => ToolChoice::Required,
                StoredToolChoice::Named(tool) => ToolChoice::Named { tool },
                StoredToolChoice::Only(tools) => ToolChoice::Only { tools },
            },
            cache_lifetime,
            extra_body,
            reconciles: !without_reconciliation,
            compaction,
            fallbacks,
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn every_setting_has_its_place_in_format_1() {
        let compaction = Compaction::new().model("a/small").reserve_tokens(9).keep_recent_tokens(4);
        let model = Model::new("a/large")
            .thinking(Thinking::XHigh)
            .temperature(0.5)
            .max_output_tokens(800)
            .compaction(compaction.only_on_overflow())
            .fallback("b/other");
        let stored = json!({
            "spec": "a/large",
            "thinking": "xhigh",
            "temperature": 0.5,
            "max_output_tokens": 800,
            "compaction": { "model": "a/small", "reserve_tokens": 9, "keep_recent_tokens": 4, "trigger": "overflow_only" },
            "fallbacks": [{ "spec": "b/other" }],
        });
        assert_eq!(json!(StoredModel::from(model.clone())), stored);
        assert_eq!(Model::from(StoredModel::deserialize(stored).unwrap()), model);
    }

    #[test]
    fn the_later_settings_have_theirs_in_format_2() {
        let model = Model::new("a/b")
            .top_p(0.5)
            .seed(7)
            .stop_sequences(["END"])
            .tool_choice(ToolChoice::named("add"))
            .cache_lifetime(CacheLifetime::Hour)
            .without_reconciliation()
            .extra_body(json!({ "user": "u" }));
        let more = json!({
            "top_p": 0.5, "seed": 7, "stop_sequences": ["END"], "tool_choice": { "named": "add" },
            "cache_lifetime": "hour", "extra_body": [{ "user": "u" }], "without_reconciliation": true,
        });
        let stored = json!({ "spec": "a/b", "more": more });
        assert_eq!(json!(StoredModel::from(model.clone())), stored);
        assert_eq!(Model::from(StoredModel::deserialize(stored).unwrap()), model);
    }

    #[test]
    fn a_list_of_tools_is_stored_without_its_fields_name() {
        let model = Model::new("a/b").tool_choice(ToolChoice::only(["add"]));
        let stored = json!(StoredModel::from(model.clone()));
        assert_eq!(stored["more"]["tool_choice"], json!({ "only": ["add"] }));
        assert_eq!(Model::from(StoredModel::deserialize(stored).unwrap()), model);
    }
}
