//! Output. Models and users wrote much of it, and must not get to drive the terminal. A reader that
//! has gone away is no error.

use std::fmt::Display;
use std::io::{ErrorKind, IsTerminal, Write};

use clap::builder::styling::{AnsiColor, Style};
use tracing::Level;
use tracing::level_filters::LevelFilter;
use tracing_subscriber::filter::Targets;
use tracing_subscriber::layer::SubscriberExt;
use tracing_subscriber::util::SubscriberInitExt;

use crate::Failure;

pub(super) const PLAIN: Style = Style::new();
pub(super) const QUIET: Style = Style::new().dimmed();
pub(super) const TOOL: Style = AnsiColor::Cyan.on_default();
pub(super) const WARNING: Style = AnsiColor::Yellow.on_default();
pub(super) const ERROR: Style = AnsiColor::Red.on_default();

const MAX_EXCERPT_CHARS: usize = 200;

/// A line on stderr, in colour unless that is a pipe or `NO_COLOR` is set.
pub(super) fn note(style: Style, text: impl Display) {
    note_part(style, text);
    note_part(PLAIN, "\n");
}

pub(super) fn note_part(style: Style, text: impl Display) {
    let _ = write!(anstream::stderr(), "{style}{}{style:#}", harmless(&text.to_string()));
}

/// Text on stdout. A pipe gets it exactly as it is.
pub(super) fn output(text: impl Display) -> Result<(), Failure> {
    let (mut stdout, text) = (std::io::stdout(), text.to_string());
    let text = if stdout.is_terminal() { harmless(&text) } else { text };
    match stdout.write_all(text.as_bytes()).and_then(|()| stdout.flush()) {
        Err(error) if error.kind() != ErrorKind::BrokenPipe => {
            Err(format!("cannot write to stdout: {error}").into())
        }
        _ => Ok(()),
    }
}

pub(super) fn output_line(text: impl Display) -> Result<(), Failure> {
    output(format_args!("{text}\n"))
}

/// The start of it, on one line.
pub(super) fn excerpt(text: impl Display) -> String {
    let text = text.to_string().replace(['\n', '\t'], " ");
    text.chars()
        .take(MAX_EXCERPT_CHARS)
        .chain(text.chars().nth(MAX_EXCERPT_CHARS).map(|_| '…'))
        .collect()
}

pub(super) fn harmless(text: &str) -> String {
    let is_unsafe = |c: char| c.is_control() && !matches!(c, '\n' | '\t');
    text.replace("\r\n", "\n").replace(is_unsafe, "\u{fffd}")
}

/// Logs what `RUST_LOG` asks for, by default warnings. Only a server has nobody to tell of a failure.
pub(super) fn show_warnings(is_server: bool) {
    struct Stderr;
    impl Write for Stderr {
        fn write(&mut self, line: &[u8]) -> std::io::Result<usize> {
            note_part(QUIET, String::from_utf8_lossy(line));
            Ok(line.len())
        }

        fn flush(&mut self) -> std::io::Result<()> {
            Ok(())
        }
    }
    let settlements = if is_server { LevelFilter::WARN } else { LevelFilter::OFF };
    let usual =
        || Targets::new().with_default(Level::WARN).with_target("pothook::settlement", settlements);
    let filter =
        std::env::var("RUST_LOG").ok().and_then(|asked| asked.parse().ok()).unwrap_or_else(usual);
    let lines = tracing_subscriber::fmt::layer().without_time().with_target(false).with_ansi(false);
    let _ =
        tracing_subscriber::registry().with(lines.with_writer(|| Stderr)).with(filter).try_init();
}
