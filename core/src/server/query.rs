//! The query of a read.

use std::borrow::Cow;
use std::collections::BTreeMap;
use std::num::NonZeroUsize;

use axum::http::Uri;

use super::history::Cursor;
use super::problem::Problem;
use super::wire::parse_offset;
use crate::base::ids::Seq;

pub(super) enum Read {
    History(Window),
    Updates(UpdatesQuery),
}

/// Which messages a snapshot holds. With nothing set, all.
#[derive(Default)]
pub(super) struct Window {
    pub(super) limit: Option<NonZeroUsize>,
    pub(super) from: Option<Cursor>,
    pub(super) before: Option<Cursor>,
}

pub(super) struct UpdatesQuery {
    pub(super) after: Seq,
    pub(super) live: Option<Live>,
    /// For the snapshots inside resets.
    pub(super) window: Window,
}

pub(super) enum Live {
    LongPoll,
    Sse,
}

const KNOWN: [&str; 8] = ["view", "offset", "live", "tail", "limit", "from", "before", "wait"];

/// The protocol's own parameters. Others belong to the application, or to the SDK's transport.
pub(super) fn parameters(uri: &Uri) -> Result<BTreeMap<Cow<'_, str>, Cow<'_, str>>, Problem> {
    let pairs = form_urlencoded::parse(uri.query().unwrap_or_default().as_bytes());
    let mut known = BTreeMap::new();
    for (name, value) in pairs.filter(|(name, _)| KNOWN.contains(&&**name)) {
        if known.insert(name.clone(), value).is_some() {
            return Err(Problem::invalid(format!("`{name}` is given twice")));
        }
    }
    Ok(known)
}

impl Read {
    pub(super) fn parse(uri: &Uri) -> Result<Self, Problem> {
        let parameters = parameters(uri)?;
        let get = |name: &str| parameters.get(name).map(|value| &**value);
        let refuse = |names: &[&str], other: &str| match names
            .iter()
            .find(|name| get(name).is_some())
        {
            Some(name) => Err(Problem::invalid(format!("`{name}` cannot be used with `{other}`"))),
            None => Ok(()),
        };
        let cursor = |name| {
            get(name).map(|text| {
                Cursor::parse(text)
                    .ok_or_else(|| Problem::invalid(format!("`{name}` is not a cursor")))
            })
        };
        let window = Window {
            limit: get("limit")
                .map(str::parse)
                .transpose()
                .map_err(|_| Problem::invalid("`limit` must be a positive integer"))?,
            from: cursor("from").transpose()?,
            before: cursor("before").transpose()?,
        };
        match get("view") {
            None | Some("history") => {
                refuse(&["offset", "live", "tail"], "view=history")?;
                if window.from.is_some() {
                    refuse(&["limit", "before"], "from")?;
                }
                Ok(Self::History(window))
            }
            Some("updates") => {
                refuse(&["tail", "before"], "view=updates")?;
                let after = get("offset").and_then(parse_offset);
                let after = after.ok_or_else(|| {
                    Problem::invalid("`offset` must be -1, or an offset from an earlier response")
                })?;
                let live = match get("live") {
                    None => None,
                    Some("long-poll") => Some(Live::LongPoll),
                    Some("sse") => Some(Live::Sse),
                    Some(_) => return Err(Problem::invalid("`live` must be long-poll or sse")),
                };
                Ok(Self::Updates(UpdatesQuery { after, live, window }))
            }
            Some(_) => Err(Problem::invalid("`view` must be history or updates")),
        }
    }
}
