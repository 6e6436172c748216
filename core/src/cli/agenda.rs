//! The commands for timers and dead letters.

use serde_json::{Value, json};

use super::App;
use super::arguments::{Agenda, Letters};
use super::terminal::output_line;
use crate::runtime::Duty;
use crate::server::wire;
use crate::upkeep::{DeadLetter, DueTimer};
use crate::{Error, Failure};

pub(super) async fn timers(app: App, arguments: &Agenda) -> Result<(), Failure> {
    let timers = app.start(Duty::Reading).await?.timers(arguments.limit).await?;
    let rows = timers.iter().map(describe_timer);
    show(rows.collect(), &["dueAt", "agent", "id", "name", "failures"], arguments)
}

pub(super) async fn dead_letters(app: App, arguments: &Agenda) -> Result<(), Failure> {
    let letters = app.start(Duty::Reading).await?.dead_letters(arguments.limit).await?;
    let rows = letters.iter().map(describe_letter);
    show(rows.collect(), &["time", "agent", "id", "name", "key", "error"], arguments)
}

pub(super) fn describe_timer(timer: &DueTimer) -> Value {
    let chat = timer.conversation();
    json!({ "dueAt": wire::time(timer.due_at()), "agent": chat.agent_name(), "id": chat.id(), "name": timer.name(), "failures": timer.failures() })
}

pub(super) fn describe_letter(letter: &DeadLetter) -> Value {
    let chat = letter.conversation();
    json!({
        "time": wire::time(letter.time()), "agent": chat.agent_name(), "id": chat.id(), "name": letter.name(), "key": letter.idempotency_key(),
        "submissionId": letter.submission_id(), "attempts": letter.attempts(), "error": letter.error(),
    })
}

fn show(rows: Vec<Value>, columns: &[&str], arguments: &Agenda) -> Result<(), Failure> {
    if arguments.json {
        return output_line(Value::from(rows));
    }
    let cell = |value: &Value| {
        value
            .as_str()
            .map_or_else(|| value.to_string(), |text| text.replace(['\n', '\t'], "\u{fffd}"))
    };
    rows.iter().try_for_each(|row| {
        output_line(columns.iter().map(|column| cell(&row[column])).collect::<Vec<_>>().join("\t"))
    })
}

/// It runs no callback itself: a letter that is sent again waits for a runtime that serves.
pub(super) async fn attend(
    app: App,
    letters: Letters,
    act: impl AsyncFn(&DeadLetter) -> Result<(), Error>,
) -> Result<(), Failure> {
    let agent = app.agent(&letters.agent)?;
    let runtime = app.start(Duty::Upkeep).await?;
    let done = async {
        let mut dead = runtime.conversation(agent, &letters.id).dead_letters().await?;
        dead.retain(|letter| {
            letters.key.as_ref().is_none_or(|key| *key == letter.idempotency_key())
        });
        if dead.is_empty() {
            return Err(format!(
                "{:?} has no such dead letter; `dead-letters` shows those that there are",
                letters.id
            )
            .into());
        }
        for letter in &dead {
            act(letter).await?;
            output_line(letter.idempotency_key())?;
        }
        Ok(())
    };
    let done = done.await;
    runtime.shutdown().await;
    done
}
