//! Models, and the ways to reach them.
//!
//! The built-in vendors need no set-up beyond their usual environment variable. Register an
//! [`HttpProvider`] for any other server that speaks one of their protocols, or implement
//! [`Provider`] for anything else.

mod amend;
mod answer;
mod catalog;
pub mod dialect;
mod error;
mod fault;
mod hosted;
mod http;
mod in_place;
mod info;
mod output;
mod registry;
mod request;
mod strict;
mod thinking_tags;
mod turn;

pub use answer::ModelAnswer;
pub use error::ProviderError;
pub(crate) use error::{Hindrance, Severity};
pub use hosted::HostedTool;
pub(crate) use hosted::Hosting;
#[cfg(feature = "bedrock")]
pub use http::BedrockConverse;
pub use http::{
    AnthropicMessages, Gemini, HttpProvider, OpenAiCompatible, OpenAiResponses, protocol,
};
pub(crate) use http::{StemSlot, conventional_name};
pub use in_place::InPlace;
pub(crate) use in_place::{Change, Channel, Reconciled};
pub use info::{ModelInfo, ThinkingControl};
pub(crate) use output::{Fragment, LineNews};
pub use output::{Output, StopReason};
pub(crate) use registry::{AnyProvider, Providers};
pub use request::{Request, ToolDefinition};
pub use turn::{Block, Content, ToolCall, ToolResult, Turn};

/// A source of model answers. The runtime does the retrying, the pricing and the recording.
///
/// ```
/// use pothook::provider::{Output, Provider, ProviderError, Request, StopReason, Turn};
///
/// struct Echo;
///
/// impl Provider for Echo {
///     fn name(&self) -> &str {
///         "echo"
///     }
///
///     async fn respond(&self, request: &Request, output: &Output) -> Result<StopReason, ProviderError> {
///         if let Some(Turn::User { text, .. }) = request.turns().last() {
///             output.text(text);
///         }
///         Ok(StopReason::End)
///     }
/// }
/// ```
pub trait Provider: Send + Sync + 'static {
    /// What comes before the slash in `provider/model`.
    fn name(&self) -> &str;

    /// What is known about one of its models, named without the provider. By default, nothing.
    fn model_info(&self, model: &str) -> ModelInfo {
        let _ = model;
        ModelInfo::new()
    }

    /// Writes one answer to `output` as it arrives. The future is dropped on an abort or a timeout.
    fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> impl Future<Output = Result<StopReason, ProviderError>> + Send;
}
