//! Sorts a provider's error by its status and code. Only an overflow is also told by its wording,
//! because several providers have no code for it.

use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, RETRY_AFTER};
use serde_json::Value;

use crate::provider::ProviderError;

const OUT_OF_CREDIT: [&str; 2] = ["insufficient_quota", "billing_error"];
const RATE_LIMITED: [&str; 4] =
    ["rate_limit_error", "rate_limit_exceeded", "resource_exhausted", "throttlingexception"];
const OVERFLOWED: [&str; 4] = [
    "context_length_exceeded",
    "exceed_context_size_error",
    "model_context_window_exceeded",
    "request_too_large",
];
const REJECTED: [&str; 7] = [
    "invalid_request_error",
    "invalid_api_key",
    "invalid_prompt",
    "invalid_argument",
    "authentication_error",
    "permission_error",
    "not_found_error",
];
/// Each is a list of phrases that must all be there.
const OVERFLOW_WORDING: [&[&str]; 8] = [
    &["prompt is too long"],
    &["prompt too long"],
    &["maximum context length"],
    &["maximum prompt length"],
    &["input token count", "exceeds the maximum"],
    &["exceed", "context window"],
    &["exceed", "context limit"],
    &["reduce the length of the messages"],
];

/// An answer that is not a stream of events.
pub(super) fn response(status: StatusCode, headers: &HeaderMap, body: &str) -> ProviderError {
    let parsed: Value = serde_json::from_str(body).unwrap_or_default();
    if status.is_success() && parsed.get("error").is_none_or(Value::is_null) {
        return ProviderError::rejected(
            "the server did not answer with a stream of events; check the base URL",
        );
    }
    let mut error = sort(Some(status.as_u16()).filter(|_| !status.is_success()), &parsed, body);
    error.retry_after = header_delay(headers).or(error.retry_after);
    error
}

/// An error inside a stream whose status was 200.
pub(super) fn event(data: &str) -> ProviderError {
    sort(None, &serde_json::from_str(data).unwrap_or_default(), data)
}

/// A gateway's error, which lacks the fields that the protocol's own events have.
pub(super) fn if_error(data: &str) -> Option<ProviderError> {
    let body: Value = serde_json::from_str(data).ok()?;
    (!body["error"].is_null()).then(|| sort(None, &body, data))
}

fn sort(status: Option<u16>, body: &Value, raw: &str) -> ProviderError {
    let places =
        ["/error/error", "/error", "/response/error", "/choices/0/error", "/0/error", "/errors/0"];
    let error = places
        .iter()
        .find_map(|place| body.pointer(place).filter(|error| !error.is_null()))
        .unwrap_or(body);
    let message = error["message"].as_str().or(error.as_str()).unwrap_or(raw.trim());
    let codes: Vec<_> = ["code", "type", "status"]
        .iter()
        .filter_map(|key| error[key].as_str())
        .map(str::to_lowercase)
        .collect();
    let has_code = |list: &[&str]| codes.iter().any(|code| list.contains(&code.as_str()));
    let code_as_status = error["code"]
        .as_u64()
        .and_then(|code| code.try_into().ok())
        .or_else(|| codes.first()?.parse().ok());
    let status = status.or(code_as_status.filter(|code| (400..600).contains(code)));
    let wording = message.to_lowercase();
    let reads_as_overflow = OVERFLOW_WORDING
        .iter()
        .any(|phrases| phrases.iter().all(|phrase| wording.contains(phrase)));

    let text =
        status.map_or_else(|| message.to_owned(), |status| format!("status {status}: {message}"));
    let mut sorted = match status {
        _ if has_code(&OUT_OF_CREDIT) => ProviderError::rejected(text),
        // Throttling messages mention tokens too, so they are ruled out first.
        _ if status == Some(429) || has_code(&RATE_LIMITED) => ProviderError::transient(text),
        _ if status == Some(413) || has_code(&OVERFLOWED) || reads_as_overflow => {
            ProviderError::context_overflow(text)
        }
        Some(408 | 409 | 425 | 500..) => ProviderError::transient(text),
        None if !has_code(&REJECTED) => ProviderError::transient(text),
        _ => ProviderError::rejected(text),
    };
    let mut details = error["details"].as_array().into_iter().flatten();
    sorted.retry_after =
        details.find_map(|detail| seconds(detail["retryDelay"].as_str()?.strip_suffix('s')?));
    sorted
}

fn header_delay(headers: &HeaderMap) -> Option<Duration> {
    let header = |name: &str| headers.get(name)?.to_str().ok();
    let until = |date| {
        Some(
            httpdate::parse_http_date(date)
                .ok()?
                .duration_since(SystemTime::now())
                .unwrap_or_default(),
        )
    };
    let in_millis = header("retry-after-ms").and_then(seconds).map(|delay| delay / 1000);
    in_millis.or_else(|| {
        header(RETRY_AFTER.as_str()).and_then(|value| seconds(value).or_else(|| until(value)))
    })
}

fn seconds(text: &str) -> Option<Duration> {
    Duration::try_from_secs_f64(text.trim().parse().ok()?).ok()
}
