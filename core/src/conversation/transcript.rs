//! The model's context: everything that the next request replays.

use std::collections::HashSet;
use std::sync::Arc;

use serde_json::Value;

use super::{Call, Piece, ToolOutcome};
use crate::message::{Message, Signal};
use crate::provider::{Block, Content, ToolCall, ToolResult, Turn};
use crate::tool::replayable_name;

#[derive(Default)]
pub(crate) struct Transcript {
    turns: Vec<Arc<Turn>>,
    call_ids: HashSet<String>,
    /// The turns before this one have been accepted by a provider, or belong to earlier responses.
    accepted: usize,
}

impl Transcript {
    pub(crate) fn turns(&self) -> &[Arc<Turn>] {
        &self.turns
    }

    pub(super) fn has_call(&self, id: &str) -> bool {
        self.call_ids.contains(id)
    }

    pub(super) fn begin_response(&mut self) {
        self.accepted = self.turns.len();
    }

    pub(super) fn push_message(&mut self, message: &Message) {
        match message.signal() {
            Some(signal) => self.push_signal(signal),
            None => self.push(Turn::User {
                text: message.body().into(),
                attachments: message.attachments.clone(),
            }),
        }
    }

    pub(super) fn push_signal(&mut self, signal: &Signal) {
        self.push(Turn::User { text: signal.to_markup(), attachments: Vec::new() });
    }

    pub(super) fn push_answer(&mut self, model: String, pieces: &[Piece]) {
        let blocks = blocks(pieces);
        let mut says_something = false;
        for block in &blocks {
            match &block.content {
                Content::Text(text) => says_something |= !text.trim().is_empty(),
                Content::Reasoning(_) => {}
                Content::ToolCall(call) => {
                    says_something = true;
                    self.call_ids.insert(call.id.clone());
                }
            }
        }
        // Providers refuse an assistant turn that holds nothing.
        if says_something {
            self.push(Turn::Assistant { model, blocks });
        }
        self.accepted = self.turns.len();
    }

    pub(super) fn push_results(&mut self, results: Vec<(Call, ToolOutcome)>) {
        let result = |(call, outcome): (Call, ToolOutcome)| {
            let (text, is_error) = match outcome {
                ToolOutcome::Error { text, .. } => (text, true),
                ToolOutcome::Output(output) | ToolOutcome::FinalOutput(output) => match &*output {
                    Value::String(text) if !text.trim().is_empty() => (text.clone(), false),
                    other => (other.to_string(), false),
                },
            };
            ToolResult { call_id: call.id, name: replayable_name(&call.name), text, is_error }
        };
        self.push(Turn::ToolResults { results: results.into_iter().map(result).collect() });
    }

    /// A file that a provider may have choked on would otherwise fail every later request too.
    pub(super) fn withdraw_attachments(&mut self) {
        for turn in self.turns.iter_mut().skip(self.accepted) {
            if let Turn::User { text, attachments } = &**turn
                && !attachments.is_empty()
            {
                let text = format!(
                    "{text}\n[An attachment was left out, because the request with it was rejected.]"
                );
                *turn = Arc::new(Turn::User { text, attachments: Vec::new() });
            }
        }
    }

    fn push(&mut self, turn: Turn) {
        self.turns.push(Arc::new(turn));
    }
}

fn blocks(pieces: &[Piece]) -> Vec<Block> {
    let mut blocks: Vec<Block> = Vec::new();
    for piece in pieces {
        let open = blocks.last_mut().filter(|block| block.seal.is_none());
        let content = match (piece, open) {
            (Piece::Text(more), Some(Block { content: Content::Text(text), .. }))
            | (Piece::Reasoning(more), Some(Block { content: Content::Reasoning(text), .. })) => {
                text.push_str(more);
                continue;
            }
            (Piece::Seal(seal), open) => {
                if let Some(block) = open {
                    block.seal = Some(seal.clone());
                }
                continue;
            }
            (Piece::Text(text), _) => Content::Text(text.clone()),
            (Piece::Reasoning(text), _) => Content::Reasoning(text.clone()),
            (Piece::Call(call), _) => Content::ToolCall(ToolCall {
                id: call.id.clone(),
                name: replayable_name(&call.name),
                arguments: call.input.to_string(),
            }),
        };
        blocks.push(Block { content, seal: None });
    }
    blocks
}
