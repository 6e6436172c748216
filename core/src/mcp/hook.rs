//! The hook that declares a connection.

use std::panic::Location;

use pothook_macros::built_in_hook as hook;

use super::{McpConnection, tools};
use crate::hooks::use_frame;

/// Offers an MCP server's tools, from the next submission on. The server is asked for them before
/// the response's first model call.
///
/// ```
/// # use pothook::prelude::*;
/// #[hook]
/// fn use_issue_tracker() {
///     let tracker = McpConnection::http("tracker", "https://tracker.example/mcp");
///     use_mcp_connection(tracker.tools(["search", "create_issue"]).token_with(async || Ok(std::env::var("TRACKER_TOKEN")?)));
/// }
/// ```
#[hook]
#[track_caller]
pub fn use_mcp_connection(connection: McpConnection) {
    let (name, place) = (connection.name.clone(), Location::caller());
    use_frame().with(|declared| {
        declared.only_in_root("use_mcp_connection", place);
        if let Err(problem) = connection.check() {
            declared.problems.push(format!("`use_mcp_connection` at {place}: {name:?} {problem}"));
        }
        if let Some(&(_, _, first)) = declared.connections.iter().find(|(other, ..)| *other == name)
        {
            let what = format_args!("the server {name:?}");
            declared.declared_twice("use_mcp_connection", what, first, place);
        } else {
            declared.connections.push((
                name,
                Box::new(|| Box::pin(tools::open(connection))),
                place,
            ));
        }
    });
}
