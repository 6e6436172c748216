//! All that waits for a person, across conversations, a page at a time.

use std::cmp::Reverse;
use std::sync::Arc;

use futures_util::future::BoxFuture;
use futures_util::{StreamExt, TryStreamExt, stream};

use super::listing::{DEFAULT_LIMIT, MAX_LIMIT};
use super::{Conversation, PageToken, Runtime};
use crate::agent::Agent;
use crate::base::approval::Approval;
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::Address;
use crate::base::pending_call::PendingCall;
use crate::base::wait::Awaited;
use crate::conversation::ConversationStatus;

const READ_AT_A_TIME: usize = 8;

/// A request for an [`InboxPage`]. Await it.
#[derive(Debug)]
#[must_use = "nothing is listed until this is awaited"]
pub struct InboxListing {
    runtime: Runtime,
    agents: Vec<Arc<str>>,
    limit: usize,
    after: Option<PageToken>,
}

/// Some of the conversations that wait, the most recently created first.
#[derive(Clone, Debug)]
pub struct InboxPage {
    entries: Vec<InboxEntry>,
    next: Option<PageToken>,
}

/// One conversation, and what it waits for.
#[derive(Clone, Debug)]
pub struct InboxEntry {
    chat: Conversation,
    awaited: Awaited,
}

impl InboxListing {
    pub(super) fn new(runtime: Runtime) -> Self {
        let agents = runtime.shared().agents.keys().cloned().collect();
        Self { runtime, agents, limit: DEFAULT_LIMIT, after: None }
    }

    /// Leaves out the conversations of other agents.
    pub fn agent(self, agent: Agent) -> Self {
        Self { agents: vec![agent.name], ..self }
    }

    /// Sets how many conversations a page has, by default 100 and at most 1,000.
    pub fn limit(self, conversations: usize) -> Self {
        Self { limit: conversations.clamp(1, MAX_LIMIT), ..self }
    }

    /// Goes on from the [end of an earlier page](InboxPage::next), or with `None` from the start.
    pub fn after(self, token: impl Into<Option<PageToken>>) -> Self {
        Self { after: token.into(), ..self }
    }

    async fn page(self) -> Result<InboxPage, Error> {
        let (before, mut rows) = (self.after.map_or(i64::MAX, |token| token.0), Vec::new());
        for agent in &self.agents {
            let status = Some(ConversationStatus::AwaitingApproval);
            let listed =
                self.runtime.shared().store.list(agent, status, before, self.limit + 1).await?;
            rows.extend(listed.into_iter().map(|listed| {
                (listed.row, Address { agent: agent.clone(), id: listed.id.into() })
            }));
        }
        rows.sort_by_key(|(row, _)| Reverse(*row));
        let has_more = rows.len() > self.limit;
        rows.truncate(self.limit);
        let next = rows.last().filter(|_| has_more).map(|(row, _)| PageToken(*row));
        let reading = stream::iter(rows)
            .map(|(_, address)| entry(Conversation::new(self.runtime.clone(), address)));
        let entries: Vec<_> = reading.buffered(READ_AT_A_TIME).try_collect().await?;
        Ok(InboxPage {
            entries: entries.into_iter().filter(|entry| !entry.awaited.is_empty()).collect(),
            next,
        })
    }
}

async fn entry(chat: Conversation) -> Result<InboxEntry, Error> {
    let awaited = match chat.awaited().await {
        // Its task has logged why, and one bad log must not hide all the others.
        Err(error)
            if matches!(error.kind(), ErrorKind::DatabaseCorrupt | ErrorKind::DatabaseTooNew) =>
        {
            Awaited::default()
        }
        awaited => awaited?,
    };
    Ok(InboxEntry { chat, awaited })
}

impl IntoFuture for InboxListing {
    type Output = Result<InboxPage, Error>;
    type IntoFuture = BoxFuture<'static, Self::Output>;

    fn into_future(self) -> Self::IntoFuture {
        Box::pin(self.page())
    }
}

impl InboxPage {
    /// The conversations on this page. One that has just been attended to leaves the page shorter.
    pub fn entries(&self) -> &[InboxEntry] {
        &self.entries
    }

    /// What to give to [`InboxListing::after`], unless this is the last page.
    pub fn next(&self) -> Option<PageToken> {
        self.next
    }
}

impl InboxEntry {
    /// The handle to decide and answer with.
    pub fn conversation(&self) -> &Conversation {
        &self.chat
    }

    /// The calls that wait for a decision.
    pub fn approvals(&self) -> &[Approval] {
        &self.awaited.approvals
    }

    /// The calls that wait for an answer.
    pub fn pending_calls(&self) -> &[PendingCall] {
        &self.awaited.calls
    }
}
