//! A server's tools as ours.

use std::collections::HashSet;
use std::sync::Arc;

use futures_util::TryFutureExt;
use rmcp::ServiceError;
use rmcp::model::CallToolRequestParams;
use serde_json::Value;

use super::request::{cancellable, denial};
use super::session::Client;
use super::{McpConnection, output, pages, resource_tools};
use crate::agent::render::Equipment;
use crate::agent::tool::{
    Definition, Tool, ToolAnnotations, ToolContext, ToolSource, replayable_name,
};
use crate::base::digest::Digest;
use crate::base::error::Error;
use crate::base::failure::Failure;
use crate::base::message::Signal;
use crate::base::schema::{LazySchema, Schema};

pub(super) async fn open(connection: McpConnection) -> Result<Equipment, Error> {
    let connection = Arc::new(connection);
    let name = &connection.name;
    match connection.in_time(definitions(&connection)).await {
        Ok(tools) => Ok(Equipment { tools, ..Equipment::default() }),
        Err(problem) if connection.is_optional => {
            tracing::warn!(server = name, problem, "an optional MCP server is unavailable");
            // Clients see signals, so the cause stays in the log.
            let notice = Signal::new(
                "resources",
                format!("The MCP server {name:?} is unavailable, so its tools are not on offer."),
            );
            Ok(Equipment {
                notice: Some(notice.attribute("resource", "mcp")),
                ..Equipment::default()
            })
        }
        Err(problem) => Err(connection.cannot("be used", &problem)),
    }
}

async fn definitions(connection: &Arc<McpConnection>) -> Result<Vec<Definition>, String> {
    let mut client = connection.client().await?;
    let mut listed = list(connection, &client).await;
    if listed.as_ref().is_err_and(|error| denial(error).is_none()) {
        // A session that has been idle may be dead, and asking again does no harm.
        connection.discard(&client).await;
        client = connection.client().await?;
        listed = list(connection, &client).await;
    }
    let listed =
        listed.map_err(|error| denial(&error).unwrap_or_else(|| connection.describe(&error)))?;
    let mut tools = select(connection, &listed)?;
    if connection.offers_resources {
        if client.peer_info().is_none_or(|server| server.capabilities.resources.is_none()) {
            return Err("it has no resources".into());
        }
        tools.extend(resource_tools::define(connection, &tools));
    }
    Ok(tools)
}

async fn list(
    connection: &McpConnection,
    client: &Client,
) -> Result<Vec<rmcp::model::Tool>, ServiceError> {
    let declares_only_others = client.peer_info().is_some_and(|server| {
        let declared = &server.capabilities;
        declared.tools.is_none() && (declared.resources.is_some() || declared.prompts.is_some())
    });
    // Some servers have tools that they do not declare, so ask unless resources are all that is wanted.
    if declares_only_others && connection.offers_resources && connection.allowed.is_none() {
        return Ok(Vec::new());
    }
    let page = |at| client.list_tools(at).map_ok(|page| (page.tools, page.next_cursor));
    match cancellable(client, pages::all(page, |tool| &tool.name)).await {
        Err(ServiceError::McpError(_)) if declares_only_others => Ok(Vec::new()),
        listed => listed,
    }
}

fn select(
    connection: &Arc<McpConnection>,
    listed: &[rmcp::model::Tool],
) -> Result<Vec<Definition>, String> {
    let Some(allowed) = &connection.allowed else {
        let usable = |tool| {
            define(connection, tool)
                .inspect_err(|problem| tracing::warn!(problem, "an MCP tool is left out"))
                .ok()
        };
        return Ok(listed.iter().filter_map(usable).collect());
    };
    let find = |name: &String| {
        let names = || listed.iter().map(|tool| &tool.name).collect::<Vec<_>>();
        listed
            .iter()
            .find(|tool| tool.name == *name)
            .ok_or_else(|| format!("it has no tool {name:?}; its tools are {:?}", names()))
    };
    let mut seen = HashSet::new();
    allowed
        .iter()
        .filter(|name| seen.insert(*name))
        .map(|name| define(connection, find(name)?))
        .collect()
}

fn define(connection: &Arc<McpConnection>, tool: &rmcp::model::Tool) -> Result<Definition, String> {
    let schema = Schema::foreign(Value::Object((*tool.input_schema).clone()));
    let schema =
        schema.map_err(|problem| format!("the input of its tool {:?} {problem}", tool.name))?;
    let (shared, remote_name) = (connection.clone(), tool.name.clone());
    let run = async move |input: serde_json::Map<String, Value>, cx| {
        call(&shared, CallToolRequestParams::new(remote_name).with_arguments(input), &cx).await
    };
    let description = tool.description.as_deref().or(tool.title.as_deref()).unwrap_or(&tool.name);
    let mut definition = Tool::new(local_name(&connection.name, &tool.name), description, run)
        .timeout(connection.timeout)
        .definition;
    definition.input = LazySchema::Foreign(Arc::new(schema));
    definition.source =
        ToolSource::Mcp { server: connection.name.clone(), tool: tool.name.to_string() };
    let hints = tool.annotations.clone().unwrap_or_default();
    definition.annotations = Some(ToolAnnotations {
        read_only: hints.read_only_hint,
        destructive: hints.destructive_hint,
        idempotent: hints.idempotent_hint,
        open_world: hints.open_world_hint,
    });
    Ok(definition)
}

/// MCP allows names that providers refuse. A changed one gets a suffix, so that two stay two.
fn local_name(server: &str, tool: &str) -> String {
    let wanted = format!("mcp__{server}__{tool}");
    let mut name = replayable_name(&wanted);
    if name != wanted {
        name.truncate(55);
        name = format!("{name}_{:08x}", Digest::of(&[tool.as_bytes()]).0 >> 32);
    }
    name
}

/// A call is never sent twice: after a broken connection, its outcome is unknown.
async fn call(
    connection: &McpConnection,
    request: CallToolRequestParams,
    cx: &ToolContext,
) -> Result<Value, Failure> {
    let client = connection.client().await?;
    match cancellable(&client, client.call_tool(request)).await {
        Ok(result) => output::of_result(result, cx),
        Err(ServiceError::McpError(error)) => Err(output::of_error(&error).into()),
        Err(error) if let Some(reason) = denial(&error) => {
            Err(format!("the server did not take the call: {reason}").into())
        }
        Err(error) => {
            connection.discard(&client).await;
            Err(format!(
                "the connection broke, and the outcome is unknown: {}",
                connection.describe(&error)
            )
            .into())
        }
    }
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn each_tool_carries_its_server_its_own_name_and_its_hints() {
        let connection = Arc::new(McpConnection::stdio("s", "server", [""; 0]));
        let own = |name, hints| {
            let schema = json!({ "type": "object" });
            let tool = json!({ "name": name, "inputSchema": schema, "annotations": hints });
            define(&connection, &serde_json::from_value(tool).unwrap()).unwrap()
        };
        let [list, read] = resource_tools::define(&connection, &[]);
        let read_only = ToolAnnotations { read_only: Some(true), ..ToolAnnotations::UNSAID };
        let adding = ToolAnnotations {
            destructive: Some(false),
            idempotent: Some(true),
            ..ToolAnnotations::UNSAID
        };
        let closed = ToolAnnotations { open_world: Some(false), ..read_only };
        for (definition, tool, annotations) in [
            (own("a.b", Value::Null), "a.b", ToolAnnotations::UNSAID),
            (own("c", json!({ "destructiveHint": false, "idempotentHint": true })), "c", adding),
            (own("d", json!({ "readOnlyHint": true, "openWorldHint": false })), "d", closed),
            (list, "resources/list", read_only.clone()),
            (read, "resources/read", read_only),
        ] {
            assert_eq!(
                definition.source,
                ToolSource::Mcp { server: "s".into(), tool: tool.into() }
            );
            assert_eq!(definition.annotations, Some(annotations));
        }
    }
}
