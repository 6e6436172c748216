//! Plain values and helpers, which know nothing of agents, providers or logs.

pub(crate) mod aliases;
pub(crate) mod answer_schema;
pub(crate) mod approval;
pub(crate) mod credentials;
pub(crate) mod database_files;
pub(crate) mod digest;
pub(crate) mod error;
pub(crate) mod failure;
pub(crate) mod foreign_schema;
pub(crate) mod heavy;
pub(crate) mod http_client;
pub(crate) mod id_syntax;
pub(crate) mod ids;
pub(crate) mod json;
pub(crate) mod message;
pub(crate) mod model;
pub(crate) mod pending_call;
pub(crate) mod preview;
#[cfg(any(feature = "mcp", all(feature = "sandbox", unix)))]
pub(crate) mod process;
pub(crate) mod repair;
pub(crate) mod schema;
pub(crate) mod time;
pub(crate) mod timer;
pub(crate) mod tool_name;
pub(crate) mod usage;
pub(crate) mod wait;
pub(crate) mod web_source;
