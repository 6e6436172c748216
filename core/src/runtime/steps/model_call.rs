//! One model call: a fresh render, the request, and the answer as it streams in.

use std::time::Duration;

use futures_util::future::OptionFuture;
use tokio::time::{Instant, sleep_until};

use super::compaction::{self, Job, Urgency};
use super::offering::{self, Extras};
use super::provider_call::{Ended, ProviderCall, wrappers_of};
use super::{Done, Halt, Renderer, StepContext};
use crate::agent::tool::Definition;
use crate::base::ids::Seq;
use crate::base::usage::Usage;
use crate::conversation::{
    CallOutcome, ModelTurn, Piece, PieceMaker, Record, Remedy, Stop, Suspect, blocks,
    overhead_tokens,
};
use crate::provider::{Fragment, Hindrance, Output, ProviderError, Request, Severity};
use crate::runtime::pacing::Rank;

/// How long the first text waits for the rest of what the server sent with it.
const FIRST_TEXT_DELAY: Duration = Duration::from_millis(1);
/// After that, what comes within this time shares a commit.
const COALESCING_TIME: Duration = Duration::from_millis(60);
/// How long a preview waits, so that a call which is written in less has none.
const PREVIEW_DELAY: Duration = Duration::from_millis(150);
/// How often in a row a call that overflowed is compacted and made again.
const MAX_OVERFLOWS: u32 = 4;

pub(super) async fn call(
    turn: Box<ModelTurn>,
    renderer: &mut Renderer,
    cx: &StepContext<'_>,
) -> Done {
    // Boxed, so that a response which waits for its model does not keep room for the request.
    let records = match Box::pin(begin(turn, renderer, cx)).await? {
        Begun::Call(call) => call.finish(renderer.tools(), cx).await?,
        Begun::Compacted(records) => records,
    };
    Ok(renderer.close_if_written(cx.recorder).into_iter().chain(records).collect())
}

enum Begun {
    Call(Box<RunningCall>),
    /// The call is then the next step again.
    Compacted(Vec<Record>),
}

async fn begin(
    mut turn: Box<ModelTurn>,
    renderer: &mut Renderer,
    cx: &StepContext<'_>,
) -> Result<Begun, Halt> {
    cx.may_begin()?;
    let providers = &cx.shared.providers;
    let (provider, info) = providers.resolve(turn.model.spec()).map_err(Halt::Fail)?;
    // A misspelt fallback would otherwise show only during an outage.
    for spec in turn.model.specs().skip(1).filter(|_| turn.earlier_calls == 0) {
        drop(providers.resolve(spec).map_err(Halt::Fail)?);
    }
    let (render, catalog) = renderer.equipped(&turn.scene, &turn.connections, cx).await?;
    let (tools, hosted_tools) =
        (render.tool_definitions().map_err(Halt::Fail)?, render.hosted_tools());
    let (prompt, asked) = (std::mem::take(&mut render.prompt), render.model.spec.clone());
    // For each attempt, or a step's verdict on one answer would be replayed for another.
    let key = || format!("{}_model{}", cx.submission_id(turn.scene.response), turn.earlier_calls);
    let wrappers = wrappers_of(render, &turn.model, key, &turn.recorded_steps);

    let (overhead, overflows) =
        (overhead_tokens(&prompt, &tools), turn.overflow.as_ref().map_or(0, |(count, _)| *count));
    if turn.may_compact {
        if let Some(plan) = turn.transcript.plan(&turn.model, &info, overhead, overflows) {
            let job = Job {
                response: turn.scene.response,
                plan,
                model: turn.model,
                urgency: if overflows > 0 { Urgency::LastResort } else { Urgency::Routine },
                wrappers,
            };
            return Box::pin(compaction::compact(job, turn.transcript, cx))
                .await
                .map(Begun::Compacted);
        } else if let Some((_, cause)) = turn.overflow.as_ref().filter(|_| !turn.told.has_changes())
        {
            return Err(Halt::Fail(
                ProviderError::context_overflow(cause).into_error(turn.model.spec()),
            ));
        }
    }

    let mut request = Request {
        tools,
        hosted_tools,
        ..Request::new(turn.model.clone(), info, prompt, Vec::new())
    };
    providers.fit_tools(&mut request).map_err(Halt::Fail)?;
    if let Some(typed) = &turn.typed
        && let Some(tool) = typed.ask(&mut request, render)
    {
        turn.piece_maker.choice.allow(&tool);
        turn.piece_maker.for_answer = Some((tool, typed.schema.clone()));
    }
    let extras = Extras { asked, catalog: catalog.into(), notices: renderer.take_notices() };
    let records = offering::offer(&turn, &mut request, extras, cx);
    request.input_tokens = turn.transcript.context_tokens(overhead);
    request.cache_key = Some(cx.uid.to_string());
    // The fold would otherwise have to copy these for the records.
    drop((turn.transcript, turn.last_offer, turn.told, turn.recorded_steps));
    cx.recorder.record(records);

    let output = Output::new();
    if turn.scene.delivery.wants_previews() {
        output.keep_previews();
    }
    let rank =
        if turn.earlier_calls == 0 && cx.lineage.is_none() { Rank::New } else { Rank::UnderWay };
    let call = ProviderCall::start(provider, request, wrappers, output, rank, cx).await;
    let attempt = Attempt {
        has_fallback: !turn.model.fallbacks.is_empty(),
        model: turn.model.spec,
        repeats: turn.repeats,
        overflows,
    };
    let answer = Answer {
        response: turn.scene.response,
        maker: turn.piece_maker,
        has_pieces: false,
        for_span: (!call.span.is_disabled()).then(Vec::new),
    };
    Ok(Begun::Call(Box::new(RunningCall { call, attempt, answer })))
}

struct RunningCall {
    call: ProviderCall,
    attempt: Attempt,
    answer: Answer,
}

impl RunningCall {
    async fn finish(mut self: Box<Self>, tools: &[Definition], cx: &StepContext<'_>) -> Done {
        let ended = self.relay(cx).await?;
        let Self { call, attempt, mut answer } = *self;
        let (span, response) = (call.span.clone(), answer.response);
        let (usage, report) = call.report(ended);
        let report = report.map_err(|error| {
            let outcome =
                CallOutcome::Abandoned { cause: error.to_string(), suspect: Suspect::Nothing };
            cx.recorder.record([Record::CallEnded { response, outcome, usage }]);
            Halt::Fail(error)
        })?;
        let reason = match report.ended {
            Ok(reason) => reason,
            Err(error) => return attempt.failed(error, &answer, usage, cx),
        };
        let (stop, sources) = (Stop::from(reason.clone()), report.sources);
        answer.maker.withheld = report.withheld_tools;
        let rest = answer.record(report.fragments, Some(&stop), tools);
        if let Some(pieces) = &answer.for_span {
            cx.shared.telemetry.model_answered(&span, &reason, blocks(pieces));
        }
        let ended = Record::CallEnded { response, outcome: CallOutcome::Answered(stop), usage };
        Ok(rest
            .into_iter()
            .chain([ended])
            .chain((!sources.is_empty()).then_some(Record::Sources { response, sources }))
            .collect())
    }

    /// Stores the answer's text as it comes, until the call ends.
    async fn relay(&mut self, cx: &StepContext<'_>) -> Result<Ended, Halt> {
        let (mut next_commit, mut next_preview, mut has_previewed) = (None, None, false);
        let Self { call: ProviderCall { task, output, .. }, answer, .. } = self;
        loop {
            let has_output = async {
                output.has_grown().await;
                let due = next_commit.unwrap_or_else(|| Instant::now() + FIRST_TEXT_DELAY);
                if due > Instant::now() {
                    Box::pin(sleep_until(due)).await;
                }
            };
            let is_preview_due =
                OptionFuture::from(next_preview.map(|time| Box::pin(sleep_until(time))));
            tokio::select! {
                biased;
                ended = &mut *task => {
                    if has_previewed && let Some(rest) = answer.maker.previews(output.take_previews()) {
                        cx.recorder.record([rest]);
                    }
                    return Ok(ended?);
                }
                Some(()) = is_preview_due => {
                    cx.recorder.record(answer.maker.previews(output.take_previews()));
                    (next_preview, has_previewed) = (None, true);
                }
                () = has_output => {}
            }
            for news in output.take_line_news() {
                cx.recorder.record([Record::Line(news)]);
            }
            if let Some(record) = answer.record(output.take_until_first_call(), None, &[]) {
                cx.recorder.record([record]);
                next_commit = Some(Instant::now() + COALESCING_TIME);
            }
            if output.has_previews() {
                next_preview.get_or_insert_with(|| Instant::now() + PREVIEW_DELAY);
            }
        }
    }
}

/// What the model has said so far.
struct Answer {
    response: Seq,
    maker: PieceMaker,
    has_pieces: bool,
    /// A copy, if the span is recorded.
    for_span: Option<Vec<Piece>>,
}

impl Answer {
    fn record(
        &mut self,
        fragments: Vec<Fragment>,
        stop: Option<&Stop>,
        tools: &[Definition],
    ) -> Option<Record> {
        let pieces =
            Some(self.maker.pieces(fragments, stop, tools)).filter(|pieces| !pieces.is_empty())?;
        self.has_pieces = true;
        if let Some(copy) = &mut self.for_span {
            copy.extend_from_slice(&pieces);
        }
        Some(Record::Output { response: self.response, pieces })
    }
}

/// What decides whether a failed call is made again.
struct Attempt {
    model: String,
    has_fallback: bool,
    repeats: u32,
    overflows: u32,
}

impl Attempt {
    fn failed(
        &self,
        error: ProviderError,
        answer: &Answer,
        usage: Usage,
        cx: &StepContext<'_>,
    ) -> Done {
        let fall_back = self.has_fallback.then_some(Remedy::FallBack);
        let remedy = match error.severity {
            _ if error.hindrance == Some(Hindrance::Interrupted) => Some(Remedy::Requeue),
            Severity::Transient => {
                let delay = cx.shared.settings.retry.delay_after(self.repeats, &error);
                delay
                    .map(|delay| Remedy::WaitUntil(cx.shared.clock.now().plus(delay)))
                    .or(fall_back)
            }
            Severity::Overflow => (self.overflows < MAX_OVERFLOWS).then_some(Remedy::Compact),
            Severity::Rejected(_) if error.is_out_of_credit() => fall_back,
            Severity::Rejected(_) | Severity::Misconfigured => None,
        };
        let (cause, ended) = (error.to_string(), |outcome| Record::CallEnded {
            response: answer.response,
            outcome,
            usage,
        });
        let Some(remedy) = remedy else {
            let suspect = if error.may_be_an_attachments_fault() {
                Suspect::NewAttachments
            } else {
                Suspect::Nothing
            };
            cx.recorder.record([ended(CallOutcome::Abandoned { cause, suspect })]);
            return Err(Halt::Fail(error.into_error(&self.model)));
        };
        tracing::warn!(address = %cx.family.root.address, %error, ?remedy, "a model call will be made again");
        Ok(vec![ended(CallOutcome::Repeated { cause, remedy, superseded: answer.has_pieces })])
    }
}
