//! Puts a request's JSON together.

use std::ops::Range;

use bytes::Bytes;
use serde::Serialize;
use serde_json::Value;

use super::{Draft, Past, files, without_blanks};

/// For the settings and the newest turns, in most requests.
const SPARE_BYTES: usize = 2 << 10;

pub(in crate::provider::http) struct Body {
    pub bytes: Bytes,
    /// The part that the next request can keep.
    pub(super) stem: Range<usize>,
    pub(super) capacity: usize,
}

impl<'a> Draft<'a> {
    /// Merges the author's fields into the settings, and puts the history last, so that one request
    /// starts with the bytes of the one before. The history is `opening`, and what `write` makes of each stretch of turns.
    pub(in crate::provider::http) fn body<'d, T: Serialize>(
        &'d self,
        settings: Value,
        history_key: &str,
        opening: &[T],
        write: impl Fn(&'d [Past<'a>]) -> Vec<T>,
    ) -> Body {
        let mut settings = without_blanks(settings);
        self.providers_fields.apply(&mut settings);
        self.request.model.extra_body.apply(&mut settings);
        let (closed, open) = self.history.stretches();
        let mut json = Json(Vec::with_capacity(SPARE_BYTES));
        json.0.push(b'{');
        for (key, value) in settings.as_object().into_iter().flatten() {
            json.add(key, b':');
            json.add(value, b',');
        }
        json.add(history_key, b':');
        json.0.push(b'[');
        let files = files::Files::of(self.history.unwritten(self.request));
        json.add_items(opening, &files);
        let start = json.0.len();
        if let Some(stem) = &self.history.stem {
            stem.write_after(&mut json.0);
        }
        if !closed.is_empty() {
            json.add_items(&write(closed), &files);
        }
        let end = json.0.len();
        json.add_items(&write(open), &files);
        let stem = if json.0.len() > end { start..end } else { 0..0 };
        json.0.pop_if(|last| *last == b',');
        json.0.extend(b"]}");
        // A stem keeps an eighth of its length to grow into, and no more.
        json.0.shrink_to(json.0.len() + stem.len() / 8);
        Body { capacity: json.0.capacity(), bytes: json.0.into(), stem }
    }
}

struct Json(Vec<u8>);

impl Json {
    fn add(&mut self, value: &(impl Serialize + ?Sized), then: u8) {
        let written = serde_json::to_writer(&mut self.0, value);
        debug_assert!(written.is_ok(), "JSON with string keys always serialises");
        self.0.push(then);
    }

    fn add_items(&mut self, items: &[impl Serialize], files: &files::Files<'_>) {
        let start = self.0.len();
        for item in items {
            self.add(item, b',');
        }
        files.fill_in(&mut self.0, start);
    }
}
