//! About how much memory a fold holds, for the cache that keeps it.

use super::Fold;
use crate::base::json::memory_bytes;

/// For a turn, whatever its text.
const OVERHEAD: usize = 160;

impl Fold {
    pub(crate) fn weight(&self) -> usize {
        let turns = (0..self.transcript.len()).filter_map(|index| self.transcript.turn(index));
        let values = self.state.values().chain([&self.initial_data]);
        turns.map(|turn| OVERHEAD + turn.bytes()).sum::<usize>()
            + values.map(|value| memory_bytes(value)).sum::<usize>()
            + self.queue.iter().map(|queued| queued.message.bytes()).sum::<usize>()
            + self.offer.as_ref().map_or(0, |offer| offer.prompt.len())
    }
}
