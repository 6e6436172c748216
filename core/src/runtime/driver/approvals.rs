//! Holds a batch back until each call that needs it has a decision.

use super::{Driver, Halt};
use crate::approval::{Approval, Decision};
use crate::conversation::{Clearance, Phase, Record, Response};
use crate::error::{Error, ErrorKind};
use crate::failure::Failure;
use crate::ids::SubmissionId;

impl Driver<'_> {
    /// Asks for the approvals that the batch lacks, and returns whether it may start.
    pub(super) fn screen_batch(&mut self) -> Result<bool, Halt> {
        let response = self.response()?;
        let (Phase::Tools(batch), Some(render)) = (&response.phase, &self.render) else {
            return Ok(false);
        };
        let mut records = Vec::new();
        for (index, slot) in batch
            .open_calls()
            .filter(|(_, slot)| !batch.has_started && slot.clearance == Clearance::Unasked)
        {
            let (call, Ok(tool)) = (&slot.call, render.tool(&slot.call.name)) else { continue };
            let refuse = |failure| Record::call_failed(&call.id, failure);
            records.extend(match tool.needs_approval(&call.input) {
                _ if call.defect.is_some() => None,
                Ok(false) => None,
                Ok(true) if self.child.is_some() => Some(refuse(Failure::message(
                    "this call needs approval, which a subagent cannot get",
                ))),
                Ok(true) => Some(Record::ApprovalRequested {
                    response: response.id,
                    id: self.call_key(response, index),
                    call: call.id.clone(),
                }),
                Err(failure) => Some(refuse(failure)),
            });
        }
        let may_start = records.is_empty();
        self.journal.stage_all(records);
        Ok(may_start)
    }

    pub(super) fn pending_approvals(&self) -> Vec<Approval> {
        let Some(response) = &self.journal.fold().response else { return Vec::new() };
        let approval = |(id, call)| Approval::of(id, self.submission_id(response.id), call);
        response.pending_approvals().map(approval).collect()
    }

    pub(super) fn decide(&mut self, id: String, decision: Decision) -> Result<(), Error> {
        if SubmissionId::of_key(&id).is_none_or(|submission| submission.uid != self.journal.uid()) {
            return Err(Error::public(
                ErrorKind::NotFound,
                format!("this conversation has no approval {id:?}"),
            ));
        }
        let find = |response: &Response| {
            response
                .pending_approvals()
                .find(|(pending, _)| *pending == id)
                .map(|(_, call)| (response.id, call.id.clone()))
        };
        let Some((response, call)) = self.journal.fold().response.as_ref().and_then(find) else {
            let text =
                format!("{id:?} is not waiting for a decision: it has had one, or was aborted");
            return Err(Error::public(ErrorKind::Conflict, text));
        };
        let denial = decision.reason().map(|reason| {
            Failure::message(format!("the call was denied, and was not run: {reason}"))
        });
        self.journal.stage(Record::Decided { response, id, call: call.clone(), decision });
        self.journal.stage_all(denial.map(|failure| Record::call_failed(&call, failure)));
        Ok(())
    }
}
