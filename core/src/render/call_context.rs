//! What tools and async event hooks have in common.

use std::collections::{BTreeMap, BTreeSet};
use std::fmt;
use std::sync::Arc;

use parking_lot::Mutex;
use serde::de::DeserializeOwned;
use tokio::sync::oneshot;

use super::{Effect, Environment, Equipped, Render, Scope, WriteError};
use crate::bounds::Stored;
use crate::failure::Failure;
use crate::json::Json;
use crate::message::Message;
use crate::model::Model;

/// The recorded steps of a response, each under its call's idempotency key and its own name.
pub(crate) type Steps = BTreeMap<String, Json>;

tokio::task_local! {
    static INSIDE_STEP: ();
}

/// What every tool and async event hook can reach. Their own contexts dereference to it.
#[derive(Clone)]
pub struct CallContext(pub(super) Arc<Call>);

pub(super) struct Call {
    pub(super) environment: Arc<Environment>,
    pub(super) scope: Arc<Scope>,
    pub(super) idempotency_key: String,
    /// The submission's, which may not be the one that the render asked for.
    pub(super) model: Model,
    pub(super) sandbox: Option<Arc<Equipped>>,
    /// How often each piece of work, by its digest, has been handed down before.
    pub(super) delegations: Mutex<BTreeMap<u64, u32>>,
    /// `None` for a tool that is never run again.
    recorded: Option<Arc<Steps>>,
    started_steps: Mutex<BTreeSet<String>>,
}

impl CallContext {
    pub(crate) fn new(
        render: &Render,
        model: Model,
        idempotency_key: String,
        recorded: Option<Arc<Steps>>,
    ) -> Self {
        Self(Arc::new(Call {
            environment: render.environment.clone(),
            scope: render.scope.clone(),
            idempotency_key,
            model,
            sandbox: render.sandbox.clone(),
            delegations: Mutex::default(),
            recorded,
            started_steps: Mutex::default(),
        }))
    }

    pub(crate) fn is_inside_step() -> bool {
        INSIDE_STEP.try_with(|()| ()).is_ok()
    }

    /// The value of type `T` that was given to [`RuntimeBuilder::context`](crate::RuntimeBuilder::context).
    pub fn context<T: Send + Sync + 'static>(&self) -> Result<Arc<T>, Failure> {
        Ok(self.0.environment.contexts.handle::<T>()?.get())
    }

    /// The data that the conversation was created with.
    pub fn initial_data<T: DeserializeOwned>(&self) -> Result<T, Failure> {
        Ok(self
            .0
            .environment
            .initial_data
            .decode()
            .map_err(|problem| format!("the initial data does not fit: {problem}"))?)
    }

    /// The message that is now in front of the model.
    pub fn delivery(&self) -> &Message {
        &self.0.environment.delivery
    }

    /// The id that callers address this conversation by.
    pub fn conversation_id(&self) -> &str {
        &self.0.environment.conversation_id
    }

    /// A key that is unique to this tool call or run of a hook, and the same when it runs again
    /// after a crash. Give it to a payment or mail API, so that a repeat has no effect.
    pub fn idempotency_key(&self) -> &str {
        &self.0.idempotency_key
    }

    /// Awaits `work`, and records its result before it returns. When this call runs again after a
    /// crash, it returns the recorded result without polling `work`.
    ///
    /// Steps are for [durable](crate::Tool::durable) tools and event hooks. A name can be used once
    /// in a call, and a failed step is not recorded. A crash just before the record runs the step
    /// again, so pass the [idempotency key](Self::idempotency_key) on to whatever it calls.
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// # async fn charge(key: &str, cents: u32) -> std::io::Result<String> { Ok(format!("{key}{cents}")) }
    /// /// Charge the customer.
    /// #[tool]
    /// async fn pay(cents: u32, cx: ToolContext) -> Result<String, Failure> {
    ///     cx.step("charge", async { Ok(charge(cx.idempotency_key(), cents).await?) }).await
    /// }
    /// let tool = pay().durable();
    /// ```
    pub async fn step<T: Stored>(
        &self,
        name: &str,
        work: impl Future<Output = Result<T, Failure>>,
    ) -> Result<T, Failure> {
        let call = &self.0;
        let Some(recorded) = &call.recorded else {
            return Err(format!("the step {name:?} is in a tool that is never run again; declare the tool `.durable()`").into());
        };
        if !call.started_steps.lock().insert(name.into()) {
            return Err(format!(
                "the step {name:?} ran twice in one call; give each step its own name"
            )
            .into());
        }
        let full_name = format!("{}/{name}", call.idempotency_key);
        if let Some(value) = recorded.get(&full_name) {
            return Ok(value.decode().map_err(|problem| {
                format!("the recorded step {name:?} no longer fits its type: {problem}")
            })?);
        }

        let result = INSIDE_STEP.scope((), work).await.inspect_err(|_| {
            call.started_steps.lock().remove(name);
        })?;
        let value = Json::encode_checked(&result)
            .map_err(|problem| WriteError::Invalid { name: name.into(), problem })?;
        let (stored, is_stored) = oneshot::channel();
        call.scope.push(Effect::Step { name: full_name, value, stored })?;
        is_stored.await.map_err(|_| WriteError::Expired)?;
        Ok(result)
    }
}

impl fmt::Debug for CallContext {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("CallContext")
            .field("idempotency_key", &self.idempotency_key())
            .finish_non_exhaustive()
    }
}
