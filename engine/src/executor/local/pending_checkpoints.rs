//! Gathers the subtasks' snapshots into checkpoints.

use std::collections::{HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use jobgraph_runtime::plan::{ExecutionGraph, ExecutionVertex, ExecutionVertexId};

use crate::job::{Lifecycle, SavepointRequest};
use crate::state::{Snapshot, StoredSection};

type Sections = Vec<StoredSection>;

/// A checkpoint that has been triggered.
pub(super) struct PendingCheckpoint {
    pub(super) id: u64,
    pub(super) started: Instant,
    pub(super) deadline: Option<Instant>,
    pub(super) request: Option<SavepointRequest>,
    states: HashMap<ExecutionVertexId, Sections>,
}

impl PendingCheckpoint {
    /// Names the subtasks that it waits for, by the one furthest upstream.
    pub(super) fn missing(&self, plan: &ExecutionGraph) -> Option<String> {
        let vertices = plan.job_graph().topological_order();
        let mut subtasks = vertices.flat_map(|vertex| plan.vertex(vertex.id()).subtasks());
        let first = subtasks.find(|subtask| !self.has(subtask.id()))?;
        Some(
            match plan.subtask_count() as usize - self.states.len() - 1 {
                0 => format!("`{first}` has not handed over its state"),
                more => format!("`{first}` and {more} more have not handed over their state"),
            },
        )
    }

    fn has(&self, subtask: ExecutionVertexId) -> bool {
        self.states.contains_key(&subtask)
    }

    pub(super) fn stops_job(&self) -> bool {
        self.request
            .as_ref()
            .is_some_and(|request| request.stops_job)
    }
}

pub(super) struct PendingCheckpoints {
    last_id: u64,
    /// Oldest first.
    in_flight: VecDeque<PendingCheckpoint>,
    /// The final state of each finished subtask, which all later checkpoints use.
    finished: HashMap<ExecutionVertexId, Sections>,
}

impl PendingCheckpoints {
    pub(super) fn new(last_id: u64) -> Self {
        PendingCheckpoints {
            last_id,
            in_flight: VecDeque::new(),
            finished: HashMap::new(),
        }
    }

    pub(super) fn in_flight(&self) -> &VecDeque<PendingCheckpoint> {
        &self.in_flight
    }

    pub(super) fn trigger(
        &mut self,
        deadline: Option<Instant>,
        request: Option<SavepointRequest>,
    ) -> &PendingCheckpoint {
        self.last_id += 1;
        self.in_flight.push_back_mut(PendingCheckpoint {
            id: self.last_id,
            started: Instant::now(),
            deadline,
            request,
            states: self.finished.clone(),
        })
    }

    pub(super) fn acknowledge(&mut self, subtask: ExecutionVertexId, id: u64, state: Sections) {
        if let Some(checkpoint) = self.in_flight.iter_mut().find(|other| other.id == id) {
            checkpoint.states.insert(subtask, state);
        }
    }

    /// Returns the first checkpoint that holds this final state.
    pub(super) fn finish(&mut self, subtask: ExecutionVertexId, state: Sections) -> u64 {
        let mut first = self.last_id + 1;
        for checkpoint in self.in_flight.iter_mut().filter(|each| !each.has(subtask)) {
            first = first.min(checkpoint.id);
            checkpoint.states.insert(subtask, state.clone());
        }
        self.finished.insert(subtask, state);
        first
    }

    pub(super) fn restart(&mut self, subtask: ExecutionVertexId) {
        self.finished.remove(&subtask);
    }

    pub(super) fn abort_up_to(&mut self, id: u64) -> Vec<PendingCheckpoint> {
        let count = self
            .in_flight
            .partition_point(|checkpoint| checkpoint.id <= id);
        self.in_flight.drain(..count).collect()
    }

    /// The oldest checkpoint, once it has every subtask's state, and its snapshots by vertex and subtask.
    /// These include the output of earlier checkpoints that were aborted.
    pub(super) fn take_complete(
        &mut self,
        plan: &ExecutionGraph,
        lifecycle: &mut Lifecycle<'_>,
    ) -> Option<(PendingCheckpoint, Vec<Arc<[Snapshot]>>)> {
        let mut checkpoint = self
            .in_flight
            .pop_front_if(|checkpoint| checkpoint.states.len() == plan.subtask_count() as usize)?;
        let mut snapshot = |subtask: ExecutionVertex<'_>| {
            let output = lifecycle.output(subtask.id());
            Snapshot {
                sections: checkpoint.states.remove(&subtask.id()).unwrap_or_default(),
                pending: output.map_or(Vec::new(), |output| output.covered_by(checkpoint.id)),
            }
        };
        let vertices = plan.vertices();
        let snapshots = vertices.map(|vertex| vertex.subtasks().map(&mut snapshot).collect());
        let snapshots = snapshots.collect();
        Some((checkpoint, snapshots))
    }
}
