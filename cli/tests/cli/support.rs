//! Runs the command as a user would.

use std::io::Write;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub const ETL: &str = "\
job etl [parallelism = 2];
vertex Source;
vertex Map;
vertex Reduce;
vertex Sink;
Source -> Map -[all_to_all, blocking]-> Reduce -> Sink;
";

pub const ADAPTIVE: &str = "\
job adaptive [bytes_per_task = 100];
vertex A [parallelism = 2];
vertex B [parallelism = auto, max_parallelism = 4];
A -[hash, blocking]-> B;
";

#[derive(Debug, PartialEq)]
pub struct Outcome {
    pub status: i32,
    pub stdout: String,
    pub stderr: String,
}

/// The repository's `tests` folder, where commands run.
pub fn fixtures() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).join("../tests")
}

pub fn command(arguments: &[&str]) -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_jobgraph"));
    command
        .args(arguments)
        .current_dir(fixtures())
        .env_remove("CLICOLOR_FORCE");
    command
        .stdin(Stdio::piped())
        .stdout(Stdio::piped())
        .stderr(Stdio::piped());
    command
}

pub fn run(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Outcome {
    finish(command(arguments), stdin)
}

pub fn finish(mut command: Command, stdin: impl AsRef<[u8]>) -> Outcome {
    command.stdout(Stdio::piped()).stderr(Stdio::piped());
    let mut child = command.stdin(Stdio::piped()).spawn().unwrap();
    // A command that refuses its arguments exits without reading.
    let _ = child.stdin.take().unwrap().write_all(stdin.as_ref());
    let output = child.wait_with_output().unwrap();
    Outcome {
        status: output
            .status
            .code()
            .expect("the command was killed by a signal"),
        stdout: String::from_utf8(output.stdout).unwrap(),
        stderr: String::from_utf8(output.stderr).unwrap(),
    }
}

/// Runs a command with `--format json`.
#[track_caller]
pub fn json(arguments: &[&str], stdin: impl AsRef<[u8]>) -> Value {
    serde_json::from_str(&run(&[arguments, &["--format", "json"]].concat(), stdin).done()).unwrap()
}

impl Outcome {
    /// The output of a command that must have succeeded.
    #[track_caller]
    pub fn done(self) -> String {
        assert_eq!(self.status, 0, "{}", self.stderr);
        self.stdout
    }

    #[track_caller]
    pub fn fails(&self, status: i32, phrases: &[&str]) {
        assert_eq!(
            (self.status, &*self.stdout),
            (status, ""),
            "{}",
            self.stderr
        );
        self.says(phrases);
    }

    #[track_caller]
    pub fn says(&self, phrases: &[&str]) {
        for phrase in phrases {
            assert!(
                self.stderr.contains(phrase),
                "no {phrase:?} in:\n{}",
                self.stderr
            );
        }
    }
}

#[track_caller]
pub fn list(value: &Value) -> &[Value] {
    value
        .as_array()
        .unwrap_or_else(|| panic!("not a list: {value}"))
}

/// One field of each object in a list.
#[track_caller]
pub fn column(objects: &Value, field: &str) -> Value {
    list(objects)
        .iter()
        .map(|object| object[field].clone())
        .collect()
}
