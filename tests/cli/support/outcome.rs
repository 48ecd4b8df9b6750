//! What a finished program left behind, and assertions on it.

use std::io::Write;
use std::process::{Command, Output, Stdio};
use std::{fmt, thread};

use serde_json::Value;

/// Its `Display` holds all three parts, for snapshots and failure messages.
#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub code: i32,
    pub stdout: String,
    pub stderr: String,
}

impl Outcome {
    pub fn of(command: &mut Command) -> Self {
        Self::with_input(command, "")
    }

    pub fn with_input(command: &mut Command, input: &str) -> Self {
        let mut child = command
            .stdin(Stdio::piped())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped())
            .spawn()
            .unwrap_or_else(|error| panic!("cannot run {:?}: {error}", command.get_program()));
        let mut stdin = child.stdin.take().unwrap();
        thread::scope(|scope| {
            // A program may exit without reading its input.
            scope.spawn(move || stdin.write_all(input.as_bytes()).ok());
            child.wait_with_output().unwrap().into()
        })
    }

    #[track_caller]
    pub fn exits(self, code: i32) -> Self {
        assert!(self.code == code, "expected exit {code}, got:\n{self}");
        self
    }

    #[track_caller]
    pub fn succeeds(self) -> Self {
        self.exits(0)
    }

    /// Exit 2, with each of `texts` on stderr.
    #[track_caller]
    pub fn fails_with(self, texts: &[&str]) -> Self {
        self.exits(2).stderr_has(texts)
    }

    /// Exit 0, with a warning and each of `texts` on stderr.
    #[track_caller]
    pub fn warns(self, texts: &[&str]) -> Self {
        self.succeeds().stderr_has(&["warning"]).stderr_has(texts)
    }

    #[track_caller]
    pub fn stderr_has(self, texts: &[&str]) -> Self {
        self.assert_holds(&self.stderr, texts);
        self
    }

    #[track_caller]
    pub fn stdout_has(self, texts: &[&str]) -> Self {
        self.assert_holds(&self.stdout, texts);
        self
    }

    /// `text` is on neither stream.
    #[track_caller]
    pub fn never_says(self, text: &str) -> Self {
        let said = self.stdout.contains(text) || self.stderr.contains(text);
        assert!(!said, "unexpected {text:?} in:\n{self}");
        self
    }

    #[track_caller]
    pub fn json(&self) -> Value {
        serde_json::from_str(&self.stdout)
            .unwrap_or_else(|error| panic!("stdout is not JSON ({error}):\n{self}"))
    }

    #[track_caller]
    fn assert_holds(&self, stream: &str, texts: &[&str]) {
        for text in texts {
            assert!(stream.contains(text), "expected {text:?} in:\n{self}");
        }
    }
}

impl From<Output> for Outcome {
    fn from(output: Output) -> Self {
        Self {
            code: output.status.code().expect("the program died of a signal"),
            stdout: String::from_utf8(output.stdout).expect("stdout is UTF-8"),
            stderr: String::from_utf8(output.stderr).expect("stderr is UTF-8"),
        }
    }
}

impl fmt::Display for Outcome {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let Self { code, stdout, stderr } = self;
        write!(f, "exit {code}\n----- stdout\n{stdout}----- stderr\n{stderr}")
    }
}
