//! The runtime through its public API, in one binary so that it links once.

mod approval_changes;
mod approvals;
mod around_model;
mod around_tool;
mod attachments;
mod both_stores;
mod budgets;
#[cfg(all(feature = "slack", feature = "github", feature = "webhooks"))]
mod channels;
mod check;
mod client_tools;
mod compaction;
mod contract;
mod crash_property;
mod damage;
mod event_hooks;
mod exports;
mod fixture;
mod following;
mod forks;
mod format_2;
mod front_ends;
mod http_client;
mod http_provider;
#[cfg(all(feature = "sandbox", target_os = "linux"))]
mod isolation;
mod joining;
mod kit;
mod large_values;
mod layers;
mod local_model;
#[cfg(feature = "mcp")]
mod mcp;
mod mcp_server;
mod messages;
mod model_faults;
mod observability;
mod outbox;
mod overload;
mod paging;
mod policies;
mod postgres;
mod protocol;
mod reach;
mod recovery;
mod render_rules;
mod repairs;
mod replay;
#[cfg(all(feature = "sandbox", unix))]
mod sandbox;
mod server_safety;
mod serving;
mod sizes;
mod skills;
mod steps;
mod storage;
mod subagents;
mod support;
mod timers;
mod timing;
mod tools;
mod typed;
mod upkeep;
mod vendors;
mod wait_property;
mod wait_routes;
mod waits;
mod watching;
#[cfg(all(feature = "sandbox", unix))]
mod workspace_files;
