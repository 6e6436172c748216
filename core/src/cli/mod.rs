//! A command line and a browser console for your own binary. It needs the feature `cli`.
//!
//! ```no_run
//! use pothook::prelude::*;
//!
//! #[agent]
//! fn assistant() {
//!     use_model("openai/gpt-5-mini");
//! }
//!
//! fn main() -> std::process::ExitCode {
//!     pothook::cli::main(async || Ok(Runtime::builder().agent(assistant())))
//! }
//! ```

mod agenda;
mod arguments;
mod chat;
mod console;
mod env_file;
mod environment;
mod guard;
mod inspect;
mod mcp;
mod progress;
mod prompt;
mod run;
mod serve;
mod terminal;
#[cfg(test)]
mod tests;
mod upkeep;

use std::path::PathBuf;
use std::process::ExitCode;

use clap::Parser;

use crate::runtime::Duty;
use crate::{Agent, Failure, Runtime, RuntimeBuilder};
use arguments::{Arguments, Command};
use terminal::{ERROR, note};

const DEFAULT_DATABASE: &str = "pothook.db";

/// Runs the command in the process's arguments, and returns its exit code. Call it from a plain
/// `fn main`, before any thread is started: it reads `.env`, then starts Tokio and calls `setup`.
///
/// Unless `--database` or the builder names another, conversations are kept in `pothook.db`.
/// Warnings go to stderr, unless `setup` installs a `tracing` subscriber.
pub fn main(setup: impl AsyncFnOnce() -> Result<RuntimeBuilder, Failure>) -> ExitCode {
    match start(setup) {
        Ok(Ending::Done) => ExitCode::SUCCESS,
        Ok(Ending::Interrupted) => ExitCode::from(130),
        Ok(Ending::Terminated) => ExitCode::from(143),
        Ok(Ending::Misused) => ExitCode::FAILURE,
        Err(failure) => {
            note(ERROR, format_args!("error: {failure}"));
            ExitCode::FAILURE
        }
    }
}

enum Ending {
    Done,
    Interrupted,
    Terminated,
    /// Clap has said what is wrong.
    Misused,
}

fn start(setup: impl AsyncFnOnce() -> Result<RuntimeBuilder, Failure>) -> Result<Ending, Failure> {
    if tokio::runtime::Handle::try_current().is_ok() {
        return Err(
            "`pothook::cli::main` starts Tokio itself; call it from a plain `fn main`".into()
        );
    }
    environment::load()?;
    let arguments = match Arguments::try_parse() {
        Ok(arguments) => arguments,
        Err(message) => {
            let _ = message.print();
            return Ok(if message.use_stderr() { Ending::Misused } else { Ending::Done });
        }
    };
    // Before `setup`, which may print.
    let pipes = matches!(arguments.command, Command::Mcp).then(mcp::Pipes::take).transpose()?;
    let executor = tokio::runtime::Builder::new_multi_thread().enable_all().build()?;
    let ending = executor.block_on(async {
        let mut builder = setup().await?;
        terminal::show_warnings(matches!(arguments.command, Command::Serve(_) | Command::Mcp));
        builder.database =
            arguments.database.or(builder.database).or(Some(PathBuf::from(DEFAULT_DATABASE)));
        execute(arguments.command, App(builder), pipes).await
    });
    // A thread may still be waiting for a line of input.
    executor.shutdown_background();
    ending
}

async fn execute(command: Command, app: App, pipes: Option<mcp::Pipes>) -> Result<Ending, Failure> {
    match command {
        Command::Run(arguments) => return unless_terminated(run::run(app, arguments)).await,
        Command::Chat(target) => return unless_terminated(chat::chat(app, target)).await,
        Command::Serve(arguments) => return serve::serve(app, arguments).await,
        Command::Mcp => {
            let pipes = pipes.map_or_else(mcp::Pipes::take, Ok)?;
            return unless_terminated(Box::pin(mcp::serve(app, pipes))).await;
        }
        Command::Trace(target) => inspect::trace(app, target).await?,
        Command::History(target) => inspect::history(app, target).await?,
        Command::List(arguments) => inspect::list(app, arguments).await?,
        Command::Delete { agent, id } => upkeep::delete(app, &agent, id).await?,
        Command::DeleteIdle { agent, idle_for } => {
            upkeep::delete_idle(app, &agent, idle_for).await?
        }
        Command::Backup { file } => upkeep::backup(app, &file).await?,
        Command::Verify => upkeep::verify(app).await?,
        Command::Check => upkeep::check(app).await?,
        Command::Export { agent, id, file } => upkeep::export(app, &agent, id, file).await?,
        Command::Import { files } => upkeep::import(app, &files).await?,
        Command::Timers(arguments) => agenda::timers(app, &arguments).await?,
        Command::DeadLetters(arguments) => agenda::dead_letters(app, &arguments).await?,
        Command::Resend(letters) => {
            agenda::attend(app, letters, async |letter| letter.resend().await).await?
        }
        Command::Discard(letters) => {
            agenda::attend(app, letters, async |letter| letter.discard().await).await?
        }
        Command::Agents { json } => inspect::agents(&app, json)?,
    }
    Ok(Ending::Done)
}

/// Stops as a crash would, except that the terminal is put back.
async fn unless_terminated(
    command: impl Future<Output = Result<Ending, Failure>>,
) -> Result<Ending, Failure> {
    let terminated = crate::server::signals::termination()?;
    tokio::select! {
        ending = command => ending,
        () = terminated => Ok(Ending::Terminated),
    }
}

/// The author's runtime, not yet started.
struct App(RuntimeBuilder);

impl App {
    fn agents(&self) -> &[Agent] {
        &self.0.agents
    }

    fn agent(&self, name: &str) -> Result<Agent, Failure> {
        self.agents().iter().find(|agent| agent.name() == name).cloned().ok_or_else(|| {
            let names: Vec<_> = self.agents().iter().map(Agent::name).collect();
            format!("there is no agent named {name:?}; the agents are: {}", names.join(", ")).into()
        })
    }

    async fn start(mut self, duty: Duty) -> Result<Runtime, Failure> {
        self.0.duty = duty;
        Ok(self.0.start().await?)
    }
}
