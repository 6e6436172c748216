//! The two tools with which a model reaches a server's resources.

use std::sync::Arc;

use schemars::JsonSchema;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::content::show_all;
use super::{Content, McpConnection, Resource};
use crate::agent::tool::{Definition, Tool, ToolAnnotations, ToolContext, ToolSource};
use crate::base::failure::Failure;

/// A server can list all its resources on one page, which could fill the model's context.
const ENTRIES_PER_CALL: usize = 100;

#[derive(Deserialize, JsonSchema)]
struct List {
    /// The `next_offset` of the call before, to go on with a long list.
    offset: Option<usize>,
}

#[derive(Deserialize, JsonSchema)]
struct Read {
    /// A resource's URI, or a template's with its variables filled in.
    uri: String,
}

/// A resource as the model reads it.
#[derive(Serialize)]
struct Shown<'a>(#[serde(with = "ShownFields")] &'a Resource);

#[derive(Serialize)]
#[serde(remote = "Resource")]
struct ShownFields {
    uri: String,
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    title: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    description: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    media_type: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    size: Option<u64>,
}

/// The server's own tools keep their names, and these give way.
pub(super) fn define(connection: &Arc<McpConnection>, own: &[Definition]) -> [Definition; 2] {
    let server = &connection.name;
    let free_name = |wanted| {
        let (mut name, mut number) = (format!("mcp__{server}__{wanted}"), 1);
        while own.iter().any(|tool| tool.name == name) {
            number += 1;
            name = format!("mcp__{server}__{wanted}_{number}");
        }
        name
    };
    let shared = connection.clone();
    let list = Tool::new(
        free_name("list_resources"),
        format!("List the resources and the URI templates of the MCP server {server:?}."),
        async move |List { offset }, _| list(&shared, offset.unwrap_or(0)).await,
    );
    let shared = connection.clone();
    let read = Tool::new(
        free_name("read_resource"),
        format!("Read a resource of the MCP server {server:?}."),
        async move |Read { uri }, cx| read(&shared, &uri, &cx).await,
    );
    [("resources/list", list.erase()), ("resources/read", read.erase())].map(|(method, tool)| {
        let mut definition = tool.timeout(connection.timeout).durable().definition;
        definition.source = ToolSource::Mcp { server: server.clone(), tool: method.into() };
        definition.annotations =
            Some(ToolAnnotations { read_only: Some(true), ..ToolAnnotations::UNSAID });
        definition
    })
}

async fn list(connection: &McpConnection, offset: usize) -> Result<Value, Failure> {
    let resources = connection.list_resources().await?;
    let templates = connection.list_resource_templates().await?;
    let [resources_shown, templates_shown] = [&resources, &templates]
        .map(|all| all.iter().skip(offset).take(ENTRIES_PER_CALL).map(Shown).collect::<Vec<_>>());
    let mut page = json!({ "resources": resources_shown, "templates": templates_shown });
    let next = offset.saturating_add(ENTRIES_PER_CALL);
    if next < resources.len().max(templates.len()) {
        page["next_offset"] = next.into();
    }
    Ok(page)
}

async fn read(connection: &McpConnection, uri: &str, cx: &ToolContext) -> Result<String, Failure> {
    let parts = connection.read_undecoded(uri).await?.into_iter().map(Content::from_resource);
    Ok(show_all(parts, |file| cx.attach(file).map_err(|error| error.to_string())))
}
