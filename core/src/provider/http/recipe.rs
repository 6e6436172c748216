//! All that an endpoint brings to the writing of one request, so that a large one can be written on another thread.

use super::decoder::Prepared;
use super::draft::{Draft, Seals, StemSlot};
use super::protocol::Wire;
use super::seal::Provenance;
use super::{chat, converse, gemini, messages, responses};
use crate::base::heavy;
use crate::base::model::ExtraBody;
use crate::provider::dialect::{Dialect, ThinkingTags};
use crate::provider::{Channel, ProviderError, Request};

/// A few milliseconds of work.
const HEAVY_BYTES: usize = 2 << 20;

pub(super) struct Recipe {
    pub wire: Wire,
    pub dialect: Dialect,
    pub channel: Option<Channel>,
    /// As this server calls it.
    pub model: String,
    pub extra_body: ExtraBody,
    pub seals: Seals,
}

/// A body, and what its headers and its answer need to know of it.
pub(super) struct Written {
    pub prepared: Prepared,
    pub provenance: Provenance,
    pub has_seals: bool,
    pub awaits_blocks: bool,
    pub affinity_header: Option<&'static str>,
    pub tags: ThinkingTags,
}

impl Recipe {
    pub(super) async fn write(self, request: &Request) -> Result<Written, ProviderError> {
        let (turns, bytes) = request.stem.as_ref().map(StemSlot::turns).unwrap_or_default();
        let rest = request.turns.iter().skip(turns).map(|turn| turn.bytes());
        if bytes + rest.sum::<usize>() < HEAVY_BYTES {
            return self.write_now(request);
        }
        // The thread outlives an abort, and must then leave nothing with the conversation.
        let stem = request.stem.as_ref().map(StemSlot::detach);
        let copy = Box::new(Request { stem: stem.clone(), ..request.clone() });
        let written = heavy::run(true, move || self.write_now(&copy)).await;
        if let (Some(slot), Some(grown)) = (&request.stem, &stem) {
            slot.refill(grown);
        }
        written.map_err(|error| ProviderError::transient(error.to_string()))?
    }

    pub(super) fn draft<'a>(&'a self, request: &'a Request) -> Result<Draft<'a>, ProviderError> {
        // An author's provider may pass on a request that was made for another server.
        let reconciled = request
            .reconciled
            .as_ref()
            .filter(|reconciled| Some(reconciled.channel) == self.channel);
        let server = (self.wire, self.dialect.clone());
        Draft::new(request, reconciled, server, &self.model, &self.extra_body, self.seals)
    }

    pub(super) fn write_now(self, request: &Request) -> Result<Written, ProviderError> {
        let draft = self.draft(request)?;
        let prepared = match self.wire {
            Wire::ChatCompletions => chat::prepare(&draft),
            Wire::Responses => responses::prepare(&draft),
            Wire::Messages => messages::prepare(&draft),
            Wire::GenerateContent => gemini::prepare(&draft),
            Wire::Converse => converse::prepare(&draft),
        };
        let written = Written {
            prepared,
            provenance: draft.history.provenance,
            has_seals: draft.history.has_seals(),
            awaits_blocks: draft.tools.awaits_blocks,
            affinity_header: draft.dialect.affinity_header,
            tags: draft.dialect.thinking_tags,
        };
        draft.leave_stem(&written.prepared.body);
        Ok(written)
    }
}
