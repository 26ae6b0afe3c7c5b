use super::ExecutionVertexId;
use crate::graph::{JobGraph, JobVertexId};
use std::fmt;
use std::ops::Range;

/// Consecutive subtasks of one vertex. A run is never empty.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord, Hash)]
pub struct SubtaskRun {
    pub(crate) vertex: JobVertexId,
    pub(crate) start: u32,
    pub(crate) end: u32,
}

impl SubtaskRun {
    /// Their vertex.
    pub fn vertex(self) -> JobVertexId {
        self.vertex
    }

    /// Their indices.
    pub fn indices(self) -> Range<u32> {
        self.start..self.end
    }

    /// How many there are.
    pub fn subtask_count(self) -> u32 {
        self.end - self.start
    }

    /// Their ids.
    pub fn subtasks(self) -> impl ExactSizeIterator<Item = ExecutionVertexId> + Clone {
        self.indices()
            .map(move |index| ExecutionVertexId::new(self.vertex, index))
    }

    /// Displays as `Map[3]` or `Map[0..4]`.
    pub fn display(self, graph: &JobGraph) -> impl fmt::Display {
        let name = graph.vertex(self.vertex).name();
        fmt::from_fn(move |f| match self.subtask_count() {
            1 => write!(f, "{name}[{}]", self.start),
            _ => write!(f, "{name}[{}..{}]", self.start, self.end),
        })
    }
}

impl From<ExecutionVertexId> for SubtaskRun {
    fn from(id: ExecutionVertexId) -> Self {
        Self {
            vertex: id.vertex,
            start: id.index,
            end: id.index.saturating_add(1),
        }
    }
}

/// A set of subtasks, as the fewest runs that hold it.
#[derive(Clone, Debug, Default, PartialEq, Eq, Hash)]
pub struct SubtaskSet {
    runs: Vec<SubtaskRun>,
}

impl SubtaskSet {
    /// The runs, by vertex and then by index.
    pub fn runs(&self) -> &[SubtaskRun] {
        &self.runs
    }

    /// How many subtasks it has.
    pub fn subtask_count(&self) -> u32 {
        count(&self.runs)
    }

    /// Whether it has this subtask.
    pub fn contains(&self, id: ExecutionVertexId) -> bool {
        let next = self
            .runs
            .partition_point(|run| (run.vertex, run.end) <= (id.vertex, id.index));
        self.runs
            .get(next)
            .is_some_and(|run| run.vertex == id.vertex && run.start <= id.index)
    }

    /// The ids of its subtasks, in order.
    pub fn subtasks(&self) -> impl Iterator<Item = ExecutionVertexId> + Clone {
        self.runs.iter().flat_map(|run| run.subtasks())
    }

    /// Displays as `Source[1], Sink[0..2]`.
    pub fn display(&self, graph: &JobGraph) -> impl fmt::Display {
        display(&self.runs, graph)
    }
}

impl<R: Into<SubtaskRun>> FromIterator<R> for SubtaskSet {
    fn from_iter<I: IntoIterator<Item = R>>(runs: I) -> Self {
        let mut runs = runs.into_iter().map(Into::into).collect();
        normalize(&mut runs);
        Self { runs }
    }
}

/// Gathers runs and joins neighbours as they come, so that few are left to sort.
pub(crate) struct RunMerger {
    runs: Vec<SubtaskRun>,
    /// For each vertex, the index in `runs` of its latest run. It may be stale after a drain.
    latest: Vec<u32>,
}

impl RunMerger {
    pub fn new(graph: &JobGraph) -> Self {
        Self {
            runs: Vec::new(),
            latest: vec![0; graph.vertices().len()],
        }
    }

    #[inline]
    pub fn add(&mut self, run: SubtaskRun) {
        let latest = &mut self.latest[run.vertex.index()];
        match self.runs.get_mut(*latest as usize) {
            Some(last) if last.vertex == run.vertex && last.end == run.start => last.end = run.end,
            _ => {
                *latest = self.runs.len() as u32;
                self.runs.push(run);
            }
        }
    }

    /// Removes the runs and returns them, merged and sorted.
    pub fn drain(&mut self) -> std::vec::Drain<'_, SubtaskRun> {
        normalize(&mut self.runs);
        self.runs.drain(..)
    }
}

pub(super) fn count(runs: &[SubtaskRun]) -> u32 {
    runs.iter().map(|run| run.subtask_count()).sum()
}

pub(super) fn display(runs: &[SubtaskRun], graph: &JobGraph) -> impl fmt::Display {
    fmt::from_fn(move |f| {
        let mut separator = "";
        runs.iter().try_for_each(|run| {
            write!(
                f,
                "{}{}",
                std::mem::replace(&mut separator, ", "),
                run.display(graph)
            )
        })
    })
}

fn normalize(runs: &mut Vec<SubtaskRun>) {
    runs.sort_unstable();
    runs.dedup_by(|next, kept| {
        let touches = next.vertex == kept.vertex && next.start <= kept.end;
        if touches {
            kept.end = kept.end.max(next.end);
        }
        touches
    });
}
