//! What happens once for each vertex, wherever its subtasks run: hooks, the listing of splits, and
//! the steps of a sink. Every executor calls this, in the process that runs the job.

use std::collections::BTreeMap;

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionVertexId;

use super::program::{HookTime, warn};
use super::{CheckedJob, Collected, vertex_error};
use crate::base::{Block, Error, Run, Stop, catch_panic, lock};
use crate::checkpoint::{Checkpoint, CheckpointStore};
use crate::state::{Restored, Snapshot};
use crate::stream::SourceDescription;
use crate::stream::sink::{Begin, Commit, Committer};
use crate::task::{Claimed, Splits};

/// The splits that a source has listed at the start, and what it has claimed for them.
pub(crate) type Listing = (Vec<Block>, Vec<Claimed>);

/// An executor calls [`initialize`](Self::initialize) for each vertex, passes on what the subtasks'
/// sinks prepare, commits that, and calls [`finalize`](Self::finalize) for each vertex. Dropping the
/// lifecycle discards what was not committed, and ends the sinks.
pub(crate) struct Lifecycle<'p> {
    job: &'p CheckedJob<'p>,
    /// The subtasks run in other processes.
    is_remote: bool,
    /// The sinks that have begun, with the output of each subtask.
    sinks: BTreeMap<JobVertexId, (&'p dyn Committer, BTreeMap<u32, Uncommitted>)>,
    pub(crate) run: Run,
}

impl<'p> Lifecycle<'p> {
    pub(crate) fn new(job: &'p CheckedJob<'p>, is_remote: bool) -> Self {
        Lifecycle {
            job,
            is_remote,
            sinks: BTreeMap::new(),
            run: Run::new(),
        }
    }

    /// Prepares a vertex for a run on `slots` slots, and returns the splits of each of its sources.
    pub(crate) fn initialize(
        &mut self,
        vertex: JobVertexId,
        slots: usize,
        store: Option<&CheckpointStore>,
    ) -> Result<Vec<Listing>, Error> {
        self.run = store.map_or(self.run, |store| store.run);
        self.run_hooks(vertex, HookTime::BeforeJob)?;
        let restored = store.and_then(|store| store.state_of(vertex));
        let splits = self.list_splits(vertex, slots, restored)?;
        if let Some(sink) = self.job.vertex(vertex).description.committer {
            let begin = Begin {
                has_checkpoints: self.job.mode.commits_in_parts,
                is_remote: self.is_remote,
                restored_checkpoint: store.and_then(CheckpointStore::restored_id),
                commits_only_on_request: self.job.is_unbounded
                    && self.job.options.state.checkpoints.is_none(),
                run: self.run,
            };
            if let Some(path) = sink.output_path().filter(|_| begin.commits_only_on_request) {
                let warning = format!(
                    "`{}` gets no output until a savepoint or the end of the input, since the job \
                     is unbounded and has no checkpoints; add `RunOptions::checkpoints`",
                    path.display()
                );
                // A restored job's notes say what has become of its state, so an empty list means all is well.
                match begin.restored_checkpoint {
                    Some(_) => warn(&warning),
                    None => self.job.warn(warning),
                }
            }
            if let Some(pending) = store.and_then(|store| store.restored_output(vertex)) {
                let mut commit = Commit::new(begin.restored_checkpoint, self.run);
                commit.is_before_begin = true;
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

    /// Commits the output that a checkpoint holds, and then tells the sources. `on_sink` hears which
    /// vertex is next.
    pub(crate) fn commit_checkpoint(
        &self,
        checkpoint: &Checkpoint,
        on_sink: impl Fn(JobVertexId),
    ) -> Result<(), Error> {
        let commit = Commit::new(Some(checkpoint.id), self.run);
        let vertices = || self.job.graph.vertices().zip(&checkpoint.vertices);
        for (vertex, stored) in vertices().filter(|(_, stored)| stored.layout.pending.is_some()) {
            on_sink(vertex.id());
            self.commit(vertex.id(), &stored.pending(), &commit)?;
        }
        vertices().try_for_each(|(vertex, stored)| {
            let sources = &self.job.vertex(vertex.id()).description.sources;
            let tell = || commit_sources(sources, &stored.snapshots, &commit);
            self.run_user_code(vertex.id(), tell)
        })
    }

    fn commit(&self, vertex: JobVertexId, pending: &[Block], commit: &Commit) -> Result<(), Error> {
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
            self.commit(
                vertex,
                &self.pending(vertex),
                &Commit::new(checkpoint, self.run),
            )?;
            self.set_pending(vertex, Vec::new());
        }
        Ok(())
    }

    pub(crate) fn finalize(&self, vertex: JobVertexId) -> Result<(), Error> {
        let sources = &self.job.vertex(vertex).description.sources;
        let commit = Commit::new(None, self.run);
        self.run_user_code(vertex, || commit_sources(sources, &[], &commit))?;
        self.run_hooks(vertex, HookTime::AfterJob)
    }

    /// Leaves the sinks to a job that goes on without this process.
    #[cfg(feature = "remote")]
    pub(crate) fn detach(&mut self) {
        self.sinks.clear();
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
    ) -> Result<Vec<Listing>, Error> {
        let bounds = self.job.graph.vertex(vertex).parallelism_range();
        let parallelism = slots.clamp(*bounds.start() as usize, *bounds.end() as usize);
        let list = |source: &SourceDescription<'_>| {
            let hint = self.job.split_hint(source, parallelism);
            let splits = source.enumerator.splits(&hint)?;
            let claims = hint.claims.map(|claims| lock(&claims).in_order.clone());
            Ok((splits, claims.unwrap_or_default()))
        };
        let sources = self.job.vertex(vertex).description.sources.iter();
        let stored = |section: Option<usize>| restored?.positions[section?];
        let splits = sources.map(|source| match stored(source.section) {
            Some(_) => Ok(Listing::default()),
            None => list(source),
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

/// Tells each source of a vertex its positions in `snapshots`.
pub(crate) fn commit_sources(
    sources: &[SourceDescription<'_>],
    snapshots: &[Snapshot],
    commit: &Commit,
) -> Result<(), Stop> {
    sources.iter().try_for_each(|source| {
        let sections = snapshots
            .iter()
            .filter_map(|each| each.sections.get(source.section?));
        source.enumerator.commit(&Vec::from_iter(sections), commit)
    })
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

/// What each `collect` had gathered at a checkpoint. It keeps its records in the last section.
pub(crate) fn collected_in<'s>(
    job: &CheckedJob<'_>,
    snapshots_of: impl Fn(JobVertexId) -> &'s [Snapshot],
) -> Result<Collected, Error> {
    let mut collected = Collected::new();
    let vertices = job.graph.vertices().map(|vertex| vertex.id());
    for vertex in vertices.filter(|&vertex| job.vertex(vertex).description.collects) {
        let sections = snapshots_of(vertex)
            .iter()
            .flat_map(|each| each.sections.last());
        for (index, blob) in (0..).zip(sections.flat_map(|last| &last.entries)) {
            let block = blob
                .read_block()
                .map_err(|cause| vertex_error(&job.graph, vertex, cause.into()))?;
            collected.insert(ExecutionVertexId::new(vertex, index), block.into());
        }
    }
    Ok(collected)
}
