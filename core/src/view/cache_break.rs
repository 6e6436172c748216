//! Why a model call did not start as the one before it did.

use std::fmt;

use super::ModelCall;
use crate::conversation::{BaseCause, Start};
use crate::provider::Channel;

/// A reason for which a provider had to read a request from its start again. It prints in words.
///
/// A model that takes [changes in place](crate::provider::InPlace) keeps its cache when a render differs. Its requests
/// all start with one *base*: the prompt and tools as they once were. Each later difference is a *change*, which is told
/// to the model at the point in the conversation where it happened.
#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "snake_case")]
#[non_exhaustive]
pub enum CacheBreak {
    /// The call went to another model.
    Model,
    /// The prompt changed, and the model could not be told so in place.
    Prompt,
    /// The tools changed, and the model could not be told so in place.
    Tools,
    /// History was summarised, or its tool results were shortened.
    Compaction,
    /// The current prompt and tools became the new base, since the changes had come to cost more than a
    /// fresh read, or to crowd the context window.
    Rebased,
    /// The provider refused a request with a new base or change, so the current prompt and tools became
    /// the base.
    Refused,
    /// The same model began or ceased to get changes in place, as after an upgrade, or with
    /// [`Model::without_reconciliation`](crate::Model::without_reconciliation).
    Reconciliation,
}

impl fmt::Display for CacheBreak {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(match self {
            Self::Model => "the model changed",
            Self::Prompt => "the prompt changed",
            Self::Tools => "the tools changed",
            Self::Compaction => "history was compacted",
            Self::Rebased => "changes were folded into a new base",
            Self::Refused => "the last change was refused",
            Self::Reconciliation => "reconciliation was turned on or off",
        })
    }
}

/// Follows the start of a conversation's requests from one call to the next.
#[derive(Default)]
pub(super) struct StartWatch {
    model: Option<String>,
    pub(super) is_compacted: bool,
    /// Whether the last request differs from the plain way to write it.
    is_reconciled: bool,
}

impl StartWatch {
    pub(super) fn breaks(&mut self, call: &ModelCall, start: Option<&Start>) -> Vec<CacheBreak> {
        let (was_reconciled, is_compacted) =
            (self.is_reconciled, std::mem::take(&mut self.is_compacted));
        let (cause, is_reconciled) = match start {
            None => (Some(BaseCause::Missing), false),
            Some(Start::Kept) => (None, was_reconciled),
            Some(Start::Changed(_)) => (None, true),
            Some(Start::Based(base)) => {
                (Some(base.cause), base.channel == Channel::Blocks && !base.tools.is_empty())
            }
        };
        self.is_reconciled = is_reconciled;
        let Some(model) = self.model.replace(call.model().into()) else { return Vec::new() };
        let (is_new_model, is_plain) = (model != call.model(), cause == Some(BaseCause::Missing));
        let is_switched =
            is_plain && (was_reconciled || is_reconciled) && !is_new_model && !is_compacted;
        let breaks = [
            (is_new_model, CacheBreak::Model),
            (is_plain && call.prompt_changed(), CacheBreak::Prompt),
            (
                is_plain && call.tools_changed() || cause == Some(BaseCause::Tools),
                CacheBreak::Tools,
            ),
            (is_compacted, CacheBreak::Compaction),
            (cause == Some(BaseCause::Outgrown), CacheBreak::Rebased),
            (cause == Some(BaseCause::Refused), CacheBreak::Refused),
            (is_switched, CacheBreak::Reconciliation),
        ];
        breaks.into_iter().filter_map(|(applies, cause)| applies.then_some(cause)).collect()
    }
}
