//! The built-in hooks. They go through the same expansion as anyone's.

mod data;
mod declarations;
mod event_contexts;
mod events;
mod inputs;
mod resources;
mod state;

pub use data::{DataWriter, use_data_writer};
pub use declarations::{use_instruction, use_model, use_tool};
pub(crate) use event_contexts::Appended;
pub use event_contexts::{AgentFinishContext, AgentStartContext, ResponseContext, ToolCallInfo};
pub(crate) use events::{AsyncCallback, Callbacks, MetadataCallback};
pub use events::{use_agent_finish, use_agent_start, use_response_finish, use_response_start};
pub use inputs::{
    Dispatcher, use_context, use_conversation_id, use_delivery, use_dispatch_message,
    use_initial_data,
};
pub use resources::{use_skill, use_subagent};
pub use state::{Setter, use_persistent_state};

use crate::render::Frame;

/// The one hook written by hand: `use_frame()` is how the others reach the render.
#[expect(non_camel_case_types, reason = "a hook's twin has the hook's name")]
pub(crate) enum use_frame {}

impl use_frame {
    pub(crate) fn call(frame: Frame) -> Frame {
        frame
    }
}
