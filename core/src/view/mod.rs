//! What people see of a log: its history, one submission's events and reply, and the trace.

mod cache_break;
mod event;
mod exchange;
mod exchanges;
mod history;
#[cfg(feature = "server")]
mod outline;
mod part;
mod reply;
mod runtime_event;
mod serialise;
#[cfg(feature = "cli")]
mod timeline;
mod trace;
mod trace_table;
mod tracer;
mod update;

pub use cache_break::CacheBreak;
pub use event::Event;
pub(crate) use event::{Follower, Progress, Sighting};
pub use exchange::Exchange;
pub(crate) use exchanges::{Exchanges, Task};
pub use history::{Entry, History, Role};
#[cfg(feature = "server")]
pub(crate) use history::{EntryId, Purpose, Settlement};
#[cfg(feature = "server")]
pub(crate) use outline::Outline;
pub use part::{Part, ToolState};
pub use reply::Reply;
pub(crate) use runtime_event::Narrator;
pub use runtime_event::{RuntimeEvent, RuntimeEventKind};
#[cfg(feature = "cli")]
pub(crate) use timeline::Timeline;
pub use trace::{AnswerTrace, CallKind, ModelCall, SubagentTrace, Trace};
pub(crate) use tracer::Tracer;
#[cfg(feature = "server")]
pub(crate) use update::{TextKind, Update, updates};
