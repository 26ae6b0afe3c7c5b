//! The part of a job that runs once, in the process that submits it: hooks, splits and commits.

use std::sync::Arc;
use std::time::Duration;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionGraph;
use jobgraph_runtime::scheduler::JobStatus;
use serde::{Deserialize, Serialize};

use super::Observation;
use crate::checkpoint::CheckpointError;
use crate::error::Error;
use crate::job::{Message, Moment, Monitor, Submission};
use crate::record::Block;
use crate::report::Report;
use crate::sink::{Begin, Commit, Committer};

/// The splits of a job, by vertex and then by source.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Splits(pub(super) Vec<Vec<Vec<Block>>>);

impl Splits {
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

struct Watched(Arc<dyn Watch>, ExecutionGraph);

impl Monitor for Watched {
    fn status(&self) -> JobStatus {
        self.0.status()
    }

    fn report(&self) -> Report {
        self.0.observe().report(&self.1)
    }
}

/// Dropping it discards what was not committed, and ends the sinks.
pub struct Client<'p> {
    job: &'p Submission<'p>,
    sinks: Vec<BegunSink<'p>>,
}

struct BegunSink<'p> {
    vertex: JobVertexId,
    committer: &'p dyn Committer,
    pending: Vec<Block>,
}

impl<'p> Client<'p> {
    /// Does nothing yet.
    pub fn new(job: &'p Submission<'p>) -> Self {
        Client {
            job,
            sinks: Vec::new(),
        }
    }

    /// Runs the `before` hooks, lists the splits for a cluster of `slots`, and begins the sinks.
    pub fn begin(&mut self, slots: u32) -> Result<Splits, Error> {
        let runnable = &self.job.runnable;
        let begin = Begin {
            has_checkpoints: self.job.mode().is_streaming,
            restored_checkpoint: None,
        };
        let mut splits = vec![Vec::new(); runnable.graph.vertices().len()];
        for vertex in runnable.graph.topological_order().map(|vertex| vertex.id()) {
            runnable.run_hooks(vertex, Moment::BeforeJob)?;
            splits[vertex.index()] = runnable.list_splits_for(vertex, slots as usize)?;
            if let Some(committer) = runnable.vertex(vertex).description.committer {
                runnable.on_behalf_of(vertex, || committer.begin(&begin))?;
                self.sinks.push(BegunSink {
                    vertex,
                    committer,
                    pending: Vec::new(),
                });
            }
        }
        Ok(Splits(splits))
    }

    /// Lets the job's handles see it.
    pub fn watch(&self, watch: Arc<dyn Watch>) {
        let watched = Watched(watch, self.job.plan.clone());
        self.job.handle.watch(Arc::new(watched));
    }

    /// Waits up to `patience` for a call on a handle, and says whether it was to cancel.
    pub fn is_cancelled_within(&self, patience: Duration) -> bool {
        let first = self.job.messages.recv_timeout(patience);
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
        for sink in &mut self.sinks {
            let results = ended
                .results()
                .filter(|(vertex, _)| *vertex == sink.vertex.index());
            sink.pending = results
                .flat_map(|(_, result)| result.pending.clone())
                .collect();
        }
    }

    /// Commits the output of a job that has succeeded, and runs the `after` hooks.
    pub fn commit(&mut self, finished: &Observation) -> Result<(), Error> {
        let runnable = &self.job.runnable;
        let last = finished.results().map(|(_, result)| result.last_checkpoint);
        let commit = Commit {
            checkpoint: (self.job.mode().is_streaming).then(|| last.max().unwrap_or(0) + 1),
        };
        if commit.checkpoint.is_none() {
            for sink in &mut self.sinks {
                sink.pending = runnable
                    .on_behalf_of(sink.vertex, || sink.committer.precommit(&sink.pending))?;
            }
        }
        for sink in &mut self.sinks {
            runnable.on_behalf_of(sink.vertex, || {
                sink.committer.commit(&sink.pending, &commit)
            })?;
            sink.pending.clear();
        }
        let mut vertices = runnable.graph.topological_order();
        vertices.try_for_each(|vertex| runnable.run_hooks(vertex.id(), Moment::AfterJob))
    }
}

impl Drop for Client<'_> {
    fn drop(&mut self) {
        for sink in &self.sinks {
            let cleanup = self.job.runnable.on_behalf_of(sink.vertex, || {
                let discarded = match sink.pending.is_empty() {
                    true => Ok(()),
                    false => sink.committer.discard(&sink.pending),
                };
                sink.committer.end();
                discarded
            });
            if let Err(error) = cleanup {
                tracing::warn!(%error, "a sink could not clean up");
            }
        }
    }
}
