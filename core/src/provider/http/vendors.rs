//! The built-in vendors, as rows of data.

use super::protocol::Wire;
use super::wire::IdRule;

pub(super) struct Vendor {
    pub(super) name: &'static str,
    pub(super) wire: Wire,
    /// `{NAME}` stands for an environment variable, and `{NAME=default}` for one that may be unset.
    pub(super) base_url: &'static str,
    /// The first of these environment variables that is set. Without any, no key is needed.
    pub(super) key_variables: &'static [&'static str],
    pub(super) dialect: Dialect,
}

/// The ways in which servers of chat completions differ.
#[derive(Clone, Copy)]
#[expect(clippy::struct_excessive_bools, reason = "they are independent facts about a server")]
pub(super) struct Dialect {
    pub(super) output_limit_field: &'static str,
    pub(super) thinking: ThinkingField,
    pub(super) echo: Echo,
    pub(super) ids: IdRule,
    pub(super) takes_stream_options: bool,
    pub(super) takes_pdfs: bool,
    pub(super) takes_user_after_tool: bool,
    pub(super) sends_finish_reason: bool,
}

#[derive(Clone, Copy)]
pub(super) enum ThinkingField {
    /// `reasoning_effort: level`
    Effort,
    /// `reasoning: { effort: level }`
    NestedEffort,
    /// `thinking: { type }`, and `reasoning_effort` when it is on
    Switch,
    /// `reasoning: { enabled }`
    Enabled,
}

/// When a server wants `reasoning_content` back on the model's earlier messages.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Echo {
    Never,
    WhereGiven,
    Always,
}

pub(super) const PLAIN: Dialect = Dialect {
    output_limit_field: "max_tokens",
    thinking: ThinkingField::Effort,
    echo: Echo::WhereGiven,
    ids: IdRule::AtMost(40),
    takes_stream_options: true,
    takes_pdfs: true,
    takes_user_after_tool: true,
    sends_finish_reason: true,
};

const NO_PDFS: Dialect = Dialect { takes_pdfs: false, ..PLAIN };
const OPENAI: Dialect =
    Dialect { output_limit_field: "max_completion_tokens", echo: Echo::Never, ..PLAIN };
const STRICT: Dialect = Dialect { takes_pdfs: false, ..OPENAI };
const OPENROUTER: Dialect =
    Dialect { thinking: ThinkingField::NestedEffort, echo: Echo::Never, ..PLAIN };
const DEEPSEEK: Dialect =
    Dialect { thinking: ThinkingField::Switch, echo: Echo::Always, ..NO_PDFS };
const TOGETHER: Dialect =
    Dialect { thinking: ThinkingField::Enabled, echo: Echo::Never, ..NO_PDFS };
const MISTRAL: Dialect = Dialect {
    echo: Echo::Never,
    ids: IdRule::NineAlphanumerics,
    takes_stream_options: false,
    takes_user_after_tool: false,
    ..NO_PDFS
};

const fn chat(
    name: &'static str,
    base_url: &'static str,
    key_variables: &'static [&'static str],
    dialect: Dialect,
) -> Vendor {
    Vendor { name, wire: Wire::ChatCompletions, base_url, key_variables, dialect }
}

const fn native(
    name: &'static str,
    wire: Wire,
    base_url: &'static str,
    key_variables: &'static [&'static str],
) -> Vendor {
    Vendor { name, wire, base_url, key_variables, dialect: PLAIN }
}

#[rustfmt::skip]
pub(super) static VENDORS: [Vendor; 14] = [
    native("anthropic", Wire::Messages, "https://api.anthropic.com/v1", &["ANTHROPIC_API_KEY"]),
    native("google", Wire::GenerateContent, "https://generativelanguage.googleapis.com/v1beta", &["GEMINI_API_KEY", "GOOGLE_API_KEY"]),
    native("openai", Wire::Responses, "https://api.openai.com/v1", &["OPENAI_API_KEY"]),
    chat("openai", "https://api.openai.com/v1", &["OPENAI_API_KEY"], OPENAI),
    chat("cerebras", "https://api.cerebras.ai/v1", &["CEREBRAS_API_KEY"], STRICT),
    chat("cloudflare", "https://api.cloudflare.com/client/v4/accounts/{CLOUDFLARE_ACCOUNT_ID}/ai/v1", &["CLOUDFLARE_API_KEY", "CLOUDFLARE_API_TOKEN"], NO_PDFS),
    chat("deepseek", "https://api.deepseek.com", &["DEEPSEEK_API_KEY"], DEEPSEEK),
    chat("fireworks", "https://api.fireworks.ai/inference/v1", &["FIREWORKS_API_KEY"], NO_PDFS),
    chat("groq", "https://api.groq.com/openai/v1", &["GROQ_API_KEY"], STRICT),
    chat("mistral", "https://api.mistral.ai/v1", &["MISTRAL_API_KEY"], MISTRAL),
    chat("ollama", "{OLLAMA_BASE_URL=http://127.0.0.1:11434/v1}", &[], NO_PDFS),
    chat("openrouter", "https://openrouter.ai/api/v1", &["OPENROUTER_API_KEY"], OPENROUTER),
    chat("together", "https://api.together.ai/v1", &["TOGETHER_API_KEY"], TOGETHER),
    chat("xai", "https://api.x.ai/v1", &["XAI_API_KEY"], STRICT),
];
