//! Tells the runtime's subscribers what a write has made durable.

use std::sync::Arc;

use super::Journal;
use crate::conversation::{Commit, Outcome, Record};
use crate::error::{ErrorKind, contain};
use crate::ids::{Seq, SubmissionId};
use crate::view::{Narrator, Reply, RuntimeEvent, RuntimeEventKind};

pub(in crate::runtime) type Subscriber = Box<dyn Fn(&RuntimeEvent) + Send + Sync>;

pub(super) struct Audience {
    subscribers: Arc<[Subscriber]>,
    narrator: Narrator,
}

impl Journal {
    pub(in crate::runtime) fn report_to(&mut self, subscribers: &Arc<[Subscriber]>) {
        self.audience = (!subscribers.is_empty()).then(|| {
            Box::new(Audience {
                subscribers: subscribers.clone(),
                narrator: Narrator::starting_at(&self.fold),
            })
        });
    }

    pub(super) async fn report(&mut self, commits: &[Arc<Commit>]) {
        let Some(mut audience) = self.audience.take() else { return };
        let (uid, mut latest) = (self.uid, None);
        for commit in commits {
            for record in &commit.records {
                let told = match *record {
                    Record::Settled {
                        submission,
                        response: Some(response),
                        outcome: Outcome::Completed,
                    } => {
                        let reply = self.shared_reply(&mut latest, submission, response).await;
                        reply.map(|reply| (submission, RuntimeEventKind::Settled(Ok(reply))))
                    }
                    _ => audience.narrator.tell(uid, commit.seq, record),
                };
                let Some((seq, kind)) = told else { continue };
                let address = self.feed.address.clone();
                let event = RuntimeEvent {
                    address,
                    submission: SubmissionId { uid, seq },
                    at: commit.at,
                    kind,
                };
                for subscriber in audience.subscribers.iter() {
                    if let Err(error) =
                        contain(ErrorKind::Hook, "a subscriber", || subscriber(&event))
                    {
                        tracing::error!(%error);
                    }
                }
            }
        }
        self.audience = Some(audience);
    }

    /// A response settles all its submissions in a row, and is read once for them all.
    async fn shared_reply(
        &mut self,
        latest: &mut Option<(Seq, Reply)>,
        submission: Seq,
        response: Seq,
    ) -> Option<Reply> {
        if latest.as_ref().is_none_or(|(read, _)| *read != response) {
            let read = self.reply(submission, response).await;
            let read = read.inspect_err(
                |error| tracing::error!(%error, "a reply cannot be read for subscribers"),
            );
            *latest = read.ok().map(|(reply, _)| (response, reply));
        }
        latest
            .as_ref()
            .map(|(_, reply)| reply.read_by(SubmissionId { uid: self.uid, seq: submission }))
    }
}
