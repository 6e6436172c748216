//! The error envelope.

use axum::Json;
use axum::http::header::{ALLOW, RETRY_AFTER, WWW_AUTHENTICATE};
use axum::http::{HeaderName, HeaderValue, StatusCode};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::Denial;
use crate::base::error::{Error, ErrorKind, abridged};
use crate::base::ids::Uid;

/// A refusal, as every route gives it. An [`Error`] or a [`Denial`] converts into one, and shows only what a client may see.
#[derive(Debug)]
pub struct Problem(Box<Inner>);

#[derive(Debug)]
struct Inner {
    status: StatusCode,
    body: Value,
    headers: Vec<(HeaderName, HeaderValue)>,
}

impl Problem {
    /// `kind` is the `type` that programs go by, and `message` is for people.
    pub fn new(status: StatusCode, kind: &str, message: impl AsRef<str>) -> Self {
        let message = abridged(message.as_ref());
        Self(Box::new(Inner {
            status,
            body: json!({ "type": kind, "message": message, "details": message }),
            headers: Vec::new(),
        }))
    }

    /// 400 `invalid_request`.
    pub fn invalid(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::BAD_REQUEST, "invalid_request", message)
    }

    /// 403 `forbidden`.
    pub fn forbidden(message: impl AsRef<str>) -> Self {
        Self::new(StatusCode::FORBIDDEN, "forbidden", message)
    }

    /// The HTTP status.
    pub fn status(&self) -> StatusCode {
        self.0.status
    }

    /// What the client is told.
    pub fn message(&self) -> &str {
        self.0.body["message"].as_str().unwrap_or_default()
    }

    pub(crate) fn no_conversation() -> Self {
        Self::new(
            StatusCode::NOT_FOUND,
            "stream_not_found",
            "the conversation has not had a message yet",
        )
    }

    pub(super) fn method_not_allowed(allowed: &'static str) -> Self {
        Self::new(
            StatusCode::METHOD_NOT_ALLOWED,
            "method_not_allowed",
            format!("this route takes {allowed}"),
        )
        .header(ALLOW, allowed)
    }

    pub(super) fn meta(mut self, meta: Value) -> Self {
        self.0.body["meta"] = meta;
        self
    }

    fn header(mut self, name: HeaderName, value: &'static str) -> Self {
        self.0.headers.push((name, HeaderValue::from_static(value)));
        self
    }

    /// The cause goes to the log alone, under a reference that the client can quote.
    fn logged(status: StatusCode, kind: &str, error: &Error) -> Self {
        let reference = format!("err_{}", Uid::random());
        tracing::error!(%error, reference, "a request failed");
        let mut problem = Self::new(status, kind, error.client_message());
        problem.0.headers.extend(
            HeaderValue::try_from(&reference)
                .map(|value| (HeaderName::from_static("flue-error-ref"), value)),
        );
        problem.0.body["ref"] = reference.into();
        problem
    }
}

impl From<Error> for Problem {
    fn from(error: Error) -> Self {
        let plain = |status, kind| Self::new(status, kind, error.client_message());
        match error.kind() {
            ErrorKind::InvalidInput => plain(StatusCode::BAD_REQUEST, "invalid_request"),
            ErrorKind::NotFound => plain(StatusCode::NOT_FOUND, "agent_instance_not_found"),
            ErrorKind::AlreadyExists => plain(StatusCode::CONFLICT, "agent_instance_exists"),
            ErrorKind::Conflict => plain(StatusCode::CONFLICT, "submission_conflict"),
            ErrorKind::Busy => plain(StatusCode::CONFLICT, "conversation_busy"),
            ErrorKind::QueueFull => {
                plain(StatusCode::TOO_MANY_REQUESTS, "queue_full").header(RETRY_AFTER, "1")
            }
            ErrorKind::ShuttingDown => {
                plain(StatusCode::SERVICE_UNAVAILABLE, "runtime_unavailable")
                    .header(RETRY_AFTER, "1")
            }
            ErrorKind::DatabaseFull
            | ErrorKind::DatabaseLocked
            | ErrorKind::DatabaseUnavailable
            | ErrorKind::Database => Self::logged(
                StatusCode::SERVICE_UNAVAILABLE,
                "conversation_stream_store_failure",
                &error,
            )
            .header(RETRY_AFTER, "1"),
            _ => Self::logged(StatusCode::INTERNAL_SERVER_ERROR, "internal_error", &error),
        }
    }
}

impl From<Denial> for Problem {
    fn from(denial: Denial) -> Self {
        match denial {
            Denial::Unauthenticated => {
                Self::new(StatusCode::UNAUTHORIZED, "unauthorized", "sign in first")
                    .header(WWW_AUTHENTICATE, "Bearer")
            }
            Denial::Forbidden => Self::forbidden("you may not do that in this conversation"),
            Denial::Unavailable => Self::new(
                StatusCode::SERVICE_UNAVAILABLE,
                "runtime_unavailable",
                "access cannot be checked now",
            )
            .header(RETRY_AFTER, "1"),
        }
    }
}

impl IntoResponse for Problem {
    fn into_response(self) -> Response {
        let Inner { status, body, headers } = *self.0;
        let mut response = (status, Json(json!({ "error": body }))).into_response();
        response.headers_mut().extend(headers);
        response
    }
}
