//! The steps at a response's two ends, where event hooks run.

use std::sync::Arc;

use serde_json::Value;

use super::{Driver, Halt};
use crate::conversation::{Origin, Outcome, Phase, Record};
use crate::error::{self, Audience, Error, ErrorKind};
use crate::failure;
use crate::hooks::{
    AgentFinishContext, AgentStartContext, Appended, AsyncCallback, MetadataCallback,
};
use crate::ids::Seq;
use crate::json::Json;
use crate::message::{Message, Signal};
use crate::render::{CallContext, Steps};

const MAX_CONTINUATIONS: u32 = 32;

impl Driver<'_> {
    pub(super) fn open(&mut self, response: Seq, message: Arc<Message>) -> Result<(), Halt> {
        self.may_begin()?;
        self.spans = vec![self.new_span(response, message.traceparent.as_deref())];
        let render = self.render_for(message)?;
        let (model, callbacks) =
            (render.model.clone(), std::mem::take(&mut render.callbacks.response_start));
        let scope = render.scope.clone();
        let declared = std::mem::take(&mut render.connections);
        let connections = declared.iter().map(|(name, _)| name.clone()).collect();
        self.outfit.declared_connections = Some(declared);
        self.journal.stage(Record::Opened { response, model: model.into(), connections });
        self.merge_metadata("use_response_start", callbacks)?;
        if scope.has_written_state() {
            self.commit_render();
        }
        Ok(())
    }

    pub(super) async fn run_start_hooks(&mut self) -> Result<(), Halt> {
        let callbacks = std::mem::take(&mut self.current_render()?.callbacks.agent_start);
        let response = self.response()?;
        let key = format!(
            "{}_start",
            self.submission_id(response.submissions.last().copied().unwrap_or(response.id))
        );
        if !callbacks.is_empty() {
            self.may_begin()?;
        }
        let context = |common, appended| AgentStartContext { common, appended };
        let signals = self.run_callbacks("use_agent_start", &key, callbacks, context).await?;
        self.commit_hooks(Record::Introduced, signals)
    }

    pub(super) async fn run_finish_hooks(&mut self) -> Result<(), Halt> {
        let callbacks = std::mem::take(&mut self.current_render()?.callbacks.agent_finish);
        if callbacks.is_empty() {
            return self.complete();
        }
        self.may_begin()?;
        if !matches!(self.response()?.phase, Phase::Finishing) {
            self.journal.stage(Record::FinishStarted);
        }
        let response = self.response()?;
        let key = format!("{}_finish{}", self.submission_id(response.id), response.finish_cycles);
        let (so_far, may_continue) =
            (Arc::new(response.so_far.clone()), response.continuations < MAX_CONTINUATIONS);
        let context =
            |common, appended| AgentFinishContext { common, appended, response: so_far.clone() };
        let signals = self.run_callbacks("use_agent_finish", &key, callbacks, context).await?;
        if !signals.is_empty() && !may_continue {
            let text = format!(
                "`use_agent_finish` sent the model back to work more than {MAX_CONTINUATIONS} times"
            );
            return Err(Halt::Fail(Error::new(ErrorKind::TooManyContinuations, text)));
        }
        self.commit_hooks(Record::FinishEnded, signals)
    }

    pub(super) fn complete(&mut self) -> Result<(), Halt> {
        let callbacks = std::mem::take(&mut self.current_render()?.callbacks.response_finish);
        self.merge_metadata("use_response_finish", callbacks)?;
        self.commit_render();
        self.settle(&Outcome::Completed);
        Ok(())
    }

    /// Runs the callbacks one after another, and returns the signals that they appended.
    async fn run_callbacks<Cx: Send + 'static>(
        &mut self,
        hook: &'static str,
        key: &str,
        callbacks: Vec<AsyncCallback<Cx>>,
        context: impl Fn(CallContext, Appended) -> Cx,
    ) -> Result<Vec<Signal>, Halt> {
        let (appended, steps) = (Appended::new(), Steps::new(key, self.response()?.steps.clone()));
        for (index, callback) in callbacks.into_iter().enumerate() {
            let (model, steps) = (self.response()?.model.clone(), Some(steps.clone()));
            let cx = context(
                CallContext::new(self.current_render()?, model, format!("{key}_{index}"), steps),
                appended.clone(),
            );
            let span = tracing::info_span!(parent: &self.span(), "event_hook", hook, gen_ai.conversation.id = self.conversation_id());
            let running =
                self.start(span, failure::contain(async move { callback(cx).await })).await?;
            self.supervise(running).await??.map_err(|failure| {
                Halt::Fail(match failure.audience {
                    Audience::Client => Error::public(ErrorKind::Hook, failure.text),
                    Audience::Author => {
                        Error::new(ErrorKind::Hook, format!("`{hook}` failed: {failure}"))
                    }
                })
            })?;
        }
        Ok(appended.take())
    }

    fn commit_hooks(&mut self, done: Record, signals: Vec<Signal>) -> Result<(), Halt> {
        let response = self.response()?.id;
        self.commit_render();
        self.journal.stage(done);
        self.journal.stage_all(signals.into_iter().map(|signal| Record::Signal {
            response,
            signal,
            origin: Origin::Hook,
        }));
        Ok(())
    }

    fn merge_metadata(&mut self, hook: &str, callbacks: Vec<MetadataCallback>) -> Result<(), Halt> {
        let unusable = |problem: String| {
            Halt::Fail(Error::new(
                ErrorKind::Hook,
                format!("what `{hook}` returned cannot be merged: {problem}"),
            ))
        };
        for callback in callbacks {
            let response = self.response()?;
            let returned = error::contain(ErrorKind::Hook, &format!("`{hook}`"), || {
                callback(&response.so_far)
            });
            match returned.map_err(Halt::Fail)? {
                Value::Null => {}
                object @ Value::Object(_) => {
                    self.journal.stage(Record::Metadata {
                        response: response.id,
                        value: Json::new(object).map_err(unusable)?,
                    });
                }
                _ => return Err(unusable("it is not a JSON object".into())),
            }
        }
        self.stage_effects();
        Ok(())
    }
}
