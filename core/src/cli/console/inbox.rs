//! All that needs a person, across agents: waiting calls and dead letters, and the timers to come.

use axum::Json;
use axum::extract::State;
use serde::Deserialize;
use serde_json::{Value, json};

use super::{Answer, Asked, Console, Shared};
use crate::cli::agenda::{describe_letter, describe_timer};
use crate::upkeep::InboxEntry;
use crate::{Approval, ConversationStatus, Error, PendingCall};

/// For each agent. The page shows more than 99 as such.
const MAX_COUNTED: usize = 100;
const TIMERS: usize = 10;

#[derive(Deserialize)]
pub(super) struct InboxQuery {
    limit: usize,
}

pub(super) async fn list(State(console): Shared, Asked(query): Asked<InboxQuery>) -> Answer {
    let page = console.runtime.inbox().limit(query.limit).await?;
    let (letters, timers) =
        (console.runtime.dead_letters(query.limit).await?, console.runtime.timers(TIMERS).await?);
    let entry = |entry: &InboxEntry| {
        let (chat, waits) =
            (entry.conversation(), describe_waits(entry.approvals(), entry.pending_calls()));
        json!({ "agent": chat.agent_name(), "id": chat.id(), "waits": waits })
    };
    Ok(Json(json!({
        "entries": page.entries().iter().map(entry).collect::<Value>(),
        "letters": letters.iter().map(describe_letter).collect::<Value>(),
        "timers": timers.iter().map(describe_timer).collect::<Value>(),
        "hasMore": page.next().is_some() || letters.len() == query.limit,
    })))
}

/// The conversations that wait.
pub(super) async fn count(console: &Console) -> Result<usize, Error> {
    let mut count = 0;
    for agent in &console.agents {
        let waiting = console
            .runtime
            .conversations(agent.clone())
            .status(ConversationStatus::AwaitingApproval);
        count += waiting.limit(MAX_COUNTED).await?.conversations().len();
    }
    Ok(count)
}

pub(super) fn describe_waits(approvals: &[Approval], calls: &[PendingCall]) -> Vec<Value> {
    let undecided = approvals.iter().filter(|approval| approval.decision().is_none());
    undecided.map(|approval| json!(approval)).chain(calls.iter().map(|call| json!(call))).collect()
}
