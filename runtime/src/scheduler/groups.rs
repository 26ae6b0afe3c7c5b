//! Counts, for each group of one blocking edge, what is still to be written and to be read.

use super::queue::RegionQueue;
use crate::graph::JobEdgeId;
use crate::plan::{ExecutionGraph, PartitionState, RegionId, RegionState, Wiring};
use std::ops::Range;

#[derive(Clone, Debug)]
pub(super) struct EdgeGroups {
    pub wiring: Wiring,
    /// The positions of subtask 0 of the two ends.
    first_producer: usize,
    first_consumer: usize,
    groups: Vec<Group>,
    /// By group, if the edge is within a stage.
    local_regions: Vec<LocalRegion>,
}

#[derive(Clone, Copy, Debug)]
struct Group {
    unwritten: u32,
    /// The consumers whose region has not finished.
    readers: u32,
}

/// The region that may both write and read a group. It waits only for producers outside it. There
/// is at most one, since two would form a cycle and be merged.
#[derive(Clone, Copy, Debug)]
struct LocalRegion {
    region: RegionId,
    unwritten_elsewhere: u32,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Change {
    Written,
    Invalidated,
}

impl EdgeGroups {
    /// Counts the unwritten partitions and puts a hold on their readers. The consumer has just been
    /// initialized, so nothing is written within its stage.
    pub fn new(graph: &mut ExecutionGraph, id: JobEdgeId, queue: &mut RegionQueue) -> Self {
        let edge = graph.job.edge(id);
        let (source, target) = edge.ends();
        let wiring = graph
            .wiring(id)
            .expect("a stage is initialized after its producers");
        let [first_producer, first_consumer] =
            [source, target].map(|end| graph.vertices[end].subtasks.start as usize);
        let is_within_stage = graph.structure.is_within_stage(edge);
        let mut groups = Vec::with_capacity(wiring.group_count() as usize);
        let mut local_regions = Vec::with_capacity(if is_within_stage {
            groups.capacity()
        } else {
            0
        });

        let (mut producers, mut consumers) = (0..0, 0..0);
        for next in 1..=wiring.group_count() {
            producers = producers.end..wiring.first_producer(next);
            consumers = consumers.end..wiring.first_consumer(next);
            let partitions = &graph.partitions[id.index()][span(&producers, 0)];
            let unwritten = partitions
                .iter()
                .filter(|&&state| state == PartitionState::Pending)
                .count() as u32;
            let readers = &graph.region_of[span(&consumers, first_consumer)];
            let local = is_within_stage.then(|| {
                LocalRegion::new(&graph.region_of[span(&producers, first_producer)], readers)
            });
            for &region in readers {
                let local = local.filter(|local| local.region == region);
                if local.map_or(unwritten, |local| local.unwritten_elsewhere) > 0 {
                    queue.hold(region, &mut graph.region_states);
                }
            }
            groups.push(Group {
                unwritten,
                readers: readers.len() as u32,
            });
            local_regions.extend(local);
        }
        Self {
            wiring,
            first_producer,
            first_consumer,
            groups,
            local_regions,
        }
    }

    pub fn has_readers(&self, producer: u32) -> bool {
        self.groups[self.wiring.group_of_producer(producer) as usize].readers > 0
    }

    /// Records a change in the partitions of `producers`, and updates the holds on their readers.
    #[inline(always)]
    pub fn change(
        &mut self,
        producers: Range<u32>,
        change: Change,
        region_of: &[RegionId],
        states: &mut [RegionState],
        queue: &mut RegionQueue,
    ) {
        let wiring = self.wiring;
        for (group, producers) in by_group(
            producers.clone(),
            wiring.group_of_producer(producers.start),
            |group| wiring.first_producer(group),
        ) {
            let for_others = change.apply(
                &mut self.groups[group as usize].unwritten,
                producers.end - producers.start,
            );
            let local = self.local_regions.get_mut(group as usize).map(|local| {
                let elsewhere = count_outside(
                    &region_of[span(&producers, self.first_producer)],
                    local.region,
                );
                (
                    local.region,
                    change.apply(&mut local.unwritten_elsewhere, elsewhere),
                )
            });
            if !for_others && !local.is_some_and(|(_, is_affected)| is_affected) {
                continue;
            }
            for &region in &region_of[span(&wiring.consumers_in(group), self.first_consumer)] {
                let local = local.filter(|&(inside, _)| inside == region);
                match (
                    local.map_or(for_others, |(_, is_affected)| is_affected),
                    change,
                ) {
                    (true, Change::Written) => queue.lift_hold(region, states),
                    (true, Change::Invalidated) => queue.hold(region, states),
                    (false, _) => {}
                }
            }
        }
    }

    /// Marks `consumers` as finished, and passes groups with no reader left to `unneeded`.
    #[inline(always)]
    pub fn read(&mut self, consumers: Range<u32>, mut unneeded: impl FnMut(Range<u32>)) {
        for (group, consumers) in self.by_consumer_group(consumers) {
            let readers = &mut self.groups[group as usize].readers;
            *readers -= consumers.end - consumers.start;
            if *readers == 0 {
                unneeded(self.wiring.producers_in(group));
            }
        }
    }

    /// Marks finished `consumers` as readers again, for a restart.
    pub fn unread(&mut self, consumers: Range<u32>) {
        for (group, consumers) in self.by_consumer_group(consumers) {
            self.groups[group as usize].readers += consumers.end - consumers.start;
        }
    }

    #[inline(always)]
    fn by_consumer_group(
        &self,
        consumers: Range<u32>,
    ) -> impl Iterator<Item = (u32, Range<u32>)> + use<> {
        let wiring = self.wiring;
        by_group(
            consumers.clone(),
            wiring.group_of_consumer(consumers.start),
            move |group| wiring.first_consumer(group),
        )
    }
}

impl LocalRegion {
    /// One side of a pointwise group is a single subtask, and a stage with an all-to-all edge in it
    /// is a single region.
    #[inline]
    fn new(writers: &[RegionId], readers: &[RegionId]) -> Self {
        let region = if let [only] = readers {
            *only
        } else {
            writers[0]
        };
        Self {
            region,
            unwritten_elsewhere: count_outside(writers, region),
        }
    }
}

impl Change {
    /// Updates a count of unwritten partitions. Returns whether it reached or left zero.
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

/// Splits a range of subtasks at group boundaries. The range starts in `group`.
#[inline(always)]
fn by_group(
    mut rest: Range<u32>,
    mut group: u32,
    start_of: impl Fn(u32) -> u32,
) -> impl Iterator<Item = (u32, Range<u32>)> {
    std::iter::from_fn(move || {
        let end = match rest.end - rest.start {
            0 => return None,
            1 => rest.end,
            _ => start_of(group + 1).min(rest.end),
        };
        group += 1;
        Some((group - 1, std::mem::replace(&mut rest.start, end)..end))
    })
}

#[inline]
fn count_outside(regions: &[RegionId], inside: RegionId) -> u32 {
    match regions {
        [only] => u32::from(*only != inside),
        _ => regions.iter().filter(|&&region| region != inside).count() as u32,
    }
}

/// Offsets `indices` by `first`.
#[inline]
pub(super) fn span(indices: &Range<u32>, first: usize) -> Range<usize> {
    first + indices.start as usize..first + indices.end as usize
}
