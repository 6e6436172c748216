//! An example's own binary, run in a folder of its own.

use std::io::{BufRead, BufReader, Write};
use std::path::PathBuf;
use std::process::{Child, Command, Stdio};

pub(crate) struct Binary {
    name: &'static str,
    pub(crate) dir: tempfile::TempDir,
}

#[derive(Debug)]
pub(crate) struct Ran {
    pub(crate) code: Option<i32>,
    pub(crate) stdout: String,
    pub(crate) stderr: String,
}

/// Killed when it is dropped.
pub(crate) struct Running(pub(crate) Option<Child>);

impl Binary {
    pub(crate) fn new(name: &'static str) -> Self {
        Self { name, dir: tempfile::tempdir().unwrap() }
    }

    pub(crate) fn path(&self) -> PathBuf {
        let file = format!("{}{}", self.name, std::env::consts::EXE_SUFFIX);
        let path = std::env::current_exe()
            .unwrap()
            .parent()
            .unwrap()
            .with_file_name("examples")
            .join(file);
        assert!(path.exists(), "build the examples first, as a plain `cargo test` does");
        path
    }

    pub(crate) fn command(&self, arguments: &[&str]) -> Command {
        let mut command = Command::new(self.path());
        command.args(arguments).current_dir(&self.dir).env_clear();
        command.stdin(Stdio::piped()).stdout(Stdio::piped()).stderr(Stdio::piped());
        command
    }

    pub(crate) fn run(&self, arguments: &[&str]) -> Ran {
        self.run_with_input(arguments, "")
    }

    pub(crate) fn run_with_input(&self, arguments: &[&str], input: &str) -> Ran {
        let mut child = self.command(arguments).spawn().unwrap();
        child.stdin.take().unwrap().write_all(input.as_bytes()).unwrap();
        Running(Some(child)).finish()
    }
}

impl Running {
    pub(crate) fn start(command: &mut Command) -> Self {
        Self(Some(command.spawn().unwrap()))
    }

    /// The rest of the first line on stderr that starts like this.
    pub(crate) fn line_after(&mut self, start: &str) -> String {
        let stderr = BufReader::with_capacity(1, self.0.as_mut().unwrap().stderr.as_mut().unwrap());
        stderr.lines().find_map(|line| Some(line.unwrap().strip_prefix(start)?.to_owned())).unwrap()
    }

    pub(crate) fn await_output(&mut self, text: &str) {
        let (mut stdout, mut seen) =
            (BufReader::new(self.0.as_mut().unwrap().stdout.as_mut().unwrap()), Vec::new());
        while !seen.ends_with(text.as_bytes()) {
            assert!(stdout.read_until(b' ', &mut seen).unwrap() > 0, "{text:?} never came");
        }
    }

    #[cfg(unix)]
    pub(crate) fn signal(self, name: &str) -> Ran {
        let id = self.0.as_ref().unwrap().id().to_string();
        assert!(
            Command::new("sh")
                .args(["-c", r#"kill -s "$0" "$1""#, name, &id])
                .status()
                .unwrap()
                .success()
        );
        self.finish()
    }

    pub(crate) fn finish(mut self) -> Ran {
        let output = self.0.take().unwrap().wait_with_output().unwrap();
        let text = |bytes| String::from_utf8(bytes).unwrap();
        Ran { code: output.status.code(), stdout: text(output.stdout), stderr: text(output.stderr) }
    }
}

impl Drop for Running {
    fn drop(&mut self) {
        if let Some(mut child) = self.0.take() {
            let _ = child.kill().and_then(|()| child.wait());
        }
    }
}

impl Ran {
    pub(crate) fn json(&self) -> serde_json::Value {
        serde_json::from_str(&self.stdout).unwrap()
    }

    #[track_caller]
    pub(crate) fn fails_with(&self, cause: &str) {
        assert!(
            self.code == Some(1) && self.stdout.is_empty() && self.stderr.contains(cause),
            "{self:?}"
        );
    }
}
