//! How much of a file or a command's output the model gets.

use std::collections::VecDeque;
use std::sync::Arc;

use parking_lot::Mutex;

pub(super) const MAX_LINES: usize = 2000;
pub(super) const MAX_BYTES: usize = 50 * 1024;

/// Takes what a command prints, and keeps the end of it, so that any amount costs the same memory.
#[derive(Clone, Debug, Default)]
pub struct CommandOutput(Arc<Mutex<(VecDeque<u8>, usize)>>);

impl CommandOutput {
    /// Adds bytes from standard output or standard error.
    pub fn write(&self, bytes: &[u8]) {
        let (tail, total) = &mut *self.0.lock();
        *total = total.saturating_add(bytes.len());
        tail.extend(&bytes[bytes.len().saturating_sub(MAX_BYTES)..]);
        tail.drain(..tail.len().saturating_sub(MAX_BYTES));
    }

    /// The last 2,000 lines or 50 KiB, after a note if there was more.
    pub fn text(&self) -> String {
        let (tail, total) = &mut *self.0.lock();
        let is_cut = tail.len() < *total;
        let text = String::from_utf8_lossy(tail.make_contiguous());
        // The cut may have fallen inside a character.
        let lines: Vec<_> = text
            .trim_start_matches(|c| is_cut && c == char::REPLACEMENT_CHARACTER)
            .lines()
            .collect();
        let shown = lines[lines.len().saturating_sub(MAX_LINES)..].join("\n");
        if is_cut || lines.len() > MAX_LINES {
            format!("[This is the end of {total} bytes of output.]\n{shown}")
        } else {
            shown
        }
    }
}
