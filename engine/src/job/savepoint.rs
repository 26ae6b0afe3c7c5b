//! A savepoint that someone is waiting for.

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::mpsc::{Receiver, RecvTimeoutError, Sender, channel};
use std::time::{Duration, Instant};

use crate::base::CheckpointError;
use crate::report::CompletedCheckpoint;

type Answer = Result<CompletedCheckpoint, CheckpointError>;

/// The executor's end. Dropping it answers that the job has ended.
pub(crate) struct SavepointRequest {
    /// `None` for a checkpoint that only the folder keeps.
    pub(crate) path: Option<PathBuf>,
    pub(crate) stops_job: bool,
    /// `None` if the timeout is too long to ever pass.
    pub(crate) deadline: Option<Instant>,
    /// Set by whichever comes first: the executor that accepts, or the caller that gives up.
    is_decided: Arc<AtomicBool>,
    answer: Sender<Answer>,
}

/// The caller's end.
pub(crate) struct SavepointReply {
    timeout: Duration,
    is_decided: Arc<AtomicBool>,
    answer: Receiver<Answer>,
}

impl SavepointRequest {
    pub(crate) fn new(
        path: Option<PathBuf>,
        stops_job: bool,
        timeout: Duration,
    ) -> (Self, SavepointReply) {
        let (answer, receiver) = channel();
        let request = SavepointRequest {
            path,
            stops_job,
            deadline: Instant::now().checked_add(timeout),
            is_decided: Arc::default(),
            answer,
        };
        let reply = SavepointReply {
            timeout,
            is_decided: request.is_decided.clone(),
            answer: receiver,
        };
        (request, reply)
    }

    /// Says whether the caller still waits. If so, keeping the deadline is now up to the executor.
    pub(crate) fn accept(&self) -> bool {
        !self.is_decided.swap(true, Relaxed)
    }

    pub(crate) fn answer(self, answer: Answer) {
        _ = self.answer.send(answer);
    }
}

impl SavepointReply {
    pub(crate) fn wait(self) -> Answer {
        let answer = match self.answer.recv_timeout(self.timeout) {
            Err(RecvTimeoutError::Timeout) if self.is_decided.swap(true, Relaxed) => {
                self.answer.recv().ok()
            }
            Err(RecvTimeoutError::Timeout) => Some(Err(CheckpointError::TimedOut(
                "the job has not started, or is busy in a hook or a commit".to_owned(),
            ))),
            answer => answer.ok(),
        };
        answer.unwrap_or(Err(CheckpointError::JobEnded))
    }
}
