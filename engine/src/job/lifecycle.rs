//! What happens once for each vertex, wherever its subtasks run: hooks, the listing of splits, and
//! the steps of a sink. Every executor calls this, in the process that runs the job.

use std::collections::BTreeMap;
use std::path::PathBuf;
use std::sync::Arc;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;

use super::program::HookTime;
use super::{CheckedJob, vertex_error};
use crate::base::{Block, Error, Stop, catch_panic};
use crate::checkpoint::CheckpointStore;
use crate::state::Restored;
use crate::stream::SourceDescription;
use crate::stream::sink::{Begin, Commit, Committer};
use crate::stream::source::SplitHint;
use crate::task::Splits;

/// An executor calls [`initialize`](Self::initialize) for each vertex, passes on what the subtasks'
/// sinks prepare, commits that, and calls [`finalize`](Self::finalize) for each vertex. Dropping the
/// lifecycle discards what was not committed, and ends the sinks.
pub(crate) struct Lifecycle<'p> {
    job: &'p CheckedJob<'p>,
    /// The subtasks run in other processes.
    is_remote: bool,
    /// The sinks that have begun, with the output of each subtask.
    sinks: BTreeMap<JobVertexId, (&'p dyn Committer, BTreeMap<u32, Uncommitted>)>,
    output_paths: Arc<[PathBuf]>,
}

impl<'p> Lifecycle<'p> {
    pub(crate) fn new(job: &'p CheckedJob<'p>, is_remote: bool) -> Self {
        let vertices = job.graph.vertices().map(|vertex| job.vertex(vertex.id()));
        let outputs = vertices.filter_map(|vertex| vertex.description.committer?.output_path());
        let checkpoints = job.options.state.checkpoints.iter();
        let outputs = outputs.chain(checkpoints.map(|checkpoints| &*checkpoints.folder));
        Lifecycle {
            job,
            is_remote,
            sinks: BTreeMap::new(),
            output_paths: outputs.map(PathBuf::from).collect(),
        }
    }

    /// Prepares a vertex for a run on `slots` slots, and returns the splits of each of its sources.
    pub(crate) fn initialize(
        &mut self,
        vertex: JobVertexId,
        slots: usize,
        store: Option<&CheckpointStore>,
    ) -> Result<Vec<Vec<Block>>, Error> {
        self.run_hooks(vertex, HookTime::BeforeJob)?;
        let restored = store.and_then(|store| store.state_of(vertex));
        let splits = self.list_splits(vertex, slots, restored)?;
        if let Some(sink) = self.job.vertex(vertex).description.committer {
            let begin = Begin {
                has_checkpoints: self.job.mode.commits_in_parts,
                is_remote: self.is_remote,
                restored_checkpoint: store.and_then(CheckpointStore::restored_id),
            };
            if let Some(pending) = store.and_then(|store| store.restored_output(vertex)) {
                let mut commit = Commit::new(begin.restored_checkpoint);
                commit.is_from_savepoint = store.is_some_and(CheckpointStore::is_from_savepoint);
                self.commit(vertex, pending, &commit)?;
            }
            self.run_user_code(vertex, || sink.begin(&begin))?;
            self.sinks.insert(vertex, (sink, BTreeMap::new()));
        }
        Ok(splits)
    }

    /// What a subtask's sink has prepared, if its vertex has one.
    pub(crate) fn output(&mut self, subtask: ExecutionVertexId) -> Option<&mut Uncommitted> {
        let (_, subtasks) = self.sinks.get_mut(&subtask.vertex)?;
        Some(subtasks.entry(subtask.index).or_default())
    }

    /// Removes the output of an attempt that no longer counts.
    pub(crate) fn discard(&mut self, subtask: ExecutionVertexId) {
        if let Some(pending) = self.output(subtask).map(|output| output.take(u64::MAX)) {
            self.discard_blocks(subtask.vertex, &pending);
        }
    }

    /// Hands output over to a stored checkpoint. It is never discarded from here on: if its commit
    /// fails, the job that restores the checkpoint commits it again.
    pub(crate) fn mark_checkpointed(&mut self, checkpoint: u64) {
        for (_, subtasks) in self.sinks.values_mut() {
            subtasks
                .values_mut()
                .for_each(|output| _ = output.take(checkpoint));
        }
    }

    pub(crate) fn commit(
        &self,
        vertex: JobVertexId,
        pending: &[Block],
        commit: &Commit,
    ) -> Result<(), Error> {
        let sink = self.job.vertex(vertex).description.committer;
        let commit = |sink: &dyn Committer| sink.commit(pending, commit);
        self.run_user_code(vertex, || sink.map_or(Ok(()), commit))
    }

    /// Commits all output of a job that has succeeded, where no stored checkpoint holds it.
    pub(crate) fn commit_rest(&mut self, last_checkpoint: u64) -> Result<(), Error> {
        let checkpoint = (self.job.mode.commits_in_parts).then_some(last_checkpoint + 1);
        let vertices = Vec::from_iter(self.sinks.keys().copied());
        for &vertex in vertices.iter().filter(|_| checkpoint.is_none()) {
            let (sink, pending) = (self.sinks[&vertex].0, self.pending(vertex));
            let merged = self.run_user_code(vertex, || sink.precommit(&pending))?;
            self.set_pending(vertex, merged);
        }
        for vertex in vertices {
            self.commit(vertex, &self.pending(vertex), &Commit::new(checkpoint))?;
            self.set_pending(vertex, Vec::new());
        }
        Ok(())
    }

    pub(crate) fn finalize(&self, vertex: JobVertexId) -> Result<(), Error> {
        self.run_hooks(vertex, HookTime::AfterJob)
    }

    /// Discards uncommitted output, and ends the sinks.
    pub(crate) fn end(&mut self) {
        while let Some((&vertex, &(sink, _))) = self.sinks.first_key_value() {
            self.discard_blocks(vertex, &self.pending(vertex));
            self.sinks.remove(&vertex);
            self.clean_up(vertex, || sink.end());
        }
    }
}

impl Drop for Lifecycle<'_> {
    fn drop(&mut self) {
        self.end();
    }
}

impl Lifecycle<'_> {
    fn run_hooks(&self, vertex: JobVertexId, time: HookTime) -> Result<(), Error> {
        let hooks = self.job.vertex(vertex).hooks.iter();
        let mut due = hooks.filter(|hook| hook.time == time);
        self.run_user_code(vertex, || {
            due.try_for_each(|hook| (hook.run)().map_err(Stop::user))
        })
    }

    fn list_splits(
        &self,
        vertex: JobVertexId,
        slots: usize,
        restored: Option<&Restored>,
    ) -> Result<Vec<Vec<Block>>, Error> {
        let bounds = self.job.graph.vertex(vertex).parallelism_range();
        let hint = |source: &SourceDescription<'_>| SplitHint {
            parallelism: slots.clamp(*bounds.start() as usize, *bounds.end() as usize),
            bytes_per_task: self.job.graph.bytes_per_task(),
            has_checkpoints: self.job.mode.takes_snapshots,
            has_watermarks: self.job.mode.advances_time && source.has_watermarks,
            output_paths: self.output_paths.clone(),
            notes: self.job.notes.clone(),
        };
        let sources = self.job.vertex(vertex).description.sources.iter();
        let stored = |section: Option<usize>| restored?.positions[section?];
        let splits = sources.map(|source| match stored(source.section).is_some() {
            true => Ok(Vec::new()),
            false => source.enumerator.splits(&hint(source)),
        });
        self.run_user_code(vertex, || splits.collect())
    }

    /// In subtask order.
    fn pending(&self, vertex: JobVertexId) -> Vec<Block> {
        let subtasks = self.sinks[&vertex].1.values();
        subtasks
            .flat_map(|output| output.covered_by(u64::MAX))
            .collect()
    }

    fn set_pending(&mut self, vertex: JobVertexId, pending: Vec<Block>) {
        if let Some((_, subtasks)) = self.sinks.get_mut(&vertex) {
            subtasks.clear();
            subtasks.entry(0).or_default().add(0, pending);
        }
    }

    fn discard_blocks(&self, vertex: JobVertexId, pending: &[Block]) {
        if !pending.is_empty() {
            self.clean_up(vertex, || self.sinks[&vertex].0.discard(pending));
        }
    }

    /// A failure here must not hide the job's own outcome.
    fn clean_up(&self, vertex: JobVertexId, work: impl FnOnce() -> Result<(), Stop>) {
        if let Err(error) = self.run_user_code(vertex, work) {
            tracing::warn!(%error, "a sink could not clean up");
        }
    }

    fn run_user_code<T>(
        &self,
        vertex: JobVertexId,
        work: impl FnOnce() -> Result<T, Stop>,
    ) -> Result<T, Error> {
        catch_panic(work).map_err(|stop| vertex_error(&self.job.graph, vertex, stop))
    }
}

/// The splits of subtask `index`, where split `i` belongs to subtask `i` modulo the parallelism.
pub(crate) fn splits_of(splits: &[Block], index: usize, parallelism: usize) -> Splits {
    let own = splits.iter().skip(index).step_by(parallelism);
    Box::new(Vec::from_iter(own.cloned()).into_iter())
}

/// Sink output not yet committed, with the first checkpoint that covers each value.
#[derive(Default)]
pub(crate) struct Uncommitted(Vec<(u64, Block)>);

impl Uncommitted {
    pub(crate) fn add(&mut self, first_checkpoint: u64, pending: Vec<Block>) {
        let pending = pending.into_iter();
        self.0
            .extend(pending.map(|block| (first_checkpoint, block)));
    }

    pub(crate) fn covered_by(&self, checkpoint: u64) -> Vec<Block> {
        let covered = self.0.iter().filter(|(first, _)| *first <= checkpoint);
        covered.map(|(_, block)| block.clone()).collect()
    }

    /// Removes and returns what `checkpoint` covers.
    pub(crate) fn take(&mut self, checkpoint: u64) -> Vec<Block> {
        let covered = self.0.extract_if(.., |(first, _)| *first <= checkpoint);
        covered.map(|(_, block)| block).collect()
    }
}
