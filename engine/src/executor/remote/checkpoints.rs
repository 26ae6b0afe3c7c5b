//! A worker's part in checkpoints: the barriers that it must answer, and what it must commit.
//!
//! Output stays in every stored state until the worker has committed it, and a restored worker
//! commits it again. What is left when the job ends goes to the client.

use std::collections::VecDeque;
use std::sync::Arc;

use super::observation::SubtaskResult;
use super::worker_store::{Ended, WorkerStore};
use super::{Link, Outbound};
use crate::base::{Block, Stop};
use crate::job::Uncommitted;
use crate::state::Snapshot;

pub(super) struct WorkerCheckpoints {
    link: Arc<dyn Link>,
    store: Arc<WorkerStore>,
    unanswered: VecDeque<u64>,
    last_checkpoint: u64,
    uncommitted: Uncommitted,
    /// The sources' positions at each checkpoint that may yet complete.
    positions: VecDeque<(u64, Snapshot)>,
    source_sections: Vec<usize>,
    /// Output of a failed attempt that no checkpoint holds.
    pub(super) abandoned: Vec<Block>,
    ended: Option<Ended>,
}

impl WorkerCheckpoints {
    pub(super) fn new(
        link: Arc<dyn Link>,
        store: Arc<WorkerStore>,
        source_sections: Vec<usize>,
    ) -> Self {
        WorkerCheckpoints {
            link,
            store,
            unanswered: VecDeque::new(),
            last_checkpoint: 0,
            uncommitted: Uncommitted::default(),
            positions: VecDeque::new(),
            source_sections,
            abandoned: Vec::new(),
            ended: None,
        }
    }

    pub(super) fn restore(&mut self, checkpoint: u64, uncommitted: Vec<Block>) {
        self.last_checkpoint = checkpoint;
        self.uncommitted.add(checkpoint, uncommitted);
    }

    /// Returns whether the body must answer this barrier. If it has ended or is not ready, this does.
    pub(super) fn on_barrier(&mut self, checkpoint: u64, is_caught_up: bool) -> Result<bool, Stop> {
        match &self.ended {
            Some(ended) => {
                let pending = self.uncommitted.covered_by(u64::MAX);
                let state = self.store.store_ended(checkpoint, ended, pending)?;
                self.answer(checkpoint, &state)?;
            }
            None if !is_caught_up => self.send(Outbound::Decline(checkpoint))?,
            None => {
                self.unanswered.push_back(checkpoint);
                return Ok(true);
            }
        }
        Ok(false)
    }

    pub(super) fn acknowledge(&mut self, checkpoint: u64, mut state: Snapshot) -> Result<(), Stop> {
        self.unanswered.retain(|&other| other != checkpoint);
        self.uncommitted
            .add(checkpoint, std::mem::take(&mut state.pending));
        let mut positions = Snapshot::default();
        for &section in &self.source_sections {
            positions.sections.resize(section, Default::default());
            positions.sections.push(state.sections[section].clone());
        }
        self.positions.push_back((checkpoint, positions));
        state.pending = self.uncommitted.covered_by(u64::MAX);
        let state = self.store.store(checkpoint, state)?;
        self.answer(checkpoint, &state)
    }

    /// From here on, barriers are answered with what the subtask ended with.
    pub(super) fn end(&mut self, pending: Vec<Block>, ended: Ended) -> Result<(), Stop> {
        self.uncommitted.add(self.last_checkpoint + 1, pending);
        self.ended = Some(ended);
        self.send(Outbound::End)?;
        while let Some(checkpoint) = self.unanswered.pop_front() {
            self.on_barrier(checkpoint, true)?;
        }
        Ok(())
    }

    /// The positions and the output that a complete checkpoint lets this worker commit.
    pub(super) fn take_covered(&mut self, checkpoint: u64) -> Snapshot {
        let covered = self.positions.partition_point(|(id, _)| *id <= checkpoint);
        let positions = self.positions.drain(..covered).next_back();
        Snapshot {
            sections: positions.map_or(Vec::new(), |(_, positions)| positions.sections),
            pending: self.uncommitted.covered_by(checkpoint),
        }
    }

    /// Until this call, later checkpoints hold the output too.
    pub(super) fn set_committed(&mut self, checkpoint: u64) {
        self.uncommitted.take(checkpoint);
    }

    pub(super) fn result(&mut self) -> Result<SubtaskResult, Stop> {
        let (ended, pending) = (self.ended.take(), self.uncommitted.covered_by(u64::MAX));
        let Ended {
            sections,
            collected,
        } = ended.unwrap_or_default();
        Ok(SubtaskResult {
            pending: self.store.store_end(Snapshot { sections, pending })?,
            collected,
            last_checkpoint: self.last_checkpoint,
        })
    }

    fn answer(&mut self, checkpoint: u64, state: &[u8]) -> Result<(), Stop> {
        self.last_checkpoint = checkpoint;
        self.send(Outbound::State(checkpoint, state))
    }

    fn send(&self, message: Outbound<'_>) -> Result<(), Stop> {
        self.link.send(message).map_err(Stop::user)
    }
}
