//! Tests for agents that need no key and no network.
//!
//! [`render`] runs an agent function once, to assert on its prompt, model and tools, or to call a
//! tool. [`ScriptedModel`] plays the model for a real [`Runtime`](crate::Runtime).

mod render;
mod script;
mod scripted_model;

pub use render::{Rendered, TestRender, ToolRun, call_tool, render};
pub use script::{Answer, Hold};
pub use scripted_model::{RecordedRequest, ScriptedModel};
