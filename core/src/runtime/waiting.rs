//! What callers do about the calls that wait.

use futures_util::future::BoxFuture;
use serde::Serialize;

use super::Conversation;
use super::command::Command;
use crate::base::approval::Approval;
use crate::base::error::Error;
use crate::base::json::Json;
use crate::base::pending_call::PendingCall;
use crate::base::wait::{Awaited, Manner, Resolution};

const MAX_RESOLUTION_BYTES: usize = 16 << 20;

impl Conversation {
    pub(crate) async fn awaited(&self) -> Result<Awaited, Error> {
        Ok(self.command(Command::ListWaits).await?.into_iter().collect())
    }

    /// The tool calls that are waiting for a decision, those of its subagents too.
    pub async fn pending_approvals(&self) -> Result<Vec<Approval>, Error> {
        Ok(self.awaited().await?.approvals)
    }

    /// The calls of [outside tools](crate::Tool::outside) that are waiting for an answer, those of its subagents too.
    pub async fn pending_calls(&self) -> Result<Vec<PendingCall>, Error> {
        Ok(self.awaited().await?.calls)
    }

    /// Lets a waiting call run with exactly the input that was stored: once, unless its tool is
    /// durable and a crash interrupts it. Checking that the caller may approve it is up to you.
    ///
    /// ```no_run
    /// # async fn example(chat: pothook::Conversation) -> Result<(), pothook::Error> {
    /// for approval in chat.pending_approvals().await? {
    ///     chat.approve(approval.id()).by("support lead").await?;
    /// }
    /// # Ok(()) }
    /// ```
    pub fn approve(&self, id: impl Into<String>) -> Deciding {
        self.resolving(id, Ok(Resolution::granting(Manner::Decided)))
    }

    /// Refuses a waiting call. The model and clients read the reason.
    pub fn deny(&self, id: impl Into<String>, reason: impl Into<String>) -> Deciding {
        self.resolving(id, Ok(Resolution::refusing(Manner::Decided, reason)))
    }

    /// Gives a [pending call](Self::pending_calls) its output. One that does not fit the tool's type gets
    /// [`InvalidInput`](crate::ErrorKind::InvalidInput), and the call goes on waiting.
    pub fn answer(&self, id: impl Into<String>, answer: impl Serialize) -> Deciding {
        let answer = Json::encode(&answer)
            .map_err(|problem| Error::invalid(format!("the answer cannot be stored: {problem}")));
        self.resolving(id, answer.map(|answer| Resolution::granting(Manner::Answered(answer))))
    }

    /// Gives a pending call an error in its answer's place. The model and clients read the reason.
    pub fn decline(&self, id: impl Into<String>, reason: impl Into<String>) -> Deciding {
        self.resolving(id, Ok(Resolution::refusing(Manner::Declined, reason)))
    }

    fn resolving(&self, id: impl Into<String>, resolution: Result<Resolution, Error>) -> Deciding {
        Deciding { chat: self.clone(), id: id.into(), resolution }
    }
}

/// An approval, a denial or an answer. Await it to store it.
///
/// The first about a call wins. A later one gets [`Conflict`](crate::ErrorKind::Conflict), and an id
/// from elsewhere gets [`NotFound`](crate::ErrorKind::NotFound).
#[derive(Debug)]
#[must_use = "a decision is made only when it is awaited"]
pub struct Deciding {
    chat: Conversation,
    id: String,
    resolution: Result<Resolution, Error>,
}

impl Deciding {
    /// Records who decided. The trace shows it, and neither the model nor clients see it.
    pub fn by(mut self, who: impl Into<String>) -> Self {
        if let Ok(resolution) = &mut self.resolution {
            resolution.decision.by = Some(who.into());
        }
        self
    }

    /// An approval or a denial, and no answer. Only an answer can have failed to encode.
    #[cfg(feature = "server")]
    pub(crate) fn is_decision(&self) -> bool {
        self.resolution.as_ref().is_ok_and(|resolution| resolution.manner == Manner::Decided)
    }

    /// Another runtime's database can have a conversation of the same address.
    #[cfg(feature = "server")]
    pub(crate) fn is_about(&self, chat: &Conversation) -> bool {
        self.chat.address == chat.address
            && std::sync::Arc::ptr_eq(self.chat.runtime.shared(), chat.runtime.shared())
    }
}

impl IntoFuture for Deciding {
    type Output = Result<(), Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(async move {
            let Self { chat, id, resolution } = self;
            let resolution = resolution?;
            if serde_json::to_vec(&resolution).is_ok_and(|json| json.len() > MAX_RESOLUTION_BYTES) {
                return Err(Error::invalid(format!(
                    "an answer or a reason may have {MAX_RESOLUTION_BYTES} bytes at most"
                )));
            }
            chat.command(|caller| {
                Command::Resolve(Box::new((id.clone(), resolution.clone())), caller)
            })
            .await
        })
    }
}
