//! A workspace for the model, with the tools `read`, `write`, `edit`, `bash`, `grep` and `glob`.
//! It needs the feature `sandbox`.
//!
//! [`MemorySandbox`] has files in memory, an emulated shell and no network. `IsolatedSandbox` runs
//! real programs on Linux, confined to a folder. `LocalSandbox` is a folder too, and **its commands
//! are not isolated**. Implement [`Sandbox`] for a container or a remote machine, and give it to
//! an agent with [`use_sandbox`](crate::use_sandbox()).

mod discovery;
mod files;
#[cfg(unix)]
mod folder;
pub(crate) mod hook;
// seccompiler is empty on big-endian processors.
#[cfg(all(target_os = "linux", target_endian = "little"))]
mod isolated;
#[cfg(unix)]
mod job;
#[cfg(unix)]
mod local;
mod memory;
mod output;
mod replacement;
mod search;
mod shared;
mod text;
mod tools;

use std::io;
use std::time::Duration;

#[cfg(all(target_os = "linux", target_endian = "little"))]
pub use isolated::IsolatedSandbox;
#[cfg(unix)]
pub use local::LocalSandbox;
pub use memory::{MemorySandbox, MemorySandboxes};
pub use output::CommandOutput;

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
    /// is dropped. It writes what the command prints to `output` as it comes.
    fn run(
        &self,
        command: &str,
        timeout: Duration,
        output: &CommandOutput,
    ) -> impl Future<Output = io::Result<Exit>> + Send;

    /// Fails if it cannot be used. It is called each time that a response opens the sandbox.
    fn ensure_usable(&self) -> impl Future<Output = io::Result<()>> + Send {
        async { self.list(".").await.map(drop) }
    }
}

/// A name in a folder.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub enum DirEntry {
    /// A regular file.
    File(String),
    /// A folder.
    Folder(String),
    /// A symbolic link, wherever it leads. Searches pass over it, and it may be a skill.
    Link(String),
}

/// How a command ended.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Exit {
    /// With this exit code. As in a shell, a signal counts as 128 plus its number.
    Code(i32),
    /// It was ended for taking too long.
    TimedOut,
}
