//! What is sent to a conversation.

mod attachment;
mod client;
mod signal;
mod traceparent;

use std::sync::Arc;

pub use attachment::Attachment;
pub use client::ClientTool;
pub(crate) use client::{Client, OfferedTool};
pub use signal::Signal;

use crate::base::answer_schema::AnswerSchema;
use crate::base::error::Error;

const MAX_KEY_BYTES: usize = 256;

/// A user's message or a [`Signal`]. Text converts into the former.
#[derive(Clone, Debug, PartialEq)]
pub struct Message {
    pub(crate) content: Content,
    pub(crate) attachments: Vec<Attachment>,
    pub(crate) idempotency_key: Option<String>,
    pub(crate) traceparent: Option<String>,
    pub(crate) demand: Demand,
    pub(crate) client: Option<Arc<Client>>,
}

/// What settles a message.
#[derive(Clone, Debug, Default, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Demand {
    #[default]
    Reply,
    /// A reply that ends with a value.
    Value(AnswerSchema),
    /// A summary of the history, and no response.
    Compaction,
    /// A reply, which may be empty, to the signal of the timer of this name.
    Timer(String),
}

#[derive(Clone, Debug, PartialEq, serde::Serialize, serde::Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Content {
    User(String),
    Signal(Signal),
}

impl Message {
    /// A message from the user.
    pub fn user(body: impl Into<String>) -> Self {
        Self::new(Content::User(body.into()))
    }

    fn new(content: Content) -> Self {
        Self {
            content,
            attachments: Vec::new(),
            idempotency_key: None,
            traceparent: None,
            demand: Demand::Reply,
            client: None,
        }
    }

    pub(crate) fn compaction() -> Self {
        let signal = Signal::new("compaction", "A summary of the conversation was asked for.");
        Self { demand: Demand::Compaction, ..signal.into() }
    }

    /// Adds an image or a PDF to a user's message.
    #[must_use]
    pub fn attach(mut self, attachment: Attachment) -> Self {
        self.attachments.push(attachment);
        self
    }

    /// Makes the message safe to send again: a conversation accepts each key once, and answers a
    /// repeat with the first receipt. A key has 1 to 256 bytes.
    #[must_use]
    pub fn idempotency_key(mut self, key: impl Into<String>) -> Self {
        self.idempotency_key = Some(key.into());
        self
    }

    /// Makes the submission's span part of the caller's trace, on whichever replica runs it and
    /// after any restart. As the W3C standard asks, a header that is not valid is ignored.
    ///
    /// It takes effect through [`RuntimeBuilder::link_traces`](crate::RuntimeBuilder::link_traces).
    #[must_use]
    pub fn traceparent(mut self, header: impl Into<String>) -> Self {
        self.traceparent = Some(header.into()).filter(|header| traceparent::is_valid(header));
        self
    }

    /// Makes the response end with a `T`, which [`Reply::value_as`](crate::Reply::value_as) reads.
    /// [`ask_as`](crate::Conversation::ask_as) does both.
    ///
    /// Such a message has a response of its own: it joins none, and no other message joins it.
    #[must_use]
    pub fn answer_as<T: schemars::JsonSchema>(self) -> Self {
        Self { demand: Demand::Value(AnswerSchema::of::<T>()), ..self }
    }

    /// Like [`answer_as`](Self::answer_as), with a JSON Schema in the type's place.
    #[must_use]
    pub fn answer_schema(self, schema: serde_json::Value) -> Self {
        Self { demand: Demand::Value(AnswerSchema::new(schema)), ..self }
    }

    /// Offers the model a tool that the sender runs, until the response ends or another message joins it.
    ///
    /// A call [waits for an answer](crate::Conversation::pending_calls), and yields to a new message. Policies and
    /// wrappers cover it. A tool of the agent's that has the same name comes first.
    #[must_use]
    pub fn offer(mut self, tool: ClientTool) -> Self {
        Arc::make_mut(self.client.get_or_insert_default()).tools.push(tool.0);
        self
    }

    /// Asks for a [`Preview`](crate::Preview) of each tool call that takes the model a while to write. It costs
    /// a few commits a second meanwhile, and a second copy of that input in the log.
    #[must_use]
    pub fn with_previews(mut self) -> Self {
        Arc::make_mut(self.client.get_or_insert_default()).wants_previews = true;
        self
    }

    pub(crate) fn client_tools(&self) -> &[OfferedTool] {
        self.client.as_ref().map_or(&[], |client| &client.tools)
    }

    pub(crate) fn wants_previews(&self) -> bool {
        self.client.as_ref().is_some_and(|client| client.wants_previews)
    }

    /// The text of the message or signal.
    pub fn body(&self) -> &str {
        match &self.content {
            Content::User(body) => body,
            Content::Signal(signal) => signal.body(),
        }
    }

    /// The signal, if this is one.
    pub fn signal(&self) -> Option<&Signal> {
        match &self.content {
            Content::User(_) => None,
            Content::Signal(signal) => Some(signal),
        }
    }

    /// An attribute of the signal. A user's message has none, whatever its text looks like.
    pub fn attribute(&self, name: &str) -> Option<&str> {
        self.signal()?.attributes().get(name).map(String::as_str)
    }

    /// The name of the [timer](crate::use_timer()) that sent it, if one did.
    pub fn timer(&self) -> Option<&str> {
        if let Demand::Timer(name) = &self.demand { Some(name) } else { None }
    }

    /// The attached files.
    pub fn attachments(&self) -> &[Attachment] {
        &self.attachments
    }

    /// A retry of a send is the same message, though it is another span of its sender.
    pub(crate) fn repeats(&self, earlier: &Self) -> bool {
        (&self.content, &self.attachments, &self.demand)
            == (&earlier.content, &earlier.attachments, &earlier.demand)
    }

    /// All that its sender chose. Every field is named, so that a new one cannot escape the limits.
    pub(crate) fn bytes(&self) -> usize {
        let Self { content, attachments, idempotency_key, traceparent, demand, client } = self;
        let content = match content {
            Content::User(body) => body.len(),
            Content::Signal(signal) => signal.bytes(),
        };
        let demand = match demand {
            Demand::Reply | Demand::Compaction => 0,
            Demand::Value(schema) => schema.bytes(),
            Demand::Timer(name) => name.len(),
        };
        content
            + demand
            + attachments.iter().map(Attachment::bytes).sum::<usize>()
            + idempotency_key.iter().chain(traceparent).map(String::len).sum::<usize>()
            + client.as_ref().map_or(0, |client| client.bytes())
    }

    pub(crate) fn bytes_within(&self, limit: usize) -> Result<usize, Error> {
        let too_large = || Error::invalid(format!("a message may have {limit} bytes at most"));
        Some(self.bytes()).filter(|bytes| *bytes <= limit).ok_or_else(too_large)
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        if self
            .idempotency_key
            .as_ref()
            .is_some_and(|key| key.is_empty() || key.len() > MAX_KEY_BYTES)
        {
            return Err(Error::invalid(format!(
                "an idempotency key must have 1 to {MAX_KEY_BYTES} bytes"
            )));
        }
        self.client.as_ref().map_or(Ok(()), |client| client.check()).map_err(Error::invalid)?;
        match &self.demand {
            Demand::Reply | Demand::Timer(_) => {}
            Demand::Value(schema) => drop(schema.compile().map_err(Error::invalid)?),
            Demand::Compaction => return Ok(()),
        }
        match &self.content {
            Content::Signal(_) if !self.attachments.is_empty() => {
                Err(Error::invalid("a signal cannot have attachments"))
            }
            Content::Signal(signal) => signal.check(),
            Content::User(body) if body.trim().is_empty() && self.attachments.is_empty() => {
                Err(Error::invalid("a message needs some text or an attachment"))
            }
            Content::User(_) => self.attachments.iter().try_for_each(Attachment::check),
        }
    }
}

impl From<Signal> for Message {
    fn from(signal: Signal) -> Self {
        Self::new(Content::Signal(signal))
    }
}

impl From<String> for Message {
    fn from(body: String) -> Self {
        Self::user(body)
    }
}

impl From<&String> for Message {
    fn from(body: &String) -> Self {
        Self::user(body)
    }
}

impl From<&str> for Message {
    fn from(body: &str) -> Self {
        Self::user(body)
    }
}
