//! How often, and how soon, a failed model call is made again.

use std::time::Duration;

use backon::{BackoffBuilder, ExponentialBuilder};

/// The policy for model calls that fail in a way that may pass: rate limits, server errors, broken
/// connections and stalled streams.
#[derive(Clone, Debug)]
#[must_use]
pub struct Retry {
    max_retries: u32,
    first_delay: Duration,
    max_delay: Duration,
}

impl Default for Retry {
    fn default() -> Self {
        Self {
            max_retries: 5,
            first_delay: Duration::from_millis(500),
            max_delay: Duration::from_mins(1),
        }
    }
}

impl Retry {
    /// Five retries in a row, after half a second at first and doubling, with jitter.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the number of retries in a row. Zero turns them off.
    pub fn max_retries(self, max_retries: u32) -> Self {
        Self { max_retries, ..self }
    }

    /// Sets the wait before the first retry.
    pub fn first_delay(self, first_delay: Duration) -> Self {
        Self { first_delay, ..self }
    }

    /// Sets the longest wait, by default a minute. A provider that asks for more is given up on.
    pub fn max_delay(self, max_delay: Duration) -> Self {
        Self { max_delay, ..self }
    }

    /// The wait before the next try, or `None` to give up.
    pub(super) fn delay(&self, retries_so_far: u32, asked: Option<Duration>) -> Option<Duration> {
        if retries_so_far >= self.max_retries || asked.is_some_and(|asked| asked > self.max_delay) {
            return None;
        }
        let schedule = ExponentialBuilder::new()
            .with_min_delay(self.first_delay)
            .with_max_delay(self.max_delay);
        let backoff =
            || schedule.with_jitter().without_max_times().build().nth(retries_so_far as usize);
        asked.or_else(backoff).map(|delay| delay.min(self.max_delay))
    }
}
