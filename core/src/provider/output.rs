//! Where a provider writes its answer.

use std::sync::Arc;

use parking_lot::Mutex;
use serde::{Deserialize, Serialize};
use tokio::sync::Notify;

use super::ToolCall;
use super::dialect::ThinkingTags;
use super::thinking_tags::TagReader;
use crate::base::preview::Preview;
use crate::base::usage::{Rates, Usage};
use crate::base::web_source::WebSource;

const MAX_SOURCES: usize = 500;

/// Takes an answer piece by piece. Text reaches clients as it comes, and tool calls at the end.
#[derive(Clone, Debug)]
pub struct Output(Arc<Buffer>);

#[derive(Debug, Default)]
struct Buffer {
    written: Mutex<Written>,
    has_grown: Notify,
}

#[derive(Debug, Default)]
pub(crate) struct Written {
    pub(crate) fragments: Vec<Fragment>,
    pub(crate) sources: Vec<WebSource>,
    usage: Option<Usage>,
    has_been_taken: bool,
    tags: TagReader,
    /// `None` where nobody wants any.
    previews: Option<Vec<Preview>>,
    line_news: Vec<LineNews>,
}

/// That a call waits for its turn at its model, or has got it. It is part of the stored format.
#[derive(Clone, Copy, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum LineNews {
    Entered { ahead: usize },
    Left,
}

impl Written {
    fn push(&mut self, fragment: Fragment) {
        self.tags.release(&mut self.fragments);
        self.fragments.push(fragment);
    }

    pub(crate) fn usage(&self, rates: Option<&Rates>) -> Usage {
        self.usage.map(|usage| usage.priced(rates)).unwrap_or_default()
    }
}

#[derive(Clone, Debug, PartialEq)]
pub(crate) enum Fragment {
    Text(String),
    Reasoning(String),
    Call(ToolCall),
    HostedCall { name: String, arguments: String },
    Seal(String),
}

impl Fragment {
    /// Text goes on in the block before it.
    pub(crate) fn append_to(self, fragments: &mut Vec<Self>) {
        match (fragments.last_mut(), self) {
            (Some(Self::Text(open)), Self::Text(more))
            | (Some(Self::Reasoning(open)), Self::Reasoning(more)) => open.push_str(&more),
            (_, fragment) => fragments.push(fragment),
        }
    }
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
    /// The provider broke off its own tools' work, and goes on when it is called again.
    Paused,
}

impl Output {
    pub(crate) fn new() -> Self {
        Self(Arc::default())
    }

    /// Adds to the answer's text.
    pub fn text(&self, text: &str) {
        let Written { fragments, tags, .. } = &mut *self.0.written.lock();
        match fragments.last_mut() {
            _ if !tags.is_done() && !text.is_empty() => tags.read(text, fragments),
            Some(Fragment::Text(open)) => open.push_str(text),
            _ => fragments.push(Fragment::Text(text.into())),
        }
        self.0.has_grown.notify_one();
    }

    /// Adds to what the model shows of its thinking.
    pub fn reasoning(&self, text: &str) {
        let Written { fragments, tags, .. } = &mut *self.0.written.lock();
        tags.note_reasoning();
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
        self.0.written.lock().push(Fragment::Call(call));
    }

    /// Adds to the [`Preview`] of a call that is still coming. [`tool_call`](Self::tool_call) must follow, with
    /// the same id and the whole arguments. A provider need not call this.
    pub fn preview(&self, id: &str, name: &str, arguments: &str) {
        if let Some(previews) = &mut self.0.written.lock().previews {
            Preview { call_id: id.into(), tool: name.into(), text: arguments.into() }
                .append_to(previews);
            self.0.has_grown.notify_one();
        }
    }

    pub(crate) fn tell_of_line(&self, news: LineNews) {
        self.0.written.lock().line_news.push(news);
        self.0.has_grown.notify_one();
    }

    pub(crate) fn take_line_news(&self) -> Vec<LineNews> {
        std::mem::take(&mut self.0.written.lock().line_news)
    }

    pub(crate) fn keep_previews(&self) {
        self.0.written.lock().previews = Some(Vec::new());
    }

    pub(crate) fn has_previews(&self) -> bool {
        self.0.written.lock().previews.as_ref().is_some_and(|previews| !previews.is_empty())
    }

    pub(crate) fn take_previews(&self) -> Vec<Preview> {
        self.0.written.lock().previews.as_mut().map(std::mem::take).unwrap_or_default()
    }

    /// Adds a call that the provider runs itself. Clients see it, and the runtime runs nothing.
    pub fn hosted_call(&self, name: impl Into<String>, arguments: impl Into<String>) {
        let call = Fragment::HostedCall { name: name.into(), arguments: arguments.into() };
        self.0.written.lock().push(call);
        self.0.has_grown.notify_one();
    }

    /// Names a web page that the answer draws on. A repeat, or a URL that is not HTTP, adds nothing.
    pub fn source(&self, url: &str, title: &str) {
        let sources = &mut self.0.written.lock().sources;
        let is_web = url.starts_with("https://") || url.starts_with("http://");
        if is_web && sources.len() < MAX_SOURCES && sources.iter().all(|known| known.url != url) {
            sources.push(WebSource { url: url.into(), title: title.into() });
        }
    }

    /// Ends the text, reasoning or call just written with a token, such as a signature, that comes
    /// back as [`Block::seal`](super::Block::seal) in later requests. Clients never see it.
    pub fn seal(&self, token: impl Into<String>) {
        self.0.written.lock().push(Fragment::Seal(token.into()));
    }

    /// Reports the call's tokens, in place of any earlier report.
    pub fn usage(&self, usage: Usage) {
        self.0.written.lock().usage = Some(usage);
    }

    /// Adds what another output has taken.
    pub(crate) fn pass_on(&self, fragments: impl IntoIterator<Item = Fragment>) {
        let written = &mut self.0.written.lock().fragments;
        fragments.into_iter().for_each(|fragment| fragment.append_to(written));
        self.0.has_grown.notify_one();
    }

    /// While `writing` runs, thinking that its text starts with is taken for that.
    pub(super) async fn reading_tags<T>(
        &self,
        tags: ThinkingTags,
        writing: impl AsyncFnOnce() -> T,
    ) -> T {
        self.0.written.lock().tags = TagReader::new(tags);
        let ended = writing().await;
        let Written { fragments, tags, .. } = &mut *self.0.written.lock();
        std::mem::take(tags).release(fragments);
        ended
    }

    pub(crate) fn is_untouched(&self) -> bool {
        let written = self.0.written.lock();
        written.fragments.is_empty() && !written.has_been_taken
    }

    pub(crate) async fn has_grown(&self) {
        self.0.has_grown.notified().await;
    }

    /// A call counts only once its answer has ended well, and what follows it keeps its place.
    pub(crate) fn take_until_first_call(&self) -> Vec<Fragment> {
        let Written { fragments, has_been_taken, .. } = &mut *self.0.written.lock();
        *has_been_taken |= !fragments.is_empty();
        let end = fragments
            .iter()
            .position(|fragment| matches!(fragment, Fragment::Call(_)))
            .unwrap_or(fragments.len());
        fragments.drain(..end).collect()
    }

    pub(crate) fn finish(self) -> Written {
        std::mem::take(&mut *self.0.written.lock())
    }
}
