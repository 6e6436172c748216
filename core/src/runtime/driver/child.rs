//! Runs a child conversation inside the call that asked for it. It has a log like any other, but no
//! task of its own: dropping the call stops it, and running the call again resumes it.

use std::sync::Arc;
use std::time::Duration;

use tokio::sync::mpsc;

use super::Driver;
use crate::agent::{Agent, Allowance};
use crate::conversation::Record;
use crate::error::Error;
use crate::ids::{Address, Seq, SubmissionId};
use crate::message::Message;
use crate::render::{Delegation, Effect, Lineage, Scope};
use crate::runtime::host::Family;
use crate::runtime::journal::Journal;
use crate::usage::Usage;
use crate::view::Reply;

/// A child's one submission is in its first commit.
const TASK: Seq = Seq(1);

pub(super) struct Child {
    pub(super) family: Arc<Family>,
    pub(super) lineage: Arc<Lineage>,
    key: String,
    parent: Arc<Scope>,
    reported: Usage,
}

impl Child {
    /// Totals, not increments, so that a report which is repeated after a crash counts once.
    pub(super) fn report(&mut self, total: Usage) {
        if std::mem::replace(&mut self.reported, total) != total {
            let _ = self.parent.push(Effect::ChildUsage { child: self.key.clone(), total });
        }
    }
}

pub(in crate::runtime) async fn run_child(
    family: Arc<Family>,
    delegation: Delegation,
) -> Result<Reply, Error> {
    let Delegation { key, subagent, prompt, lineage, parent } = delegation;
    let shared = family.shared.upgrade().ok_or_else(Error::shutting_down)?;
    let address =
        Address { agent: format!("child of {}", family.root_uid).into(), id: key.as_str().into() };
    let mut journal =
        Journal::load(shared.store.clone(), shared.feeds.get(&address)).await?.of_a_child();
    let is_resumed = journal.exists();
    if !is_resumed {
        let message = Message::user(prompt);
        message.check()?;
        journal.admit(message, Some(family.initial_data.clone()));
    }

    let mut agent = Agent::new(subagent.name, subagent.render);
    // The root's attempts and time bound the whole family.
    agent.allowance = Allowance { attempts: u32::MAX, time: Duration::MAX, ..family.allowance };
    let (_commands, mut mailbox) = mpsc::unbounded_channel();
    let mut driver = Driver::new(&shared, &address, Some(&agent), &mut journal, &mut mailbox);
    driver.child =
        Some(Child { family, lineage: Arc::new(lineage), key, parent, reported: Usage::default() });
    driver.work(is_resumed).await?;
    let child = driver.child.take();
    drop(driver);
    if journal.fold().is_busy() {
        // The runtime has halted. An error here could be stored as the call's result.
        return std::future::pending().await;
    }

    let (mut reply, mut error) =
        (Reply::builder(SubmissionId { uid: journal.uid(), seq: TASK }, TASK), None);
    for commit in journal.stored_commits().await? {
        reply.apply(&commit);
        error = commit.records.iter().find_map(|record| {
            if let Record::Settled { outcome, .. } = record { outcome.error() } else { None }
        });
    }
    let reply = reply.finish();
    if let Some(mut child) = child {
        child.report(reply.usage());
    }
    error.map_or(Ok(reply), Err)
}
