//! Errors on their way to another process. One from user code keeps its message, but not its type.

use std::fmt;
use std::io;
use std::path::PathBuf;
use std::time::Duration;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;
use serde::{Deserialize, Serialize};

use super::worker_store::LimitExceeded;
use super::{Observation, executor_error};
use crate::base::{Cause, Error, SubtaskFailure};
use crate::job::{Outcome, Submission};
use crate::report;

/// A message can quote a whole record, and has to fit in whatever the executor sends it by.
const MAX_MESSAGE_BYTES: usize = 64 << 10;

/// Why an attempt failed.
#[derive(Clone, Debug, Serialize, Deserialize)]
pub struct Failure {
    /// The vertex's name.
    pub vertex: String,
    /// The subtask's index.
    pub subtask: u32,
    /// The attempt's number.
    pub attempt: u32,
    /// Whether another attempt could succeed.
    pub is_recoverable: bool,
    cause: SentCause,
    /// Where the code panicked, if it did.
    pub location: Option<String>,
}

impl Failure {
    pub(super) fn new(failure: &SubtaskFailure) -> Self {
        let cause = &failure.cause;
        Failure {
            vertex: failure.vertex.clone(),
            subtask: failure.subtask as u32,
            attempt: failure.attempt,
            is_recoverable: cause.is_recoverable()
                && cause.downcast_ref::<LimitExceeded>().is_none(),
            cause: cause.into(),
            location: None,
        }
    }

    /// The cause alone, in words.
    pub fn cause(&self) -> String {
        Cause::from(self.cause.clone()).to_string()
    }
}

impl From<Failure> for Error {
    fn from(failure: Failure) -> Self {
        Error::Subtask(SubtaskFailure {
            vertex: failure.vertex,
            subtask: failure.subtask as usize,
            attempt: failure.attempt,
            cause: failure.cause.into(),
        })
    }
}

impl fmt::Display for Failure {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        Error::from(self.clone()).fmt(formatter)
    }
}

/// As in [`report::Failure`], with a subtask as its vertex and its index.
#[derive(Clone, Debug, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the report's fields of the same names say it")]
pub struct ObservedFailure {
    pub time: Duration,
    pub attempt: Option<(usize, u32, u32)>,
    pub cause: String,
    pub location: Option<String>,
    pub restarted: Option<Vec<(usize, u32)>>,
}

impl ObservedFailure {
    pub(super) fn report(&self) -> report::Failure {
        let subtask =
            |&(vertex, index): &_| ExecutionVertexId::new(JobVertexId::from_index(vertex), index);
        report::Failure {
            time: self.time,
            attempt: (self.attempt)
                .map(|(vertex, index, number)| subtask(&(vertex, index)).attempt(number)),
            cause: self.cause.clone(),
            location: self.location.clone(),
            is_fatal: self.restarted.is_none(),
            restarted: self.restarted.iter().flatten().map(subtask).collect(),
        }
    }
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum SentCause {
    Error(String),
    Panic(String),
    Spill(String, SentIoError),
    Encoding(String, String),
    State(String),
    Thread(SentIoError),
}

type SentIoError = (Option<i32>, String);

impl From<&Cause> for SentCause {
    fn from(cause: &Cause) -> Self {
        let short = |text: &str| text[..text.floor_char_boundary(MAX_MESSAGE_BYTES)].to_owned();
        let sent = |error: &io::Error| (error.raw_os_error(), error.to_string());
        match cause {
            Cause::Error(error) => SentCause::Error(short(&error.to_string())),
            Cause::Panic(message) => SentCause::Panic(short(message)),
            Cause::Spill { folder, error } => {
                SentCause::Spill(folder.display().to_string(), sent(error))
            }
            Cause::Encoding {
                record_type,
                reason,
            } => SentCause::Encoding(record_type.clone(), short(reason)),
            Cause::State(reason) => SentCause::State(short(reason)),
            Cause::Thread(error) => SentCause::Thread(sent(error)),
        }
    }
}

impl From<SentCause> for Cause {
    fn from(cause: SentCause) -> Self {
        let received = |(code, text): SentIoError| {
            code.map_or_else(|| io::Error::other(text), io::Error::from_raw_os_error)
        };
        match cause {
            SentCause::Error(message) => Cause::Error(message.into()),
            SentCause::Panic(message) => Cause::Panic(message),
            SentCause::Spill(folder, error) => Cause::Spill {
                folder: PathBuf::from(folder),
                error: received(error),
            },
            SentCause::Encoding(record_type, reason) => Cause::Encoding {
                record_type,
                reason,
            },
            SentCause::State(reason) => Cause::State(reason),
            SentCause::Thread(error) => Cause::Thread(received(error)),
        }
    }
}

/// The client's result of a job. A worker of a later job of the program returns it from that
/// earlier `run`, instead of running the job again.
#[derive(Serialize, Deserialize)]
pub struct SentResult(Result<Observation, SentError>);

#[derive(Serialize, Deserialize)]
enum SentError {
    Refused(String),
    Subtask(Failure),
    Vertex(String, SentCause),
    Cancelled,
    Detached,
    Other(String),
}

impl SentResult {
    /// Keeps how a job ended.
    pub fn new(result: Result<&Observation, &Error>) -> Self {
        SentResult(result.cloned().map_err(|error| match error {
            Error::Refused(reason) => SentError::Refused(reason.clone()),
            Error::Subtask(failure) => SentError::Subtask(Failure::new(failure)),
            Error::Vertex { vertex, cause } => SentError::Vertex(vertex.clone(), cause.into()),
            Error::Cancelled => SentError::Cancelled,
            Error::Detached => SentError::Detached,
            other => SentError::Other(other.to_string()),
        }))
    }

    /// What the executor returned for `job`.
    pub fn replay(self, job: &Submission<'_>) -> Result<Outcome, Error> {
        let observation = self.0.map_err(|error| match error {
            SentError::Refused(reason) => Error::Refused(reason),
            SentError::Subtask(failure) => failure.into(),
            SentError::Vertex(vertex, cause) => Error::Vertex {
                vertex,
                cause: cause.into(),
            },
            SentError::Cancelled => Error::Cancelled,
            SentError::Detached => Error::Detached,
            SentError::Other(message) => executor_error(message),
        })?;
        Ok(observation.into_outcome(job))
    }
}
