//! Sends a request, and feeds its server-sent events to a protocol's decoder.

use std::pin::pin;
use std::time::Duration;

use bytes::Bytes;
use futures_util::{Stream, StreamExt, TryStreamExt};
use reqwest::header::CONTENT_TYPE;
use reqwest::{RequestBuilder, Response};
use sse_stream::SseByteStream;
use tokio::time::{Instant, timeout};

use super::classify;
use super::wire::{Decoder, Frame};
use crate::error::with_causes;
use crate::provider::{Output, ProviderError, StopReason};

const MAX_STREAM_BYTES: usize = 128 << 20;
const MAX_ERROR_BYTES: usize = 64 << 10;
/// Reading to the end lets the connection be used again, but is not worth a wait.
const END_OF_BODY: Duration = Duration::from_millis(100);

pub(super) async fn run(
    post: RequestBuilder,
    decoder: Box<dyn Decoder>,
    idle: Duration,
    output: &Output,
) -> Result<StopReason, ProviderError> {
    let response =
        timeout(idle, post.send()).await.map_err(|_| stalled(idle))?.map_err(transport)?;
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
        let body = timeout(idle, start_of_body(response)).await.unwrap_or_default();
        return Err(classify::response(status, &headers, &body));
    }
    decode(response.bytes_stream().map_err(transport), decoder, idle, output).await
}

pub(super) async fn decode(
    bytes: impl Stream<Item = Result<Bytes, ProviderError>>,
    mut decoder: Box<dyn Decoder>,
    idle: Duration,
    output: &Output,
) -> Result<StopReason, ProviderError> {
    let mut total = 0;
    let bounded = bytes.map(move |chunk| {
        total += chunk.as_ref().map_or(0, Bytes::len);
        if total > MAX_STREAM_BYTES {
            Err(ProviderError::rejected("the answer is longer than 128 MiB"))
        } else {
            chunk
        }
    });
    let mut events = pin!(SseByteStream::new(bounded));
    let mut last_event = Instant::now();
    while let Some(event) = timeout(idle.saturating_sub(last_event.elapsed()), events.next())
        .await
        .map_err(|_| stalled(idle))?
    {
        let event = event.map_err(unreadable)?;
        let data = event.data.as_deref().unwrap_or_default().trim();
        let frame = match data {
            _ if event.event.as_deref() == Some("error") => return Err(classify::event(data)),
            "[DONE]" => Frame::Last,
            _ if data.starts_with('{') => decoder.event(data, output)?,
            _ => Frame::KeepAlive,
        };
        match frame {
            Frame::KeepAlive => {}
            Frame::Progress => last_event = Instant::now(),
            Frame::Last => {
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

fn transport(error: reqwest::Error) -> ProviderError {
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
    ProviderError::transient(format!(
        "the connection{host} failed: {}{hint}",
        with_causes(&error.without_url())
    ))
}

fn unreadable(error: sse_stream::Error) -> ProviderError {
    match error {
        sse_stream::Error::Body(cause) => cause
            .downcast()
            .map_or_else(|other| ProviderError::transient(other.to_string()), |ours| *ours),
        other => ProviderError::transient(format!("the stream cannot be read: {other}")),
    }
}
