//! Tells a model call what is new in its render: by signals, or as a change in place.

use super::StepContext;
use crate::base::message::Signal;
use crate::conversation::{
    BaseCause, CatalogStamps, ModelTurn, Occasion, Origin, Record, Start, ToolStamp,
};
use crate::provider::Request;
use crate::runtime::cache_watch::Culprit;

/// What a render has besides its request.
pub(super) struct Extras {
    /// The model that it asked for.
    pub asked: String,
    pub catalog: CatalogStamps,
    pub notices: Vec<Signal>,
}

/// Gives the request its turns, and returns the records that start the call.
pub(super) fn offer(
    turn: &ModelTurn,
    request: &mut Request,
    extras: Extras,
    cx: &StepContext<'_>,
) -> Vec<Record> {
    let (Extras { asked, catalog, notices }, before) = (extras, turn.last_offer.as_deref());
    let hosted = request.hosted_tools().iter().map(ToolStamp::of_hosted);
    let tools: Vec<_> = request.tools().iter().map(ToolStamp::of).chain(hosted).collect();
    let announcements = before
        .map(|before| before.announcements(request.prompt(), &tools, &catalog))
        .unwrap_or_default();
    let signals = [&notices[..], &announcements].concat();
    request.turns = turn.transcript.turns(&signals);
    request.stem = Some(turn.transcript.stem.clone());
    let occasion = Occasion {
        request,
        transcript: &turn.transcript,
        last_prompt: before.map_or("", |before| &before.prompt),
        announcements: announcements.len(),
        has_overflowed: turn.overflow.is_some(),
    };
    let (reconciliation, reconciled) = turn.told.reconcile(&occasion).unzip();
    request.reconciled = reconciled;

    let (response, model, prompt) = (turn.scene.response, request.model_spec(), request.prompt());
    if let Some(before) = before {
        let culprit = match reconciliation.as_ref().map(|reconciliation| &reconciliation.start) {
            Some(Start::Based(base)) if base.cause == BaseCause::Tools => Some(Culprit::Tools),
            Some(Start::Based(base)) if base.cause == BaseCause::Outgrown => {
                Culprit::of(before, prompt, &tools)
            }
            Some(_) => None,
            None => Culprit::of(before, prompt, &tools),
        };
        cx.shared.cache_watch.observe(&cx.agent.name, culprit, before, prompt, &tools);
    }
    let called = Record::Called {
        response,
        model: model.into(),
        asked: (asked != model).then_some(asked),
        prompt: before.is_none_or(|before| before.prompt != prompt).then(|| prompt.into()),
        tools: before.is_none_or(|before| before.tools != tools).then_some(tools),
        catalog: before
            .map_or(catalog != CatalogStamps::default(), |before| before.catalog != catalog)
            .then_some(catalog),
        reconciliation: reconciliation.map(Box::new),
    };
    let signals = signals.into_iter().map(|signal| Record::Signal {
        response,
        signal,
        origin: Origin::Runtime,
    });
    signals.chain([called]).collect()
}
