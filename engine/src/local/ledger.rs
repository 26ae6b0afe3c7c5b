//! Gathers the subtasks' snapshots into checkpoints, and holds their output until one is complete.

use std::collections::{BTreeMap, HashMap, VecDeque};
use std::sync::Arc;
use std::time::Instant;

use jobgraph_runtime::plan::{ExecutionGraph, ExecutionVertexId};

use crate::checkpoint::SavepointRequest;
use crate::record::Block;
use crate::task::Snapshot;

type Sections = Vec<Vec<Block>>;

/// A checkpoint that has been triggered.
pub(super) struct InFlight {
    pub(super) id: u64,
    pub(super) started: Instant,
    pub(super) deadline: Option<Instant>,
    pub(super) request: Option<SavepointRequest>,
    states: HashMap<ExecutionVertexId, Sections>,
}

impl InFlight {
    pub(super) fn has(&self, subtask: ExecutionVertexId) -> bool {
        self.states.contains_key(&subtask)
    }

    pub(super) fn stops_job(&self) -> bool {
        self.request
            .as_ref()
            .is_some_and(|request| request.stops_job)
    }
}

pub(super) struct Ledger {
    last_id: u64,
    /// Oldest first.
    in_flight: VecDeque<InFlight>,
    /// The state that a subtask ended with stands in for it from then on.
    finished: HashMap<ExecutionVertexId, Sections>,
    /// Output that no stored checkpoint holds, with the first checkpoint that would.
    pending: BTreeMap<ExecutionVertexId, Vec<(u64, Block)>>,
}

impl Ledger {
    pub(super) fn new(last_id: u64) -> Self {
        Ledger {
            last_id,
            in_flight: VecDeque::new(),
            finished: HashMap::new(),
            pending: BTreeMap::new(),
        }
    }

    pub(super) fn in_flight(&self) -> &VecDeque<InFlight> {
        &self.in_flight
    }

    pub(super) fn trigger(
        &mut self,
        deadline: Option<Instant>,
        request: Option<SavepointRequest>,
    ) -> &InFlight {
        self.last_id += 1;
        self.in_flight.push_back_mut(InFlight {
            id: self.last_id,
            started: Instant::now(),
            deadline,
            request,
            states: self.finished.clone(),
        })
    }

    /// The output of a checkpoint that was aborted goes with the next.
    pub(super) fn acknowledge(&mut self, subtask: ExecutionVertexId, id: u64, snapshot: Snapshot) {
        self.hold(subtask, id, snapshot.pending);
        if let Some(checkpoint) = self
            .in_flight
            .iter_mut()
            .find(|checkpoint| checkpoint.id == id)
        {
            checkpoint.states.insert(subtask, snapshot.sections);
        }
    }

    pub(super) fn finish(&mut self, subtask: ExecutionVertexId, snapshot: Snapshot) {
        let mut first = self.last_id + 1;
        for checkpoint in self
            .in_flight
            .iter_mut()
            .filter(|checkpoint| !checkpoint.has(subtask))
        {
            first = first.min(checkpoint.id);
            checkpoint.states.insert(subtask, snapshot.sections.clone());
        }
        self.hold(subtask, first, snapshot.pending);
        self.finished.insert(subtask, snapshot.sections);
    }

    fn hold(&mut self, subtask: ExecutionVertexId, id: u64, pending: Vec<Block>) {
        for block in pending {
            self.pending.entry(subtask).or_default().push((id, block));
        }
    }

    /// Forgets what a subtask has done since the last complete checkpoint, and returns that output.
    pub(super) fn roll_back(&mut self, subtask: ExecutionVertexId) -> Vec<Block> {
        self.finished.remove(&subtask);
        let pending = self.pending.remove(&subtask).unwrap_or_default();
        pending.into_iter().map(|(_, block)| block).collect()
    }

    pub(super) fn subtasks_with_output(&self) -> Vec<ExecutionVertexId> {
        self.pending.keys().copied().collect()
    }

    pub(super) fn abort_up_to(&mut self, id: u64) -> Vec<InFlight> {
        let count = self
            .in_flight
            .partition_point(|checkpoint| checkpoint.id <= id);
        self.in_flight.drain(..count).collect()
    }

    /// The oldest checkpoint, once it has every subtask's state, with that by vertex and subtask.
    pub(super) fn take_complete(
        &mut self,
        plan: &ExecutionGraph,
    ) -> Option<(InFlight, Vec<Arc<[Snapshot]>>)> {
        let mut checkpoint = self
            .in_flight
            .pop_front_if(|checkpoint| checkpoint.states.len() == plan.subtask_count() as usize)?;
        let mut snapshot = |subtask| {
            let held = self.pending.get(&subtask).into_iter().flatten();
            let due = held.filter(|(id, _)| *id <= checkpoint.id);
            Snapshot {
                sections: checkpoint.states.remove(&subtask).unwrap_or_default(),
                pending: due.map(|(_, block)| block.clone()).collect(),
            }
        };
        let vertices = plan.vertices();
        let snapshots = vertices
            .map(|vertex| {
                vertex
                    .subtasks()
                    .map(|subtask| snapshot(subtask.id()))
                    .collect()
            })
            .collect();
        Some((checkpoint, snapshots))
    }

    /// A stored checkpoint now holds this output, so it must never be discarded.
    pub(super) fn release_output(&mut self, up_to: u64) {
        self.pending.retain(|_, pending| {
            pending.retain(|(id, _)| *id > up_to);
            !pending.is_empty()
        });
    }
}
