//! What one caller is to see of a conversation at one moment.

use std::ops::RangeInclusive;

use pothook::server::Action;
use pothook::{Approval, Exchange, PendingCall, SubmissionId, Watch};

use super::caller::Caller;

/// The exchanges that a stream is about.
pub(super) type Span = RangeInclusive<SubmissionId>;

#[derive(Clone, Copy)]
pub(super) struct Scene<'a> {
    pub(super) watch: &'a Watch,
    pub(super) caller: &'a Caller,
    pub(super) span: Option<&'a Span>,
    pub(super) powers: Powers,
}

/// A caller is asked only about what it may resolve. For the rest it waits, as it does for a slow tool.
#[derive(Clone, Copy, Default)]
pub(super) struct Powers {
    /// `None` until it matters: a call waits, or a subagent's approval could be shown.
    decides: Option<bool>,
    answers: Option<bool>,
}

impl Powers {
    /// Asks about those that have come to matter.
    pub(super) async fn learn(mut self, caller: &Caller, watch: &Watch) -> Self {
        let has_nested = |exchange: &Exchange| {
            exchange.approvals().iter().any(|each| each.subagent_name().is_some())
        };
        let waiting = waiting(watch);
        if self.decides.is_none()
            && (waiting.into_iter().flat_map(undecided).next().is_some()
                || watch.exchanges().iter().any(has_nested))
        {
            self.decides = Some(caller.may(Action::Decide).await.is_ok());
        }
        if self.answers.is_none() && waiting.is_some_and(|each| !each.pending_calls().is_empty()) {
            self.answers = Some(caller.may(Action::Answer).await.is_ok());
        }
        self
    }

    pub(super) fn decides(self) -> bool {
        self.decides != Some(false)
    }

    pub(super) fn answers(self) -> bool {
        self.answers != Some(false)
    }
}

impl<'a> Scene<'a> {
    /// The whole conversation, for its history.
    pub(super) async fn still(caller: &'a Caller, watch: &'a Watch) -> Self {
        Self { watch, caller, span: None, powers: Powers::default().learn(caller, watch).await }
    }

    pub(super) fn spanned(self) -> &'a [Exchange] {
        let (all, Some(span)) = (self.watch.exchanges(), self.span) else { return &[] };
        let start = all.partition_point(|each| each.submission_id() < *span.start());
        let end = all.partition_point(|each| each.submission_id() <= *span.end());
        all.get(start..end).unwrap_or_default()
    }

    pub(super) fn subagent(
        self,
        exchange: &Exchange,
        call: &str,
    ) -> Option<(&'a str, &'a Exchange)> {
        self.watch.subagent(exchange, call).filter(|_| self.caller.reading.shows_subagents())
    }

    /// What the caller is asked to decide.
    pub(super) fn approvals(self) -> impl Iterator<Item = &'a Approval> {
        waiting(self.watch).filter(|_| self.powers.decides()).into_iter().flat_map(undecided)
    }

    /// What the caller is asked to answer.
    pub(super) fn calls(self) -> &'a [PendingCall] {
        waiting(self.watch).filter(|_| self.powers.answers()).map_or(&[], Exchange::pending_calls)
    }

    pub(super) fn attachment_url(self, id: &str) -> String {
        format!("{}/attachments/{id}", self.caller.url)
    }
}

pub(super) fn unsettled(watch: &Watch) -> impl DoubleEndedIterator<Item = &Exchange> {
    let all = watch.exchanges();
    // Submissions settle in order.
    let start = all.iter().rposition(|each| each.outcome().is_some()).map_or(0, |last| last + 1);
    all[start..].iter()
}

/// The exchange whose calls wait.
pub(super) fn waiting(watch: &Watch) -> Option<&Exchange> {
    unsettled(watch)
        .find(|each| !each.pending_calls().is_empty() || undecided(each).next().is_some())
}

pub(super) fn undecided(exchange: &Exchange) -> impl Iterator<Item = &Approval> {
    exchange.approvals().iter().filter(|approval| approval.decision().is_none())
}
