//! Waits for a step, which runs in a task of its own, while staying in charge: of commands, of the
//! deadline, and of what the step wants stored meanwhile.

use std::pin::pin;

use futures_util::future::OptionFuture;
use tokio_util::task::AbortOnDropHandle;
use tracing::Instrument;

use super::{Driver, Halt};
use crate::conversation::{Phase, Record};
use crate::render::{ChildKind, Effect};
use crate::time::Timestamp;
use crate::usage::Usage;

impl Driver<'_> {
    /// To be called before a step that has effects, or a clock, begins.
    pub(super) fn may_begin(&self) -> Result<(), Halt> {
        if self.shared.stopping.is_cancelled() && self.can_pause() {
            Err(Halt::Pause)
        } else {
            Ok(())
        }
    }

    fn can_pause(&self) -> bool {
        self.child.as_ref().is_none_or(|child| child.lineage.kind == ChildKind::Task)
    }

    pub(super) async fn flush(&mut self) -> Result<(), Halt> {
        self.journal.flush().await.map_err(Halt::Store)?;
        if let (Some(child), Some(response)) = (&mut self.child, &self.journal.fold().response) {
            child.report(response.so_far.usage);
        }
        Ok(())
    }

    /// Starts an author's or a provider's code, once all that led up to it is durable.
    pub(super) async fn start<T: Send + 'static>(
        &mut self,
        span: tracing::Span,
        work: impl Future<Output = T> + Send + 'static,
    ) -> Result<AbortOnDropHandle<T>, Halt> {
        self.flush().await?;
        if let (Some(render), Some(spent)) =
            (&self.render, self.allowance().used_up_by(self.usage()))
        {
            render.scope.children.refuse_with(spent);
        }
        Ok(AbortOnDropHandle::new(tokio::spawn(work.instrument(span))))
    }

    pub(super) async fn supervise<T>(&mut self, work: impl Future<Output = T>) -> Result<T, Halt> {
        let (shared, allowance) = (self.shared, self.allowance());
        let fold = self.journal.fold();
        let since = fold
            .response
            .as_ref()
            .map(|response| response.started_at)
            .or(fold.queue.front().map(|first| first.at));
        let deadline = since.unwrap_or_else(Timestamp::now).plus(allowance.time);
        let mut deadline = pin!(tokio::time::sleep(deadline.since(Timestamp::now())));
        let mut halted = pin!(shared.halted.cancelled());
        let mut work = pin!(work);
        let scope = self.render.as_ref().map(|render| render.scope.clone());
        loop {
            self.flush().await?;
            tokio::select! {
                biased;
                () = &mut halted => return Err(Halt::Quit),
                () = &mut deadline => return Err(Halt::Fail(allowance.timed_out())),
                done = &mut work => {
                    self.stage_effects();
                    return Ok(done);
                }
                Some(command) = self.mailbox.recv() => {
                    self.obey(command).await?;
                    self.obey_waiting_commands().await?;
                }
                Some(()) = OptionFuture::from(scope.as_ref().map(|scope| scope.has_effects())) => {}
            }
            let used = self.usage();
            self.stage_effects();
            // Children spend the budget while their parent only waits.
            if self.usage() != used
                && let Some(spent) = allowance.used_up_by(self.usage())
            {
                if !self.has_answered() {
                    return Err(Halt::Fail(spent));
                }
                if let Some(scope) = &scope {
                    scope.children.refuse_with(spent);
                }
            }
        }
    }

    fn has_answered(&self) -> bool {
        self.response()
            .is_ok_and(|response| matches!(response.phase, Phase::Answered | Phase::Finishing))
    }

    pub(super) fn usage(&self) -> Usage {
        self.journal
            .fold()
            .response
            .as_ref()
            .map(|response| response.so_far.usage)
            .unwrap_or_default()
    }

    pub(super) async fn wait_until(&mut self, time: Timestamp) -> Result<(), Halt> {
        let pause = tokio::time::sleep(time.since(Timestamp::now()));
        let interrupt = if self.can_pause() { &self.shared.stopping } else { &self.shared.halted };
        self.supervise(interrupt.run_until_cancelled(pause)).await?.ok_or(Halt::Pause)
    }

    /// Leaves the work for a deployment that has its agent, until it is aborted or too late.
    pub(super) async fn await_agent(&mut self) -> Result<(), Halt> {
        tracing::warn!(address = %self.address, "unfinished work belongs to an agent that is not registered");
        self.supervise(self.shared.stopping.cancelled()).await?;
        Err(Halt::Quit)
    }

    pub(super) fn stage_effects(&mut self) {
        let (Some(render), Some(response)) = (&self.render, &self.journal.fold().response) else {
            return;
        };
        let response = response.id;
        for effect in render.scope.take_effects() {
            match effect {
                Effect::Data { name, value } => {
                    self.journal.stage(Record::Data { response, name, value })
                }
                Effect::ChildUsage { child, total } => {
                    self.journal.stage(Record::ChildUsage { response, child, total })
                }
                Effect::Step { name, value, stored } => {
                    self.journal.stage(Record::Step { name, value });
                    self.journal.when_stored(|outcome| drop(outcome.map(|()| stored.send(()))));
                }
            }
        }
    }

    /// Fences off late writes, stages the data that came in time, and returns the state that did.
    pub(super) fn close_render(&mut self) -> Vec<Record> {
        let Some(render) = &self.render else { return Vec::new() };
        render.scope.close();
        let state = render
            .scope
            .changed_state()
            .into_iter()
            .map(|(key, value)| Record::State { key, value })
            .collect();
        self.stage_effects();
        self.render = None;
        state
    }

    /// Ends the batch or hook that the render was for, keeping its state.
    pub(super) fn commit_render(&mut self) {
        let state = self.close_render();
        self.journal.stage_all(state);
    }
}
