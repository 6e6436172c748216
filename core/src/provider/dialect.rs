//! What one model on one server takes, where that differs within a protocol.
//!
//! The built-in vendors and the well-known families of models have theirs. Change one, or describe
//! a server of your own, with [`HttpProvider::dialect`](super::HttpProvider::dialect).

/// The facts by which a request is written. Each protocol reads those that concern it.
#[derive(Clone, Debug, PartialEq)]
#[non_exhaustive]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about a server")]
pub struct Dialect {
    /// When a temperature and `top_p` are sent.
    pub takes_sampling: When,
    /// Without this, `top_p` gives way to a temperature.
    pub takes_temperature_with_top_p: bool,
    /// The seed's field, if it takes one.
    pub seed_field: Option<&'static str>,
    /// Without this, a request with stop sequences fails.
    pub takes_stop_sequences: bool,
    /// The output limit's field in chat completions.
    pub output_limit_field: &'static str,
    /// Whether a limit is sent even if the author set none.
    pub needs_output_limit: bool,

    /// How a thinking level is written in chat completions and on Bedrock.
    pub thinking_field: ThinkingField,
    /// How earlier thinking goes back in chat completions.
    pub thinking_echo: ThinkingEcho,
    /// The tags by which thinking at the start of its text is told from the answer.
    pub thinking_tags: ThinkingTags,
    /// Whether it thinks when it is given no level.
    pub thinks_by_default: bool,
    /// Without this, [`Thinking::Off`](crate::Thinking::Off) becomes the lowest level.
    pub can_stop_thinking: bool,
    /// Whether thinking is valid only behind the prompt, tools and messages that it followed. Once
    /// any of them has changed, it is left out.
    pub binds_thinking: bool,

    /// When it can be made to call a tool. At other times such a request fails.
    pub takes_forced_call: When,
    /// How it is kept from tools that it has been told of.
    pub tool_limit: ToolLimit,
    /// Without this, an `enum` that holds an empty string is given in words.
    pub takes_empty_choice: bool,
    /// The tool-call ids that it takes.
    pub call_ids: CallIds,
    /// The declaration of [`Tool::web_search`](crate::Tool::web_search) as JSON, if it has a search.
    pub web_search: Option<&'static str>,
    /// Whether Gemini is asked to report its own tools' calls, which it needs beside functions.
    pub reports_hosted_calls: bool,

    /// Beside which tools it can be held to a schema. At other times a typed answer comes through a tool.
    pub takes_answer_schema: SchemaSupport,
    /// The part of JSON Schema that it can be held to.
    pub schema_subset: SchemaSubset,

    /// Whether the ends of what is to be cached are marked, as Claude needs.
    pub cache_markers: CacheMarkers,
    /// Whether `prompt_cache_key` is sent.
    pub takes_cache_key: bool,
    /// A header that carries the same key, so that a conversation stays on one machine.
    pub affinity_header: Option<&'static str>,

    /// Without this, a note takes a PDF's place.
    pub takes_pdfs: bool,
    /// The files that a tool's result can hold. The others follow the results, in a user's message.
    pub result_files: ResultFiles,
    /// Whether `stream_options` is sent, to ask for the usage.
    pub takes_stream_options: bool,
    /// Without this, an answer that has only calls goes back with empty text.
    pub takes_null_content: bool,
    /// Without this, a short answer is put between a tool's result and a user's message.
    pub takes_user_after_result: bool,
    /// Without this, a failed call's result on Bedrock says so in its text.
    pub takes_result_status: bool,
    /// Without this, a stream that just stops is taken for a whole answer.
    pub(crate) sends_finish_reason: bool,
}

/// When a model takes a setting.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum When {
    /// In every request.
    Always,
    /// Only while it does not think.
    WithoutThinking,
    /// In none.
    Never,
}

/// How a thinking level is written.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThinkingField {
    /// It is left out.
    None,
    /// `reasoning_effort: level`
    Effort,
    /// `reasoning: { effort: level }`
    NestedEffort,
    /// `thinking: { type }`, and `reasoning_effort` when it is on
    Switch,
    /// `reasoning: { enabled }`
    Enabled,
    /// `thinking` and `output_config`, as in the Messages API
    Claude,
    /// `reasoningConfig: { type, maxReasoningEffort }`
    Nova,
}

/// How a model's earlier thinking goes back to it.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThinkingEcho {
    /// It is left out.
    None,
    /// In `reasoning`.
    Reasoning,
    /// In `reasoning_content`.
    ReasoningContent,
    /// In `reasoning_content`, which is there even when it is empty.
    RequiredReasoningContent,
    /// As `thinking` parts of `content`.
    ContentParts,
}

/// How a server leaves thinking in an answer's text.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ThinkingTags {
    /// It does not, so all tags are text.
    None,
    /// It may stand first, between `<think>` and `</think>` or their like.
    Both,
    /// It always stands first, before `</think>`, since the chat template has the opening tag.
    ClosingOnly,
}

/// How a model is kept from some of its tools. Whatever it cannot be told, it is not shown.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolLimit {
    /// It cannot be told.
    None,
    /// It can be told to call no tool.
    AllOrNothing,
    /// It also takes OpenAI's `allowed_tools`.
    AllowedTools,
}

/// The tool-call ids that a server takes. One that does not fit is replaced by one that does.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CallIds {
    /// Up to this many bytes.
    AtMost(usize),
    /// Up to this many ASCII letters, digits, `_` and `-`.
    WordOfAtMost(usize),
    /// Exactly nine ASCII letters or digits.
    NineAlphanumerics,
    /// Gemini gets none, and pairs calls and results by their order.
    Omitted,
}

/// In which requests a model takes a schema for its answer.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaSupport {
    /// It takes no schema, even without tools.
    Never,
    /// Only in a request without tools.
    WithoutTools,
    /// Beside functions, but no tool that the provider runs.
    WithFunctions,
    /// Beside any tool.
    WithAnyTools,
}

/// The part of JSON Schema to which a server can hold a model. Each has closed objects, lists,
/// enums and unions, and none has maps, tuples or free-form values.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum SchemaSubset {
    /// No more than that, with up to 100 properties in 5 levels.
    Basic,
    /// Also bounds, formats and recursion, with up to 5,000 properties in 10 levels.
    OpenAi,
    /// The basic one with formats, and up to 16 unions.
    Claude,
    /// The basic one with bounds, dates and times.
    Gemini,
}

/// The files that a tool's result can hold.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ResultFiles {
    /// It holds only text.
    None,
    /// Images, but no PDFs.
    Images,
    /// PDFs, and images other than GIFs.
    AllButGifs,
    /// Images and PDFs.
    All,
}

/// The marks that tell a server what to cache.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum CacheMarkers {
    /// It caches by itself, or not at all.
    None,
    /// It takes marks, without a lifetime.
    Plain,
    /// It also takes a lifetime of an hour.
    WithLifetime,
}

impl When {
    pub(super) fn holds(self, is_thinking: bool) -> bool {
        self == Self::Always || self == Self::WithoutThinking && !is_thinking
    }
}
