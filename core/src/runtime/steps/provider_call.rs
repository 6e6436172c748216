//! Starts a provider on one request, inside whatever wrappers the render has.

use std::sync::Arc;

use futures_util::TryFutureExt;
use futures_util::future::BoxFuture;
use smol_str::SmolStr;
use tokio::sync::Notify;
use tokio_util::task::AbortOnDropHandle;
use tracing::Span;

use super::StepContext;
use crate::agent::render::{CallContext, RecordedSteps, Render, Steps};
use crate::agent::rule::{ModelChain, NoAnswer, Rule};
use crate::base::error::Error;
use crate::base::model::Model;
use crate::base::usage::{Rates, Usage};
use crate::base::web_source::WebSource;
use crate::provider::{AnyProvider, Fragment, Output, ProviderError, Request, StopReason};
use crate::runtime::pacing::{Paced, Rank};
use crate::runtime::{metrics, telemetry};

pub(super) type Ended = Result<StopReason, NoAnswer>;

pub(super) struct ProviderCall {
    pub task: AbortOnDropHandle<Ended>,
    pub output: Output,
    pub span: Span,
    model: Arc<str>,
    rates: Option<Rates>,
    chain: Option<Arc<ModelChain>>,
}

pub(super) struct Report {
    pub ended: Result<StopReason, ProviderError>,
    /// Those that were not taken as they came.
    pub fragments: Vec<Fragment>,
    pub sources: Vec<WebSource>,
    pub withheld_tools: Vec<SmolStr>,
}

/// The context of the render's model wrappers, if it has any.
pub(super) fn wrappers_of(
    render: &Render,
    model: &Model,
    key: impl FnOnce() -> String,
    recorded: &Arc<RecordedSteps>,
) -> Option<CallContext> {
    let key = render.rules.iter().any(Rule::is_around_model).then(key)?;
    let steps = Steps::new(&key, recorded.clone());
    Some(CallContext::new(render, model.clone(), key, steps))
}

impl ProviderCall {
    pub(super) async fn start(
        provider: Arc<dyn AnyProvider>,
        request: Request,
        wrappers: Option<CallContext>,
        output: Output,
        rank: Rank,
        cx: &StepContext<'_>,
    ) -> Self {
        let span = cx.shared.telemetry.model_call(&cx.span, cx.conversation_id(), &request);
        let (rates, model) = (request.rates(), request.model_spec().into());
        let line = cx.shared.lines.of(request.model_spec(), &cx.shared.settings.retry);
        let provider = Arc::new(Paced {
            provider,
            line,
            rank,
            news: output.clone(),
            interrupt: cx.interrupt().clone(),
            withdrawal: Notify::new(),
        });
        let chain = wrappers
            .map(|wrappers| ModelChain::new(provider.clone(), &request, wrappers, output.clone()));
        let call: BoxFuture<'static, Ended> = match chain.clone() {
            Some(chain) => Box::pin(chain.run(request)),
            None => Box::pin(
                provider
                    .clone()
                    .call(Arc::new(request), output.clone())
                    .map_err(NoAnswer::Provider),
            ),
        };
        let call = async move {
            tokio::select! {
                biased;
                ended = call => ended,
                error = provider.withdrawn() => Err(NoAnswer::Provider(error)),
            }
        };
        let task = cx.start(span.clone(), call).await;
        Self { task, output, span, model, rates, chain }
    }

    /// The usage counts even where a wrapper has failed the submission.
    pub(super) fn report(self, ended: Ended) -> (Usage, Result<Report, Error>) {
        let written = self.output.finish();
        let usage = self
            .chain
            .as_ref()
            .map_or_else(|| written.usage(self.rates.as_ref()), |chain| chain.usage());
        telemetry::count(&self.span, usage);
        metrics::model_call_ended(&self.model.into(), ended.is_ok(), usage);
        let ended = match ended {
            Ok(reason) => Ok(reason),
            Err(NoAnswer::Provider(error)) => {
                telemetry::model_failed(&self.span, &error);
                Err(error)
            }
            Err(NoAnswer::Wrapper(failure)) => {
                return (usage, Err(failure.into_hook_error("use_around_model")));
            }
        };
        let withheld_tools = self.chain.map(|chain| chain.withheld_tools()).unwrap_or_default();
        (
            usage,
            Ok(Report {
                ended,
                fragments: written.fragments,
                sources: written.sources,
                withheld_tools,
            }),
        )
    }
}
