//! Where a tool comes from, and what an MCP server says of it.

/// Where a tool comes from.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolSource {
    /// The author's own, from [`use_tool`](crate::use_tool()).
    Declared,
    /// One of a sandbox's six.
    Sandbox,
    /// `activate_skill` or `read_skill_resource`.
    Skills,
    /// `task`.
    Subagents,
    /// An MCP server's.
    #[non_exhaustive]
    Mcp {
        /// The connection's name.
        server: String,
        /// The tool's name on the server.
        tool: String,
    },
    /// One that the message's sender [offers](crate::Message::offer).
    Client,
}

/// What an MCP server says of a tool. They are hints, worth as much as your trust in the server.
///
/// Whatever it leaves unsaid has MCP's cautious default.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct ToolAnnotations {
    pub(crate) read_only: Option<bool>,
    pub(crate) destructive: Option<bool>,
    pub(crate) idempotent: Option<bool>,
    pub(crate) open_world: Option<bool>,
}

impl ToolAnnotations {
    #[cfg(feature = "mcp")]
    pub(crate) const UNSAID: Self =
        Self { read_only: None, destructive: None, idempotent: None, open_world: None };

    /// Whether it changes nothing. By default it may.
    pub fn is_read_only(&self) -> bool {
        self.read_only.unwrap_or(false)
    }

    /// Whether it may delete or overwrite. By default any tool may that is not read-only.
    pub fn is_destructive(&self) -> bool {
        !self.is_read_only() && self.destructive.unwrap_or(true)
    }

    /// Whether it is safe to repeat: a second call with the same input changes nothing more. By default only a
    /// read-only tool is.
    pub fn is_idempotent(&self) -> bool {
        self.is_read_only() || self.idempotent.unwrap_or(false)
    }

    /// Whether it may reach beyond its own data, as a web search does. By default it may.
    pub fn is_open_world(&self) -> bool {
        self.open_world.unwrap_or(true)
    }
}
