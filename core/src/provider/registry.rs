//! A runtime's providers, by name.

use std::collections::BTreeMap;
use std::panic::AssertUnwindSafe;
use std::sync::Arc;

use futures_util::FutureExt;
use futures_util::future::BoxFuture;

use super::fault::Fault;
use super::{HostedTool, ModelInfo, Output, Provider, ProviderError, Request, StopReason, http};
use crate::base::error::{Error, ErrorKind, contain, panic_text};
use crate::base::model::{ToolChoice, split_spec};

pub(crate) trait AnyProvider: Send + Sync {
    fn info(&self, model: &str) -> ModelInfo;
    fn call(
        self: Arc<Self>,
        request: Arc<Request>,
        output: Output,
    ) -> BoxFuture<'static, Result<StopReason, ProviderError>>;
}

impl<P: Provider> AnyProvider for P {
    fn info(&self, model: &str) -> ModelInfo {
        self.model_info(model)
    }

    fn call(
        self: Arc<Self>,
        request: Arc<Request>,
        output: Output,
    ) -> BoxFuture<'static, Result<StopReason, ProviderError>> {
        let answer =
            AssertUnwindSafe(async move { self.respond(&request, &output).await }).catch_unwind();
        let panicked = |payload: Box<_>| {
            Err(ProviderError::with_fault(
                Fault::Server,
                format!("the provider panicked: {}", panic_text(&*payload)),
            ))
        };
        Box::pin(answer.map(move |caught| caught.unwrap_or_else(panicked)))
    }
}

#[derive(Default)]
pub(crate) struct Providers(BTreeMap<String, Arc<dyn AnyProvider>>);

impl Providers {
    pub(crate) fn register(&mut self, provider: impl Provider) {
        self.0.insert(provider.name().into(), Arc::new(provider));
    }

    pub(crate) fn with_built_ins(mut self) -> Self {
        for endpoint in http::built_in_endpoints() {
            self.0.entry(endpoint.name().into()).or_insert_with(|| Arc::new(endpoint));
        }
        self
    }

    /// Leaves out other providers' hosted tools, and checks that the tool choice can be met.
    pub(crate) fn fit_tools(&self, request: &mut Request) -> Result<(), Error> {
        let mut hosts = request.hosted_tools.iter().filter_map(HostedTool::provider);
        if let Some(unknown) = hosts.find(|host| !self.0.contains_key(*host)) {
            let text = format!("a hosted tool names the provider {unknown:?}, which is unknown");
            return Err(Error::new(ErrorKind::Config, text));
        }
        let ours = split_spec(&request.model.spec).map(|(provider, _)| provider);
        request.hosted_tools.retain(|tool| tool.provider().is_none() || tool.provider() == ours);
        let choice = request.tool_choice();
        if choice.demands_a_call() && !request.tools.iter().any(|tool| choice.allows(tool.name())) {
            let text = match choice {
                ToolChoice::Named { tool } => format!(
                    "the tool choice names {tool:?}, but the render offers no such tool of its own"
                ),
                _ => "the tool choice demands a call, but the render offers no tool of its own"
                    .into(),
            };
            return Err(Error::new(ErrorKind::Render, text));
        }
        Ok(())
    }

    pub(crate) fn resolve(&self, spec: &str) -> Result<(Arc<dyn AnyProvider>, ModelInfo), Error> {
        let (name, model) = split_spec(spec).unwrap_or((spec, ""));
        let provider = self.0.get(name).ok_or_else(|| {
            let known: Vec<_> = self.0.keys().map(String::as_str).collect();
            let text = format!(
                "the model {spec:?} names the provider {name:?}, which is unknown; register it with \
                 `Runtime::builder().provider(..)`, or use one of {}",
                known.join(", ")
            );
            Error::new(ErrorKind::Config, text)
        })?;
        Ok((
            provider.clone(),
            contain(ErrorKind::Config, "`Provider::model_info`", || provider.info(model))?,
        ))
    }
}
