//! Files go into a request last, and straight as base64. Through a `Value` they would be copied and scanned many times.

use std::collections::HashMap;
use std::io::Write;
use std::sync::LazyLock;

use base64::engine::general_purpose::STANDARD;
use base64::write::EncoderWriter;
use uuid::Uuid;

use crate::base::message::Attachment;
use crate::provider::Turn;

/// No text can hold it, since it is random and never leaves the process.
static MARK: LazyLock<String> = LazyLock::new(|| Uuid::new_v4().simple().to_string());

fn name_of(file: &Attachment) -> String {
    format!("{:p}-{}", file.data.as_ptr(), file.data.len())
}

/// What stands for the base64 of one of the request's files, until [`Files::fill_in`].
pub(in crate::provider::http) fn placeholder(file: &Attachment) -> String {
    format!("{0}{1}{0}", *MARK, name_of(file))
}

/// The data of some turns' files, by the names in their placeholders.
pub(super) struct Files<'a>(HashMap<String, &'a [u8]>);

impl<'a> Files<'a> {
    pub(super) fn of(turns: impl Iterator<Item = &'a Turn>) -> Self {
        Self(turns.flat_map(Turn::files).map(|file| (name_of(file), file.data())).collect())
    }

    /// Replaces the placeholders from `start` on.
    pub(super) fn fill_in(&self, json: &mut Vec<u8>, start: usize) {
        if self.0.is_empty() {
            return;
        }
        let written = json.split_off(start);
        for (index, part) in String::from_utf8_lossy(&written).split(MARK.as_str()).enumerate() {
            match self.0.get(part).filter(|_| index % 2 == 1) {
                Some(data) => {
                    json.reserve(data.len().div_ceil(3) * 4 + written.len());
                    // Writing to memory cannot fail.
                    let mut encoder = EncoderWriter::new(&mut *json, &STANDARD);
                    let _ = encoder.write_all(data).and_then(|()| encoder.finish().map(drop));
                }
                None => json.extend_from_slice(part.as_bytes()),
            }
        }
    }
}
