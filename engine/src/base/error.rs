//! Why a job failed.

use std::fmt;
use std::io;
use std::path::PathBuf;

use jobgraph_runtime::graph::InvalidGraph;

use super::CheckpointError;

/// Any error from user code: an operator, a source, a sink or a hook.
pub type BoxError = Box<dyn std::error::Error + Send + Sync>;

/// Why a job did not finish.
///
/// The message is complete by itself. `Debug` prints it too, so that `main` can return the error.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum Error {
    /// The shape is invalid. For a `job_graph!`, that can only depend on an `{ expr }`.
    #[error(transparent)]
    InvalidGraph(#[from] InvalidGraph),
    /// The bodies do not fit the shape, or the job cannot run with its options. Nothing has started.
    #[error("{0}")]
    Refused(String),
    /// A subtask failed, and the restart policy allows no further attempt.
    #[error(transparent)]
    Subtask(#[from] SubtaskFailure),
    /// Work that is done once for a vertex failed: listing splits, a hook, or committing a sink.
    #[error("vertex `{vertex}` failed: {cause}")]
    #[non_exhaustive]
    Vertex {
        /// The vertex's name.
        vertex: String,
        /// What went wrong.
        cause: Cause,
    },
    /// A checkpoint could not be stored, or the job could not be restored.
    #[error(transparent)]
    Checkpoint(#[from] CheckpointError),
    /// [`JobHandle::cancel`](crate::JobHandle::cancel) was called.
    #[error("the job was cancelled")]
    Cancelled,
    /// [`JobHandle::detach`](crate::JobHandle::detach) was called.
    #[error("the job goes on without this program; run that again to come back to it")]
    Detached,
    /// The executor given to [`Job::on`](crate::Job::on) failed. Downcast to its own error type.
    #[error("{0}")]
    Executor(BoxError),
}

impl Error {
    /// What went wrong in a subtask or a vertex, if the job failed there.
    pub fn cause(&self) -> Option<&Cause> {
        match self {
            Error::Subtask(failure) => Some(&failure.cause),
            Error::Vertex { cause, .. } => Some(cause),
            _ => None,
        }
    }
}

impl fmt::Debug for Error {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// The attempt whose failure ended a job.
#[derive(Debug, thiserror::Error)]
#[error("`{vertex}[{subtask}]` failed on attempt {attempt}: {cause}")]
pub struct SubtaskFailure {
    pub(crate) vertex: String,
    pub(crate) subtask: usize,
    pub(crate) attempt: u32,
    pub(crate) cause: Cause,
}

impl SubtaskFailure {
    /// The vertex's name.
    pub fn vertex(&self) -> &str {
        &self.vertex
    }

    /// The subtask's index in its vertex.
    pub fn subtask(&self) -> usize {
        self.subtask
    }

    /// The attempt's number, from 0.
    pub fn attempt(&self) -> u32 {
        self.attempt
    }

    /// What went wrong.
    pub fn cause(&self) -> &Cause {
        &self.cause
    }
}

/// The root cause of a failure.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum Cause {
    /// An operator, a source, a sink or a hook returned this error.
    #[error("{0}")]
    Error(BoxError),
    /// User code panicked with this message.
    #[error("panicked: {0}")]
    Panic(String),
    /// Writing or reading a spill file failed, for instance because the disk is full.
    #[error("cannot use a spill file in `{}`: {error}", folder.display())]
    #[non_exhaustive]
    Spill {
        /// The spill folder.
        folder: PathBuf,
        /// The system's error.
        error: io::Error,
    },
    /// A record does not survive encoding. Another attempt would not help, so none is made.
    #[error("`{record_type}` cannot be stored or sent: {reason}")]
    #[non_exhaustive]
    Encoding {
        /// The name of the record's type.
        record_type: String,
        /// What about the type is at fault.
        reason: String,
    },
    /// Stored state does not fit the job. Another attempt would not help, so none is made.
    #[error("cannot restore state: {0}")]
    State(String),
    /// The system would not start a thread for the subtask.
    #[error("cannot start a thread: {0}")]
    Thread(io::Error),
}

impl Cause {
    /// The error that user code returned, if it is an `E`.
    pub fn downcast_ref<E: std::error::Error + 'static>(&self) -> Option<&E> {
        match self {
            Cause::Error(error) => error.downcast_ref(),
            _ => None,
        }
    }

    pub(crate) fn is_recoverable(&self) -> bool {
        !matches!(self, Cause::Encoding { .. } | Cause::State(_))
    }
}
