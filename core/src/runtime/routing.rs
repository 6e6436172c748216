//! Brings a command to the one task that runs its conversation, on whichever replica that is.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::command::{Admission, Command, Reply};
use super::driver;
use super::shared::{Duty, Shared};
use crate::error::{Error, ErrorKind, Rivalry};
use crate::ids::{Address, Receipt};
use crate::store::{Answer, LogId, Notice, Replica};

/// Each lost race is a write by another replica, so only a flood of them gets this far.
const MAX_LOST_RACES: usize = 50;

impl Shared {
    pub(super) async fn admit(
        self: &Arc<Self>,
        address: &Address,
        admission: Admission,
    ) -> Result<Receipt, Error> {
        self.agent(&address.agent)?;
        Address::check_id(&address.id)?;
        admission.message.check()?;
        let admission = Arc::new(admission);
        self.ask(address, |reply| Command::Admit(admission.clone(), reply)).await
    }

    pub(super) async fn ask<T: DeserializeOwned>(
        self: &Arc<Self>,
        address: &Address,
        command: impl Fn(Reply<T>) -> Command,
    ) -> Result<T, Error> {
        for _ in 0..MAX_LOST_RACES {
            let (caller, answer) = oneshot::channel();
            self.wake(address, Some(command(Reply::Here(caller))));
            let answer = answer.await.unwrap_or_else(|_| Err(Error::shutting_down()));
            match answer.as_ref().err().and_then(Error::rivalry) {
                None => return answer,
                Some(Rivalry::FencedOff) => {}
                Some(Rivalry::RunsElsewhere) => {
                    return Box::pin(
                        self.forward(address, command(Reply::Here(oneshot::channel().0))),
                    )
                    .await;
                }
            }
        }
        Err(Error::new(
            ErrorKind::DatabaseUnavailable,
            format!("other replicas kept writing to the {address} first; try again"),
        ))
    }

    async fn forward<T: DeserializeOwned>(
        &self,
        address: &Address,
        command: Command,
    ) -> Result<T, Error> {
        let (peers, parcel) =
            self.store.peers().zip(command.pack()).ok_or_else(Error::runs_elsewhere)?;
        // Tracked, so that a shutdown gives the answer time to come.
        let answer = self.tasks.track_future(peers.forward(address, parcel));
        let answer =
            self.halted.run_until_cancelled(answer).await.ok_or_else(Error::shutting_down)??;
        Answer::read(&answer)
    }

    /// Makes sure that the conversation has a task, and hands it the command.
    pub(super) fn wake(self: &Arc<Self>, address: &Address, command: Option<Command>) {
        if !self.halted.is_cancelled()
            && let Some(seat) = self.registry.deliver(address, command)
        {
            self.tasks.spawn_on(driver::run(self.clone(), address.clone(), seat), &self.executor);
        }
    }
}

pub(super) struct AsReplica(pub(super) Arc<Shared>);

impl Replica for AsReplica {
    fn agents(&self) -> Vec<Arc<str>> {
        let takes_work = self.0.duty == Duty::AllWork && !self.0.stopping.is_cancelled();
        self.0.agents.keys().filter(|_| takes_work).cloned().collect()
    }

    fn watched(&self) -> Vec<(Address, LogId)> {
        self.0.feeds.watched()
    }

    fn hear(&self, notice: Notice) {
        let shared = &self.0;
        match notice {
            Notice::Owned(_) if shared.stopping.is_cancelled() => {}
            Notice::Owned(address) => shared.wake(&address, None),
            Notice::Requested(address) => shared.wake(&address, Some(Command::CollectRequests)),
            Notice::Grew(address, log, head) => {
                if let Some(feed) = shared.feeds.existing(&address) {
                    feed.publish(log, head, &[]);
                }
            }
            Notice::Deleted(address, log) => {
                if let Some(feed) = shared.feeds.existing(&address) {
                    feed.end(log);
                }
            }
            Notice::Lapsed => shared.registry.tell_all(|| Command::CheckTenure),
        }
    }
}
