//! A request's body, within the limits.

use axum::body::{Body, Bytes};
use axum::http::header::{CONTENT_LENGTH, CONTENT_TYPE};
use axum::http::request::Parts;
use axum::http::{HeaderName, StatusCode};
use serde_json::Value;

use super::Limits;
use super::body_size::Size;
use super::problem::Problem;

/// How much memory parsed JSON may take, for each byte that a body may have.
const GROWTH: usize = 4;
const LEAST_MEMORY: usize = 64 << 20;

impl Limits {
    /// Reads a body that must be `application/json`.
    pub async fn read_json(&self, request: &Parts, body: Body) -> Result<Value, Problem> {
        let media_type = header(request, &CONTENT_TYPE).and_then(|value| value.split(';').next());
        if !media_type.unwrap_or_default().trim().eq_ignore_ascii_case("application/json") {
            return Err(Problem::new(
                StatusCode::UNSUPPORTED_MEDIA_TYPE,
                "unsupported_media_type",
                "the body must be application/json",
            ));
        }
        self.parse_json(&self.read_bytes(request, body).await?)
    }

    /// Reads a body as it was sent, which is what a signature covers.
    pub async fn read_bytes(&self, request: &Parts, body: Body) -> Result<Bytes, Problem> {
        let too_large = || {
            Problem::new(
                StatusCode::PAYLOAD_TOO_LARGE,
                "payload_too_large",
                format!("a body may have {} bytes at most", self.body_bytes),
            )
        };
        if header(request, &CONTENT_LENGTH)
            .and_then(|length| length.parse::<usize>().ok())
            .is_some_and(|length| length > self.body_bytes)
        {
            return Err(too_large());
        }
        axum::body::to_bytes(body, self.body_bytes).await.map_err(|error| {
            let first: &(dyn std::error::Error + 'static) = &error;
            let mut causes = std::iter::successors(Some(first), |cause| cause.source());
            if causes.any(<dyn std::error::Error>::is::<tokio::time::error::Elapsed>) {
                return Problem::new(
                    StatusCode::REQUEST_TIMEOUT,
                    "request_timeout",
                    "the body came too slowly",
                );
            }
            // The other way to fail is a broken connection, and then nobody reads the answer.
            too_large()
        })
    }

    /// Parses a body that [has been read](Self::read_bytes).
    pub fn parse_json(&self, bytes: &[u8]) -> Result<Value, Problem> {
        let text = bytes.strip_prefix("\u{feff}".as_bytes()).unwrap_or(bytes);
        let unreadable = |error| {
            Problem::new(
                StatusCode::BAD_REQUEST,
                "invalid_json",
                format!("the body is not JSON: {error}"),
            )
        };
        let (size, room) = (
            Size::of(text).map_err(unreadable)?,
            self.body_bytes.saturating_mul(GROWTH).max(LEAST_MEMORY),
        );
        if size.memory > room {
            let text = format!(
                "the body has too many values: read, they would take more than {} MiB",
                room >> 20
            );
            return Err(Problem::new(StatusCode::PAYLOAD_TOO_LARGE, "payload_too_large", text));
        }
        if size.depth > self.json_depth {
            return Err(Problem::invalid(format!(
                "a body may nest {} levels deep at most",
                self.json_depth
            )));
        }
        serde_json::from_slice(text).map_err(unreadable)
    }
}

fn header<'a>(request: &'a Parts, name: &HeaderName) -> Option<&'a str> {
    request.headers.get(name)?.to_str().ok()
}
