//! Assigns stored state to the vertices of a job, and to their stateful parts.

use std::collections::HashMap;
use std::path::Path;

use jobgraph_runtime::graph::{JobGraph, JobVertex, JobVertexId, Routing};

use super::contents::routing_sample;
use super::{Checkpoint, Layout, StoredVertex};
use crate::base::{Block, CheckpointError};
use crate::state::{COUNTER_ROLE, Restored, StateKind};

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
    pub(super) checkpoint: &'c Checkpoint,
    /// The file that the checkpoint is from.
    pub(super) path: &'c Path,
    /// The job found it in its folder, rather than being told to restore it.
    pub(super) is_resuming: bool,
}

impl StateAssigner<'_> {
    pub(super) fn assign(&self, notes: &mut Vec<String>) -> Result<AssignedState, CheckpointError> {
        let mut assigned = AssignedState::default();
        for stored in &self.checkpoint.vertices {
            let name = &stored.name;
            if let Some(loss) = self.assign_vertex(stored, &mut assigned).into_iter().next() {
                if !self.may_lose_state.contains(name) {
                    return Err(loss);
                }
                notes.push(format!("dropped stored state of `{name}`, as allowed"));
            }
        }
        for vertex in self.graph.vertices() {
            let kinds = &self.layouts[vertex.id().index()].sections;
            let positions = assigned
                .states
                .get(&vertex.id())
                .map(|state| &*state.positions);
            match positions.filter(|positions| positions.iter().any(Option::is_some)) {
                Some(positions) => {
                    let new = kinds
                        .iter()
                        .zip(positions)
                        .filter(|(_, position)| position.is_none());
                    notes.extend(new.map(|(kind, _)| {
                        format!(
                            "{} of `{vertex}` is new, and starts afresh",
                            describe([kind])
                        )
                    }));
                }
                None if kinds.is_empty() => {}
                None => notes.push(format!("`{vertex}` has no stored state, and starts afresh")),
            }
        }
        Ok(assigned)
    }

    /// Assigns what fits, and returns an error for each part that would be lost.
    fn assign_vertex(
        &self,
        stored: &StoredVertex,
        assigned: &mut AssignedState,
    ) -> Vec<CheckpointError> {
        let (pending, mut losses) = (stored.pending(), Vec::new());
        let Some(vertex) = self.graph.vertex_named(&stored.name) else {
            let is_lost = stored.has_entries() || !pending.is_empty();
            losses.extend(is_lost.then(|| CheckpointError::UnclaimedState {
                path: self.path.to_owned(),
                vertex: stored.name.clone(),
            }));
            return losses;
        };
        let (old, new) = (&stored.layout, &self.layouts[vertex.id().index()]);
        let mut positions = pair_sections(&old.sections, &new.sections);
        // Even a section without entries is lost: a source that has none has been read to its end.
        let is_lost = |(position, kind): (usize, &StateKind)| {
            kind.role != COUNTER_ROLE && !positions.contains(&Some(position))
        };
        if old.sections.iter().enumerate().any(is_lost) {
            losses.push(self.changed(stored, &old.sections, &new.sections));
        }
        for (position, kind) in positions.iter_mut().zip(&new.sections) {
            let loss = position.and_then(|position| {
                let other_input = self.other_job(stored, &old.sections[position], kind);
                other_input.or_else(|| self.other_routing(vertex, stored, position))
            });
            position.take_if(|_| loss.is_some());
            losses.extend(loss);
        }
        let restored = Restored {
            snapshots: stored.snapshots.clone(),
            positions: positions.into(),
            keys_are_in_place: false,
        };
        assigned.states.insert(vertex.id(), restored);
        match old.pending.as_ref().zip(new.pending.as_ref()) {
            // A savepoint may be restored with another output.
            Some((old, new)) if old.has_type_of(new) => match self
                .other_job(stored, old, new)
                .filter(|_| self.is_resuming)
            {
                Some(loss) => losses.push(loss),
                None => _ = assigned.pending.insert(vertex.id(), pending),
            },
            _ if pending.is_empty() => {}
            _ => losses.push(self.changed(stored, old.pending.as_slice(), new.pending.as_slice())),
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

    fn other_job(
        &self,
        vertex: &StoredVertex,
        old: &StateKind,
        new: &StateKind,
    ) -> Option<CheckpointError> {
        let (stored, expected) = old.identity.clone().zip(new.identity.clone())?;
        (stored != expected).then(|| CheckpointError::OtherJob {
            path: self.path.to_owned(),
            vertex: vertex.name.clone(),
            stored,
            expected,
        })
    }

    /// An operator's own state behind a `hash` edge cannot be routed anew.
    fn other_routing(
        &self,
        vertex: JobVertex<'_>,
        stored: &StoredVertex,
        position: usize,
    ) -> Option<CheckpointError> {
        let kind = &stored.layout.sections[position];
        let is_at_risk = self.checkpoint.routing != routing_sample()
            && kind.role == "operator"
            && stored.snapshots.len() > 1
            && vertex.inputs().any(|edge| edge.routing() == Routing::Hash);
        is_at_risk.then(|| CheckpointError::ChangedState {
            path: self.path.to_owned(),
            vertex: stored.name.clone(),
            stored: format!(
                "{} from a Rust whose types hash differently",
                describe([kind])
            ),
            expected: "it for other keys".to_owned(),
        })
    }
}

/// For each new section, the old one that it continues: by name, and otherwise by order.
fn pair_sections(old: &[StateKind], new: &[StateKind]) -> Vec<Option<usize>> {
    // State gets a name in a run in which nothing else changes.
    let is_same = |(old, new): (&StateKind, &StateKind)| {
        old.has_type_of(new) && (old.name.is_none() || old.name == new.name)
    };
    if old.len() == new.len() && old.iter().zip(new).all(is_same) {
        return (0..old.len()).map(Some).collect();
    }
    let unnamed = |kinds: &[StateKind]| {
        Vec::from_iter((0..kinds.len()).filter(|&index| kinds[index].name.is_none()))
    };
    let (old_unnamed, new_unnamed) = (unnamed(old), unnamed(new));
    let mut pairs = old_unnamed.iter().zip(&new_unnamed);
    let unnamed_fit = old_unnamed.len() == new_unnamed.len()
        && pairs.all(|(&from, &to)| old[from].has_type_of(&new[to]));
    let mut in_order = old_unnamed.into_iter().filter(|_| unnamed_fit);
    let position = |kind: &StateKind| match kind.name {
        Some(_) => old
            .iter()
            .position(|old| old.name == kind.name && old.has_type_of(kind)),
        None => in_order.next(),
    };
    new.iter().map(position).collect()
}

fn describe<'k>(kinds: impl IntoIterator<Item = &'k StateKind>) -> String {
    let kinds = kinds.into_iter().map(
        |StateKind {
             role, schema, name, ..
         }| match name {
            Some(name) => format!("{role} state `{schema}` named {name:?}"),
            None => format!("{role} state `{schema}`"),
        },
    );
    let text = kinds.reduce(|earlier, kind| format!("{earlier}, then {kind}"));
    text.unwrap_or_else(|| "none".to_owned())
}
