//! Lists the timers that have yet to fire.

use std::time::SystemTime;

use super::{Conversation, Runtime};
use crate::base::error::Error;
use crate::base::message::Signal;
use crate::base::time::Timestamp;
use crate::conversation::Topic;

/// A [timer](crate::use_timer()) that has yet to fire.
#[derive(Clone, Debug)]
pub struct DueTimer {
    chat: Conversation,
    name: String,
    signal: Signal,
    due: Timestamp,
    failures: u32,
}

impl Runtime {
    /// The timers of all registered agents that are due first: up to `limit`, and at most 1,000.
    pub async fn timers(&self, limit: usize) -> Result<Vec<DueTimer>, Error> {
        self.list_agendas(
            Topic::Timer,
            limit,
            |chat| Box::pin(async move { chat.timers().await }),
            |timer| timer.due,
        )
        .await
    }
}

impl Conversation {
    /// Its timers that have yet to fire, the earliest first.
    pub async fn timers(&self) -> Result<Vec<DueTimer>, Error> {
        let Some(reader) = self.reader().await? else { return Ok(Vec::new()) };
        let fold = reader.fold().await?;
        let waiting = fold.timers.waiting().map(|(due, name, timer)| DueTimer {
            chat: self.clone(),
            name: name.into(),
            signal: timer.definition.signal.clone(),
            due,
            failures: timer.failures,
        });
        let mut timers: Vec<_> = waiting.collect();
        timers.sort_by_key(|timer| timer.due);
        Ok(timers)
    }
}

impl DueTimer {
    /// The conversation that it will send to.
    pub fn conversation(&self) -> &Conversation {
        &self.chat
    }

    /// The name that was given to `use_timer`.
    pub fn name(&self) -> &str {
        &self.name
    }

    /// What it will send.
    pub fn signal(&self) -> &Signal {
        &self.signal
    }

    /// When it fires. That is in the past while its conversation is busy, or no runtime runs.
    pub fn due_at(&self) -> SystemTime {
        self.due.to_system_time()
    }

    /// How many of its submissions in a row have failed. From two on, it is held back.
    pub fn failures(&self) -> u32 {
        self.failures
    }
}
