//! One request's way through the model wrappers.

use std::fmt;
use std::pin::pin;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use smol_str::SmolStr;

use super::Rule;
use crate::agent::render::CallContext;
use crate::base::error::Audience;
use crate::base::failure::Failure;
use crate::base::usage::Usage;
use crate::provider::{
    AnyProvider, Fragment, ModelAnswer, Output, ProviderError, Request, StopReason,
};

pub(crate) struct ModelChain {
    provider: Arc<dyn AnyProvider>,
    model: String,
    /// The tools of the render's request.
    offered: Vec<SmolStr>,
    cx: CallContext,
    /// What the runtime stores, and clients see.
    output: Output,
    runs: Mutex<Runs>,
}

/// What the provider has been asked, however often.
#[derive(Default)]
struct Runs {
    usage: Usage,
    last_error: Option<ProviderError>,
    /// The tools that the last request was without.
    withheld: Vec<SmolStr>,
    has_streamed: bool,
    shown: Vec<Fragment>,
    /// Why what was shown is no whole answer.
    broke_off: Option<ProviderError>,
}

pub(crate) enum NoAnswer {
    Provider(ProviderError),
    Wrapper(Failure),
}

#[derive(Clone, Copy, PartialEq)]
enum Showing {
    AsItComes,
    HeldBack,
}

/// The rest of a request's way: the wrappers inside this one, and then the provider.
#[derive(Clone)]
pub struct NextModel {
    chain: Arc<ModelChain>,
    /// Of the first rule after the wrapper that has this.
    position: usize,
    /// What the wrappers outside allow.
    showing: Showing,
    cx: CallContext,
}

impl NextModel {
    /// Runs the rest, and shows clients nothing until the wrapper returns. Call it again for another
    /// try, or not at all.
    ///
    /// Pass its error on, and the runtime retries, compacts or falls back as it does without a wrapper.
    pub fn run(
        &self,
        request: Request,
    ) -> impl Future<Output = Result<ModelAnswer, Failure>> + Send + use<> {
        self.chain.clone().go_on(self.position, request, Showing::HeldBack)
    }

    /// Like [`run`](Self::run), but the text reaches clients as it comes, if every other wrapper lets it.
    /// The wrapper must then return this answer with its text as it is.
    pub fn stream(
        &self,
        request: Request,
    ) -> impl Future<Output = Result<ModelAnswer, Failure>> + Send + use<> {
        self.chain.clone().go_on(self.position, request, self.showing)
    }

    /// What tools and hooks can reach, for the wrapper's own use.
    pub fn call_context(&self) -> &CallContext {
        &self.cx
    }
}

impl ModelChain {
    pub(crate) fn new(
        provider: Arc<dyn AnyProvider>,
        request: &Request,
        cx: CallContext,
        output: Output,
    ) -> Arc<Self> {
        let offered = request.tools.iter().map(|tool| tool.name.clone()).collect();
        Arc::new(Self {
            provider,
            model: request.model_spec().into(),
            offered,
            cx,
            output,
            runs: Mutex::default(),
        })
    }

    /// Writes what the outermost wrapper returns to the output.
    pub(crate) async fn run(self: Arc<Self>, request: Request) -> Result<StopReason, NoAnswer> {
        let returned = self.clone().go_on(0, request, Showing::AsItComes).await;
        let runs = &mut *self.runs.lock();
        let answer = returned.map_err(|failure| match runs.last_error.take() {
            Some(error) if failure.audience == Audience::Author => NoAnswer::Provider(error),
            _ => NoAnswer::Wrapper(failure),
        })?;
        if !answer.fragments.starts_with(&runs.shown) {
            let changed = || {
                NoAnswer::Wrapper(
                    "it changed an answer that it had streamed; use `next.run` to hold one back"
                        .into(),
                )
            };
            return Err(runs.broke_off.take().map_or_else(changed, NoAnswer::Provider));
        }
        self.output.pass_on(answer.fragments.into_iter().skip(runs.shown.len()));
        for source in &answer.sources {
            self.output.source(source.url(), source.title());
        }
        Ok(answer.stop)
    }

    pub(crate) fn usage(&self) -> Usage {
        self.runs.lock().usage
    }

    pub(crate) fn withheld_tools(&self) -> Vec<SmolStr> {
        self.runs.lock().withheld.clone()
    }

    fn go_on(
        self: Arc<Self>,
        from: usize,
        request: Request,
        showing: Showing,
    ) -> BoxFuture<'static, Result<ModelAnswer, Failure>> {
        for (position, rule) in self.cx.rules().iter().enumerate().skip(from) {
            if let Rule::AroundModel(wrapper) = rule {
                let cx = self.cx.of_rule(position);
                return wrapper(
                    request,
                    NextModel { chain: self.clone(), position: position + 1, showing, cx },
                );
            }
        }
        Box::pin(async move { self.ask_provider(request, showing).await })
    }

    async fn ask_provider(
        &self,
        request: Request,
        showing: Showing,
    ) -> Result<ModelAnswer, Failure> {
        if request.model_spec() != self.model {
            return Err(format!(
                "it asked for {:?}, but only `use_model` can choose the model",
                request.model_spec()
            )
            .into());
        }
        request.model.check()?;
        let streams = {
            let runs = &mut *self.runs.lock();
            let is_withheld =
                |name: &&SmolStr| request.tools.iter().all(|tool| tool.name != **name);
            (runs.withheld, runs.last_error) =
                (self.offered.iter().filter(is_withheld).cloned().collect(), None);
            showing == Showing::AsItComes && !std::mem::replace(&mut runs.has_streamed, true)
        };
        let (rates, output) = (request.rates(), Output::new());
        // A call that the wrapper gives up on has cost what it has reported.
        let unfinished = scopeguard::guard(output.clone(), |output| {
            self.runs.lock().usage += output.finish().usage(rates.as_ref());
        });
        let mut call = pin!(self.provider.clone().call(Arc::new(request), output.clone()));
        let ended = loop {
            let ended = tokio::select! {
                biased;
                ended = &mut call => Some(ended),
                () = output.has_grown(), if streams => None,
            };
            if streams {
                self.show(output.take_until_first_call());
            }
            if let Some(ended) = ended {
                break ended;
            }
        };
        let written = scopeguard::ScopeGuard::into_inner(unfinished).finish();
        let (usage, runs) = (written.usage(rates.as_ref()), &mut *self.runs.lock());
        runs.usage += usage;
        let stop = ended.inspect_err(|error| {
            runs.last_error = Some(error.clone());
            if streams {
                runs.broke_off = Some(error.clone());
            }
        })?;
        let shown = runs.shown.iter().filter(|_| streams).cloned();
        Ok(ModelAnswer {
            fragments: shown.chain(written.fragments).collect(),
            sources: written.sources,
            stop,
            usage,
        })
    }

    fn show(&self, fragments: Vec<Fragment>) {
        let shown = &mut self.runs.lock().shown;
        for fragment in &fragments {
            fragment.clone().append_to(shown);
        }
        self.output.pass_on(fragments);
    }
}

impl fmt::Debug for NextModel {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextModel").field("model", &self.chain.model).finish_non_exhaustive()
    }
}
