//! One call's way through the tool wrappers.

use std::fmt;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use parking_lot::Mutex;
use serde_json::Value;

use super::{Rule, Ruling, ToolRequest, ToolReturn, judge};
use crate::agent::render::CallContext;
use crate::agent::tool::ToolContext;
use crate::base::failure::Failure;
use crate::base::json::Json;

/// What a call had before its batch started.
#[derive(Clone)]
pub(crate) enum Clearance {
    /// No person has been asked about it.
    Unseen,
    Approved,
    Answered(Json),
}

pub(crate) struct ToolChain {
    call: ToolRequest,
    clearance: Clearance,
    cx: CallContext,
    /// The other inputs that wrappers have given it, and that the policies allow.
    variants: Mutex<Vec<Arc<Value>>>,
}

/// The rest of a call's way: the wrappers inside this one, and then the tool.
#[derive(Clone)]
pub struct NextTool {
    chain: Arc<ToolChain>,
    /// Of the first rule after the wrapper that has this.
    position: usize,
    cx: CallContext,
}

impl NextTool {
    /// Runs the rest. Call it again for another try, or not at all.
    ///
    /// A [changed input](ToolRequest::with_input) is validated and shown to the policies again, and
    /// runs only if they all allow it. A call that a person has approved or answered cannot be changed.
    pub fn run(
        &self,
        call: ToolRequest,
    ) -> impl Future<Output = Result<ToolReturn, Failure>> + Send + use<> {
        let (chain, position) = (self.chain.clone(), self.position);
        async move {
            let variant = chain.clear(&call).await?;
            chain.go_on(position, call, variant).await
        }
    }

    /// What tools and hooks can reach, for the wrapper's own use.
    pub fn call_context(&self) -> &CallContext {
        &self.cx
    }
}

impl ToolChain {
    pub(crate) async fn run(
        call: ToolRequest,
        clearance: Clearance,
        cx: CallContext,
    ) -> Result<ToolReturn, Failure> {
        if cx.rules().iter().any(Rule::is_around_tool) {
            call.tool.check_input(&call.storable_input()?)?;
        }
        Arc::new(Self { call: call.clone(), clearance, cx, variants: Mutex::default() })
            .go_on(0, call, None)
            .await
    }

    /// `None` for the model's own input, and otherwise the number of the variant.
    async fn clear(&self, call: &ToolRequest) -> Result<Option<usize>, Failure> {
        let refused = |why| {
            Failure::from(format!("a wrapper changed the call of {:?}, {why}", self.call.name()))
        };
        let known =
            |variants: &[Arc<Value>]| variants.iter().position(|input| *input == call.input);
        if !Arc::ptr_eq(&call.tool, &self.call.tool) {
            return Err(refused("and passed on another call in its place"));
        } else if call.input == self.call.input {
            return Ok(None);
        } else if !matches!(self.clearance, Clearance::Unseen) {
            return Err(refused("after a person had seen it, so it was not run"));
        } else if let Some(variant) = known(&self.variants.lock()) {
            return Ok(Some(variant));
        }
        let key = format!("{}_input{}", self.cx.idempotency_key(), self.variants.lock().len());
        match judge(call, &self.cx.anew(key)).await {
            Ruling::Deny(failure) => Err(failure),
            Ruling::Ask(_) => Err(refused("which then needed approval, so it was not run")),
            Ruling::Allow => {
                let variants = &mut *self.variants.lock();
                Ok(known(variants).or_else(|| {
                    variants.push(call.input.clone());
                    Some(variants.len() - 1)
                }))
            }
        }
    }

    fn go_on(
        self: Arc<Self>,
        from: usize,
        call: ToolRequest,
        variant: Option<usize>,
    ) -> BoxFuture<'static, Result<ToolReturn, Failure>> {
        // One key for two inputs would make a payment API refuse the second, or replay the first.
        let suffix = variant.map(|variant| format!("_input{variant}")).unwrap_or_default();
        let cx = self.cx.anew(format!("{}{suffix}", self.cx.idempotency_key()));
        for (position, rule) in self.cx.rules().iter().enumerate().skip(from) {
            if let Rule::AroundTool(wrapper) = rule {
                return wrapper(
                    call,
                    NextTool {
                        chain: self.clone(),
                        position: position + 1,
                        cx: cx.of_rule(position),
                    },
                );
            }
        }
        Box::pin(async move {
            let answer = if let Clearance::Answered(answer) = &self.clearance {
                Some(answer.clone())
            } else {
                None
            };
            let cx = if call.tool.is_durable() { cx } else { cx.without_steps() };
            let cx = ToolContext::new(cx, &call.id, answer);
            let output = call.tool.call(call.storable_input()?, cx.clone()).await;
            let attachments = cx.take_attachments();
            Ok(ToolReturn {
                output: output?.into_value(),
                attachments,
                ends_response: cx.ends_response(),
            })
        })
    }
}

impl fmt::Debug for NextTool {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("NextTool").field("call", &self.chain.call).finish_non_exhaustive()
    }
}
