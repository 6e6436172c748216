//! Durable LLM agents, written the way React components are.
//!
//! An [`#[agent]`](macro@agent) function returns its system prompt, and hooks in its body declare
//! the rest. A [`Runtime`] runs the function again before every model call, and keeps each
//! conversation in a log that survives crashes.
//!
//! ```no_run
//! use pothook::prelude::*;
//!
//! /// Add two integers.
//! #[tool]
//! async fn add(a: i32, b: i32) -> i64 {
//!     i64::from(a) + i64::from(b)
//! }
//!
//! #[agent]
//! fn assistant() -> &'static str {
//!     use_model("openai/gpt-5-mini");
//!     use_tool(add());
//!     "You are good at sums."
//! }
//!
//! #[tokio::main]
//! async fn main() -> Result<(), pothook::Error> {
//!     let runtime = Runtime::builder().agent(assistant()).database("agents.db").start().await?;
//!     let chat = runtime.conversation(assistant(), "ticket-17");
//!     println!("{}", chat.ask("What is 2 + 3?").await?.text());
//!     Ok(())
//! }
//! ```
//!
//! A *submission* is a message that a conversation has accepted. Its *settlement* is its end: it has
//! completed, failed or been aborted. A *render* is one run of the agent function.
//!
//! | Hook | Takes effect |
//! |---|---|
//! | [`use_model()`], [`use_approval_change()`] | at the next submission |
//! | the returned prompt, [`use_instruction()`], [`use_tool()`], [`use_tools()`], [`use_skill()`], [`use_subagent()`] | at the next model call |
//! | [`use_around_model()`] | at the next model call |
//! | [`use_tool_policy()`], [`use_around_tool()`] | for the calls that the next model call makes |
//! | [`use_persistent_state()`] | at the next render |
//! | [`use_timer()`], [`use_settled()`] | at the next settlement |
//! | [`use_data_writer()`] | at once, for clients only |
//! | [`use_initial_data()`], [`use_conversation_id()`], [`use_context()`], [`use_dispatch_message()`] | constant |
//! | [`use_delivery()`] | follows the message in front of the model |
//! | [`use_response_start()`], [`use_agent_start()`], [`use_agent_finish()`], [`use_response_finish()`] | as the current render declares them |
//!
//! | To | Start at |
//! |---|---|
//! | write an agent | [`#[agent]`](macro@agent), [`#[tool]`](macro@tool), [`#[hook]`](macro@hook), [`#[subagent]`](macro@subagent) |
//! | run it | [`RuntimeBuilder`], [`Conversation`], [`Reply`] |
//! | get a typed answer | [`Conversation::ask_as`] |
//! | have a person approve a call | [`Tool::needs_approval`], [`Conversation::approve`] |
//! | have a person or a browser answer a call | [`Tool::outside`], [`Conversation::answer`] |
//! | set rules for every tool or model call | [`use_tool_policy()`], [`use_around_tool()`], [`use_around_model()`] |
//! | act later, or after a settlement | [`use_timer()`], [`use_settled()`] |
//! | try again, or try something else | [`Conversation::rewind`], [`Conversation::fork`] |
//! | see what it did | [`Conversation::trace`], [`RuntimeBuilder::subscribe`] |
//! | reach a model | [`provider`] |
//! | test it | [`testing`] |
#![cfg_attr(feature = "server", doc = "| serve it over HTTP | [`server`] |")]
#![cfg_attr(
    not(feature = "server"),
    doc = "| serve it over HTTP | `server`, with the feature of that name |"
)]
//! | look after it in production | [`upkeep`] |
//!
//! | Feature | Adds |
//! |---|---|
//! | `rustls`, by default | HTTPS. Without it, turn on a TLS feature of `reqwest` 0.13, such as `native-tls` |
//! | `server` | an axum router that speaks Flue's HTTP protocol |
//! | `ai-sdk`, `ag-ui` | routes for chat pages that are built on those protocols |
//! | `mcp-server` | agents as the tools of an MCP server |
//! | `cli` | a command line and a browser console |
//! | `slack`, `github`, `webhooks` | `channels`, which put an agent into those services |
//! | `postgres` | many replicas on one database |
//! | `bedrock`, `vertex` | those clouds, with their own credentials |
//! | `mcp` | `use_mcp_connection`, and the module `mcp` |
//! | `sandbox` | `use_sandbox` |

#![cfg_attr(docsrs, feature(doc_cfg))]

// The attributes expand to `::pothook::..`, and this crate uses them too.
extern crate self as pothook;

mod agent;
mod base;
pub mod bounds;
#[cfg(any(feature = "slack", feature = "github", feature = "webhooks"))]
pub mod channels;
#[cfg(feature = "cli")]
pub mod cli;
mod conversation;
#[cfg(any(feature = "ai-sdk", feature = "ag-ui"))]
pub mod front_end;
mod hooks;
#[cfg(feature = "mcp")]
pub mod mcp;
#[cfg(feature = "mcp-server")]
pub mod mcp_server;
pub mod provider;
mod runtime;
#[cfg(feature = "sandbox")]
pub mod sandbox;
#[cfg(feature = "server")]
pub mod server;
mod store;
pub mod testing;
pub mod upkeep;
mod view;

#[doc(hidden)]
#[path = "macro_support/mod.rs"]
pub mod __private;

#[doc = include_str!("attributes/agent.md")]
pub use pothook_macros::agent;
#[doc = include_str!("attributes/hook.md")]
pub use pothook_macros::hook;
#[doc = include_str!("attributes/subagent.md")]
pub use pothook_macros::subagent;
#[doc = include_str!("attributes/tool.md")]
pub use pothook_macros::tool;

pub use crate::agent::Agent;
pub use crate::base::approval::{Approval, Decision};
pub use crate::base::error::{Error, ErrorKind};
pub use crate::base::failure::Failure;
pub use crate::base::pending_call::PendingCall;
pub use crate::conversation::ConversationStatus;

pub use crate::agent::render::{
    AgentFinishContext, AgentStartContext, CallContext, Context, ResponseContext, ToolCallInfo,
    WriteError,
};
pub use crate::agent::rule::{NextModel, NextTool, ToolRequest, ToolReturn, Verdict};
pub use crate::agent::skill::Skill;
pub use crate::agent::subagent::Subagent;
pub use crate::agent::tool::{Tool, ToolAnnotations, ToolContext, ToolSource, Tools};
pub use crate::base::ids::{Receipt, SubmissionId};
pub use crate::base::message::{Attachment, ClientTool, Message, Signal};
pub use crate::base::model::{CacheLifetime, Compaction, Model, Thinking, ToolChoice};
pub use crate::base::preview::Preview;
pub use crate::base::timer::Timer;
pub use crate::base::usage::{Cost, Rates, Usage};
pub use crate::base::web_source::WebSource;
#[cfg(feature = "mcp")]
pub use crate::mcp::connection::McpConnection;
pub use crate::runtime::{
    ApprovalContext, Conversation, ConversationInfo, ConversationPage, Deciding, Events, Fork,
    Listing, PageToken, Retry, Runtime, RuntimeBuilder, SettledContext, Watch,
};
pub use crate::view::{
    AnswerTrace, CacheBreak, CallKind, Entry, Event, Exchange, History, ModelCall, Part, Reply,
    Role, RuntimeEvent, RuntimeEventKind, SubagentTrace, ToolState, Trace,
};

// Through a glob, rustdoc lists each hook as a function, and leaves out its hidden twin.
pub use crate::hooks::*;
#[cfg(feature = "mcp")]
pub use crate::mcp::hook::*;
pub use crate::runtime::outbox::hook::*;
#[cfg(feature = "sandbox")]
pub use crate::sandbox::hook::*;

/// What nearly every agent needs: `use pothook::prelude::*;`.
pub mod prelude {
    #[doc(no_inline)]
    pub use crate::provider::OpenAiCompatible;
    #[cfg(feature = "sandbox")]
    #[doc(no_inline)]
    pub use crate::use_sandbox;
    #[doc(no_inline)]
    pub use crate::{
        Agent, Compaction, Failure, Message, Model, Runtime, Signal, Skill, Subagent, Thinking,
        Timer, Tool, ToolContext, Verdict, agent, hook, include_skill, subagent, tool,
        use_agent_finish, use_agent_start, use_approval_change, use_around_model, use_around_tool,
        use_context, use_conversation_id, use_data_writer, use_delivery, use_dispatch_message,
        use_initial_data, use_instruction, use_model, use_persistent_state, use_response_finish,
        use_response_start, use_settled, use_skill, use_subagent, use_timer, use_tool,
        use_tool_policy, use_tools,
    };
    #[cfg(feature = "mcp")]
    #[doc(no_inline)]
    pub use crate::{McpConnection, use_mcp_connection};
}
