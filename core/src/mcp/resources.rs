//! A server's resources, for an author's code.

use futures_util::TryFutureExt;
use rmcp::ServiceError;
use rmcp::model::{ErrorCode, ReadResourceRequestParams, ResourceContents};

use super::session::Client;
use super::{Content, McpConnection, pages};
use crate::base::error::Error;

/// Something that an MCP server offers to read, or a template for many such things.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Resource {
    /// Its address. A template's has variables in the manner of RFC 6570, as in `notes://{id}`.
    pub uri: String,
    /// Its name.
    pub name: String,
    /// A name to show to people.
    pub title: Option<String>,
    /// What it holds.
    pub description: Option<String>,
    /// Its type, such as `text/markdown`.
    pub media_type: Option<String>,
    /// Its size in bytes.
    pub size: Option<u64>,
}

impl McpConnection {
    /// Lists the server's resources, through all pages.
    pub async fn list_resources(&self) -> Result<Vec<Resource>, Error> {
        let list = |client: Client| async move {
            let page =
                |at| client.list_resources(at).map_ok(|page| (page.resources, page.next_cursor));
            pages::all(page, |resource| &resource.uri).await
        };
        let listed = self.query("list its resources", list).await?;
        let resources = listed.into_iter().map(|resource| Resource {
            uri: resource.uri,
            name: resource.name,
            title: resource.title,
            description: resource.description,
            media_type: resource.mime_type,
            size: resource.size,
        });
        Ok(resources.collect())
    }

    /// Lists the templates of the server's other resources. Fill in a `uri` to read one.
    pub async fn list_resource_templates(&self) -> Result<Vec<Resource>, Error> {
        let list = |client: Client| async move {
            let page = |at| {
                client
                    .list_resource_templates(at)
                    .map_ok(|page| (page.resource_templates, page.next_cursor))
            };
            match pages::all(page, |template| &template.uri_template).await {
                // Many servers without templates lack the method.
                Err(ServiceError::McpError(error)) if error.code == ErrorCode::METHOD_NOT_FOUND => {
                    Ok(Vec::new())
                }
                listed => listed,
            }
        };
        let listed = self.query("list its resource templates", list).await?;
        let templates = listed.into_iter().map(|template| Resource {
            uri: template.uri_template,
            name: template.name,
            title: template.title,
            description: template.description,
            media_type: template.mime_type,
            size: None,
        });
        Ok(templates.collect())
    }

    /// Reads a resource. It can have several parts, as a folder does.
    ///
    /// ```
    /// # use pothook::mcp::Content;
    /// # use pothook::{Error, McpConnection};
    /// async fn style_guide(wiki: &McpConnection) -> Result<String, Error> {
    ///     let parts = wiki.read_resource("wiki://style-guide").await?;
    ///     Ok(parts.iter().filter_map(Content::text).collect())
    /// }
    /// ```
    pub async fn read_resource(&self, uri: &str) -> Result<Vec<Content>, Error> {
        let parts = self.read_undecoded(uri).await?.into_iter().map(Content::from_resource);
        parts
            .collect::<Result<_, _>>()
            .map_err(|left_out| self.cannot(&format!("read {uri:?}"), &left_out.reason))
    }

    pub(super) async fn read_undecoded(&self, uri: &str) -> Result<Vec<ResourceContents>, Error> {
        let read = |client: Client| async move {
            client.read_resource(ReadResourceRequestParams::new(uri)).await
        };
        Ok(self.query(&format!("read {uri:?}"), read).await?.contents)
    }
}
