//! A completed response.

use std::sync::Arc;

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

use super::history::{EntryId, Purpose};
use super::update::{Update, project};
use super::{Entry, History, Part};
use crate::base::error::{Error, ErrorKind};
use crate::base::ids::{Seq, SubmissionId};
use crate::base::time::Timestamp;
use crate::base::usage::Usage;
use crate::base::web_source::WebSource;
use crate::conversation::{Commit, Outcome, Record, Tally};

/// The response that answered a submission. Messages that joined one response share it.
#[derive(Clone, Debug, PartialEq)]
pub struct Reply {
    submission: SubmissionId,
    response: Arc<Contents>,
}

#[derive(Clone, Debug, PartialEq)]
struct Contents {
    text: String,
    entry: Entry,
    usage: Usage,
    is_truncated: bool,
}

impl Reply {
    pub(crate) fn builder(submission: SubmissionId, response: Seq) -> ReplyBuilder {
        ReplyBuilder {
            submission,
            response,
            history: History::default(),
            is_inside: false,
            tally: Tally::default(),
            is_truncated: false,
            joins: Vec::new(),
        }
    }

    /// The same response, as another submission that it answered reads it.
    pub(crate) fn read_by(&self, submission: SubmissionId) -> Self {
        Self { submission, response: self.response.clone() }
    }

    /// All the text of the response, with a blank line between its parts, as Flue's SDK gives it.
    pub fn text(&self) -> &str {
        &self.response.text
    }

    /// The last text part alone, without what the model said between its tool calls.
    pub fn final_text(&self) -> &str {
        self.parts().iter().rev().find_map(Part::text).unwrap_or_default()
    }

    /// The value, if the message [asked for one](crate::Message::answer_as).
    pub fn value(&self) -> Option<&Value> {
        self.parts()
            .iter()
            .find_map(|part| if let Part::Value { value } = part { Some(value) } else { None })
    }

    /// That value as a `T`.
    pub fn value_as<T: DeserializeOwned>(&self) -> Result<T, Error> {
        let unfit = |text| Error::new(ErrorKind::EmptyAnswer, text);
        let value = self.value().ok_or_else(|| {
            unfit("the reply has no value; ask for one with `Message::answer_as`".to_owned())
        })?;
        serde_path_to_error::deserialize(value).map_err(|problem| {
            unfit(format!("the reply's value is no `{}`: {problem}", std::any::type_name::<T>()))
        })
    }

    /// Text, reasoning, tool calls and data parts, in order.
    pub fn parts(&self) -> &[Part] {
        self.response.entry.parts()
    }

    /// The last value written to the data part `name`.
    pub fn data(&self, name: &str) -> Option<&Value> {
        self.parts().iter().find_map(|part| match part {
            Part::Data { name: written, value } if written == name => Some(value),
            _ => None,
        })
    }

    /// The web pages that the provider's own tools found for it, each once.
    pub fn sources(&self) -> impl Iterator<Item = &WebSource> {
        self.parts()
            .iter()
            .filter_map(|part| if let Part::Source(source) = part { Some(source) } else { None })
    }

    /// What `use_response_start` and `use_response_finish` returned, merged.
    pub fn metadata(&self) -> &Map<String, Value> {
        self.response.entry.metadata()
    }

    /// The tokens and cost of all the response's model calls, those of its subagents included.
    pub fn usage(&self) -> Usage {
        self.response.usage
    }

    /// Whether the model's last answer was cut off by its output limit.
    pub fn is_truncated(&self) -> bool {
        self.response.is_truncated
    }

    /// The submission that was read.
    pub fn submission_id(&self) -> SubmissionId {
        self.submission
    }
}

pub(crate) struct ReplyBuilder {
    submission: SubmissionId,
    response: Seq,
    history: History,
    /// Whether the records are its response's by now.
    is_inside: bool,
    tally: Tally,
    is_truncated: bool,
    joins: Vec<Join>,
}

/// The reply as it stood when another message joined.
struct Join {
    submission: Seq,
    parts: usize,
    is_truncated: bool,
}

impl ReplyBuilder {
    pub(crate) fn apply(&mut self, commit: &Commit) {
        let uid = self.submission.uid;
        self.history.apply(uid, commit);
        for (index, record) in commit.records.iter().enumerate() {
            project(uid, commit, index, &mut |update| match update {
                Update::Opened { response } => self.is_inside = response == self.response,
                Update::Completed { is_truncated, .. } if self.is_inside => {
                    self.is_truncated = is_truncated
                }
                Update::Created
                | Update::Rewound
                | Update::Appended(_)
                | Update::Called { .. }
                | Update::Metadata { .. }
                | Update::Data { .. }
                | Update::Value { .. }
                | Update::Source { .. }
                | Update::Delta { .. }
                | Update::ToolCalled { .. }
                | Update::ToolEnded { .. }
                | Update::Completed { .. }
                | Update::Superseded
                | Update::Settled(_) => {}
            });
            if self.is_inside {
                self.tally.apply(record);
            }
            if let Record::Joined { response, submission } = *record
                && response == self.response
            {
                let parts = self.entry().map_or(0, |entry| entry.parts.len());
                self.joins.push(Join { submission, parts, is_truncated: self.is_truncated });
            }
        }
    }

    fn entry(&self) -> Option<&Entry> {
        self.history.entries.iter().find(|entry| entry.id == EntryId::Response(self.response))
    }

    /// What was said to a later message that then failed is no part of this answer.
    fn first_failed_join(&self) -> Option<&Join> {
        self.joins.iter().find(|join| {
            let mut settlements = self.history.settlements.iter();
            settlements.any(|each| {
                each.submission == join.submission && each.outcome != Outcome::Completed
            })
        })
    }

    pub(crate) fn finish(self) -> Reply {
        let (parts, is_truncated) = self
            .first_failed_join()
            .map_or((usize::MAX, self.is_truncated), |join| (join.parts, join.is_truncated));
        let (submission, usage) = (self.submission, self.tally.total());
        let id = EntryId::Response(self.response);
        let entry = self.history.entries.into_iter().find(|entry| entry.id == id);
        let mut entry = entry.unwrap_or_else(|| {
            Entry::new(id, Purpose::Assistant, submission, Timestamp::default())
        });
        entry.parts.truncate(parts);
        Reply {
            submission,
            response: Arc::new(Contents { text: entry.text(), entry, usage, is_truncated }),
        }
    }
}
