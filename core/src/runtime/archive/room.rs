//! How much of a conversation may still be read into memory.

use std::io::{self, Write};

use crate::base::error::Error;
use crate::conversation::Commit;

pub(super) const MAX_BYTES: usize = 1 << 30;

/// It counts records and files as an export writes them, so whatever can be exported can be forked.
pub(super) struct Room(pub(super) usize);

impl Room {
    pub(super) fn take(&mut self, commit: &Commit) -> Result<(), Error> {
        serde_json::to_writer(&mut *self, &commit.records).map_err(|_| too_large())?;
        let in_base64 = commit.files.iter().map(|file| file.len().div_ceil(3) * 4);
        self.0 = self.0.checked_sub(in_base64.sum()).ok_or_else(too_large)?;
        Ok(())
    }
}

impl Write for Room {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0 = self.0.checked_sub(bytes.len()).ok_or(io::ErrorKind::FileTooLarge)?;
        Ok(bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

pub(super) fn too_large() -> Error {
    Error::invalid(format!(
        "a conversation may have {} GiB at most, with its subagents and files, to be exported, imported or forked",
        MAX_BYTES >> 30
    ))
}
