//! One server and its models: a call from its request to its end.

use std::collections::BTreeMap;
use std::time::Duration;

use once_cell::sync::OnceCell;
use reqwest::Client;
use reqwest::header::{ACCEPT, CONTENT_TYPE, HeaderMap, HeaderValue};
use secrecy::{ExposeSecret, SecretString};

use super::account::{Account, Route};
use super::dialects::{self, Vendor};
use super::draft::Seals;
use super::protocol::Wire;
use super::recipe::{Recipe, Written};
use super::{exchange, messages};
use crate::base::credentials::secret_header;
use crate::base::model::ExtraBody;
use crate::provider::dialect::{CacheMarkers, Dialect, When};
use crate::provider::fault::Fault;
use crate::provider::{
    Channel, ModelInfo, Output, Provider, ProviderError, Request, Severity, StopReason, catalog,
};

const MAX_ERROR_CHARS: usize = 1000;
/// A shorter value is no secret, and replacing it would only garble the text.
const MIN_SECRET_BYTES: usize = 6;

type Correction = Box<dyn Fn(&str, &mut Dialect) + Send + Sync>;

pub(super) struct Endpoint {
    wire: Wire,
    vendor: Option<&'static Vendor>,
    pub(super) account: Account,
    pub(super) headers: Vec<(String, SecretString)>,
    pub(super) models: BTreeMap<String, ModelInfo>,
    pub(super) corrections: Vec<Correction>,
    pub(super) extra_body: ExtraBody,
    pub(super) idle_timeout: Duration,
    /// Built on first use, because loading the system's certificates takes a while.
    client: OnceCell<Client>,
}

impl Endpoint {
    pub(super) fn new(wire: Wire, account: Account) -> Self {
        Self {
            wire,
            vendor: None,
            account,
            headers: Vec::new(),
            models: BTreeMap::new(),
            corrections: Vec::new(),
            extra_body: ExtraBody::default(),
            idle_timeout: Duration::from_mins(5),
            client: OnceCell::new(),
        }
    }

    pub(super) fn of(vendor: &'static Vendor) -> Self {
        Self { vendor: Some(vendor), ..Self::new(vendor.wire, Account::of(vendor)) }
    }

    fn dialect(&self, model: &str) -> Dialect {
        let mut dialect = dialects::look_up(self.wire, self.vendor, model);
        if self.listed(model).is_some_and(|info| info.takes_sampling == Some(false)) {
            dialect.takes_sampling = When::Never;
        }
        self.corrections.iter().for_each(|correct| correct(model, &mut dialect));
        dialect
    }

    fn listed(&self, model: &str) -> Option<ModelInfo> {
        catalog::look_up(self.vendor?.name, model)
    }

    fn channel(&self, model: &str, dialect: &Dialect) -> Option<Channel> {
        let authors = self.models.get(model).and_then(|info| info.in_place);
        dialects::channel(self.wire, self.vendor, model, authors, dialect)
    }

    pub(super) fn recipe(&self, request: &Request, model: &str, seals: Seals) -> Recipe {
        let dialect = self.dialect(request.model_name());
        let channel =
            request.reconciled.as_ref().and_then(|_| self.channel(request.model_name(), &dialect));
        Recipe {
            wire: self.wire,
            dialect,
            channel,
            model: model.into(),
            extra_body: self.extra_body.clone(),
            seals,
        }
    }

    fn headers(&self, request: &Request, written: &Written) -> Result<HeaderMap, ProviderError> {
        let mut headers = HeaderMap::new();
        headers.insert(CONTENT_TYPE, HeaderValue::from_static("application/json"));
        let stream =
            if self.wire == Wire::Converse { exchange::AWS_EVENTS } else { "text/event-stream" };
        headers.insert(ACCEPT, HeaderValue::from_static(stream));
        if self.wire == Wire::Messages {
            // The next version refuses a temperature on every model.
            headers.insert("anthropic-version", HeaderValue::from_static("2023-06-01"));
        }
        let affinity = written.affinity_header.zip(request.cache_key());
        let authors =
            self.headers.iter().map(|(name, value)| (name.as_str(), value.expose_secret()));
        for (name, value) in affinity.into_iter().chain(authors) {
            let (name, value) = secret_header(name, value).map_err(ProviderError::misconfigured)?;
            headers.insert(name, value);
        }
        if written.awaits_blocks {
            messages::ask_for_inline_tools(&mut headers);
        }
        Ok(headers)
    }

    /// A seal that the server no longer takes would fail every later request too, so the call is
    /// made once more without any.
    async fn call(
        &self,
        request: &Request,
        route: &Route,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        let client = self
            .client
            .get_or_try_init(crate::base::http_client::build)
            .map_err(ProviderError::misconfigured)?;
        let mut seals = Seals::WhereValid;
        loop {
            let written = self.recipe(request, &route.model, seals).write(request).await?;
            let headers = self.headers(request, &written)?;
            let Written { prepared, provenance, has_seals, tags, .. } = written;
            let mut post = client
                .post(route.url(&prepared))
                .headers(headers)
                .body(prepared.body.bytes)
                .build()
                .map_err(exchange::transport)?;
            route.proof.add_to(&mut post)?;
            let exchange =
                || exchange::run(client.execute(post), prepared.decoder, self.idle_timeout, output);
            match output.reading_tags(tags, exchange).await {
                Err(error)
                    if error.severity == Severity::Rejected(Fault::StaleSeal)
                        && has_seals
                        && output.is_untouched() =>
                {
                    seals = Seals::None
                }
                ended => return ended.inspect(|_| provenance.put(output)),
            }
        }
    }

    /// Servers quote what they were sent, and errors are stored and logged.
    fn without_secrets(&self, text: &str, route: &Route) -> String {
        let headers = self.headers.iter().map(|(_, value)| value.expose_secret());
        let secrets = route.proof.secret().into_iter().chain(headers);
        let secrets = secrets
            .filter_map(|value| value.rsplit(' ').next())
            .filter(|secret| secret.len() >= MIN_SECRET_BYTES);
        let text = secrets.fold(text.to_owned(), |text, secret| text.replace(secret, "[redacted]"));
        text.chars().take(MAX_ERROR_CHARS).collect()
    }

    fn advice(&self, fault: Fault, model: &str) -> Option<String> {
        let vendor = &self.account.name;
        Some(match fault {
            Fault::Key => format!("check {}", self.account.key_source()),
            Fault::Access => format!("check {}, and that the account may use this model", self.account.key_source()),
            Fault::Credit => format!("add credit to the account at {vendor}, or raise its quota"),
            Fault::Model => match self.vendor.and_then(|vendor| catalog::most_like(vendor.name, model)) {
                Some(like) => format!("check the model's name, which may be \"{vendor}/{like}\""),
                None => "check the model's name, and the provider's base URL".into(),
            },
            Fault::Setting => "change that setting of the `Model` or tool, or say in the provider's `dialect` what the model takes".into(),
            Fault::StaleSeal | Fault::Policy | Fault::Server | Fault::Content => return None,
        })
    }
}

impl Provider for Endpoint {
    fn name(&self) -> &str {
        &self.account.name
    }

    fn model_info(&self, model: &str) -> ModelInfo {
        let dialect = self.dialect(model);
        ModelInfo {
            takes_sampling: Some(dialect.takes_sampling != When::Never),
            channel: self.channel(model, &dialect).map(|channel| (channel, dialect.tool_limit)),
            answer_schemas: Some((dialect.takes_answer_schema, dialect.schema_subset)),
            has_hour_cache: dialect.cache_markers == CacheMarkers::WithLifetime,
            ..self
                .models
                .get(model)
                .cloned()
                .unwrap_or_default()
                .or(self.listed(model).unwrap_or_default())
        }
    }

    async fn respond(
        &self,
        request: &Request,
        output: &Output,
    ) -> Result<StopReason, ProviderError> {
        let route = self.account.route(self.wire, request.model_name()).await?;
        self.call(request, &route, output).await.or_else(|mut error| {
            error.message = self.without_secrets(&error.message, &route);
            let Severity::Rejected(fault) = error.severity else { return Err(error) };
            if fault == Fault::Policy {
                return Ok(StopReason::Refusal(error.message));
            }
            if let Some(advice) = self.advice(fault, request.model_name()) {
                error.message = format!("{} ({advice})", error.message);
            }
            Err(error)
        })
    }
}
