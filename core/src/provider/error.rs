//! Why a model call gave no answer.

use std::time::Duration;

use crate::error::{Error, ErrorKind};

/// A failed model call. Its constructor tells the runtime what to do next.
///
/// The text is stored and logged, so keep keys out of it.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{message}")]
pub struct ProviderError {
    pub(crate) severity: Severity,
    pub(crate) message: String,
    pub(crate) retry_after: Option<Duration>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum Severity {
    Transient,
    Overflow,
    Rejected,
    Misconfigured,
}

impl ProviderError {
    fn new(severity: Severity, message: impl Into<String>) -> Self {
        Self { severity, message: message.into(), retry_after: None }
    }

    /// The same request may work later, so it is retried.
    pub fn transient(message: impl Into<String>) -> Self {
        Self::new(Severity::Transient, message)
    }

    /// The request does not fit the model's context window.
    pub fn context_overflow(message: impl Into<String>) -> Self {
        Self::new(Severity::Overflow, message)
    }

    /// The request or its key is wrong, so the submission fails.
    pub fn rejected(message: impl Into<String>) -> Self {
        Self::new(Severity::Rejected, message)
    }

    /// The provider is not set up. Say in the message what to set.
    pub fn misconfigured(message: impl Into<String>) -> Self {
        Self::new(Severity::Misconfigured, message)
    }

    /// Passes on how long the provider asked us to wait.
    #[must_use]
    pub fn retry_after(self, delay: Duration) -> Self {
        Self { retry_after: Some(delay), ..self }
    }

    pub(crate) fn into_error(self, model: &str) -> Error {
        let kind = match self.severity {
            Severity::Transient => ErrorKind::ProviderUnavailable,
            Severity::Overflow => ErrorKind::ContextOverflow,
            Severity::Rejected => ErrorKind::ProviderRejected,
            Severity::Misconfigured => ErrorKind::Config,
        };
        let wait = self
            .retry_after
            .map(|delay| format!(" (it asked for a wait of {delay:?})"))
            .unwrap_or_default();
        Error::new(kind, format!("the call to {model} failed: {self}{wait}"))
    }
}
