//! Input: lines with editing and history, and Ctrl-C.

use std::io::{IsTerminal, stdin};
use std::sync::Arc;

use parking_lot::Mutex;
use rustyline::DefaultEditor;
use rustyline::error::ReadlineError;
#[cfg(unix)]
use tokio::signal::unix::{Signal as Listener, SignalKind, signal};
#[cfg(windows)]
use tokio::signal::windows::{CtrlC as Listener, ctrl_c};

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

pub(super) struct Keyboard(Arc<Mutex<DefaultEditor>>);

impl Keyboard {
    pub(super) fn new() -> Result<Self, Failure> {
        // Prompts go to the terminal itself, so that stdout can be piped.
        let behavior = if stdin().is_terminal() {
            rustyline::Behavior::PreferTerm
        } else {
            rustyline::Behavior::Stdio
        };
        let config = rustyline::Config::builder().auto_add_history(true).behavior(behavior).build();
        Ok(Self(Arc::new(Mutex::new(DefaultEditor::with_config(config)?))))
    }

    pub(super) async fn read(
        &self,
        prompt: &'static str,
        interrupts: &mut Interrupts,
    ) -> Result<Input, Failure> {
        let editor = self.0.clone();
        let prompt = if stdin().is_terminal() { prompt } else { "" };
        let read = tokio::select! {
            read = tokio::task::spawn_blocking(move || editor.lock().readline(prompt)) => read?,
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
