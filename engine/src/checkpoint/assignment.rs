//! Assigns stored state to the vertices of a job, by name.

use std::collections::HashMap;
use std::path::Path;

use jobgraph_runtime::graph::{JobGraph, JobVertexId};

use super::{Layout, StoredVertex};
use crate::base::{Block, CheckpointError};
use crate::state::{Restored, StateKind};

/// What the vertices start from. One that is not listed starts afresh.
#[derive(Default)]
pub(super) struct AssignedState {
    pub(super) states: HashMap<JobVertexId, Restored>,
    /// Output that may not have been committed before the last process ended.
    pub(super) pending: HashMap<JobVertexId, Vec<Block>>,
}

pub(super) struct StateAssigner<'c> {
    pub(super) graph: &'c JobGraph,
    /// By vertex id.
    pub(super) layouts: &'c [Layout],
    pub(super) may_lose_state: &'c [String],
    /// The file that the state is from.
    pub(super) path: &'c Path,
}

impl StateAssigner<'_> {
    pub(super) fn assign(
        &self,
        stored: &[StoredVertex],
        notes: &mut Vec<String>,
    ) -> Result<AssignedState, CheckpointError> {
        let mut assigned = AssignedState::default();
        for vertex in stored {
            for loss in self.assign_vertex(vertex, &mut assigned) {
                if !self.may_lose_state.contains(&vertex.name) {
                    return Err(loss);
                }
                let name = &vertex.name;
                notes.push(format!("dropped stored state of `{name}`, as allowed"));
            }
        }
        let without_state = self.graph.vertices().filter(|vertex| {
            let id = vertex.id();
            !self.layouts[id.index()].sections.is_empty() && !assigned.states.contains_key(&id)
        });
        notes.extend(
            without_state
                .map(|vertex| format!("`{vertex}` has no stored state, and starts afresh")),
        );
        Ok(assigned)
    }

    /// Assigns what fits, and returns an error for each part that would be lost.
    fn assign_vertex(
        &self,
        stored: &StoredVertex,
        assigned: &mut AssignedState,
    ) -> Vec<CheckpointError> {
        let (pending, mut losses) = (stored.pending(), Vec::new());
        let vertex = self.graph.vertex_named(&stored.name);
        let Some(id) = vertex.map(|vertex| vertex.id()) else {
            let is_lost = stored.has_entries() || !pending.is_empty();
            losses.extend(is_lost.then(|| CheckpointError::UnclaimedState {
                path: self.path.to_owned(),
                vertex: stored.name.clone(),
            }));
            return losses;
        };
        let (old, new) = (&stored.layout, &self.layouts[id.index()]);
        if old.sections == new.sections {
            let restored = Restored {
                snapshots: stored.snapshots.clone(),
                keys_are_in_place: false,
            };
            assigned.states.insert(id, restored);
        } else if !old.sections.is_empty() {
            // Even without entries: a source that has none has been read to its end.
            losses.push(self.changed(stored, &old.sections, &new.sections));
        }
        if old.pending == new.pending {
            assigned.pending.insert(id, pending);
        } else if !pending.is_empty() {
            losses.push(self.changed(stored, old.pending.as_slice(), new.pending.as_slice()));
        }
        losses
    }

    fn changed(
        &self,
        vertex: &StoredVertex,
        old: &[StateKind],
        new: &[StateKind],
    ) -> CheckpointError {
        CheckpointError::ChangedState {
            path: self.path.to_owned(),
            vertex: vertex.name.clone(),
            stored: describe(old),
            expected: describe(new),
        }
    }
}

fn describe(kinds: &[StateKind]) -> String {
    let kinds = kinds
        .iter()
        .map(|kind| format!("{} state `{}`", kind.role, kind.schema));
    kinds
        .reduce(|earlier, kind| format!("{earlier}, then {kind}"))
        .unwrap_or_else(|| "none".to_owned())
}
