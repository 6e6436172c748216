//! `GET /:id`: a snapshot, or a window of one.

use axum::Json;
use axum::http::StatusCode;
use axum::http::header::CACHE_CONTROL;
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::problem::Problem;
use super::query::Window;
use super::wire;
use crate::error::Error;
use crate::ids::{Seq, Uid};
use crate::runtime::Reader;
use crate::view::History;

/// A message's position in the history, which only ever grows at its end.
#[derive(Clone, Copy)]
pub(super) struct Cursor {
    uid: Uid,
    position: usize,
}

impl Cursor {
    pub(super) fn parse(text: &str) -> Option<Self> {
        let (uid, position) = text.split_once('.')?;
        Some(Self { uid: Uid(uid.parse().ok()?), position: position.parse().ok()? })
    }

    fn text(self) -> String {
        format!("{}.{}", self.uid, self.position)
    }

    fn find(self, uid: Uid, history: &History) -> Option<usize> {
        (self.uid == uid && self.position < history.entries.len()).then_some(self.position)
    }
}

pub(super) async fn respond(reader: &Reader, window: &Window) -> Result<Response, Problem> {
    let (uid, head) = (reader.uid(), reader.head());
    let history = reader.history(Seq::BEFORE_FIRST, head).await?;
    let find = |cursor: Cursor| {
        cursor.find(uid, &history).ok_or_else(|| {
            let gone = Problem::new(
                StatusCode::GONE,
                "history_cursor_not_found",
                "the cursor is not of this conversation; read the newest messages again",
            );
            gone.meta(json!({ "cursor": cursor.text() }))
        })
    };
    window.from.map(find).transpose()?;
    let Some(end) = window.before.map(find).transpose()? else {
        return Ok(wire::json_at(
            snapshot(uid, &history, head, window).to_string().into(),
            head,
            true,
        ));
    };
    let start = window.limit.map_or(0, |limit| end.saturating_sub(limit.get()));
    let mut page = json!({ "v": 1, "conversationId": wire::conversation_id(uid), "before": cursor_before(uid, start) });
    page["messages"] = history.entries[start..end].iter().map(wire::message).collect();
    Ok(([(CACHE_CONTROL, "no-store")], Json(page)).into_response())
}

/// The conversation as it was at `seq`, for a reset.
pub(super) async fn snapshot_at(
    reader: &Reader,
    seq: Seq,
    window: &Window,
) -> Result<Value, Error> {
    Ok(snapshot(reader.uid(), &reader.history(Seq::BEFORE_FIRST, seq).await?, seq, window))
}

fn snapshot(uid: Uid, history: &History, through: Seq, window: &Window) -> Value {
    let newest = window.limit.map(|limit| history.entries.len().saturating_sub(limit.get()));
    // Updates address the response under way, so a window never leaves it out.
    let newest = newest.map(|start| history.open.map_or(start, |(open, _)| start.min(open)));
    let start = window.from.and_then(|from| from.find(uid, history)).or(newest);
    let mut snapshot = json!({ "v": 1, "conversationId": wire::conversation_id(uid), "incarnation": uid.to_string(), "offset": wire::offset(through) });
    snapshot["messages"] =
        history.entries[start.unwrap_or(0)..].iter().map(wire::message).collect();
    snapshot["settlements"] =
        history.settlements.iter().map(|settlement| wire::settlement(uid, settlement)).collect();
    if let Some(start) = start {
        snapshot["before"] = cursor_before(uid, start).into();
    }
    snapshot
}

fn cursor_before(uid: Uid, position: usize) -> Option<String> {
    (position > 0).then(|| Cursor { uid, position }.text())
}
