//! Where a provider writes its answer.

use std::sync::Arc;

use parking_lot::Mutex;
use tokio::sync::Notify;

use super::ToolCall;
use crate::usage::{Rates, Usage};

/// Takes an answer piece by piece. Text reaches clients as it comes, and tool calls at the end.
#[derive(Clone, Debug)]
pub struct Output(Arc<Buffer>);

#[derive(Debug, Default)]
struct Buffer {
    written: Mutex<(Vec<Fragment>, Option<Usage>)>,
    has_grown: Notify,
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fragment {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
    Seal(String),
}

/// Why an answer ended. Whether it has tool calls is seen from the output, not from this.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum StopReason {
    /// The model had finished.
    End,
    /// The output limit cut it off.
    OutputLimit,
    /// The model, or a filter, declined for this reason.
    Refusal(String),
}

impl Output {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Adds to the answer's text.
    pub fn text(&self, text: &str) {
        let fragments = &mut self.0.written.lock().0;
        match fragments.last_mut() {
            Some(Fragment::Text(open)) => open.push_str(text),
            _ => fragments.push(Fragment::Text(text.into())),
        }
        self.0.has_grown.notify_one();
    }

    /// Adds to what the model shows of its thinking.
    pub fn reasoning(&self, text: &str) {
        let fragments = &mut self.0.written.lock().0;
        match fragments.last_mut() {
            Some(Fragment::Reasoning(open)) => open.push_str(text),
            _ => fragments.push(Fragment::Reasoning(text.into())),
        }
        self.0.has_grown.notify_one();
    }

    /// Adds a whole tool call. Pass the arguments as they came: the runtime deals with broken
    /// JSON, and replaces an id that is empty or taken.
    pub fn tool_call(
        &self,
        id: impl Into<String>,
        name: impl Into<String>,
        arguments: impl Into<String>,
    ) {
        let call = ToolCall { id: id.into(), name: name.into(), arguments: arguments.into() };
        self.0.written.lock().0.push(Fragment::Call(call));
    }

    /// Ends the text, reasoning or call just written with a token, such as a signature, that comes
    /// back as [`Block::seal`](super::Block::seal) in later requests. Clients never see it.
    pub fn seal(&self, token: impl Into<String>) {
        self.0.written.lock().0.push(Fragment::Seal(token.into()));
    }

    /// Reports the call's tokens, in place of any earlier report.
    pub fn usage(&self, usage: Usage) {
        self.0.written.lock().1 = Some(usage);
    }

    pub(crate) async fn has_grown(&self) {
        self.0.has_grown.notified().await;
    }

    /// A call counts only once its answer has ended well, and what follows it keeps its place.
    pub(crate) fn take_until_first_call(&self) -> Vec<Fragment> {
        let fragments = &mut self.0.written.lock().0;
        let end = fragments
            .iter()
            .position(|fragment| matches!(fragment, Fragment::Call(_)))
            .unwrap_or(fragments.len());
        fragments.drain(..end).collect()
    }

    pub(crate) fn finish(self, rates: Option<&Rates>) -> (Vec<Fragment>, Usage) {
        let (fragments, usage) = std::mem::take(&mut *self.0.written.lock());
        (fragments, usage.map(|usage| usage.priced(rates)).unwrap_or_default())
    }
}
