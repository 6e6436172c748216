//! The model's context: everything that the next request replays.

use std::collections::HashSet;
use std::ops::Range;
use std::sync::Arc;

use serde::{Deserialize, Serialize};
use serde_json::Value;

use super::batch::CallResult;
use super::blocks::blocks;
use super::size::{clip, text_tokens, turn_tokens};
use super::{Piece, ToolOutcome};
use crate::agent::tool::replayable_name;
use crate::base::message::{Attachment, Message, Signal};
use crate::provider::{Content, StemSlot, ToolResult, Turn};

const MIN_CLIPPED_BYTES: usize = 200;

/// A turn's name in the log: the number of the record that completed it, among all records.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub(crate) struct Position(u64);

#[derive(Clone, Default, Serialize, Deserialize)]
pub(crate) struct Transcript {
    #[serde(with = "super::checkpoint")]
    turns: Vec<(Position, Arc<Turn>)>,
    now: Position,
    has_summary: bool,
    /// Those of the turns here and of the response under way, and maybe some summarised ones.
    pub(super) call_ids: Arc<HashSet<String>>,
    has_stale_call_ids: bool,
    /// The turns before this index have had an answer, or belong to earlier responses.
    answered: usize,
    /// The turns before this index were in a request that a provider accepted.
    accepted: usize,
    /// A number of turns, and what a provider counted for them with the prompt and tools.
    counted: Option<(usize, u64)>,
    /// A cache, which no step depends on.
    #[serde(skip)]
    pub(crate) stem: StemSlot,
    /// Another: a number of turns, and their bytes.
    #[serde(skip)]
    weighed: (usize, usize),
}

impl Transcript {
    /// With these signals at the end, as if they had been recorded.
    pub(crate) fn turns(&self, signals: &[Signal]) -> Vec<Arc<Turn>> {
        let signals = signals.iter().map(|signal| Arc::new(signal_turn(signal)));
        self.turns.iter().map(|(_, turn)| turn.clone()).chain(signals).collect()
    }

    pub(super) fn next_record(&mut self) {
        self.now.0 += 1;
    }

    pub(super) fn begin_response(&mut self) {
        self.answered = self.turns.len();
        if std::mem::take(&mut self.has_stale_call_ids) {
            *Arc::make_mut(&mut self.call_ids) = self
                .turns
                .iter()
                .flat_map(|(_, turn)| results(turn))
                .map(|result| result.call_id.clone())
                .collect();
        }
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
        self.push(signal_turn(signal));
    }

    pub(super) fn push_answer(&mut self, model: String, pieces: &[Piece], total_tokens: u64) {
        let blocks = blocks(pieces);
        let mut says_something = false;
        for block in &blocks {
            match &block.content {
                Content::Text(text) => says_something |= !text.trim().is_empty(),
                Content::Reasoning(_) => {}
                Content::HostedCall(_) => says_something = true,
                Content::ToolCall(call) => {
                    says_something = true;
                    Arc::make_mut(&mut self.call_ids).insert(call.id.clone());
                }
            }
        }
        // Providers refuse an assistant turn that holds nothing.
        if says_something {
            self.push(Turn::Assistant { model, blocks });
        }
        (self.answered, self.accepted) = (self.turns.len(), self.turns.len());
        if total_tokens > 0 {
            self.counted = Some((self.turns.len(), total_tokens));
        }
    }

    pub(super) fn push_results(&mut self, results: Vec<CallResult>) {
        let result = |(call, outcome, attachments): CallResult| {
            let (text, is_error) = match outcome {
                ToolOutcome::Error { text, .. } => (text, true),
                ToolOutcome::Output(output) | ToolOutcome::FinalOutput(output) => match &*output {
                    Value::String(text) if !text.trim().is_empty() => (text.clone(), false),
                    other => (other.to_string(), false),
                },
            };
            ToolResult {
                call_id: call.id,
                name: replayable_name(&call.name),
                text,
                is_error,
                attachments,
            }
        };
        self.push(Turn::ToolResults { results: results.into_iter().map(result).collect() });
    }

    /// A file that a provider may have choked on would otherwise fail every later request too.
    pub(super) fn withdraw_attachments(&mut self) {
        for turn in self.edit(self.accepted) {
            leave_out_files(turn, "because the request with it was rejected");
        }
    }

    /// What made a filter refuse once would make it refuse every later request too. That can be any
    /// message or result that no provider has accepted yet.
    pub(super) fn withdraw_unaccepted(&mut self) {
        for turn in self.edit(self.accepted) {
            match Arc::make_mut(turn) {
                Turn::User { text, attachments } => {
                    *text = "[A message was left out, because it was refused.]".into();
                    attachments.clear();
                }
                Turn::ToolResults { results } => {
                    for result in results {
                        result.text = "[The result was left out, because it was refused.]".into();
                        result.attachments.clear();
                    }
                }
                Turn::Assistant { .. } => {}
            }
        }
    }

    /// Returns how many turns the summary stands for.
    pub(crate) fn summarise(&mut self, through: Position, summary: &str) -> usize {
        let end = self.turns.partition_point(|(position, _)| *position <= through);
        let summary =
            Signal::new("compaction", format!("A summary of the conversation so far:\n{summary}"));
        self.drop_caches();
        self.turns.splice(..end, [(through, Arc::new(signal_turn(&summary)))]);
        [self.answered, self.accepted] =
            [self.answered, self.accepted].map(|index| index.saturating_sub(end) + 1);
        (self.has_summary, self.has_stale_call_ids, self.counted) = (true, true, None);
        end
    }

    pub(super) fn clip_results(&mut self, max_bytes: usize) {
        for turn in self
            .edit(0)
            .filter(|turn| results(turn).iter().any(|result| result.text.len() > max_bytes))
        {
            if let Turn::ToolResults { results } = Arc::make_mut(turn) {
                for result in results {
                    result.text = clip(&result.text, max_bytes).into_owned();
                }
            }
        }
        self.counted = None;
    }

    fn push(&mut self, turn: Turn) {
        self.turns.push((self.now, Arc::new(turn)));
        self.weighed = (self.turns.len(), self.turn_bytes());
    }

    /// The turns from `start` on, to be changed.
    fn edit(&mut self, start: usize) -> impl Iterator<Item = &mut Arc<Turn>> {
        self.drop_caches();
        self.turns.iter_mut().skip(start).map(|(_, turn)| turn)
    }

    fn drop_caches(&mut self) {
        (self.stem, self.weighed) = Default::default();
    }

    fn turn_bytes(&self) -> usize {
        let (turns, bytes) = self.weighed;
        bytes + self.turns.iter().skip(turns).map(|(_, turn)| turn.bytes()).sum::<usize>()
    }

    /// Of its texts and files, and of what has been written of them.
    pub(super) fn bytes(&self) -> usize {
        self.turn_bytes() + self.stem.bytes()
    }
}

/// What compaction needs to know.
impl Transcript {
    pub(super) fn len(&self) -> usize {
        self.turns.len()
    }

    pub(super) fn turn(&self, index: usize) -> Option<&Turn> {
        self.turns.get(index).map(|(_, turn)| &**turn)
    }

    pub(super) fn position(&self, index: usize) -> Position {
        self.turns.get(index).map_or(self.now, |(position, _)| *position)
    }

    pub(super) fn summary_turns(&self) -> usize {
        self.has_summary.into()
    }

    pub(super) fn estimate(&self, turns: Range<usize>) -> u64 {
        self.turns.get(turns).into_iter().flatten().map(|(_, turn)| turn_tokens(turn)).sum()
    }

    /// The last count that a provider reported, plus an estimate of what followed.
    pub(crate) fn context_tokens(&self, overhead: u64) -> u64 {
        let (turns, tokens) = self.counted.unwrap_or((0, overhead));
        tokens.saturating_add(self.estimate(turns..self.len()))
    }

    /// The size of the messages that the model has yet to answer, which no compaction can shrink.
    pub(super) fn unanswered_tokens(&self) -> u64 {
        let turns = self.turns.iter().skip(self.answered).map(|(_, turn)| &**turn);
        turns.filter(|turn| matches!(turn, Turn::User { .. })).map(turn_tokens).sum()
    }

    /// The indexes at which history can start without parting a call from its result.
    pub(super) fn cut_points(&self) -> impl DoubleEndedIterator<Item = usize> {
        (0..self.len()).filter(|index| !matches!(self.turn(*index), Some(Turn::ToolResults { .. })))
    }

    /// The start of what the model has yet to answer.
    pub(super) fn needed_from(&self) -> usize {
        self.cut_points().chain([self.len()]).rfind(|point| *point <= self.answered).unwrap_or(0)
    }

    /// The size that brings the results from `start` on down to about `tokens`, if any is larger.
    pub(super) fn result_bytes_to_fit(&self, start: usize, tokens: u64) -> Option<usize> {
        let texts: Vec<_> = self
            .turns
            .iter()
            .skip(start)
            .flat_map(|(_, turn)| results(turn))
            .map(|result| &result.text)
            .collect();
        let longest = texts.iter().max_by_key(|text| text.len())?;
        let bytes_per_token = longest.len() as u64 / text_tokens(longest).max(1);
        let bytes = usize::try_from(tokens.saturating_mul(bytes_per_token) / texts.len() as u64)
            .ok()?
            .max(MIN_CLIPPED_BYTES);
        (longest.len() > bytes + MIN_CLIPPED_BYTES).then_some(bytes)
    }
}

fn leave_out_files(turn: &mut Arc<Turn>, why: &str) {
    let leave_out = |text: &mut String, files: &mut Vec<Attachment>| {
        if !std::mem::take(files).is_empty() {
            *text = format!("{text}\n[An attachment was left out, {why}.]");
        }
    };
    match Arc::make_mut(turn) {
        Turn::User { text, attachments } => leave_out(text, attachments),
        Turn::ToolResults { results } => {
            for result in results {
                leave_out(&mut result.text, &mut result.attachments);
            }
        }
        Turn::Assistant { .. } => {}
    }
}

fn signal_turn(signal: &Signal) -> Turn {
    Turn::User { text: signal.to_markup(), attachments: Vec::new() }
}

fn results(turn: &Turn) -> &[ToolResult] {
    if let Turn::ToolResults { results } = turn { results } else { &[] }
}
