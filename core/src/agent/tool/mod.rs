//! Tools: their definition, and one validated call.

mod context;
mod hosted;
mod input;
mod list;
mod outside;
mod reading;
mod source;

use std::fmt;
use std::marker::PhantomData;
use std::sync::Arc;
use std::time::Duration;

use futures_util::future::BoxFuture;
use serde_json::Value;
use smol_str::SmolStr;

pub use context::ToolContext;
pub(crate) use context::add_attachment;
use input::{ignored_fields, read_input};
pub use list::Tools;
pub(crate) use reading::Reading;
pub use source::{ToolAnnotations, ToolSource};

use crate::base::answer_schema::AnswerSchema;
use crate::base::error::{self, ErrorKind};
use crate::base::failure::{Failure, contain};
use crate::base::json::Json;
use crate::base::schema::{LazySchema, MAX_PROBLEMS, Schema};
pub(crate) use crate::base::tool_name::{check_name, replayable_name};
use crate::base::wait::Patience;
use crate::bounds::{OutputSchema, ToolInput, ToolOutput};
use crate::provider::Hosting;

#[doc(hidden)]
pub type ToolFuture = BoxFuture<'static, Result<Output, Failure>>;

#[doc(hidden)]
#[derive(Debug)]
pub struct Output(Json);

impl Output {
    pub(crate) fn new(value: &impl ToolOutput) -> Result<Self, Failure> {
        Ok(Self(
            Json::encode(value)
                .map_err(|problem| format!("the tool's output is not usable as JSON: {problem}"))?,
        ))
    }
}

/// Something that the model can call. Write one with [`#[tool]`](macro@crate::tool), or with
/// [`Tool::new`] when its name or description is computed.
#[must_use = "a tool is offered only once it is passed to `use_tool`"]
pub struct Tool<In = Value> {
    pub(crate) definition: Definition,
    input: PhantomData<fn(In)>,
}

type Handler = dyn Fn(&Json, ToolContext) -> Result<ToolFuture, String> + Send + Sync;

type ApprovalTest = dyn Fn(&Json) -> Result<bool, String> + Send + Sync;

/// A tool without its input's type.
#[derive(Clone)]
pub(crate) struct Definition {
    pub(crate) name: SmolStr,
    pub(crate) description: SmolStr,
    pub(crate) input: LazySchema,
    pub(crate) output: Option<LazySchema>,
    after_interruption: AfterInterruption,
    pub(crate) takes_repairs: bool,
    pub(crate) hosting: Option<Hosting>,
    pub(crate) source: ToolSource,
    pub(crate) annotations: Option<ToolAnnotations>,
    /// An outside tool has one.
    pub(crate) answer_schema: Option<fn() -> AnswerSchema>,
    pub(crate) patience: Patience,
    timeout: Option<Duration>,
    approval: Option<Arc<ApprovalTest>>,
    ignored_fields: fn(&Json) -> Result<Vec<String>, String>,
    handler: Arc<Handler>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum AfterInterruption {
    ReportUnknown,
    RunAgain,
}

impl<In: ToolInput> Tool<In> {
    /// A tool from a closure, written `async move |input, cx| { .. }`.
    ///
    /// The input is a struct, or `()` for none. The closure is cloned for each call, so it can use
    /// up what it captured.
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Rename { name: String }
    ///
    /// #[hook]
    /// fn use_name() -> String {
    ///     let (name, set_name) = use_persistent_state("name", String::new());
    ///     use_tool(Tool::new("rename", "Remember the user's name.", async move |Rename { name }, _| {
    ///         set_name.set(name)?;
    ///         Ok("Saved.")
    ///     }));
    ///     name
    /// }
    /// ```
    pub fn new<F, Fut, Out>(name: impl AsRef<str>, description: impl AsRef<str>, run: F) -> Self
    where
        F: FnOnce(In, ToolContext) -> Fut + Clone + Send + Sync + 'static,
        Fut: Future<Output = Result<Out, Failure>> + Send + 'static,
        Out: ToolOutput,
    {
        Self::from_handler(name.as_ref().into(), description.as_ref().into(), move |input, cx| {
            let running = run.clone()(input, cx);
            Box::pin(async move { Output::new(&running.await?) })
        })
    }

    /// Holds back each call for which `test` is true, and its whole batch, until your code
    /// [approves](crate::Conversation::approve) or [denies](crate::Conversation::deny) it. With several
    /// tests, one that is true is enough.
    ///
    /// Such a call is refused if it has a field that the tool would ignore, since that could
    /// mislead whoever decides.
    ///
    /// ```
    /// # use pothook::prelude::*;
    /// /// Refund an order.
    /// #[tool]
    /// async fn refund(cents: u32) -> String { format!("Refunded {cents} cents.") }
    ///
    /// let tool = refund().needs_approval(|input| input.cents > 5000);
    /// ```
    pub fn needs_approval(mut self, test: impl Fn(&In) -> bool + Send + Sync + 'static) -> Self {
        let earlier = self.definition.approval.take();
        self.definition.approval = Some(Arc::new(move |input| {
            Ok(earlier.as_ref().map_or(Ok(false), |earlier| earlier(input))?
                || test(&read_input(input)?))
        }));
        self
    }

    pub(crate) fn from_handler(
        name: SmolStr,
        description: SmolStr,
        run: impl Fn(In, ToolContext) -> ToolFuture + Send + Sync + 'static,
    ) -> Self {
        let handler = move |input: &Json, cx| Ok(run(read_input(input)?, cx));
        let definition = Definition {
            name,
            description,
            input: LazySchema::Of(Schema::of_tool_input::<In>),
            approval: None,
            ignored_fields: ignored_fields::<In>,
            output: None,
            after_interruption: AfterInterruption::ReportUnknown,
            takes_repairs: true,
            hosting: None,
            source: ToolSource::Declared,
            annotations: None,
            answer_schema: None,
            patience: Patience::default(),
            timeout: None,
            handler: Arc::new(handler),
        };
        Self { definition, input: PhantomData }
    }
}

impl<In> Tool<In> {
    /// Cancels a call that takes longer, and tells the model so. A synchronous tool cannot be
    /// cancelled, and is abandoned instead.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.definition.timeout = Some(timeout);
        self
    }

    /// Runs the tool again if a crash interrupts it, replaying the [steps](crate::CallContext::step)
    /// that it had finished. An ordinary tool is never run again.
    pub fn durable(mut self) -> Self {
        self.definition.after_interruption = AfterInterruption::RunAgain;
        self
    }

    /// Refuses input in the wrong form, such as `"3"` for a number, which is otherwise repaired where it
    /// has one reading.
    pub fn without_repairs(mut self) -> Self {
        self.definition.takes_repairs = false;
        self
    }

    /// Makes output that breaks `Out`'s schema an error.
    pub fn validate_output<Out: OutputSchema>(mut self) -> Self {
        self.definition.output = Some(LazySchema::Of(Schema::of_written::<Out>));
        self
    }

    /// Forgets the input's type, so that different tools fit in one list. Validation stays.
    pub fn erase(self) -> Tool {
        Tool { definition: self.definition, input: PhantomData }
    }

    /// The name that the model calls it by.
    pub fn name(&self) -> &str {
        &self.definition.name
    }
}

fn invalid_input(tool: &str, problems: &str) -> Failure {
    Failure::message(format!("invalid input for the tool {tool:?}: {problems}"))
}

impl Definition {
    pub(crate) fn coming_from(self, source: ToolSource) -> Self {
        Self { source, ..self }
    }

    pub(crate) fn is_durable(&self) -> bool {
        self.after_interruption == AfterInterruption::RunAgain
    }

    pub(crate) fn may_need_approval(&self) -> bool {
        self.approval.is_some()
    }

    /// Validates without running, and gives the paths of the fields that the tool would ignore.
    pub(crate) fn check_input(&self, input: &Json) -> Result<Vec<String>, Failure> {
        error::contain(ErrorKind::Render, "reading the input", || {
            let invalid = |problems: String| invalid_input(&self.name, &problems);
            self.input.get()?.check(input).map_err(invalid)?;
            (self.ignored_fields)(input).map_err(invalid)
        })?
    }

    pub(crate) fn needs_approval(&self, input: &Json) -> Result<bool, Failure> {
        let Some(test) = &self.approval else { return Ok(false) };
        error::contain(ErrorKind::Render, "`needs_approval`", || test(input))?
            .map_err(|problems| invalid_input(&self.name, &problems))
    }

    /// For a call whose ignored fields could mislead whoever decides on it.
    pub(crate) fn misleading(&self, fields: &[String]) -> Failure {
        let listed = &fields[..fields.len().min(MAX_PROBLEMS)];
        invalid_input(&self.name, &format!("it has no such fields as {listed:?}"))
    }

    /// Validates, runs and validates again. Nothing that the tool does escapes as a panic.
    pub(crate) async fn call(&self, input: Json, cx: ToolContext) -> Result<Json, Failure> {
        let name = &self.name;
        let checked = contain(async {
            let invalid = |problems: String| invalid_input(name, &problems);
            self.input.get()?.check(&input).map_err(invalid)?;
            let Output(output) = (self.handler)(&input, cx).map_err(invalid)?.await?;
            if let Some(schema) = &self.output {
                // The problems quote the output, which was not meant to go out like this.
                schema.get()?.check(&output).map_err(|problems| {
                    format!("invalid output from the tool {name:?}: {problems}")
                })?;
            }
            Ok(output)
        });
        let Some(timeout) = self.timeout else { return checked.await };
        let timed_out =
            |_| Failure::message(format!("the tool {name:?} timed out after {timeout:?}"));
        // A timeout drops what the tool holds, and that can panic too.
        contain(async { tokio::time::timeout(timeout, checked).await.map_err(timed_out)? }).await
    }
}

impl<In> Clone for Tool<In> {
    fn clone(&self) -> Self {
        Self { definition: self.definition.clone(), input: PhantomData }
    }
}

impl<In> fmt::Debug for Tool<In> {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Tool").field("name", &self.name()).finish_non_exhaustive()
    }
}
