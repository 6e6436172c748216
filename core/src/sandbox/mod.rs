//! A workspace for the model, with the tools `read`, `write`, `edit`, `bash`, `grep` and `glob`.
//!
//! [`MemorySandbox`] has files in memory, an emulated shell and no network. `LocalSandbox` is a
//! folder on this machine, and **its commands are not isolated**. Implement [`Sandbox`] for a
//! container or a remote machine.

mod discovery;
mod files;
#[cfg(unix)]
mod local;
mod memory;
mod output;
mod search;
mod tools;

use std::io;
use std::panic::Location;
use std::time::Duration;

use pothook_macros::built_in_hook as hook;

#[cfg(unix)]
pub use local::LocalSandbox;
pub use memory::{MemorySandbox, MemorySandboxes};
pub use output::CommandOutput;

use crate::hooks::use_frame;

/// The file tools hold a file whole in memory.
const MAX_FILE_BYTES: usize = 32 << 20;

/// Files and a shell. The model chooses the paths, so an implementation must keep them inside.
/// A relative path starts at the working folder, which is `.`.
pub trait Sandbox: Send + Sync + 'static {
    /// A whole file.
    fn read(&self, path: &str) -> impl Future<Output = io::Result<Vec<u8>>> + Send;

    /// Replaces a file, creating it and its folders as needed.
    fn write(&self, path: &str, content: &[u8]) -> impl Future<Output = io::Result<()>> + Send;

    /// What is in a folder, in any order.
    fn list(&self, path: &str) -> impl Future<Output = io::Result<Vec<DirEntry>>> + Send;

    /// Runs a shell command in the working folder, and ends it after `timeout` or when the future
    /// is dropped. It writes what the command prints to `output` as it comes, and returns the exit
    /// code, or `None` for a timeout.
    fn run(
        &self,
        command: &str,
        timeout: Duration,
        output: &CommandOutput,
    ) -> impl Future<Output = io::Result<Option<i32>>> + Send;
}

/// A name in a folder. Searches do not follow links, so leave those out.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DirEntry {
    /// A regular file.
    File(String),
    /// A folder.
    Folder(String),
}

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
