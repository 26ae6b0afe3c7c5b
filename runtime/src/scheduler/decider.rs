//! Gathers the sizes that `auto` vertices read, and decides their parallelism from them.

use super::WrongSizeCount;
use crate::algorithms::{cut_balanced, cut_evenly, pack};
use crate::graph::{JobEdge, JobGraph, JobVertex, JobVertexId, Pattern, Routing};
use crate::plan::{
    Basis, Decision, ExecutionGraph, ExecutionVertexId, IntermediateResult, Limit, SubtaskRun,
};
use std::collections::VecDeque;

#[derive(Clone, Debug)]
pub(super) struct Decider {
    vertices: Vec<Progress>,
    /// By edge: the bytes that count as spread evenly over the consumer's subpartitions.
    spread: Vec<u64>,
    /// The leaders whose input sizes or splits are all known.
    decidable: VecDeque<JobVertexId>,
}

#[derive(Clone, Debug, Default)]
struct Progress {
    /// By subtask: whether it has ever finished. Its sizes still count after a restart.
    has_finished: Vec<bool>,
    finished: usize,
    /// For a leader: its unfinished inputs, or 1 while a source waits for its splits.
    awaited: usize,
    /// For an `auto` source: its splits, which are 0 until counted.
    splits: Option<u64>,
    /// For an `auto` vertex: the bytes of each subpartition, summed over its all-to-all inputs.
    sizes: Vec<u64>,
}

impl Progress {
    fn is_finished(&self) -> bool {
        self.finished > 0 && self.finished == self.has_finished.len()
    }
}

impl Decider {
    pub fn new(job: &JobGraph) -> Self {
        let progress = |vertex: JobVertex| Progress {
            awaited: if vertex.is_leader() {
                vertex.inputs().len().max(1)
            } else {
                0
            },
            splits: (vertex.is_leader() && vertex.inputs().len() == 0).then_some(0),
            ..Progress::default()
        };
        Self {
            vertices: job.vertices().map(progress).collect(),
            spread: vec![0; job.edges().len()],
            decidable: VecDeque::new(),
        }
    }

    pub fn has_finished_before(&self, subtask: ExecutionVertexId) -> bool {
        self.vertices[subtask.vertex.index()]
            .has_finished
            .get(subtask.index as usize)
            == Some(&true)
    }

    /// Adds bytes by subpartition. Their count has been checked.
    pub fn add_sizes(&mut self, edge: JobEdge, sizes: &[u64]) {
        if edge.target().is_auto() && is_cut(edge) {
            let sums = &mut self.vertices[edge.target().id().index()].sizes;
            sums.resize(sizes.len(), 0);
            sums.iter_mut()
                .zip(sizes)
                .for_each(|(sum, &size)| *sum = sum.saturating_add(size));
        } else {
            self.add_total(edge, total(sizes.iter().copied()));
        }
    }

    pub fn add_total(&mut self, edge: JobEdge, bytes: u64) {
        let spread = &mut self.spread[edge.id().index()];
        *spread = spread.saturating_add(bytes);
    }

    /// Records the split count. Returns whether `source` was waiting for it.
    pub fn set_splits(&mut self, source: JobVertexId, splits: u64) -> bool {
        let waiting = self
            .vertices
            .get_mut(source.index())
            .filter(|progress| progress.splits.is_some() && progress.awaited > 0);
        let Some(progress) = waiting else {
            return false;
        };
        (progress.splits, progress.awaited) = (Some(splits), 0);
        self.decidable.push_back(source);
        true
    }

    pub fn finished(&mut self, graph: &ExecutionGraph, run: SubtaskRun) {
        let progress = &mut self.vertices[run.vertex.index()];
        if progress.is_finished() {
            return;
        }
        progress
            .has_finished
            .resize(graph.vertex(run.vertex).subtasks().len(), false);
        for index in run.indices() {
            progress.finished += usize::from(!std::mem::replace(
                &mut progress.has_finished[index as usize],
                true,
            ));
        }
        if progress.is_finished() {
            let consumers = graph.job.vertex(run.vertex).outputs().map(JobEdge::target);
            for leader in consumers.filter(|consumer| consumer.is_leader()) {
                let awaited = &mut self.vertices[leader.id().index()].awaited;
                *awaited -= 1;
                if *awaited == 0 {
                    self.decidable.push_back(leader.id());
                }
            }
        }
    }

    pub fn next_decision(&mut self, job: &JobGraph) -> Option<Decision> {
        let leader = job.vertex(self.decidable.pop_front()?);
        let (least, most) = leader.parallelism_range().into_inner();
        let (basis, wanted) = if let Some(splits) = self.vertices[leader.id().index()].splits {
            (Basis::Splits(splits), splits)
        } else if leader
            .inputs()
            .all(|edge| edge.routing() == Routing::Broadcast)
        {
            (Basis::OnlyBroadcasts, least.into())
        } else {
            let sizes = self.sizes(leader);
            let (total, ranges) = (
                total(sizes.iter().copied()),
                pack(&sizes, job.bytes_per_task().into()) as u32,
            );
            // If the ranges are too large even at one subpartition each, report `max_parallelism`
            // as the limit.
            let exceeds_max = ranges == leader.max_parallelism()
                && total.div_ceil(job.bytes_per_task()) > ranges.into();
            (
                Basis::Bytes { total, ranges },
                u64::from(ranges) + u64::from(exceeds_max),
            )
        };
        let parallelism = wanted.clamp(least.into(), most.into()) as u32;
        let mut members = leader.forward_group().iter().copied();
        let limit = match wanted.cmp(&parallelism.into()) {
            std::cmp::Ordering::Less => members
                .find(|&id| job.vertex(id).min_parallelism() == least)
                .map(Limit::MinParallelism),
            std::cmp::Ordering::Greater => members
                .find(|&id| job.vertex(id).max_parallelism() == most)
                .map(Limit::MaxParallelism),
            std::cmp::Ordering::Equal => None,
        };
        Some(Decision {
            leader: leader.id(),
            parallelism,
            basis,
            limit,
        })
    }

    /// Assigns subpartition ranges to the subtasks of an `auto` vertex. Empty if no input is cut.
    pub fn cut(&mut self, vertex: JobVertex, parallelism: u32) -> Box<[u32]> {
        let mut inputs = vertex.inputs().filter(|&edge| is_cut(edge)).peekable();
        let cuts = if inputs.peek().is_none() {
            Box::default()
        } else if inputs.all(|edge| self.is_finished(edge)) {
            cut_balanced(&self.sizes(vertex), parallelism as usize)
        } else {
            cut_evenly(vertex.max_parallelism(), parallelism)
        };
        self.vertices[vertex.id().index()].sizes = Vec::new();
        cuts
    }

    /// The bytes of each subpartition, over the finished inputs that are not broadcasts.
    fn sizes(&self, vertex: JobVertex) -> Vec<u64> {
        let inputs = vertex
            .inputs()
            .filter(|&edge| edge.routing() != Routing::Broadcast && self.is_finished(edge));
        let spread = total(inputs.map(|edge| self.spread[edge.id().index()]));
        let count = u64::from(vertex.max_parallelism());
        let (share, remainder) = (spread / count, spread % count);
        let mut sizes = self.vertices[vertex.id().index()].sizes.clone();
        sizes.resize(count as usize, 0);
        for (index, size) in (0..).zip(&mut sizes) {
            *size = size.saturating_add(share + u64::from(index < remainder));
        }
        sizes
    }

    fn is_finished(&self, edge: JobEdge) -> bool {
        self.vertices[edge.source().id().index()].is_finished()
    }
}

/// Only an `auto` consumer needs one size per subpartition. Other lists are just summed.
pub(super) fn check_size_count(
    result: IntermediateResult,
    sizes: &[u64],
) -> Result<(), WrongSizeCount> {
    match result.subpartition_count() {
        Some(expected) if result.edge().target().is_auto() && sizes.len() != expected as usize => {
            Err(WrongSizeCount::new(result.edge(), expected, sizes.len()))
        }
        _ => Ok(()),
    }
}

/// Whether the consumers of an edge each read their own range of its subpartitions.
fn is_cut(edge: JobEdge) -> bool {
    edge.pattern() == Pattern::AllToAll && edge.routing() != Routing::Broadcast
}

fn total(sizes: impl Iterator<Item = u64>) -> u64 {
    sizes.fold(0, u64::saturating_add)
}
