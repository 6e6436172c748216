//! Runs a child conversation inside the call that asked for it. It has a log like any other, but no
//! task of its own: dropping the call stops it, and running the call again resumes it.

use std::sync::Arc;
use std::time::Duration;

use super::supervisor::Supervisor;
use super::{delays_after_store_errors, driver, is_lasting};
use crate::agent::render::{
    ChildAnswer, Delegation, Effect, Lineage, Rest, Scope, TaskLink, Tether,
};
use crate::agent::{Agent, Allowance};
use crate::base::error::Error;
use crate::base::ids::{Address, Seq};
use crate::base::message::Message;
use crate::base::usage::Usage;
use crate::base::wait::Wait;
use crate::conversation::Record;
use crate::runtime::command::Command;
use crate::runtime::host::Family;
use crate::runtime::shared::Shared;
use crate::runtime::writer::{Heir, Journal, Writer, read_reply};
use crate::view::{Part, Reply, ToolState};

/// A child's one submission is in its first commit.
const TASK: Seq = Seq(1);

#[derive(Clone)]
pub(super) struct Child {
    pub(super) family: Arc<Family>,
    pub(super) lineage: Arc<Lineage>,
    key: String,
    parent: Arc<Scope>,
    tether: Option<Arc<Tether>>,
    reported: Usage,
}

impl Child {
    /// Totals, not increments, so that a report which is repeated after a crash counts once.
    pub(super) fn report(&mut self, total: Usage) {
        if std::mem::replace(&mut self.reported, total) != total {
            let _ =
                self.parent.push(Effect::ChildUsage { child: self.key.clone(), total, task: None });
        }
    }
}

pub(in crate::runtime) async fn run_child(
    family: Arc<Family>,
    delegation: Delegation,
) -> Result<ChildAnswer, Error> {
    let Delegation { key, subagent, prompt, lineage, parent, tether } = delegation;
    let shared = family.shared.upgrade().ok_or_else(Error::shutting_down)?;
    let message = Message::user(prompt);
    message.check()?;
    let mut agent = Agent::new(subagent.name, subagent.render);
    // The root's attempts and time bound the whole family.
    agent.allowance = Allowance { attempts: u32::MAX, time: Duration::MAX, ..family.allowance };
    let child = Child {
        family,
        lineage: Arc::new(lineage),
        key,
        parent,
        tether,
        reported: Usage::default(),
    };

    // As a result, a store's error would make the parent's model repeat what the child has done.
    let mut delays = delays_after_store_errors();
    loop {
        match child.drive(&shared, &agent, &message).await {
            Err(error) if !is_lasting(&error) => {
                if error.rivalry().is_some() {
                    // The root then finds that it is gone, and drops this call.
                    shared.wake(&child.family.root.address, Command::CheckOwnership);
                } else {
                    tracing::error!(child = child.key, %error, "cannot go on with a subagent or prompt");
                }
                tokio::time::sleep(delays.next().unwrap_or_default()).await;
            }
            outcome => return outcome?.map(|reply| answer(&reply)),
        }
    }
}

impl Child {
    /// The outer error is one of the store, and the inner one is the child's own.
    async fn drive(
        &self,
        shared: &Arc<Shared>,
        agent: &Agent,
        task: &Message,
    ) -> Result<Result<Reply, Error>, Error> {
        let address = Address::of_child(self.family.root.uid, &self.key);
        let mut writer =
            Writer::empty(shared.store.clone(), shared.feeds.get(&address), shared.clock.clone());
        writer.catch_up().await?;
        writer.ownership.heir = Heir::Parent(self.family.root.clone());
        if writer.journal.fold().is_busy() {
            writer.journal.stage([Record::Resumed]);
            self.pass_down_resolutions(&mut writer.journal);
            writer.flush().await?;
        } else if !writer.journal.exists() {
            if let Err(spent) = self.parent.children.may_start() {
                return Ok(Err(spent));
            }
            writer.journal.admit(task.clone(), Some(self.family.initial_data.clone()));
        }

        let had_settled = !writer.journal.fold().is_busy();
        if self.tether.is_some() && !had_settled {
            // A reader that hears of the child must find its log.
            writer.flush().await?;
            let response = writer.journal.fold().response.as_ref();
            self.link(response.map(|response| response.tally.total()).unwrap_or_default());
        }

        let (_commands, mut mailbox) = futures_channel::mpsc::unbounded();
        let supervisor = Supervisor {
            shared,
            writer: &mut writer,
            mailbox: &mut mailbox,
            allowance: agent.allowance,
            child: Some(self.clone()),
        };
        driver::drive(supervisor, Some(agent)).await?;
        let Some(log) = writer.log().filter(|_| !writer.journal.fold().is_busy()) else {
            let waits: Vec<_> = writer
                .journal
                .fold()
                .waits()
                .iter()
                .map(|wait| wait.surface(self.lineage.name))
                .collect();
            if let Some(tether) = &self.tether {
                tether.rest(if waits.is_empty() { Rest::Paused } else { Rest::Waiting(waits) });
            }
            // An error here could be stored as the call's result.
            return std::future::pending().await;
        };

        let (reply, error) = read_reply(&*shared.store, log, TASK, writer.journal.head()).await?;
        if had_settled {
            self.link(reply.usage());
        }
        self.clone().report(reply.usage());
        Ok(error.map_or(Ok(reply), Err))
    }

    /// Tells the parent's log which `task` call runs it.
    fn link(&self, total: Usage) {
        let Some(tether) = &self.tether else { return };
        let task = Some(TaskLink { call: tether.call.clone(), subagent: self.lineage.name.into() });
        let _ = self.parent.push(Effect::ChildUsage { child: self.key.clone(), total, task });
    }

    fn pass_down_resolutions(&self, journal: &mut Journal) {
        let (fold, Some(tether)) = (journal.fold(), &self.tether) else { return };
        let resolve =
            |wait: &Wait| Some(fold.resolve(wait, tether.resolutions.get(&wait.id)?.clone()));
        let records: Vec<_> = fold.waits().iter().filter_map(resolve).flatten().collect();
        journal.stage(records);
    }
}

fn answer(reply: &Reply) -> ChildAnswer {
    let accepted_input = reply.parts().iter().rev().find_map(|part| match part {
        Part::ToolCall { input, state: ToolState::Output(_), .. } => Some(input.clone()),
        _ => None,
    });
    // The caller has no other way to see that it is incomplete.
    let warning =
        if reply.is_truncated() { "\n[The output limit cut this answer off.]" } else { "" };
    ChildAnswer { text: reply.final_text().to_owned() + warning, accepted_input }
}
