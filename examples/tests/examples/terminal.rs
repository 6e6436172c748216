//! The command line at a terminal.

use std::io::{Read, Write};

use pty_process::blocking::{Command, Pty, open};
use rustix::termios::{LocalModes, tcgetattr};

use crate::binary::{Binary, Running};

const LEFT: &str = "\u{1b}[D";
const UP: &str = "\u{1b}[A";
const END_BRACKETED_PASTE: &str = "\u{1b}[?2004l";
const CTRL_C: &str = "\u{3}";
const CTRL_D: &str = "\u{4}";

struct Terminal {
    pty: Pty,
    running: Running,
}

impl Terminal {
    fn start(cli: &Binary, arguments: &[&str]) -> Self {
        Self::of(cli, Command::new(cli.path()).args(arguments))
    }

    fn of(cli: &Binary, command: Command) -> Self {
        let (pty, pts) = open().unwrap();
        pty.resize(pty_process::Size::new(24, 200)).unwrap();
        let command = command.current_dir(&cli.dir);
        let child = command.env_clear().env("TERM", "xterm").spawn(pts).unwrap();
        Self { pty, running: Running(Some(child)) }
    }

    /// Returns all that was shown up to the end of `text`.
    fn await_text(&mut self, text: &str) -> String {
        let (mut seen, mut byte) = (Vec::new(), [0]);
        while !seen.ends_with(text.as_bytes()) {
            let read = self.pty.read_exact(&mut byte);
            assert!(read.is_ok(), "{text:?} never came: {:?}", String::from_utf8_lossy(&seen));
            seen.extend(byte);
        }
        String::from_utf8(seen).unwrap()
    }

    fn type_at(&mut self, prompt: &str, keys: &str) {
        self.await_text(prompt);
        self.pty.write_all(keys.as_bytes()).unwrap();
    }
}

fn is_raw(pty: &Pty) -> bool {
    !tcgetattr(pty).unwrap().local_modes.contains(LocalModes::ICANON | LocalModes::ECHO)
}

#[test]
fn a_line_can_be_edited_and_recalled_and_activity_has_colour() {
    let cli = Binary::new("cli");
    let mut terminal = Terminal::start(&cli, &["chat", "assistant", "--id", "a"]);
    terminal.type_at("> ", &format!("Add 1 and 2.{LEFT}0\r"));
    terminal.await_text("\u{1b}[36m→ add {\"a\":1,\"b\":20}");
    terminal.type_at("> ", &format!("{UP}{LEFT}0\r"));
    terminal.await_text("→ add {\"a\":1,\"b\":200}");
    terminal.type_at("> ", CTRL_D);
    assert_eq!(terminal.running.finish().code, Some(0));
}

#[test]
fn run_asks_for_an_approval_until_the_answer_is_clear() {
    let cli = Binary::new("cli");
    let arguments = ["run", "support", "-m", "Refund 9000.", "--data", r#"{"name":"Ada"}"#];
    let mut terminal = Terminal::start(&cli, &arguments);
    terminal.await_text("Approve refund {\"cents\":9000}?");
    terminal.type_at("a reason: ", "maybe\r");
    terminal.await_text("maybe");
    terminal.await_text("\n");
    terminal.type_at("a reason: ", "y\r");
    terminal.await_text("The tool says: Refunded 9000 cents.");
    assert_eq!(terminal.running.finish().code, Some(0));
}

#[test]
fn ctrl_c_at_an_approval_aborts_and_leaves_the_conversation_idle() {
    let cli = Binary::new("cli");
    let arguments =
        ["run", "support", "--id", "a", "-m", "Refund 9000.", "--data", r#"{"name":"Ada"}"#];
    let mut terminal = Terminal::start(&cli, &arguments);
    terminal.await_text("a reason: ");
    let status =
        || cli.run(&["list", "support", "--json"]).json()["conversations"][0]["status"].take();
    assert_eq!(status(), "awaiting_approval");
    terminal.type_at("", CTRL_C);
    terminal.await_text("Aborted.");
    assert_eq!((terminal.running.finish().code, status()), (Some(130), "idle".into()));
}

#[test]
fn sigterm_at_the_prompt_puts_the_terminal_back() {
    let cli = Binary::new("cli");
    let mut terminal = Terminal::start(&cli, &["chat", "assistant"]);
    terminal.await_text("> ");
    assert!(is_raw(&terminal.pty));
    assert_eq!(Running(terminal.running.0.take()).signal("TERM").code, Some(143));
    assert!(!is_raw(&terminal.pty));
    terminal.await_text(END_BRACKETED_PASTE);
}

#[test]
fn run_in_the_background_leaves_the_terminal_alone() {
    let cli = Binary::new("cli");
    let script = r#"set -m; "$0" run assistant -m Hello. & wait $!; echo "status $?;""#;
    let mut terminal =
        Terminal::of(&cli, Command::new("/bin/sh").args(["-c", script]).arg(cli.path()));
    terminal.await_text("status ");
    assert_eq!(terminal.await_text(";"), "0;");
}
