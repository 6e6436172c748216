//! Which conversations have a task, and the folds of a few that had one lately.

use std::collections::HashMap;

use hashlink::LruCache;
use parking_lot::Mutex;
use tokio::sync::mpsc;

use super::command::Command;
use super::journal::Journal;
use crate::ids::Address;

/// Any other idle conversation takes no memory, and is folded again when it is next needed.
const MAX_IDLE_FOLDS: usize = 128;

pub(super) struct Registry(Mutex<Inner>);

struct Inner {
    active: HashMap<Address, mpsc::UnboundedSender<Command>>,
    idle: LruCache<Address, Box<Journal>>,
}

/// The right to run a conversation.
pub(super) struct Seat {
    /// Bounded by the callers, each of whom awaits an answer.
    pub(super) mailbox: mpsc::UnboundedReceiver<Command>,
    pub(super) journal: Option<Box<Journal>>,
}

impl Registry {
    pub(super) fn new() -> Self {
        Self(Mutex::new(Inner { active: HashMap::new(), idle: LruCache::new(MAX_IDLE_FOLDS) }))
    }

    /// Posts the command, and returns a seat if nobody is there to take it yet.
    pub(super) fn deliver(&self, address: &Address, command: Option<Command>) -> Option<Seat> {
        let Inner { active, idle } = &mut *self.0.lock();
        let mut seat = None;
        let sender = active.entry(address.clone()).or_insert_with(|| {
            let (sender, mailbox) = mpsc::unbounded_channel();
            seat = Some(Seat { mailbox, journal: idle.remove(address) });
            sender
        });
        if let Some(command) = command {
            // A task that stopped for a shutdown has dropped its mailbox, and the reply with it.
            let _ = sender.send(command);
        }
        seat
    }

    pub(super) fn tell_all(&self, command: impl Fn() -> Command) {
        for mailbox in self.0.lock().active.values() {
            let _ = mailbox.send(command());
        }
    }

    /// Gives up the seat, unless a command has come. The one lock makes sure that none is stranded.
    pub(super) fn leave(&self, address: &Address, mut seat: Seat) -> Result<(), Seat> {
        let mut inner = self.0.lock();
        if !seat.mailbox.is_empty() {
            return Err(seat);
        }
        inner.active.remove(address);
        if let Some(journal) = seat.journal.take().filter(|journal| journal.exists()) {
            inner.idle.insert(address.clone(), journal);
        }
        Ok(())
    }
}
