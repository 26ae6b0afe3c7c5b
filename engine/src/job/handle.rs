//! Watching and controlling a job from other threads.

use std::path::PathBuf;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobgraph_runtime::plan::ExecutionAttemptId;
use jobgraph_runtime::scheduler::JobStatus;

use super::SavepointRequest;
use crate::base::{Barrier, Block, CheckpointError, Error, Stop, lock};
use crate::report::{CompletedCheckpoint, Diagnosis, Report};
use crate::state::Snapshot;
use crate::task::TaskOutput;

const SAMPLE_TIME: Duration = Duration::from_millis(100);

/// Watches and controls one job. Take it with [`Job::handle`](super::Job::handle) before `run`, and
/// clone it freely. It stays valid after the job has ended.
///
/// ```
/// use jobgraph::prelude::*;
///
/// let (seen, first) = std::sync::mpsc::channel();
/// let job = job_graph! {
///     vertex forever = from_iter(0_u64..).for_each(|n| _ = (n == 0).then(|| seen.send(())));
/// };
/// let handle = job.handle();
/// std::thread::spawn(move || first.recv().map(|()| handle.cancel()));
/// assert!(matches!(job.run(), Err(jobgraph::Error::Cancelled)));
/// ```
#[derive(Clone)]
pub struct JobHandle {
    messages: Sender<Message>,
    view: Arc<Mutex<View>>,
}

#[derive(Default)]
struct View {
    monitor: Option<Arc<dyn Monitor>>,
    final_status: Option<JobStatus>,
    /// What `run` has returned, if the job failed.
    error: Option<String>,
}

/// What the thread in `run` is told, by a handle or by an attempt.
pub(crate) enum Message {
    Cancel,
    Detach,
    Savepoint(SavepointRequest),
    /// A subtask has become able to take part in checkpoints.
    CaughtUp,
    Acknowledged(ExecutionAttemptId, Barrier, Snapshot),
    /// Sink output of an attempt that is about to fail.
    Abandoned(ExecutionAttemptId, Vec<Block>),
    Ended(ExecutionAttemptId, Result<TaskOutput, Stop>),
}

/// An executor's live view of its job.
pub(crate) trait Monitor: Send + Sync {
    fn status(&self) -> JobStatus;
    fn report(&self) -> Report;
}

impl JobHandle {
    /// Stops the job, whose `run` then returns [`Error::Cancelled`] unless it has finished first.
    /// Subtasks stop between two records; user code is not interrupted.
    pub fn cancel(&self) {
        self.send(Message::Cancel);
    }

    /// Where the job stands, once `run` has been called.
    pub fn status(&self) -> Option<JobStatus> {
        let final_status = lock(&self.view).final_status;
        final_status.or_else(|| self.monitor().map(|monitor| monitor.status()))
    }

    /// The job's figures so far, once it has started.
    pub fn report(&self) -> Option<Report> {
        // Before the figures, or a job that ends in between would have finished with running attempts.
        let view = lock(&self.view);
        let outcome = view.final_status.map(|status| (status, view.error.clone()));
        drop(view);
        let mut report = self.monitor()?.report();
        if let Some((status, error)) = outcome {
            report.conclude(status, error);
        }
        Some(report)
    }

    /// Watches the job for a tenth of a second, once it has started, and says what each part of it
    /// waits for and which vertex is the bottleneck.
    pub fn diagnose(&self) -> Option<Diagnosis> {
        let before = self.report()?;
        std::thread::sleep(SAMPLE_TIME);
        Some(Diagnosis::between(&before, self.report()?))
    }

    /// Writes the state of a streaming job to a new file, from which
    /// [`RunOptions::restore`](super::RunOptions::restore) starts, and commits the sinks' output so far.
    /// Waits until that is done. The job goes on.
    ///
    /// # Errors
    /// If the file exists or cannot be written, if the job is a batch job, ends first or has an
    /// `auto` vertex but no checkpoints, or if `timeout` passes before all subtasks have handed over their state.
    pub fn savepoint(
        &self,
        path: impl Into<PathBuf>,
        timeout: Duration,
    ) -> Result<CompletedCheckpoint, CheckpointError> {
        self.request(Some(path.into()), false, timeout)
    }

    /// Takes a [`savepoint`](Self::savepoint), processes no record after it, and waits until the job
    /// has stopped. `run` returns `Ok`, with what each `collect` had gathered. The input has not ended,
    /// so no operator emits its final results and no `after` hook runs.
    ///
    /// # Errors
    /// As for `savepoint`. The job then goes on.
    pub fn stop_with_savepoint(
        &self,
        path: impl Into<PathBuf>,
        timeout: Duration,
    ) -> Result<CompletedCheckpoint, CheckpointError> {
        self.request(Some(path.into()), true, timeout)
    }

    /// Like [`stop_with_savepoint`](Self::stop_with_savepoint), with a last checkpoint in the job's
    /// folder instead. The next run resumes from it. A job without a folder only commits its output.
    pub fn stop(&self, timeout: Duration) -> Result<CompletedCheckpoint, CheckpointError> {
        self.request(None, true, timeout)
    }

    /// Leaves a job running on its cluster, and makes `run` return [`Error::Detached`]. Before `run`,
    /// it takes effect once the job has been submitted. To come back, run the job again.
    ///
    /// It needs checkpoints, whose folder names the job. Otherwise, and in a local run, the job only
    /// gets a note.
    pub fn detach(&self) {
        self.send(Message::Detach);
    }

    fn request(
        &self,
        path: Option<PathBuf>,
        stops_job: bool,
        timeout: Duration,
    ) -> Result<CompletedCheckpoint, CheckpointError> {
        let (request, reply) = SavepointRequest::new(path, stops_job, timeout);
        self.send(Message::Savepoint(request));
        reply.wait()
    }

    pub(super) fn new() -> (Self, Receiver<Message>) {
        let ((messages, receiver), view) = (channel(), Arc::default());
        (JobHandle { messages, view }, receiver)
    }

    /// A message to a job that has ended is dropped.
    pub(crate) fn send(&self, message: Message) {
        _ = self.messages.send(message);
    }

    pub(crate) fn watch(&self, monitor: Arc<dyn Monitor>) {
        lock(&self.view).monitor = Some(monitor);
    }

    pub(super) fn set_outcome(&self, error: Option<&Error>) {
        let status = match error {
            None => JobStatus::Finished,
            Some(Error::Cancelled) => JobStatus::Cancelled,
            Some(Error::Detached) => JobStatus::Running,
            Some(_) => JobStatus::Failed,
        };
        let error = error
            .filter(|_| status == JobStatus::Failed)
            .map(Error::to_string);
        let mut view = lock(&self.view);
        (view.final_status, view.error) = (Some(status), error);
    }

    /// Whether `run` has.
    #[cfg(all(feature = "signals", unix))]
    pub(super) fn has_returned(&self) -> bool {
        lock(&self.view).final_status.is_some()
    }

    fn monitor(&self) -> Option<Arc<dyn Monitor>> {
        lock(&self.view).monitor.clone()
    }
}

impl std::fmt::Debug for JobHandle {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("JobHandle")
            .field("status", &self.status())
            .finish()
    }
}
