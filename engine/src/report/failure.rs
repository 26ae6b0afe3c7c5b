//! What failed, why, and what ran again because of it.

use std::fmt::{self, Display};
use std::time::Duration;

use jobgraph_runtime::graph::JobGraph;
use jobgraph_runtime::plan::{ExecutionAttemptId, SubtaskRun, SubtaskSet};
use jobgraph_runtime::scheduler::JobStatus;
use jobgraph_runtime::wording::{list, printable};

use super::Report;

/// A cause can quote a whole record.
const MAX_SHOWN_BYTES: usize = 400;

/// A failure that restarted a part of a job, or ended it; see [`Report::failures`].
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Failure {
    /// When it happened, since the start of the job.
    pub time: Duration,
    /// The attempt that failed, or `None` if the fault was elsewhere, as in a hook or a commit.
    pub attempt: Option<ExecutionAttemptId>,
    /// What went wrong.
    pub cause: String,
    /// Where the code panicked, if it did, as `file:line:column`.
    pub location: Option<String>,
    /// Whether it ended the job.
    pub is_fatal: bool,
    /// The subtasks that it restarted, as far as a cluster tells. Unlike the plan's
    /// [`restart_set`](jobgraph_runtime::plan::ExecutionGraph::restart_set), these are only the ones
    /// that had started.
    pub restarted: SubtaskSet,
}

impl Failure {
    /// A failure of the job, outside its subtasks.
    pub(crate) fn of_job(time: Duration, cause: String) -> Self {
        Failure {
            time,
            attempt: None,
            cause,
            location: None,
            is_fatal: true,
            restarted: SubtaskSet::default(),
        }
    }

    /// One line.
    pub(super) fn display(&self, graph: &JobGraph) -> impl Display {
        fmt::from_fn(move |out| {
            match self.attempt {
                Some(ExecutionAttemptId { subtask, attempt }) => {
                    let subtask = SubtaskRun::from(subtask).display(graph);
                    write!(out, "`{subtask}` failed on attempt {attempt}")?;
                }
                None => write!(out, "a failure outside the subtasks came")?,
            }
            write!(out, " after {:.2?}", self.time)?;
            match self.restarted.runs() {
                [] if self.is_fatal => write!(out, " and ended the job")?,
                [] => {}
                runs => {
                    let names = list(runs.iter().map(|run| run.display(graph)));
                    write!(out, " and restarted {names}")?;
                }
            }
            let cut = self.cause.floor_char_boundary(MAX_SHOWN_BYTES);
            let more = if cut < self.cause.len() { "…" } else { "" };
            write!(out, ": {}{more}", printable(&self.cause[..cut]))?;
            (self.location.iter()).try_for_each(|location| write!(out, " (at {location})"))
        })
    }
}

impl Report {
    /// Adds how `run` has ended, which may be with an error that no executor has seen.
    pub(crate) fn conclude(&mut self, status: JobStatus, error: Option<String>) {
        self.status = status;
        let is_known = self.failures.iter().any(|each| each.is_fatal);
        if let Some(cause) = error.filter(|_| !is_known) {
            self.failures.push(Failure::of_job(self.elapsed, cause));
        }
    }
}
