//! A fold at rest as bytes, so that opening a compacted conversation does not replay all of it.

use std::sync::Arc;

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::{Fold, Position};
use crate::message::Attachment;
use crate::provider::{Block, Content, ToolCall, ToolResult, Turn};

/// Only the release that wrote a checkpoint reads it, so its shape is free to change.
const HEADER: &[u8] = concat!(env!("CARGO_PKG_VERSION"), "\n").as_bytes();
const MIN_COMMITS_BETWEEN: u64 = 64;

impl Fold {
    /// Without a summary the fold is as large as the log. With one, the spacing grows with its
    /// size, which keeps the cost for each commit constant.
    pub(crate) fn is_worth_a_checkpoint(&self, commits_since_last: u64) -> bool {
        !self.is_busy()
            && self.transcript.summary_turns() > 0
            && commits_since_last >= MIN_COMMITS_BETWEEN.max(self.transcript.len() as u64 / 4)
    }

    pub(crate) fn to_checkpoint(&self) -> Option<Vec<u8>> {
        let mut bytes = HEADER.to_vec();
        serde_json::to_writer(&mut bytes, self).ok().map(|()| bytes)
    }

    pub(crate) fn from_checkpoint(bytes: &[u8]) -> Option<Self> {
        serde_json::from_slice(bytes.strip_prefix(HEADER)?).ok()
    }
}

/// The public `Turn` does not serialise, so that its shape is promised to nobody.
#[derive(Serialize, Deserialize)]
enum SavedTurn {
    User(String, Vec<(String, Option<String>, String)>),
    Assistant(String, Vec<(SavedContent, Option<String>)>),
    Results(Vec<(String, String, String, bool)>),
}

#[derive(Serialize, Deserialize)]
enum SavedContent {
    Text(String),
    Reasoning(String),
    Call(String, String, String),
}

type Turns = Vec<(Position, Arc<Turn>)>;

pub(super) fn serialize<S: Serializer>(turns: &Turns, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_seq(turns.iter().map(|(position, turn)| (position, save(Turn::clone(turn)))))
}

pub(super) fn deserialize<'de, D: Deserializer<'de>>(deserializer: D) -> Result<Turns, D::Error> {
    let saved = Vec::<(Position, SavedTurn)>::deserialize(deserializer)?;
    let turns = saved.into_iter().map(|(position, turn)| Ok((position, Arc::new(restore(turn)?))));
    turns.collect::<Result<_, base64::DecodeError>>().map_err(serde::de::Error::custom)
}

fn save(turn: Turn) -> SavedTurn {
    let file =
        |Attachment { media_type, filename, data }| (media_type, filename, STANDARD.encode(data));
    let block = |Block { content, seal }| match content {
        Content::Text(text) => (SavedContent::Text(text), seal),
        Content::Reasoning(text) => (SavedContent::Reasoning(text), seal),
        Content::ToolCall(ToolCall { id, name, arguments }) => {
            (SavedContent::Call(id, name, arguments), seal)
        }
    };
    let result = |ToolResult { call_id, name, text, is_error }| (call_id, name, text, is_error);
    match turn {
        Turn::User { text, attachments } => {
            SavedTurn::User(text, attachments.into_iter().map(file).collect())
        }
        Turn::Assistant { model, blocks } => {
            SavedTurn::Assistant(model, blocks.into_iter().map(block).collect())
        }
        Turn::ToolResults { results } => {
            SavedTurn::Results(results.into_iter().map(result).collect())
        }
    }
}

fn restore(turn: SavedTurn) -> Result<Turn, base64::DecodeError> {
    let file = |(media_type, filename, data): (_, _, String)| {
        STANDARD.decode(data).map(|data| Attachment { media_type, filename, data: data.into() })
    };
    let block = |(content, seal)| Block {
        content: match content {
            SavedContent::Text(text) => Content::Text(text),
            SavedContent::Reasoning(text) => Content::Reasoning(text),
            SavedContent::Call(id, name, arguments) => {
                Content::ToolCall(ToolCall { id, name, arguments })
            }
        },
        seal,
    };
    let result = |(call_id, name, text, is_error)| ToolResult { call_id, name, text, is_error };
    Ok(match turn {
        SavedTurn::User(text, files) => {
            Turn::User { text, attachments: files.into_iter().map(file).collect::<Result<_, _>>()? }
        }
        SavedTurn::Assistant(model, blocks) => {
            Turn::Assistant { model, blocks: blocks.into_iter().map(block).collect() }
        }
        SavedTurn::Results(results) => {
            Turn::ToolResults { results: results.into_iter().map(result).collect() }
        }
    })
}
