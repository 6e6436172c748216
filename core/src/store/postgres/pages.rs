//! Reads pages of commits. Readers that follow their logs share a statement.

use std::sync::Arc;

use tokio_postgres::Row;

use super::database::{Database, column, is_passing, text, unsigned};
use crate::base::error::Error;
use crate::base::ids::Seq;
use crate::base::time::Timestamp;
use crate::conversation::Commit;
use crate::store::{LogId, PAGE_BYTES, codec, integer};

/// A longer page is part of a replay, and goes alone.
const MAX_SHARING_COMMITS: usize = 128;
/// A shared page ends here, so that no reader waits for another's bytes.
const MAX_SHARING_BYTES: usize = 64 << 10;

/// `pothook.read` for one page, on tables that have neither it nor checksums.
const READ_VERSION_1: &str = "SELECT 1::bigint, seq, at, format, records, NULL::bigint FROM (
        SELECT *, sum(octet_length(records)) OVER (ORDER BY seq) - octet_length(records) AS bytes_before
        FROM pothook.commits WHERE conversation = $1[1] AND seq > $2[1] ORDER BY seq LIMIT $3[1]
    ) AS page WHERE bytes_before < $4 AND $5 ORDER BY seq";

#[derive(Clone, Copy, PartialEq)]
enum Company {
    Alone,
    Shared,
}

#[derive(Clone, Copy)]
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
        let mut rows = Vec::new();
        if limit <= MAX_SHARING_COMMITS && !self.has_version_1 {
            rows = self.clone().read_shared(page).await?;
        }
        if rows.is_empty() {
            rows = self.read_all(&[page], Company::Alone).await?.pop().unwrap_or_default();
        }
        let read = |row: Row| {
            let (seq, at) = (Seq(unsigned(&row, 1)?), Timestamp(unsigned(&row, 2)?));
            let format = unsigned(&row, 3)?.try_into().unwrap_or(u32::MAX);
            Ok(codec::Row { seq, at, format, records: text(&row, 4)?, checksum: column(&row, 5)? })
        };
        let rows = rows.into_iter().map(read).collect::<Result<_, Error>>()?;
        codec::decode(log.uid, after, rows).await
    }

    /// It is empty where the page must be read alone: its first commit is large, or some log of the batch cannot be read.
    async fn read_shared(self: Arc<Self>, page: Page) -> Result<Vec<Row>, Error> {
        let database = self.clone();
        let send = move |pages: Vec<_>| {
            let database = database.clone();
            async move {
                match database.read_all(&pages, Company::Shared).await {
                    Ok(rows) => rows.into_iter().map(Ok).collect(),
                    Err(error) if is_passing(&error) => vec![Err(error); pages.len()],
                    Err(_) => vec![Ok(Vec::new()); pages.len()],
                }
            }
        };
        self.pages.ask(page, send).await
    }

    /// The rows of each page.
    async fn read_all(&self, pages: &[Page], company: Company) -> Result<Vec<Vec<Row>>, Error> {
        let query = if self.has_version_1 {
            READ_VERSION_1
        } else {
            "SELECT * FROM pothook.read($1, $2, $3, $4, $5)"
        };
        let each = |field: fn(&Page) -> i64| pages.iter().map(field).collect::<Vec<_>>();
        let (logs, afters, limits) =
            (each(|it| it.log.row), each(|it| integer(it.after.0)), each(|it| integer(it.limit)));
        let is_alone = company == Company::Alone;
        let bytes = integer(if is_alone { PAGE_BYTES } else { MAX_SHARING_BYTES });
        let mut found = vec![Vec::new(); pages.len()];
        for row in self.query(query, &[&logs, &afters, &limits, &bytes, &is_alone]).await? {
            let place = usize::try_from(column::<i64>(&row, 0)? - 1).ok();
            if let Some(rows) = place.and_then(|place| found.get_mut(place)) {
                rows.push(row);
            }
        }
        Ok(found)
    }
}
