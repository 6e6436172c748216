//! Tells the runtime's subscribers what a write has made durable.

use std::sync::Arc;

use super::Journal;
use crate::conversation::{Commit, Outcome, Record};
use crate::error::{ErrorKind, contain};
use crate::ids::SubmissionId;
use crate::view::{Narrator, RuntimeEvent, RuntimeEventKind};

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
        let uid = self.uid;
        for commit in commits {
            for record in &commit.records {
                let told = match *record {
                    Record::Settled {
                        submission,
                        response: Some(response),
                        outcome: Outcome::Completed,
                    } => {
                        let reply = self.reply(submission, response).await;
                        let reply = reply.inspect_err(|error| tracing::error!(%error, "a reply cannot be read for subscribers"));
                        reply
                            .ok()
                            .map(|(reply, _)| (submission, RuntimeEventKind::Settled(Ok(reply))))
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
}
