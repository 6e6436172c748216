//! A tool call that the model is still writing.

use serde::Serialize;

/// Text of a call's input, for a message that [asks for it](crate::Message::with_previews). It is for
/// show: the call that runs can have a repaired input, and a broken answer makes no call at all.
#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
pub struct Preview {
    pub(crate) call_id: String,
    pub(crate) tool: String,
    pub(crate) text: String,
}

impl Preview {
    /// The id that the call will have.
    pub fn call_id(&self) -> &str {
        &self.call_id
    }

    /// The tool's name.
    pub fn tool(&self) -> &str {
        &self.tool
    }

    /// JSON that may be unfinished.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// Its text goes on from that of the same call.
    pub(crate) fn append_to(self, previews: &mut Vec<Self>) {
        match previews.iter_mut().rfind(|earlier| earlier.call_id == self.call_id) {
            Some(earlier) => earlier.text += &self.text,
            None => previews.push(self),
        }
    }
}
