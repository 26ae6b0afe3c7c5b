//! Follows blocking partitions from being written to being released.
//!
//! A lost or released partition still counts as written. A restart that needs it also restarts its
//! producer, which resets it to pending.

use super::groups::{Change, EdgeGroups, span};
use super::recording::Recording;
use super::{Command, Release, ReleaseStrategy, Scheduler};
use crate::graph::{JobEdgeId, JobVertexId};
use crate::plan::{PartitionState, RegionId, SubtaskRun, Wiring};
use std::collections::VecDeque;
use std::ops::Range;

impl Scheduler {
    pub(super) fn track_outputs(&mut self, vertex: JobVertexId) {
        let producers = self.graph.vertex(vertex).subtasks().len();
        for edge in &self.graph.structure.blocking_outputs[vertex.index()] {
            self.graph.partitions[edge.index()] = vec![PartitionState::Pending; producers];
        }
    }

    /// The outputs of the vertex's producers must be tracked already.
    pub(super) fn track_inputs(&mut self, vertex: JobVertexId) {
        let structure = self.graph.structure.clone();
        for &edge in &structure.blocking_inputs[vertex.index()] {
            let groups = EdgeGroups::new(&mut self.graph, edge, &mut self.queue);
            self.groups[edge.index()] = Some(Box::new(groups));
        }
    }

    /// Marks the blocking outputs of `run` as written, or as pending again after a restart.
    #[inline(always)]
    pub(super) fn change_outputs(&mut self, run: SubtaskRun, change: Change) {
        let graph = &mut self.graph;
        let state = match change {
            Change::Written => PartitionState::Finished,
            Change::Invalidated => PartitionState::Pending,
        };
        for edge in &graph.structure.blocking_outputs[run.vertex.index()] {
            fill(
                &mut graph.partitions[edge.index()][span(&run.indices(), 0)],
                state,
            );
            if let Some(groups) = &mut self.groups[edge.index()] {
                groups.change(
                    run.indices(),
                    change,
                    &graph.region_of,
                    &mut graph.region_states,
                    &mut self.queue,
                );
            }
        }
    }

    /// Marks a finished region's inputs as read, and releases the groups with no reader left.
    #[inline]
    pub(super) fn read_inputs(&mut self, region: RegionId) {
        let graph = &mut self.graph;
        for run in &graph.runs[region.index()] {
            for &edge in &graph.structure.blocking_inputs[run.vertex.index()] {
                let Some(groups) = &mut self.groups[edge.index()] else {
                    continue;
                };
                groups.read(run.indices(), |partitions| {
                    if self.options.release == ReleaseStrategy::ByRegion {
                        release(
                            edge,
                            partitions,
                            &mut graph.partitions[edge.index()],
                            &mut self.commands,
                            &mut self.recording,
                        );
                    }
                });
            }
        }
    }

    /// Marks a finished region's inputs as unread, for a restart.
    pub(super) fn unread_inputs(&mut self, region: RegionId) {
        for run in &self.graph.runs[region.index()] {
            for edge in &self.graph.structure.blocking_inputs[run.vertex.index()] {
                if let Some(groups) = &mut self.groups[edge.index()] {
                    groups.unread(run.indices());
                }
            }
        }
    }

    /// Whether a reader of this partition is unfinished or not yet initialized.
    pub(super) fn is_needed(&self, edge: JobEdgeId, producer: u32) -> bool {
        self.groups[edge.index()]
            .as_ref()
            .is_none_or(|groups| groups.has_readers(producer))
    }

    pub(super) fn release_remaining(&mut self) {
        let edges = (0..)
            .map(JobEdgeId)
            .zip(&mut self.graph.partitions)
            .zip(&self.groups);
        for ((edge, states), groups) in edges {
            if states
                .iter()
                .all(|&state| state == PartitionState::Released)
            {
                continue;
            }
            let as_one_group = Wiring::pointwise(states.len() as u32, 1);
            let wiring = groups.as_ref().map_or(as_one_group, |groups| groups.wiring);
            for partitions in (0..wiring.group_count()).map(|group| wiring.producers_in(group)) {
                if states[partitions.start as usize] != PartitionState::Released {
                    release(
                        edge,
                        partitions,
                        states,
                        &mut self.commands,
                        &mut self.recording,
                    );
                }
            }
        }
    }
}

#[inline]
fn release(
    edge: JobEdgeId,
    partitions: Range<u32>,
    states: &mut [PartitionState],
    commands: &mut VecDeque<Command>,
    recording: &mut Option<Recording>,
) {
    fill(&mut states[span(&partitions, 0)], PartitionState::Released);
    let Range { start, end } = partitions;
    let release = Release { edge, start, end };
    match recording {
        Some(recording) => recording.releases.push(release),
        None => commands.push_back(Command::Release(release)),
    }
}

/// Most runs are one subtask long, and for those a call to `memset` would be the main cost.
#[inline(always)]
pub(super) fn fill<T: Copy>(items: &mut [T], value: T) {
    match items {
        [only] => *only = value,
        _ => items.fill(value),
    }
}
