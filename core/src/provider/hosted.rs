//! Tools that a provider runs itself.

use std::sync::Arc;

use serde_json::Value;
use smol_str::SmolStr;

/// A tool that the provider runs itself: a [`Tool::web_search`](crate::Tool::web_search) or a
/// [`Tool::hosted`](crate::Tool::hosted).
#[derive(Clone, Debug, PartialEq)]
pub struct HostedTool {
    pub(crate) name: SmolStr,
    pub(crate) hosting: Hosting,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Hosting {
    /// Each server declares it in its own way.
    WebSearch,
    Declared {
        provider: SmolStr,
        declaration: Arc<Value>,
    },
}

impl HostedTool {
    /// Its name in the render.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What its author wrote for the provider, or `None` for the provider's own web search.
    pub fn declaration(&self) -> Option<&Value> {
        match &self.hosting {
            Hosting::WebSearch => None,
            Hosting::Declared { declaration, .. } => Some(declaration),
        }
    }

    /// The only provider that it is offered to, if there is one.
    pub(crate) fn provider(&self) -> Option<&str> {
        match &self.hosting {
            Hosting::WebSearch => None,
            Hosting::Declared { provider, .. } => Some(provider),
        }
    }
}
