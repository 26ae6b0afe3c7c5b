//! What the job's handles ask of the client.

use std::collections::VecDeque;
use std::path::Path;
use std::time::{Duration, Instant};

use crate::base::{CheckpointError, Error};
use crate::checkpoint::{Checkpoint, Moment, SharedFolder};
use crate::job::{Message, SavepointRequest, Submission};
use crate::report::CompletedCheckpoint;

/// What an executor is to do next.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Request {
    /// Take a checkpoint, and call [`Client::checkpoint_completed`](super::Client::checkpoint_completed).
    Checkpoint,
    /// Cancel the job.
    Cancel,
    /// Let the job go on alone, and call [`Client::detach`](super::Client::detach).
    Detach,
}

#[derive(Default)]
pub(super) struct Requests {
    is_cancelled: bool,
    is_detached: bool,
    /// Each with the time when it came.
    waiting: VecDeque<(Instant, SavepointRequest)>,
    /// It has its checkpoint, and is answered when the job has stopped.
    pub(super) stop: Option<(Instant, SavepointRequest)>,
}

impl Requests {
    /// Waits up to `limit` for a call on a handle.
    pub(super) fn next(
        &mut self,
        job: &Submission<'_>,
        has_folder: bool,
        limit: Duration,
    ) -> Option<Request> {
        let first = job.messages.recv_timeout(limit);
        for message in first.into_iter().chain(job.messages.try_iter()) {
            match message {
                Message::Cancel => self.is_cancelled = true,
                Message::Detach if has_folder => self.is_detached = true,
                Message::Detach => job
                    .job
                    .warn("only a job with checkpoints can be detached".to_owned()),
                Message::Savepoint(request) if request.accept() => self.add(request, has_folder),
                _ => {}
            }
        }
        self.expire();
        match () {
            () if self.is_cancelled || self.stop.is_some() => Some(Request::Cancel),
            () if !self.waiting.is_empty() => Some(Request::Checkpoint),
            () => self.is_detached.then_some(Request::Detach),
        }
    }

    fn add(&mut self, request: SavepointRequest, has_folder: bool) {
        if !has_folder {
            let reason = "on a cluster, that needs a folder; give the job `checkpoints`";
            return request.answer(Err(CheckpointError::Unsupported(reason.to_owned())));
        }
        // The savepoint of a stop is written after the job has stopped, when it is too late to fail.
        match request.path.as_deref().map(Checkpoint::check_can_write) {
            Some(Err(error)) => request.answer(Err(error)),
            _ => self.waiting.push_back((Instant::now(), request)),
        }
    }

    fn expire(&mut self) {
        let now = Instant::now();
        let is_late =
            |(_, request): &(_, SavepointRequest)| request.deadline.is_some_and(|at| at <= now);
        while let Some(index) = self.waiting.iter().position(is_late)
            && let Some((_, request)) = self.waiting.remove(index)
        {
            let reason = "the cluster has completed no checkpoint since".to_owned();
            request.answer(Err(CheckpointError::TimedOut(reason)));
        }
    }

    /// Serves the requests that came before checkpoint `id` was `triggered`.
    pub(super) fn serve(&mut self, folder: &SharedFolder, id: u64, triggered: Instant) {
        while self.stop.is_none()
            && let Some((asked, request)) = self.waiting.pop_front_if(|(at, _)| *at <= triggered)
        {
            match folder.complete(Moment::Checkpoint(id), id) {
                Ok(()) if request.stops_job => self.stop = Some((asked, request)),
                outcome => {
                    let newest = outcome.and_then(|()| folder.newest());
                    let path = request.path.as_deref();
                    let answer = newest.and_then(|newest| save(folder, &newest, path, asked));
                    request.answer(answer);
                }
            }
        }
    }
}

/// Writes a checkpoint to `path`, if there is one.
pub(super) fn save(
    folder: &SharedFolder,
    checkpoint: &Checkpoint,
    path: Option<&Path>,
    asked: Instant,
) -> Result<CompletedCheckpoint, CheckpointError> {
    let bytes = path.map(|path| checkpoint.write_savepoint(path));
    let bytes = bytes.transpose()?.or_else(|| folder.size_of(checkpoint.id));
    Ok(CompletedCheckpoint {
        id: checkpoint.id,
        bytes: bytes.unwrap_or(0),
        duration: asked.elapsed(),
    })
}

/// For `map_err` on a write to the checkpoint folder.
pub(super) fn unwritable(path: &Path) -> impl FnOnce(std::io::Error) -> Error {
    move |error| CheckpointError::io("write", path)(error).into()
}
