//! What a model is shown of a tool's result: all that it says, once.

use std::collections::{HashMap, HashSet};

use rmcp::model::{CallToolResult, ContentBlock, ErrorData, ResourceContents};
use serde_json::Value;

use super::Content;
use super::sloppy::as_text;
use crate::agent::tool::ToolContext;
use crate::base::failure::Failure;
use crate::base::json::{map_strings, with_plain_integers};
use crate::base::message::Attachment;

/// With this many digits, a number may not survive being parsed.
const INEXACT_DIGITS: usize = 20;

/// A shorter string could equal a file's base64 by chance.
const MIN_COPIED_FILE_BYTES: usize = 8;

/// One part of `content` in words.
struct Part {
    words: String,
    /// The base64 of its file, if it is one.
    encoded: Option<String>,
    is_attached: bool,
}

/// Structured content stays a JSON value if the other parts add nothing to it.
pub(super) fn of_result(result: CallToolResult, cx: &ToolContext) -> Result<Value, Failure> {
    let is_error = result.is_error == Some(true);
    let attach = |file| {
        if is_error {
            Err("the call failed".into())
        } else {
            cx.attach(file).map_err(|error| error.to_string())
        }
    };
    let parts: Vec<_> = result.content.into_iter().map(|block| part(block, attach)).collect();
    let output = match result.structured_content {
        Some(structured) if parts.is_empty() || !is_blank(&structured) => {
            combined(&parts, structured)
        }
        _ => parts.iter().map(|part| &*part.words).collect::<Vec<_>>().join("\n").into(),
    };
    match as_text(&output) {
        _ if !is_error => Ok(output),
        text if text.is_empty() => Err("the call failed, and the server gave no reason".into()),
        text => Err(text.into()),
    }
}

/// Servers often keep the cause in `data`, under a message such as "Invalid params".
pub(super) fn of_error(error: &ErrorData) -> String {
    match error.data.as_ref().filter(|data| !is_blank(data)).map(as_text) {
        Some(data) if !error.message.contains(&data) => format!("{}: {data}", error.message),
        _ => error.message.to_string(),
    }
}

fn part(block: ContentBlock, attach: impl Fn(Attachment) -> Result<(), String>) -> Part {
    let encoded = match &block {
        ContentBlock::Image(image) => Some(image.data.clone()),
        ContentBlock::Audio(audio) => Some(audio.data.clone()),
        ContentBlock::Resource(embedded) => match &embedded.resource {
            ResourceContents::BlobResourceContents { blob, .. } => Some(blob.clone()),
            _ => None,
        },
        _ => None,
    };
    let mut is_attached = false;
    let words = match Content::from_block(block) {
        Ok(Content::Text { text, uri: Some(uri), .. }) if !uri.is_empty() => {
            format!("[{uri}]\n{text}")
        }
        Ok(content) => content.show(|file| attach(file).inspect(|()| is_attached = true)),
        Err(left_out) => left_out.note(),
    };
    Part { words, encoded: encoded.filter(|data| data.len() >= MIN_COPIED_FILE_BYTES), is_attached }
}

fn combined(parts: &[Part], mut structured: Value) -> Value {
    // A copy of a file's base64 would only fill the model's context.
    let files: HashMap<_, _> =
        parts.iter().filter_map(|part| Some((part.encoded.as_deref()?, &*part.words))).collect();
    map_strings(&mut structured, &mut |text| files.get(text).copied().unwrap_or(text).into());

    let comparable = with_plain_integers(&structured);
    let said = likely_copies(&comparable);
    let is_said = |words: &str| {
        let is_exact =
            || words.split(|c: char| !c.is_ascii_digit()).all(|run| run.len() < INEXACT_DIGITS);
        let is_same_json = |json| said.contains(&with_plain_integers(&json)) && is_exact();
        words.trim().is_empty()
            || said.contains(&Value::from(words))
            || serde_json::from_str(words).is_ok_and(is_same_json)
    };
    let news = parts.iter().filter(|part| !part.is_attached && !is_said(&part.words));
    match news.map(|part| &*part.words).collect::<Vec<_>>() {
        news if news.is_empty() => structured,
        news => format!("{}\n{structured}", news.join("\n")).into(),
    }
}

/// SDKs repeat as text the whole value, the one in a wrapper such as `{"result": …}`, or its items.
fn likely_copies(structured: &Value) -> HashSet<&Value> {
    let fields = structured.as_object().into_iter().flat_map(|fields| fields.values());
    let values = fields.chain([structured]);
    let items = values.clone().filter_map(Value::as_array).flatten();
    let texts_of_blocks = items.clone().filter_map(|item| item.get("text"));
    values.chain(items).chain(texts_of_blocks).collect()
}

fn is_blank(value: &Value) -> bool {
    value.is_null() || *value == "" || value.as_object().is_some_and(serde_json::Map::is_empty)
}
