//! Runs one batch of tool calls.

use std::collections::VecDeque;

use futures_util::StreamExt;
use futures_util::stream::FuturesUnordered;
use tokio::time::Instant;

use super::{Driver, Halt};
use crate::conversation::{Batch, Call, Phase, Record, ToolOutcome};
use crate::failure::Failure;
use crate::render::{CallContext, Render, Steps};
use crate::runtime::telemetry::SpanContent;
use crate::time::millis;
use crate::tool::{AfterInterruption, Definition, ToolContext};

impl Driver<'_> {
    pub(super) async fn run_tools(&mut self) -> Result<(), Halt> {
        self.may_begin()?;
        if self.render.is_none() {
            self.equipped_render().await?;
        }
        if !self.screen_batch()? {
            return Ok(());
        }
        let scope = self.current_render()?.scope.clone();
        let (mut waiting, refused) = self.sort_calls()?;
        self.journal.stage(Record::BatchStarted);
        self.journal.stage_all(refused);

        let mut running = FuturesUnordered::new();
        let mut held_back = Vec::new();
        let ending = loop {
            while running.len() < self.shared.settings.max_parallel_tools.get()
                && let Some(run) = waiting.pop_front()
            {
                let telemetry = &self.shared.telemetry;
                let span = telemetry.tool_call(&self.span(), self.conversation_id(), &run.call);
                running.push(self.start(span.clone(), run.finish(span, telemetry.content)).await?);
            }
            let only_paused_children_remain = scope.children.have_paused(running.len());
            let next = async {
                tokio::select! {
                    biased;
                    result = running.next() => Ok(result),
                    () = only_paused_children_remain => Err(Halt::Pause),
                }
            };
            let result = match self.supervise(next).await? {
                Ok(Some(result)) => result?,
                ending => break ending.map(drop),
            };
            // A result that outlived a crash without the state behind it would be a lie.
            if scope.has_written_state() {
                held_back.push(result);
            } else {
                self.journal.stage(result);
            }
        };
        self.commit_render();
        self.journal.stage_all(held_back);
        ending
    }

    /// The calls to run, and the results of those that must not.
    fn sort_calls(&self) -> Result<(VecDeque<Run>, Vec<Record>), Halt> {
        let response = self.response()?;
        let (mut runs, mut refused) = (VecDeque::new(), Vec::new());
        let (Phase::Tools(batch), Some(render)) = (&response.phase, &self.render) else {
            return Ok((runs, refused));
        };
        for (index, slot) in batch.open_calls() {
            let call = &slot.call;
            match tool_for(call, batch, render) {
                Err(failure) => refused.push(Record::call_failed(&call.id, failure)),
                Ok(tool) => {
                    let key = self.call_key(response, index);
                    let steps = (tool.after_interruption == AfterInterruption::RunAgain)
                        .then(|| Steps::new(&key, response.steps.clone()));
                    let cx = ToolContext::new(
                        CallContext::new(render, response.model.clone(), key, steps),
                        &call.id,
                    );
                    runs.push_back(Run { tool: tool.clone(), call: call.clone(), cx });
                }
            }
        }
        Ok((runs, refused))
    }
}

fn tool_for<'a>(call: &Call, batch: &Batch, render: &'a Render) -> Result<&'a Definition, Failure> {
    let tool = render.tool(&call.name);
    let may_run_again =
        tool.as_ref().is_ok_and(|tool| tool.after_interruption == AfterInterruption::RunAgain);
    match &call.defect {
        _ if batch.has_started && !may_run_again => Err(Failure::interrupted()),
        Some(defect) => tool.and(Err(Failure::message(defect))),
        None => tool,
    }
}

struct Run {
    tool: Definition,
    call: Call,
    cx: ToolContext,
}

impl Run {
    async fn finish(self, span: tracing::Span, content: SpanContent) -> Record {
        let started = Instant::now();
        let outcome = match self.tool.call(self.call.input, self.cx.clone()).await {
            Ok(output) if self.cx.ends_response() => ToolOutcome::FinalOutput(output),
            Ok(output) => ToolOutcome::Output(output),
            Err(failure) => failure.into(),
        };
        content.tool_ended(&span, &outcome);
        Record::ToolResult { call: self.call.id, outcome, millis: millis(started.elapsed()) }
    }
}
