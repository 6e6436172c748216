//! Every fact about a server or a model that the catalog lacks. A dialect starts as its protocol's,
//! and then the vendor's row and each matching family's have their say, in that order.

mod families;
mod vendors;

pub(crate) use vendors::conventional_name;
pub(super) use vendors::{Platform, VENDORS, Vendor};

use super::protocol::Wire;
use crate::provider::dialect::{
    CacheMarkers, CallIds, Dialect, ResultFiles, SchemaSubset, SchemaSupport, ThinkingEcho,
    ThinkingField, ThinkingTags, ToolLimit, When,
};
use crate::provider::{Channel, InPlace, catalog};

type Facts = fn(&mut Dialect);

const CHAT: Dialect = Dialect {
    takes_sampling: When::Always,
    takes_temperature_with_top_p: true,
    seed_field: Some("seed"),
    takes_stop_sequences: true,
    output_limit_field: "max_tokens",
    needs_output_limit: false,
    thinking_field: ThinkingField::Effort,
    thinking_echo: ThinkingEcho::ReasoningContent,
    thinking_tags: ThinkingTags::Both,
    thinks_by_default: false,
    can_stop_thinking: true,
    binds_thinking: false,
    takes_forced_call: When::Always,
    tool_limit: ToolLimit::AllOrNothing,
    takes_empty_choice: true,
    call_ids: CallIds::AtMost(40),
    web_search: None,
    reports_hosted_calls: false,
    takes_answer_schema: SchemaSupport::Never,
    schema_subset: SchemaSubset::Basic,
    cache_markers: CacheMarkers::None,
    takes_cache_key: false,
    affinity_header: None,
    takes_pdfs: true,
    result_files: ResultFiles::None,
    takes_stream_options: true,
    takes_null_content: true,
    takes_user_after_result: true,
    takes_result_status: true,
    sends_finish_reason: true,
};

const NATIVE: Dialect = Dialect { call_ids: CallIds::WordOfAtMost(64), seed_field: None, ..CHAT };

const RESPONSES: Dialect =
    Dialect { takes_stop_sequences: false, web_search: Some(r#"{"type":"web_search"}"#), ..NATIVE };

const MESSAGES: Dialect = Dialect {
    takes_sampling: When::WithoutThinking,
    needs_output_limit: true,
    thinking_field: ThinkingField::Claude,
    // The later versions search from inside code execution, which not every model has.
    web_search: Some(r#"{"type":"web_search_20250305","name":"web_search"}"#),
    cache_markers: CacheMarkers::WithLifetime,
    result_files: ResultFiles::All,
    ..NATIVE
};

const GEMINI: Dialect = Dialect {
    seed_field: Some("seed"),
    web_search: Some(r#"{"googleSearch":{}}"#),
    reports_hosted_calls: true,
    takes_empty_choice: false,
    schema_subset: SchemaSubset::Gemini,
    ..NATIVE
};

const CONVERSE: Dialect = Dialect {
    thinking_field: ThinkingField::None,
    tool_limit: ToolLimit::None,
    takes_result_status: false,
    ..NATIVE
};

pub(super) fn look_up(wire: Wire, vendor: Option<&Vendor>, model: &str) -> Dialect {
    let mut dialect = match wire {
        Wire::ChatCompletions => CHAT,
        Wire::Responses => RESPONSES,
        Wire::Messages => MESSAGES,
        Wire::GenerateContent => GEMINI,
        Wire::Converse => CONVERSE,
    };
    let of_vendor = vendor.map(|vendor| vendor.facts);
    let of_families = families::matching(wire, vendor.map(|vendor| vendor.name), model);
    of_vendor.into_iter().chain(of_families).for_each(|facts| facts(&mut dialect));
    dialect
}

/// How changes reach the model, by what its author says that it takes, or else the catalog.
pub(super) fn channel(
    wire: Wire,
    vendor: Option<&Vendor>,
    model: &str,
    authors: Option<InPlace>,
    dialect: &Dialect,
) -> Option<Channel> {
    let (protocol, for_tools) = match wire {
        Wire::ChatCompletions => ("chat", Channel::Additions),
        Wire::Responses => ("responses", Channel::Items),
        Wire::Messages => ("messages", Channel::Blocks),
        Wire::GenerateContent | Wire::Converse => return None,
    };
    let has_allow_list = dialect.tool_limit == ToolLimit::AllowedTools && wire != Wire::Messages;
    match authors.or_else(|| catalog::in_place(vendor?.name, model, protocol))? {
        InPlace::Nothing => None,
        InPlace::Instructions if has_allow_list => Some(Channel::AllowList),
        InPlace::Instructions => Some(Channel::Instructions),
        InPlace::InstructionsAndTools => Some(for_tools),
    }
}
