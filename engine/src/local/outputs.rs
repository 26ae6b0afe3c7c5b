//! What the sinks' attempts have handed over, until the job commits it or discards it.

use std::collections::BTreeMap;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;

use crate::error::Error;
use crate::exchange::Batch;
use crate::job::{Collected, Runnable};
use crate::record::Block;
use crate::sink::{Begin, Commit, Committer};

type PendingBySubtask = BTreeMap<u32, Vec<Block>>;

pub(super) struct Outputs<'p> {
    runnable: &'p Runnable<'p>,
    /// The sinks that have begun.
    sinks: BTreeMap<JobVertexId, (&'p dyn Committer, PendingBySubtask)>,
    collected: BTreeMap<ExecutionVertexId, Batch>,
}

impl<'p> Outputs<'p> {
    pub(super) fn new(runnable: &'p Runnable<'p>) -> Self {
        Outputs {
            runnable,
            sinks: BTreeMap::new(),
            collected: BTreeMap::new(),
        }
    }

    pub(super) fn begin(&mut self, vertex: JobVertexId, begin: &Begin) -> Result<(), Error> {
        if let Some(sink) = self.runnable.vertex(vertex).description.committer {
            self.runnable.on_behalf_of(vertex, || sink.begin(begin))?;
            self.sinks.insert(vertex, (sink, BTreeMap::new()));
        }
        Ok(())
    }

    pub(super) fn add(
        &mut self,
        subtask: ExecutionVertexId,
        pending: Vec<Block>,
        collected: Option<Batch>,
    ) {
        if let Some((_, subtasks)) = self.sinks.get_mut(&subtask.vertex) {
            subtasks.entry(subtask.index).or_default().extend(pending);
        }
        self.collected
            .extend(collected.map(|batch| (subtask, batch)));
    }

    pub(super) fn discard(&mut self, subtask: ExecutionVertexId) {
        self.collected.remove(&subtask);
        if let Some((sink, subtasks)) = self.sinks.get_mut(&subtask.vertex)
            && let Some(pending) = subtasks.remove(&subtask.index)
        {
            ignore_failure(
                self.runnable
                    .on_behalf_of(subtask.vertex, || sink.discard(&pending)),
            );
        }
    }

    /// Commits the whole output of a job that has succeeded.
    pub(super) fn commit(&mut self, commit: &Commit) -> Result<(), Error> {
        if commit.checkpoint.is_none() {
            for (&vertex, (sink, subtasks)) in &mut self.sinks {
                let merged = self
                    .runnable
                    .on_behalf_of(vertex, || sink.precommit(&in_order(subtasks)))?;
                *subtasks = BTreeMap::from([(0, merged)]);
            }
        }
        for (&vertex, (sink, subtasks)) in &mut self.sinks {
            self.runnable
                .on_behalf_of(vertex, || sink.commit(&in_order(subtasks), commit))?;
            subtasks.clear();
        }
        Ok(())
    }

    /// Commits output that a stored checkpoint holds. If that fails, the job that is restored from it
    /// commits it again, so it is not discarded.
    pub(super) fn commit_checkpoint(
        &self,
        vertex: JobVertexId,
        pending: &[Block],
        checkpoint: u64,
    ) -> Result<(), Error> {
        let Some(sink) = self.runnable.vertex(vertex).description.committer else {
            return Ok(());
        };
        let checkpoint = Some(checkpoint);
        self.runnable
            .on_behalf_of(vertex, || sink.commit(pending, &Commit { checkpoint }))
    }

    /// Discards whatever was not committed, ends the sinks, and returns what was collected.
    pub(super) fn end(&mut self) -> Collected {
        for (vertex, (sink, subtasks)) in std::mem::take(&mut self.sinks) {
            ignore_failure(self.runnable.on_behalf_of(vertex, || {
                let discarded = if subtasks.is_empty() {
                    Ok(())
                } else {
                    sink.discard(&in_order(&subtasks))
                };
                sink.end();
                discarded
            }));
        }
        let mut collected: Collected = self.runnable.graph.vertices().map(|_| Vec::new()).collect();
        for (subtask, batch) in std::mem::take(&mut self.collected) {
            collected[subtask.vertex.index()].push(batch);
        }
        collected
    }
}

fn in_order(subtasks: &PendingBySubtask) -> Vec<Block> {
    subtasks.values().flatten().cloned().collect()
}

/// Cleaning up must not hide the job's own outcome.
fn ignore_failure(cleanup: Result<(), Error>) {
    if let Err(error) = cleanup {
        tracing::warn!(%error, "a sink could not clean up");
    }
}
