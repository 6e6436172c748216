//! The start of a history as a protocol has written it. Requests grow only at their end, so the next one keeps it.

use std::cell::Cell;
use std::fmt;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use bytes::Bytes;

use super::body::Body;
use super::past::Past;
use crate::base::digest::Digest;
use crate::provider::dialect::Dialect;
use crate::provider::http::protocol::Wire;
use crate::provider::{Reconciled, Request, Turn};

/// A shorter history is written about as quickly as it is checked.
const MIN_BYTES: usize = 4 << 10;
/// A stem keeps the whole body that it is part of.
const MAX_BODY_BYTES: usize = 32 << 20;

/// Where a conversation keeps its stem between calls.
#[derive(Clone, Default)]
pub(crate) struct StemSlot(Arc<Mutex<Option<Box<Stem>>>>);

/// All besides the turns and changes that decides how they are written.
#[derive(PartialEq)]
pub(super) struct Style {
    wire: Wire,
    dialect: Dialect,
    model: String,
    reads_images: Option<bool>,
    start: Option<Digest>,
}

/// The place before an answer, where no protocol lets one side depend on the other.
#[derive(Clone, Copy, Default)]
pub(super) struct Joint {
    /// The answer's index among the request's turns.
    pub turn: usize,
    pub prefix: Option<Digest>,
    /// Whether anything before it goes with a seal.
    pub has_seals: bool,
}

pub(super) struct Stem {
    style: Style,
    pub end: Joint,
    /// With the answer at its end. While they are held here, any edit makes another `Arc`.
    turns: Vec<Arc<Turn>>,
    turn_bytes: usize,
    changes: Digest,
    /// The last request's, until the next one takes it.
    body: Cell<Bytes>,
    /// Its place in the body: items of a JSON array, each followed by a comma.
    place: Range<usize>,
    capacity: usize,
}

impl Style {
    /// `None` where a later turn can change how an earlier one is written.
    pub(super) fn of(
        request: &Request,
        wire: Wire,
        dialect: &Dialect,
        start: Option<Digest>,
    ) -> Option<Self> {
        // Converse numbers documents, and a hosted call goes back only once it has its result.
        (wire != Wire::Converse && request.hosted_tools.is_empty()).then(|| Self {
            wire,
            dialect: dialect.clone(),
            model: request.model_spec().into(),
            reads_images: request.info.reads_images,
            start,
        })
    }
}

impl Stem {
    /// The request's own if that still fits, and otherwise an empty one.
    pub(super) fn take(request: &Request, reconciled: Option<&Reconciled>, style: Style) -> Self {
        let fits = |stem: &Self| {
            let is_same = |(ours, theirs)| Arc::ptr_eq(ours, theirs);
            stem.style == style
                && stem.turns.len() <= request.turns.len()
                && stem.turns.iter().zip(&request.turns).all(is_same)
                && stem.changes == changes_before(stem.end.turn, reconciled)
        };
        match request.stem.as_ref().and_then(|slot| slot.with(Option::take)) {
            Some(stem) if fits(&stem) => *stem,
            _ => Self::empty(style),
        }
    }

    fn empty(style: Style) -> Self {
        let (end, changes) = (Joint { prefix: style.start, ..Joint::default() }, Digest::of(&[]));
        Self {
            style,
            end,
            turns: Vec::new(),
            turn_bytes: 0,
            changes,
            body: Cell::default(),
            place: 0..0,
            capacity: 0,
        }
    }

    pub(super) fn discard(self) -> Self {
        Self::empty(self.style)
    }

    /// Where the last body starts with `json` too, that is written on, and nothing is copied.
    pub(super) fn write_after(&self, json: &mut Vec<u8>) {
        let (body, Range { start, end }) = (self.body.take(), self.place.clone());
        if body.get(..start) == Some(json) {
            *json = body.into();
            json.truncate(end);
        } else {
            json.extend_from_slice(body.get(start..end).unwrap_or_default());
        }
    }

    /// Leaves it for the next request, grown to `end`.
    pub(super) fn leave(
        mut self,
        request: &Request,
        reconciled: Option<&Reconciled>,
        end: Joint,
        body: &Body,
    ) {
        let is_worth_it = body.stem.len() >= MIN_BYTES && body.bytes.len() <= MAX_BODY_BYTES;
        let Some(slot) = request.stem.as_ref().filter(|_| is_worth_it) else { return };
        for turn in request.turns.iter().take(end.turn + 1).skip(self.turns.len()) {
            self.turn_bytes += turn.bytes();
            self.turns.push(turn.clone());
        }
        let changes = changes_before(end.turn, reconciled);
        let (place, capacity) = (body.stem.clone(), body.capacity);
        let body = Cell::new(body.bytes.clone());
        let stem = Box::new(Self { end, changes, body, place, capacity, ..self });
        drop(slot.with(|kept| kept.replace(stem)));
    }
}

/// Of the changes that come before this turn, and of the signals that they silence.
fn changes_before(turn: usize, reconciled: Option<&Reconciled>) -> Digest {
    let changes = reconciled.into_iter().flat_map(|reconciled| &reconciled.changes);
    let silenced = reconciled.into_iter().flat_map(|reconciled| &reconciled.silenced);
    let digest = changes.take_while(|(before, _)| *before <= turn).fold(
        Digest::of(&[]),
        |digest, (before, change)| {
            Past::Change(change).appended_to(digest.and(&[&before.to_le_bytes()]))
        },
    );
    silenced
        .take_while(|index| **index <= turn)
        .fold(digest, |digest, index| digest.and(&[&index.to_le_bytes()]))
}

impl StemSlot {
    fn with<T>(&self, visit: impl FnOnce(&mut Option<Box<Stem>>) -> T) -> T {
        visit(&mut self.0.lock().unwrap_or_else(PoisonError::into_inner))
    }

    /// The memory that its stem holds.
    pub(crate) fn bytes(&self) -> usize {
        self.with(|stem| stem.as_ref().map_or(0, |stem| stem.capacity))
    }

    /// How many turns its stem has, and the bytes of their texts and files.
    pub(crate) fn turns(&self) -> (usize, usize) {
        self.with(|stem| stem.as_ref().map_or((0, 0), |stem| (stem.turns.len(), stem.turn_bytes)))
    }

    /// Empties it into a slot of its own.
    pub(crate) fn detach(&self) -> Self {
        Self(Arc::new(Mutex::new(self.with(Option::take))))
    }

    pub(crate) fn refill(&self, from: &Self) {
        let stem = from.with(Option::take);
        drop(self.with(|kept| std::mem::replace(kept, stem)));
    }
}

impl fmt::Debug for StemSlot {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("StemSlot").finish_non_exhaustive()
    }
}
