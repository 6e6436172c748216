use std::time::{Duration, SystemTime};

use reqwest::StatusCode;
use reqwest::header::{HeaderMap, HeaderName};
use serde_json::{Value, json};

use super::{decoded, events};
use crate::provider::Severity::{Overflow, Rejected, Transient};
use crate::provider::http::classify;
use crate::provider::{ProviderError, Severity};

fn sorted(status: u16, headers: &[(&'static str, &str)], error: &Value) -> ProviderError {
    let headers: HeaderMap = headers
        .iter()
        .map(|(name, value)| (HeaderName::from_static(name), value.parse().unwrap()))
        .collect();
    classify::response(
        StatusCode::from_u16(status).unwrap(),
        &headers,
        &json!({ "error": error }).to_string(),
    )
}

#[test]
fn an_error_inside_a_stream_is_sorted_like_an_http_one() {
    let cases: [(&str, Value, Severity); 12] = [
        (
            "anthropic",
            json!({ "type": "error", "error": { "type": "overloaded_error", "message": "why" } }),
            Transient,
        ),
        (
            "anthropic",
            json!({ "type": "error", "error": { "type": "invalid_request_error", "message": "why" } }),
            Rejected,
        ),
        ("anthropic", json!({ "error": { "code": 401, "message": "why" } }), Rejected),
        ("groq", json!({ "choices": [], "error": { "code": 502, "message": "why" } }), Transient),
        ("groq", json!({ "choices": [], "error": { "code": "402", "message": "why" } }), Rejected),
        ("groq", json!({ "object": "error", "code": 400, "message": "why" }), Rejected),
        ("groq", json!({ "error": "why" }), Transient),
        (
            "groq",
            json!({ "choices": [{ "finish_reason": "error", "error": { "code": 429, "message": "why" } }] }),
            Transient,
        ),
        ("openai", json!({ "type": "error", "code": "server_error", "message": "why" }), Transient),
        (
            "openai",
            json!({ "type": "error", "error": { "code": "context_length_exceeded", "message": "why" } }),
            Overflow,
        ),
        (
            "openai",
            json!({ "type": "response.failed", "response": { "error": { "code": "invalid_prompt", "message": "why" } } }),
            Rejected,
        ),
        (
            "google",
            json!({ "error": { "code": 503, "status": "UNAVAILABLE", "message": "why" } }),
            Transient,
        ),
    ];
    for (vendor, event, severity) in cases {
        let error =
            decoded(vendor, &format!("data: {event}\n\ndata: [DONE]\n\n")).ended.unwrap_err();
        assert!(error.severity == severity && error.message.ends_with("why"), "{event}: {error:?}");
    }
    assert_eq!(
        decoded("groq", "event: error\ndata: why\n\n").ended,
        Err(ProviderError::transient("why"))
    );
}

#[test]
fn some_finish_reasons_are_errors() {
    for (reason, severity) in [
        ("error", Transient),
        ("model_length", Overflow),
        ("model_context_window_exceeded", Overflow),
    ] {
        assert_eq!(
            decoded("mistral", &events(&[json!({ "choices": [{ "finish_reason": reason }] })]))
                .ended
                .unwrap_err()
                .severity,
            severity
        );
    }
    let anthropic = [
        json!({ "type": "message_delta", "delta": { "stop_reason": "model_context_window_exceeded" } }),
        json!({ "type": "message_stop" }),
    ];
    assert_eq!(decoded("anthropic", &events(&anthropic)).ended.unwrap_err().severity, Overflow);
}

#[test]
fn status_and_code_decide_and_wording_only_tells_an_overflow() {
    let cases = [
        (400, json!({ "message": "please retry, the server is overloaded: 503" }), Rejected),
        (401, json!({ "message": "no" }), Rejected),
        (408, json!({}), Transient),
        (529, json!({ "type": "overloaded_error" }), Transient),
        (429, json!({ "code": "insufficient_quota" }), Rejected),
        (
            429,
            json!({ "message": "Too many tokens: over the maximum context length for this minute" }),
            Transient,
        ),
        (
            413,
            json!({ "code": "rate_limit_exceeded", "message": "Request too large for tokens per minute" }),
            Transient,
        ),
        (400, json!({ "message": "prompt is too long: 210000 tokens > 200000 maximum" }), Overflow),
        (400, json!({ "message": "input length and `max_tokens` exceed context limit" }), Overflow),
        (400, json!({ "code": "context_length_exceeded" }), Overflow),
        (
            400,
            json!({ "message": "The input token count (9) exceeds the maximum number of tokens allowed (8)." }),
            Overflow,
        ),
        (400, json!("prompt too long; exceeded max context length by 4 tokens"), Overflow),
        (
            503,
            json!({ "message": "This model's maximum context length is 8192 tokens." }),
            Overflow,
        ),
        (400, json!({ "code": 400, "type": "exceed_context_size_error" }), Overflow),
    ];
    for (status, error, severity) in cases {
        assert_eq!(sorted(status, &[], &error).severity, severity, "{status} {error}");
    }
}

#[test]
fn a_delay_comes_from_a_header_or_the_body() {
    let delay = |headers, error| sorted(429, headers, &error).retry_after;
    assert_eq!(delay(&[("retry-after", "2")], json!({})), Some(Duration::from_secs(2)));
    assert_eq!(
        delay(&[("retry-after", "2"), ("retry-after-ms", "1500")], json!({})),
        Some(Duration::from_millis(1500))
    );
    assert_eq!(
        delay(&[], json!({ "details": [{}, { "retryDelay": "0.25s" }] })),
        Some(Duration::from_millis(250))
    );
    for nonsense in ["-1", "NaN", "1e400", "soon"] {
        assert_eq!(sorted(429, &[("retry-after", nonsense)], &json!({})).retry_after, None);
    }
    let tomorrow = httpdate::fmt_http_date(SystemTime::now() + Duration::from_hours(24));
    assert!(
        sorted(503, &[("retry-after", &tomorrow)], &json!({})).retry_after
            > Some(Duration::from_hours(23))
    );
}
