//! The protocols without a network. Each test stands for something that a real server does.

mod accounts;
mod answer_schemas;
mod chat_streams;
mod errors;
mod other_streams;
mod quirks;
mod replay;
mod requests;
mod result_files;
mod stems;

use std::sync::Arc;
use std::time::Duration;

use bytes::Bytes;
use futures_util::StreamExt;
use serde_json::Value;

use super::decoder::Prepared;
use super::dialects::VENDORS;
use super::draft::Seals;
use super::endpoint::Endpoint;
use super::exchange::{decode, server_sent_events};
use crate::provider::{
    Fragment, Output, Provider, ProviderError, Request, StopReason, ToolCall, Turn,
};
use crate::{Model, Usage};

/// `openai-chat` is OpenAI's second row.
fn endpoint(vendor: &str) -> Endpoint {
    let mut rows = VENDORS.iter().filter(|row| row.name == vendor.trim_end_matches("-chat"));
    Endpoint::of(if vendor.ends_with("-chat") { rows.next_back() } else { rows.next() }.unwrap())
}

fn request(model: impl Into<Model>, turns: Vec<Turn>) -> Request {
    let model = model.into();
    let (vendor, name) = model.spec().split_once('/').unwrap();
    let info = endpoint(vendor).model_info(name);
    Request::new(model, info, String::new(), turns.into_iter().map(Arc::new).collect())
}

fn prepare(endpoint: &Endpoint, request: &Request) -> Prepared {
    endpoint
        .recipe(request, request.model_name(), Seals::WhereValid)
        .write_now(request)
        .unwrap()
        .prepared
}

fn bytes_of(request: &Request) -> Vec<u8> {
    prepare(&endpoint(request.model_spec().split_once('/').unwrap().0), request).body.bytes.into()
}

fn body_of(request: &Request) -> Value {
    serde_json::from_slice(&bytes_of(request)).unwrap()
}

fn user(text: &str) -> Turn {
    Turn::User { text: text.into(), attachments: Vec::new() }
}

#[derive(Debug, PartialEq)]
struct Decoded {
    ended: Result<StopReason, ProviderError>,
    fragments: Vec<Fragment>,
    usage: Usage,
}

impl Decoded {
    fn text(&self) -> String {
        self.fragments
            .iter()
            .filter_map(|fragment| {
                if let Fragment::Text(text) = fragment { Some(text.as_str()) } else { None }
            })
            .collect()
    }

    /// Each as `id name arguments`.
    fn calls(&self) -> Vec<String> {
        let describe =
            |ToolCall { id, name, arguments }: &ToolCall| format!("{id} {name} {arguments}");
        self.fragments
            .iter()
            .filter_map(|fragment| {
                if let Fragment::Call(call) = fragment { Some(describe(call)) } else { None }
            })
            .collect()
    }
}

fn decode_into(
    endpoint: &Endpoint,
    reads: Vec<&[u8]>,
    output: &Output,
) -> Result<StopReason, ProviderError> {
    let decoder = prepare(endpoint, &request("groq/any", Vec::new())).decoder;
    let reads = futures_util::stream::iter(reads).map(|read| Ok(Bytes::copy_from_slice(read)));
    let executor = tokio::runtime::Builder::new_current_thread().enable_time().build().unwrap();
    executor.block_on(decode(server_sent_events(reads), decoder, Duration::from_mins(1), output))
}

fn decode_reads(endpoint: &Endpoint, reads: Vec<&[u8]>) -> Decoded {
    let output = Output::new();
    let ended = decode_into(endpoint, reads, &output);
    let written = output.finish();
    Decoded { ended, usage: written.usage(None), fragments: written.fragments }
}

fn decoded(vendor: &str, stream: &str) -> Decoded {
    decode_reads(&endpoint(vendor), vec![stream.as_bytes()])
}

fn events(events: &[Value]) -> String {
    events.iter().map(|event| format!("data: {event}\n\n")).collect::<Vec<_>>().concat()
}

const FIXTURES: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/fixtures/streams");

fn fixture(name: &str) -> String {
    std::fs::read_to_string(format!("{FIXTURES}/{name}.sse")).unwrap()
}

fn vendor_of(fixture: &str) -> &'static str {
    match fixture.split('-').next() {
        Some("messages") => "anthropic",
        Some("responses") => "openai",
        Some("gemini") => "google",
        _ => "groq",
    }
}
