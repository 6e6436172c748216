//! Serves an agent to chat pages that are built on Vercel's AI SDK, or on AG-UI. It needs the feature `ai-sdk` or
//! `ag-ui`.
//!
//! Each takes an [`AgentRouter`](pothook::server::AgentRouter), and keeps its access rules, limits and errors.
//! These clients post their whole history, and only what is new in it is taken.

// This module uses the public API alone, which `tests/adapters` proves.
#![cfg_attr(not(all(feature = "ai-sdk", feature = "ag-ui")), allow(dead_code))]

#[cfg(feature = "ag-ui")]
mod ag_ui;
#[cfg(feature = "ai-sdk")]
mod ai_sdk;
mod caller;
mod ids;
mod intake;
mod items;
mod posted;
mod routes;
mod run;
mod scene;

#[cfg(feature = "ag-ui")]
pub use ag_ui::AgUi;
#[cfg(feature = "ai-sdk")]
pub use ai_sdk::AiSdk;
