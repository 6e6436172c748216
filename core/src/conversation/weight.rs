//! About how much memory a fold holds, for the cache that keeps it.

use super::Fold;
use crate::base::json::memory_bytes;

/// For a turn, whatever its text.
const OVERHEAD: usize = 160;

impl Fold {
    pub(crate) fn weight(&self) -> usize {
        let values = self.state.values().chain([&self.initial_data]);
        self.transcript.len() * OVERHEAD
            + self.transcript.bytes()
            + values.map(|value| memory_bytes(value)).sum::<usize>()
            + self.queue.iter().map(|queued| queued.message.bytes()).sum::<usize>()
            + self.offer.as_ref().map_or(0, |offer| offer.prompt.len())
    }
}
