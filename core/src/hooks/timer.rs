//! The hook that makes an agent act in time.

use std::panic::Location;

use pothook_macros::built_in_hook as hook;

use super::use_frame;
use crate::agent::render::Declarations;
use crate::base::message::Signal;
use crate::base::timer::{Timer, TimerDefinition};

const MAX_SIGNAL_BYTES: usize = 64 << 10;

/// Sends this conversation `signal` when `timer` says so, for as long as it is declared.
///
/// At each settlement, timers are compared by name with a render of the final state. A new one starts,
/// one whose time or signal has changed starts again, and one that is gone never fires. Each firing
/// happens once, across crashes and replicas, as soon as the conversation has no other work.
///
/// ```
/// # use pothook::prelude::*;
/// use std::time::Duration;
///
/// #[hook]
/// fn use_follow_up(is_open: bool) {
///     if is_open {
///         use_timer("nudge", Timer::idle(Duration::from_hours(24)), Signal::new("nudge", "Ask whether it is solved."));
///     }
///     use_timer("digest", Timer::cron("0 9 * * MON-FRI", "Europe/Paris"), Signal::new("digest", "Sum up the news."));
/// }
/// ```
#[hook]
#[doc(alias("use_interval", "use_timeout", "use_schedule", "use_cron"))]
#[track_caller]
pub fn use_timer(name: impl Into<String>, timer: Timer, signal: Signal) {
    let (name, place) = (name.into(), Location::caller());
    let problem = if signal.bytes() > MAX_SIGNAL_BYTES {
        Some(format!("its signal may have {MAX_SIGNAL_BYTES} bytes at most"))
    } else {
        timer.0.check().err().or_else(|| signal.check().err().map(|error| error.to_string()))
    };
    use_frame().with(|declared| {
        declared.only_in_root("use_timer", place);
        let earlier = declared.plans.timers.iter().map(|(name, _, place)| (name, *place));
        declared.problems.extend(Declarations::check_name("use_timer", &name, place, earlier));
        declared.problems.extend(
            problem.map(|problem| {
                format!("`use_timer` at {place} cannot declare {name:?}: {problem}")
            }),
        );
        declared.plans.timers.push((name, TimerDefinition { schedule: timer.0, signal }, place));
    });
}
