//! Counts, for each blocking group, what is still to be written and what is still to be read.
//!
//! A lost or released partition still counts as written. Whoever needs it again restarts its
//! producer in the same step, and that takes it back.

use super::Release;
use crate::graph::{JobEdgeId, JobVertexId};
use crate::plan::{ExecutionGraph, PartitionState, RegionId, SubtaskRun, Wiring};
use std::ops::Range;

#[derive(Clone, Debug, Default)]
pub(super) struct PartitionTracker {
    /// By edge, from when its consumer is initialized.
    edges: Vec<Option<Box<EdgeGroups>>>,
    waits: Waits,
}

#[derive(Clone, Debug, Default)]
struct Waits {
    /// By region: how many pairs of a subtask and a group hold it back.
    counts: Vec<u32>,
    /// The regions whose count has reached or left zero.
    changed: Vec<RegionId>,
}

#[derive(Clone, Debug)]
struct EdgeGroups {
    wiring: Wiring,
    /// The positions of subtask 0 of the two ends.
    first_producer: usize,
    first_consumer: usize,
    groups: Vec<Group>,
    /// By group, if the edge is within a stage.
    insiders: Vec<Insider>,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    unwritten: u32,
    /// The consumers whose region has not finished.
    readers: u32,
}

/// The one region that may both write and read a group. It waits only for the other producers.
/// Two such regions would be on a cycle, and so be one.
#[derive(Clone, Copy, Debug)]
struct Insider {
    region: RegionId,
    unwritten_elsewhere: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Change {
    Written,
    TakenBack,
}

impl PartitionTracker {
    pub fn new(graph: &mut ExecutionGraph) -> Self {
        let edges = graph.job.edges().len();
        graph.partitions = vec![Vec::new(); edges];
        let waits = Waits {
            counts: vec![0; graph.regions().len()],
            changed: Vec::new(),
        };
        Self {
            edges: vec![None; edges],
            waits,
        }
    }

    /// Starts to track what a newly initialized vertex writes.
    pub fn add_outputs(graph: &mut ExecutionGraph, vertex: JobVertexId) {
        let producers = graph.vertex(vertex).subtasks().len();
        for edge in &graph.structure.blocking_outputs[vertex.index()] {
            graph.partitions[edge.index()] = vec![PartitionState::Pending; producers];
        }
    }

    /// Starts to track what a newly initialized vertex reads. Its producers are tracked already.
    pub fn add_inputs(&mut self, graph: &ExecutionGraph, vertex: JobVertexId) {
        self.waits.counts.resize(graph.regions().len(), 0);
        for &edge in &graph.structure.blocking_inputs[vertex.index()] {
            let mut groups = EdgeGroups::new(graph, edge);
            groups.count(
                graph,
                &graph.partitions[edge.index()],
                &mut self.waits.counts,
            );
            self.edges[edge.index()] = Some(Box::new(groups));
        }
    }

    /// Whether everything that the region reads from other regions is written.
    pub fn is_ready(&self, region: RegionId) -> bool {
        self.waits.counts[region.index()] == 0
    }

    /// The regions whose readiness may have changed, for the caller to empty.
    pub fn changed(&mut self) -> &mut Vec<RegionId> {
        &mut self.waits.changed
    }

    /// Notes that some subtasks have finished.
    pub fn written(&mut self, graph: &mut ExecutionGraph, run: SubtaskRun) {
        self.change_outputs(graph, run, Change::Written, PartitionState::Finished);
    }

    /// Notes that some finished subtasks will run again.
    pub fn taken_back(&mut self, graph: &mut ExecutionGraph, run: SubtaskRun) {
        self.change_outputs(graph, run, Change::TakenBack, PartitionState::Pending);
    }

    /// Notes that a region has finished, and reports each group that nobody is left to read.
    #[inline]
    pub fn read(
        &mut self,
        graph: &ExecutionGraph,
        region: RegionId,
        mut unneeded: impl FnMut(Release),
    ) {
        self.for_each_input(graph, region, |edge, wiring, index, group, consumers| {
            group.readers -= consumers;
            if group.readers == 0 {
                let Range { start, end } = wiring.producers_in(index);
                unneeded(Release { edge, start, end });
            }
        });
    }

    /// Notes that a finished region will run again.
    pub fn unread(&mut self, graph: &ExecutionGraph, region: RegionId) {
        self.for_each_input(graph, region, |_, _, _, group, consumers| {
            group.readers += consumers
        });
    }

    /// Whether a region that reads this partition has yet to finish, or even to exist.
    pub fn is_needed(&self, edge: JobEdgeId, producer: u32) -> bool {
        let tracked = self.edges[edge.index()].as_ref();
        tracked.is_none_or(|edge| {
            edge.groups[edge.wiring.group_of_producer(producer) as usize].readers > 0
        })
    }

    /// The groups that are not released yet.
    pub fn unreleased(&self, graph: &ExecutionGraph) -> Vec<Release> {
        let mut unreleased = Vec::new();
        for ((edge, states), tracked) in
            (0..).map(JobEdgeId).zip(&graph.partitions).zip(&self.edges)
        {
            if states
                .iter()
                .all(|&state| state == PartitionState::Released)
            {
                continue;
            }
            let wiring = tracked
                .as_ref()
                .map_or(Wiring::pointwise(states.len() as u32, 1), |edge| {
                    edge.wiring
                });
            let groups = (0..wiring.group_count()).map(|group| wiring.producers_in(group));
            let held =
                groups.filter(|group| states[group.start as usize] != PartitionState::Released);
            unreleased.extend(held.map(|Range { start, end }| Release { edge, start, end }));
        }
        unreleased
    }

    fn change_outputs(
        &mut self,
        graph: &mut ExecutionGraph,
        run: SubtaskRun,
        change: Change,
        state: PartitionState,
    ) {
        for edge in &graph.structure.blocking_outputs[run.vertex.index()] {
            graph.partitions[edge.index()][span(run.indices(), 0)].fill(state);
            if let Some(groups) = &mut self.edges[edge.index()] {
                groups.change(&graph.region_of, run.indices(), change, &mut self.waits);
            }
        }
    }

    /// Visits each group that a run of the region reads, with how many of its subtasks do.
    #[inline]
    fn for_each_input(
        &mut self,
        graph: &ExecutionGraph,
        region: RegionId,
        mut visit: impl FnMut(JobEdgeId, Wiring, u32, &mut Group, u32),
    ) {
        for run in &graph.runs[region.index()] {
            for &edge in &graph.structure.blocking_inputs[run.vertex.index()] {
                let Some(tracked) = &mut self.edges[edge.index()] else {
                    continue;
                };
                let wiring = tracked.wiring;
                let (mut index, mut start) = (wiring.group_of_consumer(run.start), run.start);
                while start < run.end {
                    let end = wiring.first_consumer(index + 1).min(run.end);
                    visit(
                        edge,
                        wiring,
                        index,
                        &mut tracked.groups[index as usize],
                        end - start,
                    );
                    (index, start) = (index + 1, end);
                }
            }
        }
    }
}

impl EdgeGroups {
    fn new(graph: &ExecutionGraph, id: JobEdgeId) -> Self {
        let edge = graph.job.edge(id);
        let (source, target) = edge.ends();
        let wiring = graph
            .wiring(id)
            .expect("a stage is initialized after its producers");
        let [first_producer, first_consumer] =
            [source, target].map(|end| graph.vertices[end].subtasks.start as usize);
        let insiders = if graph.structure.is_within_stage(edge) {
            wiring.group_count()
        } else {
            0
        };
        let insiders = (0..insiders).map(|group| {
            // One side of a pointwise group is a single subtask, and an all-to-all stage is one region.
            let single = match wiring.consumers_in(group) {
                consumers if consumers.len() == 1 => first_consumer + consumers.start as usize,
                _ => first_producer + wiring.first_producer(group) as usize,
            };
            let region = graph.region_of[single];
            let producers = &graph.region_of[span(wiring.producers_in(group), first_producer)];
            Insider {
                region,
                unwritten_elsewhere: count_outside(producers, region),
            }
        });
        Self {
            wiring,
            first_producer,
            first_consumer,
            groups: Vec::new(),
            insiders: insiders.collect(),
        }
    }

    /// Sets the counts from what is written so far, which within the stage is nothing.
    fn count(&mut self, graph: &ExecutionGraph, states: &[PartitionState], waits: &mut [u32]) {
        self.groups
            .reserve_exact(self.wiring.group_count() as usize);
        for group in 0..self.wiring.group_count() {
            let partitions = &states[span(self.wiring.producers_in(group), 0)];
            let unwritten = partitions
                .iter()
                .filter(|&&state| state == PartitionState::Pending)
                .count() as u32;
            let readers =
                &graph.region_of[span(self.wiring.consumers_in(group), self.first_consumer)];
            let insider = self.insiders.get(group as usize);
            for &region in readers {
                let insider = insider.filter(|insider| insider.region == region);
                waits[region.index()] +=
                    u32::from(insider.map_or(unwritten, |insider| insider.unwritten_elsewhere) > 0);
            }
            self.groups.push(Group {
                unwritten,
                readers: readers.len() as u32,
            });
        }
    }

    fn change(
        &mut self,
        region_of: &[RegionId],
        producers: Range<u32>,
        change: Change,
        waits: &mut Waits,
    ) {
        let wiring = self.wiring;
        let (mut group, mut start) = (wiring.group_of_producer(producers.start), producers.start);
        while start < producers.end {
            let end = wiring.first_producer(group + 1).min(producers.end);
            let for_others = change.apply(&mut self.groups[group as usize].unwritten, end - start);
            let insider = self.insiders.get_mut(group as usize).map(|insider| {
                let elsewhere = count_outside(
                    &region_of[span(start..end, self.first_producer)],
                    insider.region,
                );
                (
                    insider.region,
                    change.apply(&mut insider.unwritten_elsewhere, elsewhere),
                )
            });
            if for_others || insider.is_some_and(|(_, affected)| affected) {
                for &region in &region_of[span(wiring.consumers_in(group), self.first_consumer)] {
                    let insider = insider.filter(|&(inside, _)| inside == region);
                    let affected = insider.map_or(for_others, |(_, affected)| affected);
                    if affected && change.apply(&mut waits.counts[region.index()], 1) {
                        waits.changed.push(region);
                    }
                }
            }
            (group, start) = (group + 1, end);
        }
    }
}

impl Change {
    /// Changes a count of what is missing, and says whether it reached or left zero.
    #[inline]
    fn apply(self, missing: &mut u32, amount: u32) -> bool {
        let before = *missing;
        *missing = if self == Self::Written {
            before - amount
        } else {
            before + amount
        };
        (before == 0) != (*missing == 0)
    }
}

fn count_outside(regions: &[RegionId], inside: RegionId) -> u32 {
    regions.iter().filter(|&&region| region != inside).count() as u32
}

#[inline]
pub(super) fn span(indices: Range<u32>, first: usize) -> Range<usize> {
    first + indices.start as usize..first + indices.end as usize
}
