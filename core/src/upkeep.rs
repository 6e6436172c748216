//! What whoever runs an application looks at: what waits, what is due, and what has gone wrong.
//!
//! A [`Runtime`] gives each of these across its conversations, for an operator's page or a script before a deploy. The first
//! three cover only the agents that are registered with it, and `check` names the conversations of any other.
//!
//! | To find | Call | It gives |
//! |---|---|---|
//! | the calls that wait for a person | [`Runtime::inbox`] | an [`InboxPage`] |
//! | the timers that have yet to fire | [`Runtime::timers`] | each [`DueTimer`] |
//! | the callbacks that were given up on | [`Runtime::dead_letters`] | each [`DeadLetter`], to send again or discard |
//! | damage in the database | [`Runtime::verify`] | each [`Finding`] |
//! | the conversations that today's code would fail | [`Runtime::check`] | each [`Finding`] |
//!
//! [`Runtime::backup`] and [`Runtime::delete_idle`] look after the database itself.

#[cfg(doc)]
use crate::runtime::Runtime;
pub use crate::runtime::{DeadLetter, DueTimer, Finding, InboxEntry, InboxListing, InboxPage};
