//! Reads pages of commits. Readers that follow their logs share a statement.

use std::sync::Arc;

use tokio_postgres::Row;

use super::database::{Database, column, text, unsigned};
use crate::base::error::Error;
use crate::base::ids::Seq;
use crate::base::time::Timestamp;
use crate::conversation::Commit;
use crate::store::{LogId, PAGE_BYTES, codec, integer};

/// A longer page is part of a replay, and goes alone, so that no live reader waits for its bytes.
const MAX_SHARING_COMMITS: usize = 128;

/// `pothook.read` for tables that have neither it nor checksums.
const READ_VERSION_1: &str = "SELECT place, seq, at, format, records, NULL::bigint
    FROM unnest($1, $2, $3) WITH ORDINALITY AS asked (log, after, most, place), LATERAL (
        SELECT *, sum(octet_length(records)) OVER (ORDER BY seq) - octet_length(records) AS bytes_before
        FROM pothook.commits WHERE conversation = log AND seq > after ORDER BY seq LIMIT most
    ) AS page WHERE bytes_before < $4 ORDER BY place, seq";

pub(super) struct Page {
    log: LogId,
    after: Seq,
    limit: usize,
}

impl Database {
    pub(super) async fn read(
        self: Arc<Self>,
        log: LogId,
        after: Seq,
        limit: usize,
    ) -> Result<Vec<Commit>, Error> {
        let page = Page { log, after, limit };
        let rows = if limit > MAX_SHARING_COMMITS {
            self.read_all(&[page]).await?.pop().unwrap_or_default()
        } else {
            let database = self.clone();
            let send = move |pages: Vec<_>| {
                let database = database.clone();
                async move {
                    match database.read_all(&pages).await {
                        Ok(rows) => rows.into_iter().map(Ok).collect(),
                        Err(error) => pages.iter().map(|_| Err(error.clone())).collect(),
                    }
                }
            };
            self.pages.ask(page, send).await?
        };
        let read = |row: Row| {
            let (seq, at) = (Seq(unsigned(&row, 1)?), Timestamp(unsigned(&row, 2)?));
            let format = unsigned(&row, 3)?.try_into().unwrap_or(u32::MAX);
            Ok(codec::Row { seq, at, format, records: text(&row, 4)?, checksum: column(&row, 5)? })
        };
        let rows = rows.into_iter().map(read).collect::<Result<_, Error>>()?;
        codec::decode(log.uid, after, rows).await
    }

    /// The rows of each page.
    async fn read_all(&self, pages: &[Page]) -> Result<Vec<Vec<Row>>, Error> {
        let query = if self.has_version_1 {
            READ_VERSION_1
        } else {
            "SELECT * FROM pothook.read($1, $2, $3, $4)"
        };
        let each = |field: fn(&Page) -> i64| pages.iter().map(field).collect::<Vec<_>>();
        let (logs, afters, limits) =
            (each(|it| it.log.row), each(|it| integer(it.after.0)), each(|it| integer(it.limit)));
        let mut found: Vec<_> = pages.iter().map(|_| Vec::new()).collect();
        for row in self.query(query, &[&logs, &afters, &limits, &integer(PAGE_BYTES)]).await? {
            let place = usize::try_from(column::<i64>(&row, 0)? - 1).ok();
            if let Some(rows) = place.and_then(|place| found.get_mut(place)) {
                rows.push(row);
            }
        }
        Ok(found)
    }
}
