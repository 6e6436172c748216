//! What a replay has found, in words.

use std::fmt;

use similar::TextDiff;

use crate::conversation::{StoredModel, ToolChanges};
use crate::provider::ToolDefinition;

/// The outcome of a [`replay`](super::replay). It prints as a report.
#[derive(Clone, Debug, Default)]
pub struct Replayed {
    pub(super) calls: usize,
    pub(super) difference: Option<Difference>,
    pub(super) departures: Vec<Departure>,
}

/// A model call that today's agent would have made in another way. It prints as a diff.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Difference {
    pub(super) call: String,
    pub(super) text: String,
}

/// A model call that a live model has answered in another way. It prints both answers.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Departure {
    pub(super) call: String,
    pub(super) recorded: Said,
    pub(super) live: Said,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) struct Said {
    pub text: String,
    /// Each with its input, in the order of their names.
    pub calls: Vec<String>,
}

impl Replayed {
    /// How many model calls were replayed, those of subagents too.
    pub fn call_count(&self) -> usize {
        self.calls
    }

    /// The first call whose model, prompt or tools differ, or whose render fails.
    pub fn first_difference(&self) -> Option<&Difference> {
        self.difference.as_ref()
    }

    /// Where a [live](super::Replay::live) model did not answer as recorded.
    pub fn departures(&self) -> &[Departure] {
        &self.departures
    }

    /// For a test.
    ///
    /// # Panics
    ///
    /// With the report, if a call differs, or a live model has made other tool calls.
    #[track_caller]
    pub fn assert_unchanged(&self) {
        assert!(
            self.difference.is_none() && self.departures.iter().all(Departure::is_only_in_wording),
            "{self}"
        );
    }
}

impl Difference {
    /// The call's number as the trace has it, such as `3`, or `2.1` in a subagent.
    pub fn call_number(&self) -> &str {
        &self.call
    }
}

impl Departure {
    /// The call's number as the trace has it.
    pub fn call_number(&self) -> &str {
        &self.call
    }

    /// Whether the tool calls and their input are the same.
    pub fn is_only_in_wording(&self) -> bool {
        self.recorded.calls == self.live.calls
    }
}

fn diff(recorded: &str, today: &str) -> String {
    let (recorded, today) = (format!("{recorded}\n"), format!("{today}\n"));
    TextDiff::from_lines(&recorded, &today).unified_diff().to_string().trim_end_matches('\n').into()
}

pub(super) fn model_change(recorded: &StoredModel, today: &StoredModel) -> Option<String> {
    if recorded.spec != today.spec {
        return Some(format!("model:\n-{}\n+{}", recorded.spec, today.spec));
    }
    let [recorded, today] =
        [recorded, today].map(|model| format!("{:#}", serde_json::json!(model)));
    (recorded != today).then(|| format!("model:\n{}", diff(&recorded, &today)))
}

pub(super) fn prompt_change(recorded: &str, today: &str) -> Option<String> {
    (recorded != today).then(|| format!("prompt:\n{}", diff(recorded, today)))
}

/// `versions` gives a tool as it was recorded, if the log has more than its digest, and as it is today.
pub(super) fn tools_change<'a>(
    changes: &ToolChanges,
    versions: impl Fn(&str) -> [Option<&'a ToolDefinition>; 2],
) -> String {
    let show = |tool: &ToolDefinition| format!("{}\n{:#}", tool.description(), tool.input_schema());
    let updated =
        changes.updated.iter().map(|name| match versions(name).map(|tool| tool.map(show)) {
            [Some(recorded), Some(today)] => format!("~{name}\n{}", diff(&recorded, &today)),
            [None, Some(today)] => {
                format!("~{name} has another description or schema, which is now:\n{today}")
            }
            [_, None] => format!("~{name} has other settings"),
        });
    let removed = changes.removed.iter().map(|name| format!("-{name}"));
    let added = changes.added.iter().map(|name| format!("+{name}"));
    let lines: Vec<_> = removed.chain(added).chain(updated).collect();
    format!(
        "tools:\n{}",
        if lines.is_empty() { "in another order".into() } else { lines.join("\n") }
    )
}

impl fmt::Display for Replayed {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match &self.difference {
            Some(difference) => difference.fmt(f)?,
            None => {
                write!(f, "All {} calls have the recorded model, prompt and tools.", self.calls)?
            }
        }
        self.departures.iter().try_for_each(|departure| write!(f, "\n\n{departure}"))
    }
}

impl fmt::Display for Difference {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "Call {} differs from the recorded one.\n{}", self.call, self.text)
    }
}

impl fmt::Display for Departure {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "At call {} the model departs from the recorded answer.", self.call)?;
        for (mark, said) in [('-', &self.recorded), ('+', &self.live)] {
            said.text.lines().try_for_each(|line| write!(f, "\n{mark}{line}"))?;
            said.calls.iter().try_for_each(|call| write!(f, "\n{mark}calls {call}"))?;
        }
        Ok(())
    }
}
