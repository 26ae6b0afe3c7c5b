//! Hands stored state to the vertices of a job, by name.

use std::collections::HashMap;
use std::path::Path;

use jobgraph_runtime::graph::{JobGraph, JobVertexId};

use super::{CheckpointError, Layout, StoredVertex};
use crate::record::Block;
use crate::task::{Restored, StateKind};

/// What the vertices start from. One that is not listed starts afresh.
#[derive(Default)]
pub(super) struct Claims {
    pub(super) states: HashMap<JobVertexId, Restored>,
    /// Output that may not have been committed before the last process ended.
    pub(super) pending: HashMap<JobVertexId, Vec<Block>>,
}

pub(super) struct Claimant<'c> {
    pub(super) graph: &'c JobGraph,
    /// By vertex id.
    pub(super) layouts: &'c [Layout],
    pub(super) may_lose_state: &'c [String],
    /// The file that the state is from.
    pub(super) path: &'c Path,
}

impl Claimant<'_> {
    pub(super) fn claim(
        &self,
        stored: &[StoredVertex],
        notes: &mut Vec<String>,
    ) -> Result<Claims, CheckpointError> {
        let mut claims = Claims::default();
        for vertex in stored {
            for misfit in self.claim_vertex(vertex, &mut claims) {
                if !self.may_lose_state.contains(&vertex.name) {
                    return Err(misfit);
                }
                notes.push(format!(
                    "dropped stored state of `{}`, as allowed",
                    vertex.name
                ));
            }
        }
        let afresh = self.graph.vertices().filter(|vertex| {
            let id = vertex.id();
            !self.layouts[id.index()].sections.is_empty() && !claims.states.contains_key(&id)
        });
        notes.extend(
            afresh.map(|vertex| format!("`{vertex}` has no stored state, and starts afresh")),
        );
        Ok(claims)
    }

    /// Claims what fits, and returns an error for each part that would be lost.
    fn claim_vertex(&self, stored: &StoredVertex, claims: &mut Claims) -> Vec<CheckpointError> {
        let (pending, mut misfits) = (stored.pending(), Vec::new());
        let Some(id) = self
            .graph
            .vertex_named(&stored.name)
            .map(|vertex| vertex.id())
        else {
            let is_lost = stored.has_entries() || !pending.is_empty();
            misfits.extend(is_lost.then(|| CheckpointError::UnclaimedState {
                path: self.path.to_owned(),
                vertex: stored.name.clone(),
            }));
            return misfits;
        };
        let (old, new) = (&stored.layout, &self.layouts[id.index()]);
        if old.sections == new.sections {
            let restored = Restored {
                snapshots: stored.snapshots.clone(),
                keys_are_in_place: false,
            };
            claims.states.insert(id, restored);
        } else if !old.sections.is_empty() {
            // Even without entries: a source that has none has been read to its end.
            misfits.push(self.changed(stored, &old.sections, &new.sections));
        }
        if old.pending == new.pending {
            claims.pending.insert(id, pending);
        } else if !pending.is_empty() {
            misfits.push(self.changed(stored, old.pending.as_slice(), new.pending.as_slice()));
        }
        misfits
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
