//! `chat`: a conversation in the terminal.

use std::io::{IsTerminal, stdin};

use super::arguments::Recipient;
use super::progress::{Follower, Outcome, Text};
use super::prompt::{Input, Interrupts, Keyboard};
use super::terminal::{ERROR, PLAIN, QUIET, note};
use super::{App, Ending};
use crate::ids::Address;
use crate::json::Json;
use crate::runtime::Duty;
use crate::{Agent, Approval, Conversation, Failure};

pub(super) async fn chat(app: App, to: Recipient) -> Result<Ending, Failure> {
    let agent = app.agent(&to.agent)?;
    let runtime = app.start(Duty::WhatIsAsked).await?;
    let ending = converse(&to.open(&runtime, agent.clone()), &agent, &to).await;
    runtime.shutdown().await;
    ending
}

async fn converse(chat: &Conversation, agent: &Agent, to: &Recipient) -> Result<Ending, Failure> {
    Address::check_id(chat.id())?;
    if chat.reader().await?.is_none() {
        // Before anything is typed that would be lost.
        agent
            .check_initial_data(&Json::encode(&to.data)?)
            .map_err(|error| format!("{error}; give it with --data"))?;
    }
    let (keyboard, mut interrupts) = (Keyboard::new()?, Interrupts::listen()?);
    let is_interactive = stdin().is_terminal();
    note(
        QUIET,
        format_args!(
            "Conversation {} with {}. Ctrl-C stops a reply, /trace shows its model calls, and Ctrl-D leaves.",
            chat.id(),
            to.agent
        ),
    );
    let mut follower = Follower {
        chat,
        interrupts: &mut interrupts,
        keyboard: Some(&keyboard),
        text: Text::Streamed,
    };
    let mut waiting = chat.pending_approvals().await?.first().map(Approval::receipt);
    loop {
        let sent = match waiting.take() {
            Some(receipt) => Ok(receipt),
            None => match keyboard.read("> ", follower.interrupts).await? {
                Input::End => return Ok(Ending::Done),
                Input::Interrupted => return Ok(Ending::Interrupted),
                Input::Line(line) if line.trim().is_empty() => continue,
                Input::Line(line) if line.trim() == "/trace" => {
                    note(PLAIN, chat.trace().await?);
                    continue;
                }
                Input::Line(line) => chat.dispatch(line).await,
            },
        };
        let outcome = match sent {
            Ok(receipt) => follower.follow(&receipt).await?,
            Err(error) => Outcome::Settled(Err(error)),
        };
        match outcome {
            // A script cannot see that something went wrong, and must not go on as if it had not.
            Outcome::Aborted if !is_interactive => return Ok(Ending::Interrupted),
            Outcome::Settled(Err(error)) if !is_interactive => return Err(error.into()),
            Outcome::Settled(Err(error)) => note(ERROR, error),
            Outcome::Settled(Ok(_)) | Outcome::Aborted => {}
        }
    }
}
