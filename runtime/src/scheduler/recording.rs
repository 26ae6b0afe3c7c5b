//! The releases of a simulation, and the memory for its groups.
//!
//! A valid graph may have more groups than the process has room for. Asking for that room before a
//! stage is tracked gives an error where a failed allocation would abort.

use super::{NotEnoughMemory, Release};
use crate::plan::{ExecutionGraph, StageId};

/// What the scheduler keeps for a group, and again if its edge is within a stage.
const GROUP_BYTES: u64 = 8;
/// What it keeps for a subtask and its region, at most.
const SUBTASK_BYTES: u64 = 16;
/// Smaller needs are added up before they are tested, and each test leaves room for that.
const STEP_BYTES: u64 = 16 << 20;

#[derive(Clone, Debug, Default)]
pub(super) struct Recording {
    /// Takes the place of [`Command::Release`](super::Command::Release).
    pub releases: Vec<Release>,
    shortage: Option<NotEnoughMemory>,
    groups: u64,
    tracked_bytes: u64,
    untested_bytes: u64,
}

impl Recording {
    /// Makes room for some initialized stages, and returns whether there is enough.
    pub fn admit(&mut self, graph: &ExecutionGraph, stages: impl Iterator<Item = StageId>) -> bool {
        let structure = &graph.structure;
        let mut bytes = 0;
        for member in stages.flat_map(|stage| &structure.stages[stage.index()].members) {
            let vertex = member.vertex.index();
            let (subtasks, outputs) = (
                graph.vertices[vertex].subtasks.len() as u64,
                structure.blocking_outputs[vertex].len() as u64,
            );
            bytes += subtasks * (SUBTASK_BYTES + outputs);
            for &edge in &structure.blocking_inputs[vertex] {
                let groups = u64::from(graph.wiring(edge).map_or(0, |it| it.group_count()));
                let is_within_stage = structure.is_within_stage(graph.job.edge(edge));
                bytes += groups * GROUP_BYTES * (1 + u64::from(is_within_stage));
                self.groups += groups;
            }
        }
        self.tracked_bytes += bytes;
        self.untested_bytes += bytes;

        let more = (self.groups as usize).saturating_sub(self.releases.len());
        let mut fits = self.releases.try_reserve(more).is_ok()
            || self.releases.try_reserve_exact(more).is_ok();
        if fits && self.untested_bytes > STEP_BYTES {
            fits = can_allocate(std::mem::take(&mut self.untested_bytes) + STEP_BYTES);
        }
        self.shortage = (!fits).then(|| NotEnoughMemory {
            groups: self.groups,
            bytes: self.tracked_bytes + self.groups * size_of::<Release>() as u64,
        });
        fits
    }

    /// Fails if a stage was not admitted.
    pub fn check(&self) -> Result<(), NotEnoughMemory> {
        self.shortage.clone().map_or(Ok(()), Err)
    }
}

fn can_allocate(bytes: u64) -> bool {
    let mut room = Vec::<u8>::new();
    let fits = usize::try_from(bytes).is_ok_and(|bytes| room.try_reserve_exact(bytes).is_ok());
    // The compiler may remove an allocation that nothing uses.
    std::hint::black_box(&room);
    fits
}
