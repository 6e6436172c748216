//! Which conversations have a task, and the folds of a few that had one lately.

use std::collections::HashMap;

use futures_channel::mpsc;
use hashlink::LruCache;
use parking_lot::Mutex;

use super::command::Command;
use super::writer::Writer;
use crate::base::ids::Address;

/// Any other idle conversation takes no memory, and is folded again when it is next needed.
const MAX_IDLE_FOLDS: usize = 128;
/// The latest is kept whatever it weighs, since reading it again for each message would take as much.
const MAX_IDLE_BYTES: usize = 48 << 20;

pub(super) struct Registry(Mutex<Inner>);

struct Inner {
    active: HashMap<Address, mpsc::UnboundedSender<Command>>,
    /// Each with its weight.
    idle: LruCache<Address, (Box<Writer>, usize)>,
    idle_bytes: usize,
}

/// Bounded by the callers, each of whom awaits an answer. Unlike Tokio's, it takes little room while it is empty.
pub(super) type Mailbox = mpsc::UnboundedReceiver<Command>;

/// What a conversation's one task starts with, and gives back.
pub(super) struct Handover {
    pub(super) mailbox: Mailbox,
    pub(super) writer: Option<Box<Writer>>,
}

impl Registry {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Inner {
            active: HashMap::new(),
            idle: LruCache::new_unbounded(),
            idle_bytes: 0,
        }))
    }

    /// Posts the command, and returns a handover if there is no task to take it yet.
    pub(super) fn deliver(&self, address: &Address, command: Command) -> Option<Handover> {
        let Inner { active, idle, idle_bytes } = &mut *self.0.lock();
        let mut handover = None;
        let sender = active.entry(address.clone()).or_insert_with(|| {
            let (sender, mailbox) = mpsc::unbounded();
            let (writer, weight) = idle.remove(address).unzip();
            *idle_bytes -= weight.unwrap_or_default();
            handover = Some(Handover { mailbox, writer });
            sender
        });
        // A task that stopped for a shutdown has dropped its mailbox, and the caller with it.
        let _ = sender.unbounded_send(command);
        handover
    }

    pub(super) fn is_active(&self, address: &Address) -> bool {
        self.0.lock().active.contains_key(address)
    }

    pub(super) fn tell_all(&self, command: impl Fn() -> Command) {
        for mailbox in self.0.lock().active.values() {
            let _ = mailbox.unbounded_send(command());
        }
    }

    /// Ends the task, unless a command has come. The one lock makes sure that none is stranded.
    pub(super) fn leave(&self, address: &Address, mut handover: Handover) -> Result<(), Handover> {
        let weight = handover.writer.as_ref().map_or(0, |writer| writer.journal.fold().weight());
        // Declared first, so that they are freed outside the lock.
        let (mut evicted, mut stems) = (Vec::new(), Vec::new());
        let mut inner = self.0.lock();
        if inner.active.get(address).is_some_and(|mailbox| !mailbox.is_empty()) {
            return Err(handover);
        }
        inner.active.remove(address);
        if let Some(writer) = handover.writer.take().filter(|writer| writer.journal.exists()) {
            inner.idle.insert(address.clone(), (writer, weight));
            inner.idle_bytes += weight;
        }
        // Stems go first, since writing a request costs far less than reading a log.
        let Inner { idle, idle_bytes, .. } = &mut *inner;
        for (_, (writer, weight)) in idle.iter_mut() {
            if *idle_bytes <= MAX_IDLE_BYTES {
                break;
            }
            let stem = &writer.journal.fold().transcript.stem;
            if let freed @ 1.. = stem.bytes().min(*weight) {
                (*weight, *idle_bytes) = (*weight - freed, *idle_bytes - freed);
                stems.push(stem.detach());
            }
        }
        while (inner.idle.len() > MAX_IDLE_FOLDS
            || inner.idle.len() > 1 && inner.idle_bytes > MAX_IDLE_BYTES)
            && let Some((_, (writer, weight))) = inner.idle.remove_lru()
        {
            inner.idle_bytes -= weight;
            evicted.push(writer);
        }
        Ok(())
    }
}
