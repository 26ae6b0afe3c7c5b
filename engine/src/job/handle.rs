//! Watching and controlling a job from other threads.

use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};

use jobgraph_runtime::plan::ExecutionAttemptId;
use jobgraph_runtime::scheduler::JobStatus;

use crate::error::{Error, Stop};
use crate::exchange::Barrier;
use crate::report::Report;
use crate::sync::lock;
use crate::task::{Finished, Snapshot};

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
    ending: Option<JobStatus>,
}

/// What the thread in `run` is told.
pub(crate) enum Message {
    Cancel,
    Acknowledged {
        attempt: ExecutionAttemptId,
        barrier: Barrier,
        snapshot: Snapshot,
    },
    Ended {
        attempt: ExecutionAttemptId,
        outcome: Result<Finished, Stop>,
    },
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
        let ending = lock(&self.view).ending;
        ending.or_else(|| self.monitor().map(|monitor| monitor.status()))
    }

    /// The job's figures so far, once it has started.
    pub fn report(&self) -> Option<Report> {
        self.monitor().map(|monitor| monitor.report())
    }

    pub(super) fn new() -> (Self, Receiver<Message>) {
        let (messages, receiver) = channel();
        (
            JobHandle {
                messages,
                view: Arc::default(),
            },
            receiver,
        )
    }

    /// A message to a job that has ended is dropped.
    pub(crate) fn send(&self, message: Message) {
        _ = self.messages.send(message);
    }

    pub(crate) fn watch(&self, monitor: Arc<dyn Monitor>) {
        lock(&self.view).monitor = Some(monitor);
    }

    pub(super) fn conclude(&self, error: Option<&Error>) {
        lock(&self.view).ending = Some(match error {
            None => JobStatus::Finished,
            Some(Error::Cancelled) => JobStatus::Cancelled,
            Some(_) => JobStatus::Failed,
        });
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
