//! The stored format. Whatever is here must stay readable: add variants and defaulted fields, and
//! rename nothing.

use bytes::Bytes;
use serde::{Deserialize, Serialize};

use super::{
    CatalogStamps, Cut, Edit, OutboxRecord, Position, Reconciliation, ResultFile, StoredMessage,
    StoredModel, TimerRecord, ToolStamp, stored_lists,
};
use crate::agent::render::TaskLink;
use crate::base::error::{Audience, Error, ErrorKind, StoredError};
use crate::base::failure::Failure;
use crate::base::ids::Seq;
use crate::base::json::Json;
use crate::base::message::Signal;
use crate::base::preview::Preview;
use crate::base::time::Timestamp;
use crate::base::usage::Usage;
use crate::base::wait::{Resolution, Terms, WaitKind, is_default};
use crate::base::web_source::WebSource;
use crate::provider::LineNews;

/// Records that are stored together or not at all.
#[derive(Clone, Debug)]
pub(crate) struct Commit {
    pub(crate) seq: Seq,
    pub(crate) at: Timestamp,
    pub(crate) records: Vec<Record>,
    /// The bytes of its message's attachments, or of its results'. Readers that do not need them leave it empty.
    pub(crate) files: Vec<Bytes>,
}

impl Commit {
    pub(crate) fn outcome_of(&self, wanted: Seq) -> Option<&Outcome> {
        self.records.iter().find_map(|record| match record {
            Record::Settled { submission, outcome, .. } if *submission == wanted => Some(outcome),
            _ => None,
        })
    }

    pub(crate) fn cut(&self) -> Option<Cut> {
        if let Some(Record::Rewound(cut)) = self.records.first() { Some(*cut) } else { None }
    }

    pub(crate) fn count_files(&self) -> usize {
        let of_results = self.records.iter().map(|record| record.result_files().len());
        of_results.chain(self.admitted().map(|message| message.files.len())).sum()
    }

    pub(crate) fn fill_in(&mut self, files: Vec<Bytes>) {
        let of_results = self.records.iter_mut().flat_map(|record| match record {
            Record::ToolResult { files, .. } => &mut files[..],
            _ => &mut [],
        });
        of_results.zip(&files).for_each(|(file, data)| file.data = data.clone());
        self.files = files;
    }

    /// A commit admits one message at most, and that submission goes by the commit's number.
    pub(crate) fn admitted(&self) -> Option<&StoredMessage> {
        self.records.iter().find_map(|record| {
            if let Record::Admitted(message) = record { Some(message) } else { None }
        })
    }
}

/// Records that clients see name their response, so that one commit can be shown without the rest.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Record {
    Created {
        initial_data: Json,
    },
    Admitted(StoredMessage),
    /// The submission that names the response leaves the queue and starts it.
    Opened {
        response: Seq,
        model: StoredModel,
        /// The names of its MCP servers.
        #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
        connections: Box<[String]>,
        /// The names of its `use_settled` callbacks, for an end at which no render can be made.
        #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
        callbacks: Box<[String]>,
        /// The names of its `use_approval_change` callbacks.
        #[serde(default, skip_serializing_if = "<[_]>::is_empty")]
        approval_callbacks: Box<[String]>,
    },
    Joined {
        response: Seq,
        submission: Seq,
    },
    /// The start hooks are through, so the model may read the message.
    Introduced,
    Signal {
        response: Seq,
        signal: Signal,
        origin: Origin,
    },
    State {
        key: String,
        value: Json,
    },
    /// A change of a large state, in place of its whole value.
    StateEdited {
        key: String,
        edits: Vec<Edit>,
    },
    Data {
        response: Seq,
        name: String,
        value: Json,
    },
    Metadata {
        response: Seq,
        value: Json,
    },
    Step {
        name: String,
        value: Json,
    },
    /// A model call starts. The optional fields are there when they differ: `asked` from `model`,
    /// and the others from the call before.
    Called {
        response: Seq,
        model: String,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        asked: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        prompt: Option<String>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        tools: Option<Vec<ToolStamp>>,
        #[serde(default, skip_serializing_if = "Option::is_none")]
        #[serde(rename = "roster")]
        catalog: Option<CatalogStamps>,
        /// For a model that takes changes in place.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        reconciliation: Option<Box<Reconciliation>>,
    },
    /// The call waits for its turn, or has got it. It is only shown.
    Line(LineNews),
    /// More of the answer. This is the only copy of its text.
    Output {
        response: Seq,
        pieces: Vec<Piece>,
    },
    /// More of the calls that the model is writing. It is only shown.
    Previewed(#[serde(with = "stored_lists::previews")] Vec<Preview>),
    CallEnded {
        response: Seq,
        outcome: CallOutcome,
        #[serde(default, skip_serializing_if = "Usage::is_empty")]
        usage: Usage,
    },
    /// The pages that the answer just ended draws on.
    Sources {
        response: Seq,
        #[serde(with = "stored_lists::sources")]
        sources: Vec<WebSource>,
    },
    /// One call of the summariser.
    Summarised {
        response: Seq,
        model: String,
        summary: Summary,
        usage: Usage,
    },
    /// The compaction before the next call is over. Tool results are shortened to `clip_to` bytes.
    Compacted {
        clip_to: Option<usize>,
    },
    /// All that one child conversation has used so far.
    ChildUsage {
        response: Seq,
        child: String,
        total: Usage,
        /// It is there when a subagent starts or resumes. Format 1 passes over it, and loses nothing.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        task: Option<TaskLink>,
    },
    /// The policies have judged each call of the batch. One that no record holds up or fails is allowed.
    Screened,
    #[serde(rename = "approval_requested")]
    Awaited {
        response: Seq,
        id: String,
        call: String,
        #[serde(default, skip_serializing_if = "is_default")]
        terms: Box<Terms>,
    },
    #[serde(rename = "decided")]
    Resolved {
        response: Seq,
        id: String,
        call: String,
        #[serde(rename = "decision")]
        resolution: Box<Resolution>,
        #[serde(default, skip_serializing_if = "is_default")]
        kind: WaitKind,
        #[serde(default, skip_serializing_if = "is_default")]
        is_nested: bool,
    },
    /// Tells the reader of the message just admitted that a wait holds it up.
    StillAwaiting,
    /// The model's try at the value of a typed response: the value, or what is wrong with it.
    Valued {
        response: Seq,
        value: Result<Json, String>,
    },
    /// From here on, the batch's tools may have had effects.
    BatchStarted,
    ToolResult {
        call: String,
        outcome: ToolOutcome,
        millis: u64,
        #[serde(default, skip_serializing_if = "Vec::is_empty")]
        files: Vec<ResultFile>,
    },
    FinishStarted,
    /// The finish hooks are through. If they appended signals, those follow.
    FinishEnded,
    /// The process stopped between two steps, so the next one costs no attempt.
    Paused,
    Resumed,
    Settled {
        submission: Seq,
        /// The response that carried it, if it got that far.
        #[serde(default, skip_serializing_if = "Option::is_none")]
        response: Option<Seq>,
        outcome: Outcome,
    },
    Timer(TimerRecord),
    Outbox(OutboxRecord),
    /// It starts a commit. The records that it voids stay in the log.
    Rewound(Cut),
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Origin {
    /// An event hook appended it, so it becomes the delivery.
    Hook,
    /// It only announces a change.
    Runtime,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Piece {
    Text(String),
    Reasoning(String),
    Call(Call),
    /// The provider runs it, so no result follows.
    HostedCall(Call),
    /// Ends the block before it, with a token that the provider wants back.
    Seal(String),
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
pub(crate) struct Call {
    pub(crate) id: String,
    pub(crate) name: String,
    /// Always an object, so that every provider takes it back.
    pub(crate) input: Json,
    /// Why the call must not run.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub(crate) defect: Option<String>,
    /// Whether the model wrote the input in another form.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub(crate) is_repaired: bool,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum CallOutcome {
    Answered(Stop),
    /// It will be made again. `superseded` says that clients have seen output that no longer counts.
    Repeated {
        cause: String,
        remedy: Remedy,
        superseded: bool,
    },
    /// The response ended during it.
    Abandoned {
        cause: String,
        #[serde(default)]
        suspect: Suspect,
    },
}

/// What later requests must go without, if the response fails on a call that the provider refused.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Suspect {
    /// Format 1 names no suspect, and withdrew attachments after any refusal.
    #[default]
    NewAttachments,
    Nothing,
}

/// What happens before a failed call is made again.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Remedy {
    WaitUntil(Timestamp),
    FallBack,
    Compact,
    /// It was never sent, so it counts as neither a call nor a retry.
    Requeue,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Summary {
    /// It takes the place of all turns up to and including `through`.
    Written {
        through: Position,
        text: String,
    },
    Failed {
        cause: String,
    },
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Stop {
    End,
    OutputLimit,
    Refusal(String),
    Paused,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum ToolOutcome {
    Output(Json),
    /// Output from a tool that asked to end the response.
    FinalOutput(Json),
    Error {
        text: String,
        audience: Audience,
    },
}

impl Piece {
    pub(super) fn is_shown(&self) -> bool {
        match self {
            Self::Text(text) | Self::Reasoning(text) => !text.is_empty(),
            Self::Call(_) | Self::HostedCall(_) => true,
            Self::Seal(_) => false,
        }
    }

    pub(crate) fn call(&self) -> Option<&Call> {
        if let Self::Call(call) = self { Some(call) } else { None }
    }
}

impl CallOutcome {
    pub(crate) fn error(&self) -> Option<&str> {
        match self {
            Self::Answered(_) => None,
            Self::Repeated { cause, .. } | Self::Abandoned { cause, .. } => Some(cause),
        }
    }
}

impl Record {
    /// The result that the runtime gives a call in its tool's place.
    pub(crate) fn call_failed(call: &str, failure: Failure) -> Self {
        Self::ToolResult {
            call: call.into(),
            outcome: failure.into(),
            millis: 0,
            files: Vec::new(),
        }
    }

    pub(crate) fn result_files(&self) -> &[ResultFile] {
        if let Self::ToolResult { files, .. } = self { files } else { &[] }
    }
}

impl From<Failure> for ToolOutcome {
    fn from(Failure { text, audience }: Failure) -> Self {
        Self::Error { text, audience }
    }
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub(crate) enum Outcome {
    Completed,
    Failed(#[serde(with = "StoredError")] Error),
    Aborted,
}

impl Outcome {
    pub(crate) fn error(&self) -> Option<Error> {
        match self {
            Self::Completed => None,
            Self::Failed(error) => Some(error.clone()),
            Self::Aborted => Some(Error::public(ErrorKind::Aborted, "the submission was aborted")),
        }
    }
}
