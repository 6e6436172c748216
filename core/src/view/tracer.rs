//! Folds a log into its trace.

use std::collections::HashMap;
use std::sync::Arc;

use super::cache_break::StartWatch;
use super::{AnswerTrace, CallKind, ModelCall, SubagentTrace, Trace};
use crate::agent::render::{TaskLink, ToolCallInfo};
use crate::base::approval::Decision;
use crate::base::ids::{Seq, SubmissionId, Uid};
use crate::base::usage::Usage;
use crate::base::wait::{Pending, Terms};
use crate::conversation::{
    CallOutcome, Commit, Offer, Piece, Record, Stop, Summary, Suspect, ToolChanges, ToolStamp,
};

pub(crate) struct Tracer {
    uid: Uid,
    pub(super) calls: Vec<ModelCall>,
    message_numbers: HashMap<Seq, usize>,
    offer: Option<Arc<Offer>>,
    chosen: String,
    start: StartWatch,
    last_input: u64,
}

impl Tracer {
    pub(crate) fn new(uid: Uid) -> Self {
        Self {
            uid,
            calls: Vec::new(),
            message_numbers: HashMap::new(),
            offer: None,
            chosen: String::new(),
            start: StartWatch::default(),
            last_input: 0,
        }
    }

    pub(crate) fn apply(&mut self, commit: &Commit) {
        for record in &commit.records {
            match (record, self.calls.last_mut()) {
                (Record::Admitted(_), _) => {
                    self.message_numbers.insert(commit.seq, self.message_numbers.len() + 1);
                }
                (
                    Record::Called {
                        response, model, asked, prompt, tools, reconciliation, ..
                    },
                    _,
                ) => {
                    let mut call = self.turn(*response, model, prompt.as_deref(), tools.as_deref());
                    let start = reconciliation.as_ref().map(|reconciliation| &reconciliation.start);
                    call.cache_breaks = self.start.breaks(&call, start);
                    self.calls.push(ModelCall {
                        asked: asked.clone(),
                        has_base: start.is_some(),
                        ..call
                    });
                }
                (Record::Compacted { clip_to }, _) => self.start.is_compacted |= clip_to.is_some(),
                (Record::Opened { model, .. }, _) => model.spec.clone_into(&mut self.chosen),
                (Record::Summarised { response, model, summary, usage }, _) => {
                    self.start.is_compacted |= matches!(summary, Summary::Written { .. });
                    let outcome = match summary {
                        Summary::Written { .. } => CallOutcome::Answered(Stop::End),
                        Summary::Failed { cause } => CallOutcome::Abandoned {
                            cause: cause.clone(),
                            suspect: Suspect::Nothing,
                        },
                    };
                    self.calls.push(ModelCall {
                        kind: CallKind::Summary,
                        usage: *usage,
                        outcome: Some(outcome),
                        ..self.call(*response, model)
                    });
                }
                (Record::Output { pieces, .. }, Some(call)) => call.note_output(pieces),
                (Record::Awaited { id, call: holder, terms, .. }, Some(call)) => {
                    call.note_wait(id, holder, terms)
                }
                (Record::Resolved { id, resolution, .. }, Some(call)) => {
                    call.note_decision(id, &resolution.decision)
                }
                (
                    Record::ChildUsage {
                        child, task: Some(TaskLink { call: id, subagent }), ..
                    },
                    Some(call),
                ) => call.note_subagent(id, subagent, child),
                (Record::CallEnded { outcome, usage, .. }, Some(call)) => {
                    (call.outcome, call.usage) = (Some(outcome.clone()), *usage);
                    if call.input() > 0 {
                        self.last_input = call.input();
                    }
                }
                (Record::ToolResult { call: id, outcome, .. }, Some(call)) => {
                    let called = call.called.iter().find(|called| called.id == *id);
                    call.tool_calls.extend(called.map(|called| ToolCallInfo::new(called, outcome)));
                }
                (
                    Record::Output { .. }
                    | Record::CallEnded { .. }
                    | Record::Awaited { .. }
                    | Record::Resolved { .. }
                    | Record::ToolResult { .. },
                    None,
                )
                | (
                    Record::Created { .. }
                    | Record::Joined { .. }
                    | Record::Introduced
                    | Record::Signal { .. }
                    | Record::State { .. }
                    | Record::Data { .. }
                    | Record::Metadata { .. }
                    | Record::Step { .. }
                    | Record::Line(_)
                    | Record::StateEdited { .. }
                    | Record::Sources { .. }
                    | Record::ChildUsage { .. }
                    | Record::StillAwaiting
                    | Record::Previewed(_)
                    | Record::Screened
                    | Record::Valued { .. }
                    | Record::Timer(_)
                    | Record::Outbox(_)
                    | Record::Rewound(_)
                    | Record::BatchStarted
                    | Record::FinishStarted
                    | Record::FinishEnded
                    | Record::Paused
                    | Record::Resumed
                    | Record::Settled { .. },
                    _,
                ) => {}
            }
        }
    }

    /// `prompt` and `tools` are there if they have changed.
    fn turn(
        &mut self,
        response: Seq,
        model: &str,
        prompt: Option<&str>,
        tools: Option<&[ToolStamp]>,
    ) -> ModelCall {
        let before = self.offer.clone();
        let offer = self.offer.get_or_insert_default();
        if prompt.is_some() || tools.is_some() {
            Arc::make_mut(offer).update(prompt, tools, None);
        }
        ModelCall {
            offer: offer.clone(),
            prompt_changed: before.is_some() && prompt.is_some(),
            tool_changes: before
                .zip(tools)
                .map(|(before, tools)| ToolChanges::between(&before.tools, tools)),
            ..self.call(response, model)
        }
    }

    fn call(&self, response: Seq, model: &str) -> ModelCall {
        ModelCall {
            submission: SubmissionId { uid: self.uid, seq: response },
            message_number: self.message_numbers.get(&response).copied().unwrap_or_default(),
            model: model.into(),
            asked: None,
            chosen: self.chosen.clone(),
            kind: if model == self.chosen { CallKind::Turn } else { CallKind::Fallback },
            offer: Arc::default(),
            prompt_changed: false,
            tool_changes: None,
            cache_breaks: Vec::new(),
            has_base: false,
            earlier_input: self.last_input,
            usage: Usage::default(),
            outcome: None,
            text: String::new(),
            answers: Vec::new(),
            subagents: Vec::new(),
            called: Vec::new(),
            approvals: Vec::new(),
            tool_calls: Vec::new(),
        }
    }

    pub(crate) fn finish(self) -> Trace {
        Trace { calls: self.calls }
    }
}

impl ModelCall {
    fn note_output(&mut self, pieces: &[Piece]) {
        self.called.extend(pieces.iter().filter_map(Piece::call).cloned());
        self.text.extend(pieces.iter().filter_map(|piece| {
            if let Piece::Text(text) = piece { Some(text.as_str()) } else { None }
        }));
    }

    fn note_wait(&mut self, id: &str, holder: &str, terms: &Terms) {
        let holder = self.called.iter().find(|call| call.id == holder);
        match holder.map(|holder| holder.waiting(id, terms).pending(self.submission)) {
            Some(Pending::Approval(approval)) => self.approvals.push(approval),
            Some(Pending::Call(call)) => self.answers.push(AnswerTrace { call, decision: None }),
            None => {}
        }
    }

    fn note_decision(&mut self, id: &str, decision: &Decision) {
        let approvals =
            self.approvals.iter_mut().map(|approval| (&approval.id, &mut approval.decision));
        let answers =
            self.answers.iter_mut().map(|AnswerTrace { call, decision }| (&call.id, decision));
        if let Some((_, slot)) = approvals.chain(answers).find(|(each, _)| *each == id) {
            *slot = Some(decision.clone());
        }
    }

    fn note_subagent(&mut self, call: &str, name: &str, child: &str) {
        if self.subagents.iter().all(|known| known.child != child) {
            self.subagents.push(SubagentTrace {
                call_id: call.into(),
                name: name.into(),
                child: child.into(),
                trace: Trace::default(),
            });
        }
    }
}
