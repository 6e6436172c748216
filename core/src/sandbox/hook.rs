//! The hook that declares a sandbox.

use std::panic::Location;

use pothook_macros::built_in_hook as hook;

use super::{Sandbox, discovery};
use crate::hooks::use_frame;

/// Gives the model a sandbox's six tools, and tells it of the AGENTS.md and the skills in
/// `.agents/skills` there. A render has one sandbox at most, and subagents share it.
///
/// Whether there is one takes effect at the next model call. Which one it is stays the same for
/// the whole response.
///
/// ```
/// # use pothook::prelude::*;
/// use pothook::sandbox::MemorySandboxes;
///
/// #[hook]
/// fn use_scratch_space() {
///     use_sandbox(use_context::<MemorySandboxes>().get().of(&use_conversation_id()));
/// }
/// ```
#[hook]
#[track_caller]
pub fn use_sandbox(sandbox: impl Sandbox) {
    let place = Location::caller();
    use_frame().with(|declared| {
        declared.only_in_root("use_sandbox", place);
        match declared.sandbox {
            Some((_, first)) => {
                declared.declared_twice("use_sandbox", format_args!("a sandbox"), first, place)
            }
            None => {
                declared.sandbox = Some((Box::new(|| Box::pin(discovery::open(sandbox))), place))
            }
        }
    });
}
