use crate::graph::{JobEdgeId, JobVertexId};
use crate::plan::{ExecutionAttemptId, RegionId, StageId};
use std::ops::Range;

/// What a [`Scheduler`](super::Scheduler) asks of its executor. Carry out commands in order.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Command {
    /// Run the vertex's setup hook. These come first, once per vertex, in topological order. If one
    /// fails, call [`fail_job`](super::Scheduler::fail_job).
    Initialize(JobVertexId),
    /// Count the input splits of this `auto` source, and answer with
    /// [`splits_counted`](super::Scheduler::splits_counted).
    CountSplits(JobVertexId),
    /// The graph grew by this stage's subtasks and regions.
    Grew(StageId),
    /// Start every subtask of a region, and report how each one ends.
    Deploy {
        /// The region.
        region: RegionId,
        /// The attempt number of all its subtasks.
        attempt: u32,
    },
    /// Stop this attempt, and report how it ends. It may have ended since this command was queued.
    Cancel(ExecutionAttemptId),
    /// Drop whatever an attempt of a region wrote. All its subtasks have ended, and the region will
    /// be deployed again.
    Discard {
        /// The region.
        region: RegionId,
        /// The attempt that is superseded.
        attempt: u32,
    },
    /// Drop some blocking partitions. However the job ends, all are released by then.
    Release(Release),
    /// Run the vertex's finalize hook. These come last, once per vertex, in topological order, and
    /// only if every subtask has finished. If one fails, call
    /// [`fail_job`](super::Scheduler::fail_job).
    Finalize(JobVertexId),
}

/// A group of blocking partitions that nothing needs any more.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct Release {
    pub(super) edge: JobEdgeId,
    pub(super) start: u32,
    pub(super) end: u32,
}

impl Release {
    /// Their edge.
    pub fn edge(self) -> JobEdgeId {
        self.edge
    }

    /// Their indices, which are those of their producers.
    pub fn partitions(self) -> Range<u32> {
        self.start..self.end
    }
}

/// The status of a job. It becomes terminal when its last command has been taken and
/// [`next_command`](super::Scheduler::next_command) returns `None`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum JobStatus {
    /// It is under way.
    Running,
    /// It succeeded.
    Finished,
    /// It has failed, and waits for its subtasks to stop.
    Failing,
    /// It failed.
    Failed,
    /// It was cancelled, and waits for its subtasks to stop.
    Cancelling,
    /// It was cancelled.
    Cancelled,
}

impl JobStatus {
    /// Whether the job is over.
    pub fn is_terminal(self) -> bool {
        matches!(self, Self::Finished | Self::Failed | Self::Cancelled)
    }
}
