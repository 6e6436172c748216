//! A letter that was given up on.

use std::time::SystemTime;

use super::{Attempt, Post, Report};
use crate::base::error::Error;
use crate::base::ids::SubmissionId;
use crate::base::time::Timestamp;
use crate::conversation::{Standing, Topic};
use crate::runtime::command::Command;
use crate::runtime::{Conversation, Runtime};

/// A duty of [`use_settled`](crate::use_settled()) or [`use_approval_change`](crate::use_approval_change()) whose callback failed for all of its
/// [time](crate::RuntimeBuilder::retry_letters_for). It stays until it is sent again or discarded.
#[derive(Clone, Debug)]
pub struct DeadLetter {
    chat: Conversation,
    attempt: Attempt,
    since: Timestamp,
    cause: String,
}

impl Runtime {
    /// The oldest dead letters of all registered agents: up to `limit`, and at most 1,000.
    pub async fn dead_letters(&self, limit: usize) -> Result<Vec<DeadLetter>, Error> {
        self.list_agendas(
            Topic::DeadLetter,
            limit,
            |chat| Box::pin(async move { chat.dead_letters().await }),
            |letter| letter.since,
        )
        .await
    }
}

impl Conversation {
    /// Its dead letters, in the order of their settlements.
    pub async fn dead_letters(&self) -> Result<Vec<DeadLetter>, Error> {
        let Some(reader) = self.reader().await? else { return Ok(Vec::new()) };
        let fold = reader.fold().await?;
        let dead = fold.outbox.letters().iter().filter_map(|letter| {
            let Standing::Dead { since, cause } = letter.standing.clone() else { return None };
            let attempt =
                Attempt { uid: reader.uid(), letter: letter.id.clone(), number: letter.attempts };
            Some(DeadLetter { chat: self.clone(), attempt, since, cause })
        });
        Ok(dead.collect())
    }
}

impl DeadLetter {
    /// The conversation that owes it.
    pub fn conversation(&self) -> &Conversation {
        &self.chat
    }

    /// The name that was given to the hook.
    pub fn name(&self) -> &str {
        &self.attempt.letter.callback
    }

    /// That of the settlement's first message.
    pub fn submission_id(&self) -> SubmissionId {
        SubmissionId { uid: self.attempt.uid, seq: self.attempt.letter.submission }
    }

    /// The key that each attempt had, and that the next will have.
    pub fn idempotency_key(&self) -> String {
        self.attempt.idempotency_key()
    }

    /// How often it was tried.
    pub fn attempts(&self) -> u32 {
        self.attempt.number
    }

    /// Why the last attempt failed.
    pub fn error(&self) -> &str {
        &self.cause
    }

    /// When it was given up on.
    pub fn time(&self) -> SystemTime {
        self.since.to_system_time()
    }

    /// Puts it back into the outbox, with all its time anew. It returns once that is stored.
    pub async fn resend(&self) -> Result<(), Error> {
        self.post(Report::Resend).await
    }

    /// Gives it up for good.
    pub async fn discard(&self) -> Result<(), Error> {
        self.post(Report::Discard).await
    }

    async fn post(&self, report: Report) -> Result<(), Error> {
        let post = Post { attempt: self.attempt.clone(), report };
        self.chat.command(|caller| Command::Post(Box::new(post.clone()), caller)).await
    }
}
