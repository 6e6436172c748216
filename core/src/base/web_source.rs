//! A page that a search has found.

use serde::Serialize;

/// A web page that an answer draws on. It serialises as its `url` and `title`.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct WebSource {
    pub(crate) url: String,
    pub(crate) title: String,
}

impl WebSource {
    /// Its address, which is always HTTP or HTTPS.
    pub fn url(&self) -> &str {
        &self.url
    }

    /// Its title, which may be empty.
    pub fn title(&self) -> &str {
        &self.title
    }
}
