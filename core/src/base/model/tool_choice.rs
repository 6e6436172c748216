//! Which tools a model must or may call.

/// Which of the tools on offer a model must or may call, for [`Model::tool_choice`](crate::Model::tool_choice).
///
/// A call is demanded only of a response's first answer, so that the response can end.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum ToolChoice {
    /// Any, or none.
    #[default]
    Auto,
    /// It must call one, of its own choice.
    Required,
    /// It must call this one. Build it with [`named`](Self::named).
    #[non_exhaustive]
    Named {
        /// The tool's name.
        tool: String,
    },
    /// It may call only these. With an empty list it can only answer in words. Build it with
    /// [`only`](Self::only) or [`none`](Self::none).
    #[non_exhaustive]
    Only {
        /// The tools' names.
        tools: Vec<String>,
    },
}

impl ToolChoice {
    /// The model must call the tool of this name.
    pub fn named(tool: impl Into<String>) -> Self {
        Self::Named { tool: tool.into() }
    }

    /// The model may call only the tools of these names.
    pub fn only(tools: impl IntoIterator<Item = impl Into<String>>) -> Self {
        Self::Only { tools: tools.into_iter().map(Into::into).collect() }
    }

    /// The model may call no tool.
    pub fn none() -> Self {
        Self::Only { tools: Vec::new() }
    }

    pub(crate) fn demands_a_call(&self) -> bool {
        matches!(self, Self::Required | Self::Named { .. })
    }

    pub(crate) fn allow(&mut self, tool: &str) {
        if let Self::Only { tools } = self {
            tools.push(tool.into());
        }
    }

    pub(crate) fn allows(&self, tool: &str) -> bool {
        match self {
            Self::Auto | Self::Required => true,
            Self::Named { tool: name } => name == tool,
            Self::Only { tools } => tools.iter().any(|name| name == tool),
        }
    }
}
