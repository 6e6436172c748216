//! Facts about families of models, by name, so that they also hold for a model that the catalog
//! has yet to list. Later rows correct earlier ones.

use Servers::{Among, Any, Of, On};

use super::Facts;
use crate::provider::dialect::{
    CacheMarkers, CallIds, ResultFiles, SchemaSubset, SchemaSupport, ThinkingEcho, ThinkingField,
    ThinkingTags, When,
};
use crate::provider::http::protocol::Wire::{self, Converse, GenerateContent};

enum Servers {
    Any,
    On(Wire),
    Of(&'static str),
    Among(&'static [&'static str]),
}

const CLAUDE_BEFORE_5: &[&str] =
    &["claude-3", "claude-4", "claude-opus-4", "claude-sonnet-4", "claude-haiku-4"];

const CLAUDE_4_5_AND_4_6: &[&str] =
    &["haiku-4-5", "sonnet-4-5", "sonnet-4-6", "opus-4-5", "opus-4-6"];
const CLAUDE_FROM_4_7: &[&str] =
    &["opus-4-7", "opus-4-8", "opus-5", "sonnet-5", "haiku-5", "fable-5", "mythos"];
const GEMINI_FROM_3: &[&str] = &[
    "gemini-3",
    "gemini-4",
    "gemini-pro-latest",
    "gemini-flash-latest",
    "gemini-flash-lite-latest",
];
const GPT_FROM_4O: &[&str] = &["gpt-4o", "gpt-4-1", "gpt-5", "gpt-6", "o3", "o4"];

const GOOGLE: &[&str] = &["google", "google-vertex"];
const GPT_HOSTS: &[&str] = &["openai", "azure", "openrouter"];

/// A name stands for every model that has it as a whole part of its own, with `-` for `.`.
#[rustfmt::skip]
static FAMILIES: &[(Servers, &[&str], Facts)] = &[
    // A Claude that no later row knows is taken to have the newest rules.
    (Any, &["claude"], |d| {
        d.takes_sampling = When::Never;
        d.takes_temperature_with_top_p = false;
        // It writes such tags only when a prompt asks for them.
        d.thinking_tags = ThinkingTags::None;
        d.thinks_by_default = true;
        d.can_stop_thinking = false;
        d.binds_thinking = true;
        d.takes_forced_call = When::Never;
    }),
    (Any, &["claude-opus-5", "claude-sonnet-5", "claude-fable-5", "claude-mythos-5"], |d| {
        d.binds_thinking = false;
        d.takes_forced_call = When::Always;
    }),
    (Any, &["claude-opus-5", "claude-sonnet-5", "claude-haiku-5"], |d| d.can_stop_thinking = true),
    (Any, &["opus-5-5", "opus-5-6", "sonnet-5-5", "sonnet-5-6", "fable-5-1", "fable-5-2", "mythos-5-1", "mythos-5-2"], |d| {
        d.can_stop_thinking = false;
        d.binds_thinking = true;
        d.takes_forced_call = When::Never;
    }),
    (Any, CLAUDE_BEFORE_5, |d| {
        d.takes_sampling = When::WithoutThinking;
        d.thinks_by_default = false;
        d.can_stop_thinking = true;
        d.binds_thinking = false;
        d.takes_forced_call = When::WithoutThinking;
    }),
    (Any, &["haiku-5-5", "opus-4-6", "sonnet-4-6", "opus-4-7", "opus-4-8"], |d| d.takes_forced_call = When::Always),
    (Any, &["opus-4-7", "opus-4-8"], |d| d.takes_sampling = When::Never),

    (Any, &["gpt-5", "gpt-6", "gpt-daybreak", "o1", "o3", "o4"], |d| {
        d.takes_sampling = When::WithoutThinking;
        d.takes_stop_sequences = false;
        d.thinks_by_default = true;
    }),
    (Any, &["gpt-5-1", "gpt-5-2", "gpt-5-3", "gpt-5-4"], |d| d.thinks_by_default = false),
    (Any, &["gpt-5-2-pro", "gpt-5-4-pro", "gpt-5-1-codex", "gpt-5-2-codex", "gpt-5-1-chat", "gpt-5-2-chat", "gpt-5-3-chat"], |d| {
        d.takes_sampling = When::Never;
    }),
    (Of("openai"), &["chat-latest"], |d| d.takes_sampling = When::Never),
    (Of("azure"), &["chat-latest"], |d| d.takes_sampling = When::Never),

    (Any, &["gemini"], |d| d.takes_empty_choice = false),
    (On(GenerateContent), &["gemini-1", "gemini-2"], |d| {
        d.call_ids = CallIds::Omitted;
        d.reports_hosted_calls = false;
    }),
    (On(GenerateContent), &["gemini-2-5-pro"], |d| d.can_stop_thinking = false),
    (On(GenerateContent), GEMINI_FROM_3, |d| d.result_files = ResultFiles::AllButGifs),

    (On(Converse), &["claude"], |d| {
        d.result_files = ResultFiles::All;
        // It stops at 4,096 tokens otherwise.
        d.needs_output_limit = true;
        d.thinking_field = ThinkingField::Claude;
        d.cache_markers = CacheMarkers::WithLifetime;
        d.takes_result_status = true;
    }),
    (On(Converse), &["claude-3"], |d| {
        d.needs_output_limit = false;
        d.cache_markers = CacheMarkers::None;
    }),
    (On(Converse), &["claude-3-7", "claude-3-5-haiku", "opus-4-1", "opus-4-20250514", "sonnet-4-20250514"], |d| {
        d.needs_output_limit = true;
        d.cache_markers = CacheMarkers::Plain;
    }),
    (On(Converse), &["nova"], |d| {
        d.web_search = Some(r#"{"systemTool":{"name":"nova_grounding"}}"#);
        d.result_files = ResultFiles::Images;
        d.takes_result_status = true;
    }),
    (On(Converse), &["nova-2"], |d| d.thinking_field = ThinkingField::Nova),
    (On(Converse), &["gpt-oss", "kimi-k3", "glm-5-3"], |d| d.thinking_field = ThinkingField::Effort),
    (On(Converse), &["gpt-5", "gpt-6"], |d| d.thinking_field = ThinkingField::NestedEffort),
    (On(Converse), &["meta", "mistral"], |d| d.takes_user_after_result = false),
    (On(Converse), &["meta"], |d| d.takes_forced_call = When::Never),
    (On(Converse), &["llama4"], |d| d.result_files = ResultFiles::All),

    (Of("cloudflare"), &["mistral"], |d| {
        d.call_ids = CallIds::NineAlphanumerics;
        d.takes_user_after_result = false;
    }),
    (Of("cloudflare"), &["deepseek-v4-1"], |d| {
        d.thinking_field = ThinkingField::Switch;
        d.thinking_echo = ThinkingEcho::RequiredReasoningContent;
    }),
    (Of("fireworks"), &["kimi-k3"], |d| d.thinking_echo = ThinkingEcho::RequiredReasoningContent),
    (Of("groq"), &["gpt-oss"], |d| d.web_search = Some(r#"{"type":"browser_search"}"#)),
    (Of("openrouter"), &["claude"], |d| d.cache_markers = CacheMarkers::WithLifetime),
    (Of("openrouter"), &["deepseek-v4", "kimi-k2-6"], |d| d.thinking_echo = ThinkingEcho::RequiredReasoningContent),
    (Of("xai"), &["grok-4"], |d| d.takes_stop_sequences = false),

    // A schema is enforced by the server, so a model's name alone never says that it takes one.
    (Any, &["claude"], |d| d.schema_subset = SchemaSubset::Claude),
    // Its search answers with citations, which cannot go with a schema.
    (Among(&["anthropic", "amazon-bedrock"]), CLAUDE_4_5_AND_4_6, |d| d.takes_answer_schema = SchemaSupport::WithFunctions),
    (Of("anthropic"), CLAUDE_FROM_4_7, |d| d.takes_answer_schema = SchemaSupport::WithFunctions),
    (Among(GPT_HOSTS), GPT_FROM_4O, |d| d.takes_answer_schema = SchemaSupport::WithAnyTools),
    (Of("openrouter"), GPT_FROM_4O, |d| d.takes_answer_schema = SchemaSupport::WithFunctions),
    (Of("openai"), GPT_FROM_4O, |d| d.schema_subset = SchemaSubset::OpenAi),
    (Of("openai"), &["ft:gpt", "ft:o4"], |d| d.schema_subset = SchemaSubset::Basic),
    (Among(GPT_HOSTS), &["gpt-4o-2024-05-13", "gpt-5-2-pro", "gpt-5-4-pro", "audio", "image"], |d| {
        d.takes_answer_schema = SchemaSupport::Never;
    }),
    (Among(GOOGLE), &["gemini-2-5"], |d| d.takes_answer_schema = SchemaSupport::WithoutTools),
    (Among(GOOGLE), GEMINI_FROM_3, |d| d.takes_answer_schema = SchemaSupport::WithAnyTools),
    (Among(GOOGLE), &["image", "tts"], |d| d.takes_answer_schema = SchemaSupport::Never),
    (Of("mistral"), &["mistral", "ministral"], |d| d.takes_answer_schema = SchemaSupport::WithoutTools),
    (Of("xai"), &["grok-4"], |d| d.takes_answer_schema = SchemaSupport::WithAnyTools),
];

pub(super) fn matching(
    wire: Wire,
    vendor: Option<&str>,
    model: &str,
) -> impl Iterator<Item = Facts> {
    let model = model.to_ascii_lowercase().replace('.', "-");
    FAMILIES.iter().filter_map(move |(servers, names, facts)| {
        let is_here = match *servers {
            Any => true,
            On(theirs) => theirs == wire,
            Of(theirs) => Some(theirs) == vendor,
            Among(theirs) => vendor.is_some_and(|vendor| theirs.contains(&vendor)),
        };
        (is_here && names.iter().any(|name| has_part(&model, name))).then_some(*facts)
    })
}

/// `o3` is no part of `solar-pro3`, nor `opus-5-2` of `opus-5-20260724`.
fn has_part(model: &str, name: &str) -> bool {
    model.contains(name)
        && model.match_indices(name).any(|(start, _)| {
            !model[..start].ends_with(char::is_alphanumeric)
                && !model[start + name.len()..].starts_with(|c: char| c.is_ascii_digit())
        })
}
