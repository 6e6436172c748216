//! `GET /:id?view=updates`: what happened after an offset. A reader is only ever a position in the
//! log, and is served when its connection can take more.

use std::convert::Infallible;
use std::time::Duration;

use axum::http::StatusCode;
use axum::response::sse::{Event, KeepAlive, Sse};
use axum::response::{IntoResponse, Response};
use futures_util::{StreamExt, stream};
use serde_json::json;
use tokio::time::timeout;

use super::chunks::{Chunk, Page};
use super::history::snapshot_at;
use super::problem::Problem;
use super::query::{Live, UpdatesQuery, Window};
use super::wire;
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::Seq;
use crate::runtime::Reader;
use crate::view::updates;

const PAGE_COMMITS: usize = 100;
/// Clients take three such silences for a dead connection.
const LONGEST_SILENCE: Duration = Duration::from_secs(30);
const HEARTBEAT: Duration = Duration::from_secs(15);

struct Subscription {
    reader: Reader,
    after: Seq,
    window: Window,
    is_new: bool,
}

pub(super) async fn respond(
    reader: Reader,
    UpdatesQuery { after, live, window }: UpdatesQuery,
) -> Result<Response, Problem> {
    if after > reader.head() {
        let gone = Problem::new(
            StatusCode::RANGE_NOT_SATISFIABLE,
            "stream_offset_gone",
            "the offset is past the conversation's end; read its history again",
        );
        return Err(gone.meta(
            json!({ "offset": wire::offset(after), "nextOffset": wire::offset(reader.head()) }),
        ));
    }
    let mut subscription = Subscription { reader, after, window, is_new: true };
    match live {
        Some(Live::Sse) => {
            let events = stream::unfold(subscription, Subscription::events)
                .flat_map(stream::iter)
                .map(Ok::<_, Infallible>);
            let heartbeat = KeepAlive::new().interval(HEARTBEAT).text("heartbeat");
            // The header keeps nginx from holding events back.
            return Ok(([("x-accel-buffering", "no")], Sse::new(events).keep_alive(heartbeat))
                .into_response());
        }
        Some(Live::LongPoll) => subscription.wait().await?,
        None => {}
    }
    let page = subscription.page().await?;
    Ok(wire::json_at(page.into_json(), subscription.after, subscription.is_up_to_date()))
}

impl Subscription {
    async fn wait(&self) -> Result<(), Error> {
        timeout(LONGEST_SILENCE, self.reader.passes(self.after)).await.unwrap_or(Ok(()))
    }

    fn is_up_to_date(&self) -> bool {
        self.after >= self.reader.head()
    }

    async fn page(&mut self) -> Result<Page, Error> {
        let uid = self.reader.uid();
        // A reset holds all that came before it, so a page needs only its last.
        let (commits, mut newest_first) =
            (self.reader.page(self.after, PAGE_COMMITS).await?, Vec::new());
        for commit in commits.iter().rev() {
            let updates = updates(uid, commit).into_iter();
            let Some(chunks) = updates.map(|update| Chunk::of(uid, update, commit.at)).collect()
            else {
                let snapshot =
                    Box::pin(snapshot_at(&self.reader, commit.seq, &self.window)).await?;
                newest_first.push((commit.seq, vec![Chunk::ConversationReset { snapshot }]));
                break;
            };
            newest_first.push((commit.seq, chunks));
        }
        let mut page = Page::new(uid);
        if std::mem::take(&mut self.is_new) {
            page.add(&Chunk::StreamCheckpoint { incarnation: uid.to_string() });
        }
        for (seq, chunks) in newest_first.into_iter().rev() {
            self.after = seq;
            page.add_commit(seq, chunks);
        }
        Ok(page)
    }

    /// One read as events. An error ends the stream, and the client comes back with its offset.
    async fn events(mut self) -> Option<(Vec<Event>, Self)> {
        let read = async {
            if !self.is_new {
                self.wait().await?;
            }
            self.page().await
        };
        let page = match read.await {
            Ok(page) => page,
            Err(error) => {
                if error.kind() != ErrorKind::ShuttingDown {
                    tracing::error!(%error, "a live stream failed");
                }
                return None;
            }
        };
        let mut control = json!({ "streamNextOffset": wire::offset(self.after) });
        if self.is_up_to_date() {
            control["upToDate"] = true.into();
        }
        let data = (!page.is_empty()).then(|| {
            Event::default().event("data").data(String::from_utf8_lossy(&page.into_json()))
        });
        Some((
            data.into_iter()
                .chain([Event::default().event("control").data(control.to_string())])
                .collect(),
            self,
        ))
    }
}
