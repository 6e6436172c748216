//! A caller's handle to one conversation.

use std::fmt;

use schemars::JsonSchema;
use serde::Serialize;
use serde::de::DeserializeOwned;

use super::command::{Caller, Command, Condition, Deletion};
use super::events::{Events, follow, read};
use super::{Admission, Reader, Runtime, subagents};
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Address, FileId, Receipt, Seq};
use crate::base::json::Json;
use crate::base::message::{Attachment, Message};
use crate::conversation::Record;
use crate::view::{History, Reply, Trace};

/// Sends to one conversation, and reads from it. It holds no state, so make as many as you like.
#[derive(Clone)]
pub struct Conversation {
    pub(super) runtime: Runtime,
    pub(super) address: Address,
    initial_data: Result<Json, String>,
}

impl Conversation {
    pub(super) fn new(runtime: Runtime, address: Address) -> Self {
        Self { runtime, address, initial_data: Ok(Json::default()) }
    }

    /// The data to create the conversation with, should a message through this handle be its
    /// first. Once the conversation exists, it is ignored.
    #[must_use]
    pub fn initial_data(mut self, data: impl Serialize) -> Self {
        self.initial_data = Json::encode(&data);
        self
    }

    /// The conversation's id.
    pub fn id(&self) -> &str {
        &self.address.id
    }

    /// The name of its agent.
    pub fn agent_name(&self) -> &str {
        &self.address.agent
    }

    /// Stores a message, and returns as soon as it is durable.
    ///
    /// From then on it is settled exactly once, whatever happens to this process. If a response is
    /// under way, the message joins it before the next model call, unless it has used half its
    /// time or budget.
    pub async fn dispatch(&self, message: impl Into<Message>) -> Result<Receipt, Error> {
        self.admit(Admission { initial_data: self.initial_data.clone(), ..message.into().into() })
            .await
    }

    pub(crate) async fn admit(&self, admission: Admission) -> Result<Receipt, Error> {
        self.runtime.check_open()?;
        self.runtime.shared().admit(&self.address, admission).await
    }

    /// Waits for the submission to settle. One that failed or was aborted gives its error, and one
    /// that rests gives [`AwaitingApproval`](ErrorKind::AwaitingApproval) or [`AwaitingAnswer`](ErrorKind::AwaitingAnswer).
    ///
    /// It works at any later time and in any later process. Dropping the future stops nothing.
    pub async fn read(&self, receipt: &Receipt) -> Result<Reply, Error> {
        read(self.clone(), receipt.submission_id).await
    }

    /// [`dispatch`](Self::dispatch), then [`read`](Self::read).
    pub async fn ask(&self, message: impl Into<Message>) -> Result<Reply, Error> {
        drop(self.runtime.shared().begin_waiting_for(&self.address)?);
        self.read(&self.dispatch(message).await?).await
    }

    /// Like [`ask`](Self::ask), but the agent ends with a `T`, after whatever tools it needs.
    ///
    /// The model hears what is wrong with a value that does not fit, and has four tries. After that
    /// the error is [`EmptyAnswer`](ErrorKind::EmptyAnswer).
    ///
    /// ```no_run
    /// #[derive(serde::Deserialize, schemars::JsonSchema)]
    /// struct Triage { urgent: bool }
    ///
    /// # async fn example(chat: pothook::Conversation) -> Result<(), pothook::Error> {
    /// let triage: Triage = chat.ask_as("Is this urgent?").await?;
    /// # Ok(()) }
    /// ```
    pub async fn ask_as<T: DeserializeOwned + JsonSchema>(
        &self,
        message: impl Into<Message>,
    ) -> Result<T, Error> {
        self.ask(message.into().answer_as::<T>()).await?.value_as()
    }

    /// Replaces the history that the model reads with a summary, after the messages that are ahead in
    /// the queue. Clients' history stays whole. Like a message, the request survives a crash.
    ///
    /// It summarises every turn, unless [`Compaction::keep_recent_tokens`](crate::Compaction::keep_recent_tokens) is set.
    pub async fn compact(&self) -> Result<(), Error> {
        drop(self.runtime.shared().begin_waiting_for(&self.address)?);
        let Some(reader) = self.reader().await? else { return Ok(()) };
        let condition = Condition::MustContinue(reader.uid().to_string());
        let receipt = self.admit(Admission { condition, ..Message::compaction().into() }).await?;
        self.read(&receipt).await.map(drop)
    }

    /// What happens in answer to the submission, from its start, each event once it is durable.
    ///
    /// ```no_run
    /// # use pothook::{Conversation, Error, Event};
    /// # async fn show(chat: Conversation) -> Result<(), Error> {
    /// let mut events = chat.stream(&chat.dispatch("Hello.").await?);
    /// while let Some(event) = events.next().await {
    ///     if let Event::Text(text) = event? {
    ///         print!("{text}");
    ///     }
    /// }
    /// # Ok(()) }
    /// ```
    pub fn stream(&self, receipt: &Receipt) -> Events {
        follow(self.clone(), receipt.submission_id)
    }

    /// Cancels the running response and all waiting messages, and settles them as aborted.
    /// Returns whether there were any.
    pub async fn abort(&self) -> Result<bool, Error> {
        self.command(Command::Abort).await
    }

    /// Aborts the conversation's work, and removes it with its attachments and its subagents' logs.
    /// Returns whether it existed. Readers get [`NotFound`](ErrorKind::NotFound), and the
    /// next message to this id starts a new conversation.
    pub async fn delete(&self) -> Result<bool, Error> {
        self.command(|caller| Command::Delete(Deletion::Always, caller)).await
    }

    pub(super) async fn command<T: DeserializeOwned>(
        &self,
        command: impl Fn(Caller<T>) -> Command,
    ) -> Result<T, Error> {
        self.runtime.check_open()?;
        self.runtime.shared().ask(&self.address, command).await
    }

    /// The stored value of a [persistent state](crate::use_persistent_state()). It is `None` until a
    /// setter has written it, since the default is the render's.
    pub async fn read_state<T: DeserializeOwned>(&self, key: &str) -> Result<Option<T>, Error> {
        let stored = self.command(|caller| Command::ReadState(key.into(), caller)).await?;
        stored.first().map(|value| decode(value, format_args!("the state {key:?}"))).transpose()
    }

    /// The data that the conversation was created with, or `None` before its first message.
    pub async fn read_initial_data<T: DeserializeOwned>(&self) -> Result<Option<T>, Error> {
        let Some(reader) = self.reader().await? else { return Ok(None) };
        let first = reader.page(Seq::BEFORE_FIRST, 1).await?;
        match first.first().and_then(|commit| commit.records.first()) {
            Some(Record::Created { initial_data }) => {
                decode(initial_data, format_args!("the initial data")).map(Some)
            }
            _ => Ok(None),
        }
    }

    /// The messages as clients see them.
    pub async fn history(&self) -> Result<History, Error> {
        let Some(reader) = self.reader().await? else { return Ok(History::default()) };
        reader.history(reader.head()).await
    }

    /// The file that a [`Part::Attachment`](crate::Part::Attachment) of this conversation stands for.
    pub async fn attachment(&self, id: &str) -> Result<Option<Attachment>, Error> {
        match (FileId::parse(id), self.reader().await?) {
            (Some(id), Some(reader)) => reader.attachment(id).await,
            _ => Ok(None),
        }
    }

    /// Every model call so far. It prints as a table, and holds prompts, so it is not for clients.
    pub async fn trace(&self) -> Result<Trace, Error> {
        let Some(reader) = self.reader().await? else { return Ok(Trace::default()) };
        subagents::trace(&reader).await
    }

    #[cfg(feature = "server")]
    pub(crate) fn max_message_bytes(&self) -> usize {
        self.runtime.shared().settings.max_queued_bytes
    }

    pub(crate) async fn reader(&self) -> Result<Option<Reader>, Error> {
        Reader::open(&self.runtime, &self.address).await
    }
}

pub(super) fn decode<T: DeserializeOwned>(
    value: &Json,
    what: fmt::Arguments<'_>,
) -> Result<T, Error> {
    value.decode().map_err(|problem| {
        Error::new(
            ErrorKind::InvalidInput,
            format!("{what} is no `{}`: {problem}", std::any::type_name::<T>()),
        )
    })
}

impl fmt::Debug for Conversation {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_struct("Conversation")
            .field("agent", &self.address.agent)
            .field("id", &self.address.id)
            .finish_non_exhaustive()
    }
}
