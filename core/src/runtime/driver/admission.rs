//! Takes messages, aborts and other commands.

use futures_util::future::BoxFuture;

use super::{Driver, Halt};
use crate::conversation::Record;
use crate::error::{Error, ErrorKind};
use crate::ids::{Receipt, Seq};
use crate::message::Message;
use crate::runtime::command::{Admission, Command, Condition, Reply};

impl Driver<'_> {
    /// Only those that wait now, so that a flood of them cannot hold up the work.
    pub(super) async fn obey_waiting_commands(&mut self) -> Result<(), Halt> {
        for _ in 0..self.mailbox.len() {
            if let Ok(command) = self.mailbox.try_recv() {
                self.obey(command).await?;
            }
        }
        Ok(())
    }

    pub(super) async fn obey(&mut self, command: Command) -> Result<(), Halt> {
        match command {
            Command::Abort(reply) if self.journal.fold().is_busy() => {
                return Err(Halt::Abort(reply));
            }
            Command::Abort(reply) => self.journal.reply_when_stored(reply, Ok(false)),
            Command::Delete(reply) => return Err(Halt::Delete(reply)),
            Command::ListApprovals(reply) => {
                self.journal.reply_when_stored(reply, Ok(self.pending_approvals()))
            }
            Command::Decide(decided, reply) => {
                let answer = self.decide(decided.0, decided.1);
                self.journal.reply_when_stored(reply, answer);
            }
            Command::Admit(admission, reply) => {
                let answer = Box::pin(self.admit(&admission)).await;
                self.journal.reply_when_stored(reply, answer);
            }
            Command::CollectRequests => self.collect_requests().await?,
            Command::CheckTenure => self.journal.check_tenure().await.map_err(Halt::Store)?,
        }
        Ok(())
    }

    /// They are read after the log, so one that another replica has obeyed is either answered by
    /// now, or makes our next write fail.
    fn collect_requests(&mut self) -> BoxFuture<'_, Result<(), Halt>> {
        Box::pin(async move {
            let Some(peers) = self.shared.store.peers() else { return Ok(()) };
            let requests = peers.requests(self.address, self.journal.answered_requests());
            let requests = requests.await.map_err(Halt::Store)?;
            if requests.len() > 1 {
                // There may be more, and an abort among these would leave the rest.
                self.shared.wake(self.address, Some(Command::CollectRequests));
            }
            for (request, parcel) in requests {
                match Command::unpack(request, &parcel) {
                    Ok(command) => self.obey(command).await?,
                    Err(error) => {
                        let text = format!(
                            "the replica that runs the conversation cannot read the request: {error}"
                        );
                        let error = Error::new(ErrorKind::DatabaseTooNew, text);
                        self.journal.reply_when_stored::<()>(Reply::Elsewhere(request), Err(error));
                    }
                }
            }
            Ok(())
        })
    }

    async fn admit(
        &mut self,
        Admission { message, initial_data, condition }: &Admission,
    ) -> Result<Receipt, Error> {
        let exists = self.journal.exists();
        if matches!(condition, Condition::MustContinue(uid) if !exists || *uid != self.journal.uid().to_string())
        {
            return Err(Error::public(
                ErrorKind::NotFound,
                "there is no conversation with that uid at this address",
            ));
        }
        // Before the other checks, so that a retry of a send that succeeded never fails.
        if let Some(earlier) = self.earlier_copy(message).await? {
            return Ok(Receipt { submission_id: self.submission_id(earlier), deduplicated: true });
        }
        if exists && matches!(condition, Condition::MustCreate) {
            return Err(Error::public(ErrorKind::AlreadyExists, "the conversation exists already"));
        }
        let limit = self.shared.settings.max_queued;
        if self.journal.fold().queue.len() >= limit {
            return Err(Error::public(
                ErrorKind::QueueFull,
                format!("the conversation has {limit} messages waiting already"),
            ));
        }
        let (limit, waiting) = (self.shared.settings.max_queued_bytes, &self.journal.fold().queue);
        if message.bytes() > limit {
            return Err(Error::invalid(format!("a message may have {limit} bytes at most")));
        }
        if waiting.iter().map(|queued| queued.message.bytes()).sum::<usize>() + message.bytes()
            > limit
        {
            return Err(Error::public(
                ErrorKind::QueueFull,
                format!("the conversation's waiting messages may have {limit} bytes together"),
            ));
        }
        let creating_with = if exists {
            None
        } else {
            let data = initial_data.clone().map_err(|problem| {
                Error::invalid(format!("the initial data cannot be stored: {problem}"))
            })?;
            self.shared.agent(&self.address.agent)?.check_initial_data(&data)?;
            Some(data)
        };
        let submission = self.journal.admit(message.clone(), creating_with);
        if self.journal.fold().awaits_approval() {
            self.journal.stage(Record::StillAwaiting);
        }
        Ok(self.submission_id(submission).into())
    }

    async fn earlier_copy(&mut self, message: &Message) -> Result<Option<Seq>, Error> {
        let Some(key) = &message.idempotency_key else { return Ok(None) };
        match self.journal.admitted_with_key(key).await? {
            Some((_, earlier)) if !message.repeats(&earlier) => Err(Error::public(
                ErrorKind::Conflict,
                format!("the idempotency key {key:?} was used for a different message"),
            )),
            found => Ok(found.map(|(submission, _)| submission)),
        }
    }
}
