//! Resources, prompts and credentials of Model Context Protocol servers. It needs the feature `mcp`.
//!
//! An [`McpConnection`] says how to reach a server, and [`use_mcp_connection`](crate::use_mcp_connection()) offers
//! its tools to an agent. The types here are for your own code: a connection lists and reads [`Resource`]s, fills in
//! [`Prompt`]s, and can sign in with [`ClientCredentials`].

pub(crate) mod connection;
mod content;
pub(crate) mod hook;
mod http;
mod oauth;
mod output;
mod pages;
mod post;
mod prompts;
mod request;
mod resource_tools;
mod resources;
mod session;
mod sloppy;
mod stdio;
mod tools;

pub use content::Content;
pub use oauth::ClientCredentials;
pub use prompts::{FilledPrompt, Prompt, PromptArgument, PromptMessage};
pub use resources::Resource;

use connection::{Address, McpConnection};
