//! The runtime through its public API, in one binary so that it links once.

mod compaction;
mod crash_property;
mod event_hooks;
mod fixture;
mod http_client;
mod http_provider;
mod kit;
mod local_model;
mod messages;
mod model_faults;
mod protocol;
mod recovery;
mod render_rules;
mod server_safety;
mod storage;
mod support;
mod timing;
mod tools;
