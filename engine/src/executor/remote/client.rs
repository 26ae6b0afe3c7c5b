//! The process that submits a job, and takes it through its lifecycle.

use std::sync::Arc;
use std::time::Duration;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionGraph;
use jobgraph_runtime::scheduler::JobStatus;
use serde::{Deserialize, Serialize};

use super::Observation;
use crate::base::{Block, CheckpointError, Error, lock};
use crate::job::{Lifecycle, Message, Monitor, Submission};
use crate::report::Report;

/// The splits of a job, by vertex and then by source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobSplits(pub(super) Vec<Vec<Vec<Block>>>);

impl JobSplits {
    /// How many the sources of a vertex have together.
    pub fn count(&self, vertex: JobVertexId) -> usize {
        self.0[vertex.index()].iter().map(Vec::len).sum()
    }
}

/// An executor's live view of its job.
pub trait Watch: Send + Sync {
    /// Where the job stands.
    fn status(&self) -> JobStatus;
    /// What it has done so far.
    fn observe(&self) -> Observation;
}

/// With the plan as written, and the notes of the sources.
struct Watched(Arc<dyn Watch>, ExecutionGraph, Vec<String>);

impl Monitor for Watched {
    fn status(&self) -> JobStatus {
        self.0.status()
    }

    fn report(&self) -> Report {
        let mut report = self.0.observe().report(&self.1);
        report.notes.extend_from_slice(&self.2);
        report
    }
}

/// Dropping it discards what was not committed, and ends the sinks.
pub struct Client<'p> {
    job: &'p Submission<'p>,
    lifecycle: Lifecycle<'p>,
}

impl<'p> Client<'p> {
    /// Call [`begin`](Self::begin) next.
    pub fn new(job: &'p Submission<'p>) -> Self {
        let lifecycle = Lifecycle::new(&job.job, true);
        Client { job, lifecycle }
    }

    /// Runs the `before` hooks, lists the splits for a cluster of `slots`, and begins the sinks.
    pub fn begin(&mut self, slots: u32) -> Result<JobSplits, Error> {
        let graph = self.job.graph();
        let mut splits = vec![Vec::new(); graph.vertices().len()];
        for vertex in graph.topological_order().map(|vertex| vertex.id()) {
            splits[vertex.index()] = self.lifecycle.initialize(vertex, slots as usize, None)?;
        }
        Ok(JobSplits(splits))
    }

    /// Lets the job's handles see it.
    pub fn watch(&self, watch: Arc<dyn Watch>) {
        let notes = lock(&self.job.job.notes).clone();
        let watched = Watched(watch, self.job.job.plan.clone(), notes);
        self.job.handle.watch(Arc::new(watched));
    }

    /// Waits up to `limit` for a call on a handle, and says whether it was to cancel.
    pub fn is_cancelled_within(&self, limit: Duration) -> bool {
        let first = self.job.messages.recv_timeout(limit);
        let mut messages = first.into_iter().chain(self.job.messages.try_iter());
        messages.any(|message| match message {
            Message::Savepoint(request) if request.accept() => {
                let reason = "the job runs on a cluster; savepoints need a local run";
                request.answer(Err(CheckpointError::Unsupported(reason.to_owned())));
                false
            }
            other => matches!(other, Message::Cancel),
        })
    }

    /// Takes over the pending output of a job that has ended, however it did.
    pub fn receive(&mut self, ended: &Observation) {
        for (subtask, result) in ended.results() {
            if let Some(output) = self.lifecycle.output(subtask) {
                output.add(0, result.pending.clone());
            }
        }
    }

    /// Commits the output of a job that has succeeded, and runs the `after` hooks.
    pub fn commit(&mut self, finished: &Observation) -> Result<(), Error> {
        let last = finished.results().map(|(_, result)| result.last_checkpoint);
        self.lifecycle.commit_rest(last.max().unwrap_or(0))?;
        let mut vertices = self.job.graph().topological_order();
        vertices.try_for_each(|vertex| self.lifecycle.finalize(vertex.id()))
    }
}
