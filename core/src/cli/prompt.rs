//! Input: lines with editing and history, and Ctrl-C.

use std::io::{IsTerminal, stdin};
use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::error::ReadlineError;
use rustyline::{Behavior, Config, DefaultEditor};
#[cfg(unix)]
use tokio::signal::unix::{Signal as Listener, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Listener, ctrl_c};

use super::terminal::{WARNING, harmless, note};
use crate::Failure;

/// While one exists, Ctrl-C does not end the process.
pub(super) struct Interrupts(Listener);

impl Interrupts {
    pub(super) fn listen() -> std::io::Result<Self> {
        #[cfg(unix)]
        return signal(SignalKind::interrupt()).map(Self);
        #[cfg(windows)]
        return ctrl_c().map(Self);
    }

    pub(super) async fn next(&mut self) {
        self.0.recv().await;
    }
}

pub(super) enum Input {
    Line(String),
    End,
    Interrupted,
}

pub(super) struct Keyboard {
    editor: Arc<Mutex<DefaultEditor>>,
    pub(super) is_terminal: bool,
}

impl Keyboard {
    pub(super) fn new() -> Result<Self, Failure> {
        let is_terminal = stdin().is_terminal();
        // Prompts go to the terminal itself, so that stdout and stderr can be piped.
        let behavior = if is_terminal { Behavior::PreferTerm } else { Behavior::Stdio };
        let config = Config::builder().auto_add_history(true).behavior(behavior).build();
        Ok(Self { editor: Arc::new(Mutex::new(DefaultEditor::with_config(config)?)), is_terminal })
    }

    /// What was typed before the question was shown is no answer to it.
    pub(super) async fn ask(
        &self,
        question: &str,
        choices: &str,
        interrupts: &mut Interrupts,
    ) -> Result<Input, Failure> {
        if self.is_terminal {
            #[cfg(unix)]
            rustix::termios::tcflush(stdin(), rustix::termios::QueueSelector::IFlush)?;
        } else {
            note(WARNING, question);
        }
        self.read(&format!("{question}\n{choices}"), interrupts).await
    }

    pub(super) async fn read(
        &self,
        prompt: &str,
        interrupts: &mut Interrupts,
    ) -> Result<Input, Failure> {
        let editor = self.editor.clone();
        let prompt = if self.is_terminal { harmless(prompt) } else { String::new() };
        let read = tokio::select! {
            read = tokio::task::spawn_blocking(move || editor.lock().readline(&prompt)) => read?,
            () = interrupts.next() => Err(ReadlineError::Interrupted),
        };
        match read {
            Ok(line) => Ok(Input::Line(line)),
            Err(ReadlineError::Eof) => Ok(Input::End),
            Err(ReadlineError::Interrupted) => Ok(Input::Interrupted),
            Err(error) => Err(format!("cannot read the input: {error}").into()),
        }
    }
}
