//! The conversation so far, without what the model can no longer use of its earlier answers.

use super::body::Body;
use super::results::{PastResult, place_files};
use super::stem::{Joint, Stem};
use crate::base::digest::Digest;
use crate::base::message::Attachment;
use crate::provider::dialect::Dialect;
use crate::provider::http::parts::UserPart;
use crate::provider::http::seal::{Provenance, Seal};
use crate::provider::{Block, Change, Content, Reconciled, Request, Turn};

/// Only the model that paused an answer can take it up. Others refuse an answer in last place,
/// and no change may follow one.
const GO_ON: Past<'static> = Past::User { text: "Continue.", attachments: &[] };

pub(in crate::provider::http) struct Replay<'a> {
    /// Those after the stem.
    pub turns: Vec<Past<'a>>,
    /// That of the answer to come.
    pub provenance: Provenance,
    reconciled: Option<&'a Reconciled>,
    pub(super) stem: Option<Stem>,
    /// The last one, and how many of `turns` come before it.
    joint: Option<(Joint, usize)>,
}

pub(in crate::provider::http) enum Past<'a> {
    User {
        text: &'a str,
        attachments: &'a [Attachment],
    },
    Answer(Vec<PastBlock<'a>>),
    Results(Vec<PastResult<'a>>),
    /// A user's message with the files that the results before it could not hold.
    Files(Vec<UserPart<'a>>),
    /// Only on a protocol that has a [`Channel`](crate::provider::Channel).
    Change(&'a Change),
}

pub(in crate::provider::http) struct PastBlock<'a> {
    pub content: &'a Content,
    pub seal: Option<Seal>,
}

/// Whether earlier answers go back with their seals.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(in crate::provider::http) enum Seals {
    WhereValid,
    /// The server has refused one, and does not say which in any one way.
    None,
}

impl<'a> Replay<'a> {
    /// `prefix` covers what comes before the turns, for a model that binds its thinking to that.
    pub(super) fn new(
        request: &'a Request,
        reconciled: Option<&'a Reconciled>,
        dialect: &Dialect,
        mut prefix: Option<Digest>,
        seals: Seals,
        mut stem: Option<Stem>,
    ) -> Self {
        // Only the model that made a seal can check it.
        let own = |turn: &'a Turn| match turn {
            Turn::Assistant { model, blocks } if model == request.model_spec() => Some(blocks),
            _ => None,
        };
        let starts_over = |turn| own(turn).is_some_and(|blocks| Provenance::of(blocks).starts_over);
        let end_of = |stem: &Option<Stem>| stem.as_ref().map(|stem| stem.end);
        let known = end_of(&stem).map_or(0, |end| end.turn);
        let last_start = turns_from(known, request).rfind(|(_, turn)| starts_over(turn));
        if last_start.is_some() {
            stem = stem.map(Stem::discard);
        }
        let first_sealed = match seals {
            Seals::WhereValid => last_start.map_or(0, |(index, _)| index),
            Seals::None => usize::MAX,
        };
        let start = end_of(&stem).unwrap_or(Joint { prefix, ..Joint::default() });
        prefix = start.prefix;
        let (mut turns, mut joint) = (Vec::with_capacity(request.turns.len() - start.turn), None);
        let mut rest = lines(start.turn, request, reconciled).peekable();
        while let Some(line) = rest.next() {
            let (index, turn) = match line {
                Line::Turn(index, turn) => (index, turn),
                Line::Change(change) => {
                    prefix = prefix.map(|prefix| Past::Change(change).appended_to(prefix));
                    turns.push(Past::Change(change));
                    continue;
                }
            };
            let is_sealed = own(turn).is_some() && index >= first_sealed;
            let mut files = None;
            let past = match turn {
                Turn::User { text, attachments } => Past::User { text, attachments },
                Turn::ToolResults { results } => {
                    let (results, following) = place_files(results, dialect, &request.info);
                    files = (!following.is_empty()).then_some(Past::Files(following));
                    Past::Results(results)
                }
                Turn::Assistant { blocks, .. } if is_sealed => Past::Answer(sealed(
                    blocks,
                    prefix.is_none() || Provenance::of(blocks).prefix == prefix,
                )),
                Turn::Assistant { blocks, .. } => Past::Answer(plain(blocks)),
            };
            if stem.is_some() && index > first_sealed && past.is_joint() {
                joint = Some((Joint { turn: index, prefix, ..start }, turns.len()));
            }
            let needs_urging = matches!(past, Past::Answer(_))
                && match rest.peek() {
                    None | Some(Line::Turn(_, Turn::Assistant { .. })) => !is_sealed,
                    Some(Line::Change(_)) => true,
                    Some(Line::Turn(..)) => false,
                };
            for past in [past].into_iter().chain(files).chain(needs_urging.then_some(GO_ON)) {
                if !matches!(&past, Past::Answer(blocks) if blocks.is_empty()) {
                    prefix = prefix.map(|prefix| past.appended_to(prefix));
                    turns.push(past);
                }
            }
        }
        let provenance = Provenance { prefix, starts_over: seals == Seals::None };
        Self { turns, provenance, reconciled, stem, joint }
    }

    pub fn has_seals(&self) -> bool {
        self.stem.as_ref().is_some_and(|stem| stem.end.has_seals) || has_seals(&self.turns)
    }

    pub fn blocks(&self) -> impl Iterator<Item = &PastBlock<'a>> {
        self.turns.iter().flat_map(Past::blocks)
    }

    /// The turns up to the last joint, and the rest.
    pub(super) fn stretches(&self) -> (&[Past<'a>], &[Past<'a>]) {
        self.turns.split_at(self.joint.map_or(0, |(_, before)| before))
    }

    pub(super) fn unwritten(&self, request: &'a Request) -> impl Iterator<Item = &'a Turn> {
        let start = self.stem.as_ref().map_or(0, |stem| stem.end.turn);
        turns_from(start, request).map(|(_, turn)| turn)
    }

    pub(super) fn leave_stem(self, request: &Request, body: &Body) {
        let closed_has_seals = has_seals(self.stretches().0);
        if let Some((stem, (mut end, _))) = self.stem.zip(self.joint) {
            end.has_seals |= closed_has_seals;
            stem.leave(request, self.reconciled, end, body);
        }
    }
}

fn has_seals(turns: &[Past<'_>]) -> bool {
    turns.iter().flat_map(Past::blocks).any(|block| block.seal.is_some())
}

fn turns_from(start: usize, request: &Request) -> impl DoubleEndedIterator<Item = (usize, &Turn)> {
    request.turns.iter().enumerate().skip(start).map(|(index, turn)| (index, &**turn))
}

enum Line<'a> {
    Turn(usize, &'a Turn),
    Change(&'a Change),
}

/// The turns from `start` on, with each change in the place of the signals that announced it.
fn lines<'a>(
    start: usize,
    request: &'a Request,
    reconciled: Option<&'a Reconciled>,
) -> impl Iterator<Item = Line<'a>> {
    let silenced = reconciled.map_or(&[][..], |reconciled| &reconciled.silenced);
    let changes = reconciled.into_iter().flat_map(|reconciled| &reconciled.changes);
    // A stem has those that come just before the answer at its end.
    let mut changes = changes.filter(move |(before, _)| start == 0 || *before > start).peekable();
    let mut turns = turns_from(start, request)
        .filter(|(index, _)| silenced.binary_search(index).is_err())
        .peekable();
    std::iter::from_fn(move || {
        let next = turns.peek().map_or(usize::MAX, |(index, _)| *index);
        let change =
            changes.next_if(|(before, _)| *before <= next).map(|(_, change)| Line::Change(change));
        change.or_else(|| turns.next().map(|(index, turn)| Line::Turn(index, turn)))
    })
}

fn sealed(blocks: &[Block], keeps_thinking: bool) -> Vec<PastBlock<'_>> {
    let is_thinking = |block: &PastBlock<'_>| {
        matches!(block.content, Content::Reasoning(_))
            && !matches!(block.seal, Some(Seal::Native(_) | Seal::Container(_)))
    };
    let read = |block| {
        let seal = Seal::of(block).filter(|seal| !matches!(seal, Seal::Provenance(_)));
        PastBlock { content: &block.content, seal }
    };
    blocks.iter().map(read).filter(|block| keeps_thinking || !is_thinking(block)).collect()
}

fn says_something(content: &Content) -> bool {
    match content {
        Content::Text(text) => !text.trim().is_empty(),
        Content::ToolCall(_) => true,
        Content::Reasoning(_) | Content::HostedCall(_) => false,
    }
}

fn plain(blocks: &[Block]) -> Vec<PastBlock<'_>> {
    let contents = blocks.iter().map(|block| &block.content).filter(|each| says_something(each));
    contents.map(|content| PastBlock { content, seal: None }).collect()
}

impl<'a> Past<'a> {
    fn blocks(&self) -> &[PastBlock<'a>] {
        if let Self::Answer(blocks) = self { blocks } else { &[] }
    }

    /// Whether every protocol writes it as an answer, which then starts a message of its own.
    fn is_joint(&self) -> bool {
        let is_native = |block: &PastBlock<'_>| matches!(block.seal, Some(Seal::Native(_)));
        self.blocks().iter().any(|block| !is_native(block) && says_something(block.content))
    }

    /// Files and seals are only ever withdrawn, never changed, so it is enough to count them.
    pub(super) fn appended_to(&self, prefix: Digest) -> Digest {
        match self {
            Self::User { text, attachments } => {
                prefix.and(&[text.as_bytes(), &attachments.len().to_le_bytes()])
            }
            Self::Results(results) => results.iter().fold(prefix, |digest, result| {
                // Stored digests of results without files must stay true.
                match result.files.len() {
                    0 => digest.and(&[result.text.as_bytes()]),
                    count => digest.and(&[result.text.as_bytes(), &count.to_le_bytes()]),
                }
            }),
            Self::Files(parts) => prefix.and(&[&parts.len().to_le_bytes()]),
            Self::Change(change) => {
                let names = [&change.restored, &change.withdrawn].map(|names| names.join(" "));
                let told =
                    prefix.and(&[change.note.as_bytes(), names[0].as_bytes(), names[1].as_bytes()]);
                change.added.iter().fold(told, |digest, tool| tool.appended_to(digest))
            }
            Self::Answer(blocks) => blocks.iter().fold(prefix, |digest, block| {
                let text = match block.content {
                    Content::Text(text) | Content::Reasoning(text) => text,
                    Content::ToolCall(call) | Content::HostedCall(call) => &call.id,
                };
                digest.and(&[text.as_bytes(), &[block.seal.is_some().into()]])
            }),
        }
    }
}
