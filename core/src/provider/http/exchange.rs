//! Sends a request, and feeds its events to a protocol's decoder.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::Response;
use reqwest::header::CONTENT_TYPE;
use sse_stream::SseByteStream;
use tokio::time::{Instant, sleep, timeout};

use super::classify;
use super::decoder::{Decoder, Pulse};
use crate::base::error::with_causes;
use crate::provider::fault::Fault;
use crate::provider::{Hindrance, Output, ProviderError, StopReason};

pub(super) const AWS_EVENTS: &str = "application/vnd.amazon.eventstream";
const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// Reading to the end lets the connection be used again, but is not worth a wait.
const END_OF_BODY: Duration = Duration::from_millis(100);

pub(super) enum Event {
    Data(String),
    Error(String),
}

pub(super) async fn run(
    sending: impl Future<Output = reqwest::Result<Response>>,
    decoder: Box<dyn Decoder>,
    idle: Duration,
    output: &Output,
) -> Result<StopReason, ProviderError> {
    let response = timeout(idle, sending).await.map_err(|_| stalled(idle))?.map_err(transport)?;
    let media_type = response
        .headers()
        .get(CONTENT_TYPE)
        .and_then(|value| value.to_str().ok())
        .unwrap_or_default();
    if !response.status().is_success()
        || media_type.starts_with("application/json")
        || media_type.starts_with("text/html")
    {
        let (status, headers) = (response.status(), response.headers().clone());
        let body = Box::pin(timeout(idle, start_of_body(response))).await.unwrap_or_default();
        return decoder
            .recover(&body, output)
            .ok_or_else(|| classify::response(status, &headers, &body));
    }
    #[cfg(feature = "bedrock")]
    if media_type.starts_with(AWS_EVENTS) {
        return Box::pin(decode(
            super::aws_events::events(bounded(response)),
            decoder,
            idle,
            output,
        ))
        .await;
    }
    // Boxed, so that a call which waits for its first byte keeps no room for this.
    Box::pin(decode(server_sent_events(bounded(response)), decoder, idle, output)).await
}

fn bounded(response: Response) -> impl Stream<Item = Result<Bytes, ProviderError>> {
    let mut total = 0;
    response.bytes_stream().map_err(transport).map(move |chunk| {
        total += chunk.as_ref().map_or(0, Bytes::len);
        if total > MAX_STREAM_BYTES {
            Err(ProviderError::with_fault(Fault::Server, "the answer is longer than 128 MiB"))
        } else {
            chunk
        }
    })
}

pub(super) fn server_sent_events(
    bytes: impl Stream<Item = Result<Bytes, ProviderError>>,
) -> impl Stream<Item = Result<Event, ProviderError>> {
    // The last event counts even without its blank line. If it was cut, it will not parse.
    let bytes = bytes.chain(futures_util::stream::iter([Ok(Bytes::from_static(b"\n\n"))]));
    SseByteStream::new(bytes).map_err(unreadable).map_ok(|event| {
        let data = event.data.unwrap_or_default();
        if event.event.as_deref() == Some("error") { Event::Error(data) } else { Event::Data(data) }
    })
}

pub(super) async fn decode(
    events: impl Stream<Item = Result<Event, ProviderError>>,
    mut decoder: Box<dyn Decoder>,
    idle: Duration,
    output: &Output,
) -> Result<StopReason, ProviderError> {
    let mut events = pin!(events);
    // One timer for the whole answer, since setting one costs more than reading an event.
    let (mut last_event, mut check) = (Instant::now(), pin!(sleep(idle)));
    loop {
        let event = tokio::select! {
            biased;
            event = events.next() => event,
            () = &mut check => {
                let left = idle.checked_sub(last_event.elapsed()).filter(|left| !left.is_zero());
                check.set(sleep(left.ok_or_else(|| stalled(idle))?));
                continue;
            }
        };
        let Some(event) = event.transpose()? else { break };
        let (Event::Data(data) | Event::Error(data)) = &event;
        let pulse = match (&event, data.trim()) {
            (Event::Error(_), data) => Err(classify::event(data)),
            (_, "[DONE]") => {
                decoder.done();
                Ok(Pulse::Last)
            }
            (_, data) if data.starts_with('{') => decoder.event(data, output),
            _ => Ok(Pulse::KeepAlive),
        };
        match pulse {
            Err(error) => return decoder.recover(data, output).ok_or(error),
            Ok(Pulse::KeepAlive) => {}
            Ok(Pulse::Progress) => last_event = Instant::now(),
            Ok(Pulse::Last) => {
                let _ = timeout(END_OF_BODY, events.next()).await;
                break;
            }
        }
    }
    decoder.finish(output)
}

async fn start_of_body(mut response: Response) -> String {
    let mut body = Vec::new();
    while body.len() < MAX_ERROR_BYTES
        && let Ok(Some(chunk)) = response.chunk().await
    {
        body.extend_from_slice(&chunk);
    }
    String::from_utf8_lossy(&body).into_owned()
}

fn stalled(idle: Duration) -> ProviderError {
    ProviderError::transient(format!("the server sent nothing for {idle:?}"))
}

pub(super) fn transport(error: reqwest::Error) -> ProviderError {
    let host = error
        .url()
        .map(|url| format!(" to {}", url.origin().ascii_serialization()))
        .unwrap_or_default();
    let may_lack_tls = !cfg!(feature = "rustls") && error.is_connect() && host.contains("https:");
    let hint = if may_lack_tls {
        "; HTTPS needs pothook's feature `rustls`, or a TLS feature of reqwest"
    } else {
        ""
    };
    let hindrance = lacks_descriptors(&error).then_some(Hindrance::NoDescriptors);
    let text = format!("the connection{host} failed: {}{hint}", with_causes(&error.without_url()));
    hindrance.into_iter().fold(ProviderError::transient(text), ProviderError::hindered)
}

fn lacks_descriptors(error: &(dyn std::error::Error + 'static)) -> bool {
    /// `WSAEMFILE`, or `ENFILE` and `EMFILE`, for which the standard library has no kind.
    const CODES: &[i32] = if cfg!(windows) { &[10024] } else { &[23, 24] };
    let causes = std::iter::successors(Some(error), |error| error.source());
    causes
        .filter_map(|cause| cause.downcast_ref::<std::io::Error>()?.raw_os_error())
        .any(|code| CODES.contains(&code))
}

fn unreadable(error: sse_stream::Error) -> ProviderError {
    match error {
        sse_stream::Error::Body(cause) => cause
            .downcast()
            .map_or_else(|other| ProviderError::transient(other.to_string()), |ours| *ours),
        other => ProviderError::transient(format!("the stream cannot be read: {other}")),
    }
}
