//! Waits for a step while staying in charge: of commands, of the deadline and the budget, and of
//! what the step wants stored meanwhile.

use std::pin::{Pin, pin};
use std::sync::Arc;

use futures_util::Stream;
use futures_util::future::poll_immediate;
use tracing::Span;

use super::child::Child;
use super::commands;
use crate::agent::{Agent, Allowance};
use crate::base::message::Demand;
use crate::base::usage::Usage;
use crate::conversation::{Fold, Record};
use crate::runtime::host::Family;
use crate::runtime::registry::Mailbox;
use crate::runtime::shared::Shared;
use crate::runtime::steps::{Halt, Recorder, StepContext};
use crate::runtime::writer::Writer;

pub(super) struct Supervisor<'a> {
    pub shared: &'a Arc<Shared>,
    pub writer: &'a mut Writer,
    pub mailbox: &'a mut Mailbox,
    pub allowance: Allowance,
    /// `None` in a root conversation.
    pub child: Option<Child>,
}

impl<'a> Supervisor<'a> {
    pub(super) fn fold(&self) -> &Fold {
        self.writer.journal.fold()
    }

    pub(super) fn usage(&self) -> Usage {
        self.fold().response.as_ref().map(|response| response.tally.total()).unwrap_or_default()
    }

    /// A child goes by its root's.
    pub(super) fn conversation_id(&self) -> &str {
        self.child.as_ref().map_or(&self.writer.address().id, |child| &child.family.root.address.id)
    }

    pub(super) fn step_context<'s>(
        &self,
        agent: &'s Agent,
        span: Span,
        recorder: &'s Recorder,
    ) -> StepContext<'s>
    where
        'a: 's,
    {
        let of_the_root = || Family::of(self.shared, self.writer, self.allowance);
        let (family, lineage) =
            self.child.as_ref().map(|child| (child.family.clone(), child.lineage.clone())).unzip();
        let family = family.unwrap_or_else(|| Arc::new(of_the_root()));
        StepContext {
            shared: self.shared,
            agent,
            family,
            lineage,
            uid: self.writer.journal.uid(),
            span,
            recorder,
        }
    }

    /// A step that never waits causes no flush, so its records share a commit with the next one's.
    pub(super) async fn supervise<T>(
        &mut self,
        recorder: &Recorder,
        mut step: Pin<&mut impl Future<Output = Result<T, Halt>>>,
    ) -> Result<T, Halt> {
        let done = match poll_immediate(&mut step).await {
            Some(done) => done,
            None => self.watch(recorder, step).await,
        };
        self.stage_news(recorder);
        done
    }

    async fn watch<T>(
        &mut self,
        recorder: &Recorder,
        mut step: Pin<&mut impl Future<Output = Result<T, Halt>>>,
    ) -> Result<T, Halt> {
        self.stage_news(recorder);
        let (shared, fold) = (self.shared, self.fold());
        let since = fold.response.as_ref().map(|response| response.started_at).or(fold
            .queue
            .front()
            .filter(|first| first.message.demand != Demand::Compaction)
            .map(|first| first.at));
        let deadline = since.unwrap_or_else(|| shared.clock.now()).plus(self.allowance.time);
        let mut deadline = pin!(tokio::time::sleep(deadline.since(shared.clock.now())));
        let mut halted = pin!(shared.halted.cancelled());
        let mut used = self.usage();
        loop {
            self.check_budget(recorder, std::mem::replace(&mut used, self.usage()))?;
            self.flush().await?;
            let command = tokio::select! {
                biased;
                () = &mut halted => return Err(Halt::Quit),
                () = &mut deadline => return Err(Halt::Fail(self.allowance.timed_out())),
                done = &mut step => return done,
                Ok(command) = self.mailbox.recv() => Some(command),
                () = recorder.has_news() => None,
            };
            self.stage_news(recorder);
            if let Some(command) = command {
                commands::obey(command, self.writer, shared).await?;
                self.obey_waiting_commands().await?;
            }
        }
    }

    /// Children spend the budget while their parent only waits.
    fn check_budget(&self, recorder: &Recorder, used_before: Usage) -> Result<(), Halt> {
        let Some(response) = &self.fold().response else { return Ok(()) };
        let Some(spent) = self.allowance.used_up_by(self.usage()) else { return Ok(()) };
        if self.usage() != used_before && !response.has_answered() {
            return Err(Halt::Fail(spent));
        }
        if let Some(scope) = recorder.scope() {
            scope.children.refuse_with(spent);
        }
        Ok(())
    }

    pub(super) fn stage_news(&mut self, recorder: &Recorder) {
        let news = recorder.take();
        self.writer.journal.stage(news.records);
        for waiter in news.waiters {
            self.writer.callers.when_stored(|stored| drop(stored.map(|()| waiter.send(()))));
        }
    }

    pub(super) async fn flush(&mut self) -> Result<(), Halt> {
        self.writer.flush().await.map_err(Halt::Store)?;
        if let (Some(child), Some(response)) =
            (&mut self.child, &self.writer.journal.fold().response)
        {
            child.report(response.tally.total());
        }
        Ok(())
    }

    /// Only those that wait now, so that a flood of them cannot hold up the work.
    pub(super) async fn obey_waiting_commands(&mut self) -> Result<(), Halt> {
        for _ in 0..self.mailbox.size_hint().0 {
            if let Ok(command) = self.mailbox.try_recv() {
                commands::obey(command, self.writer, self.shared).await?;
            }
        }
        Ok(())
    }

    /// Leaves the work for a deployment that has its agent, until it is aborted or too late.
    pub(super) async fn await_agent(&mut self, recorder: &Recorder) -> Result<Vec<Record>, Halt> {
        tracing::warn!(address = %self.writer.address(), "unfinished work belongs to an agent that is not registered");
        let shared = self.shared;
        let until_stopped = async {
            shared.stopping.cancelled().await;
            Err(Halt::Quit)
        };
        self.watch(recorder, pin!(until_stopped)).await
    }
}
