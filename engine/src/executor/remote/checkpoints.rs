//! A worker's part in checkpoints: the barriers that it must answer, and the output that it must commit.
//!
//! Output stays in every stored state until the worker has committed it, and a restored worker
//! commits it again. What is left when the job ends goes to the client.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::observation::SubtaskResult;
use super::{Link, Outbound, encode};
use crate::base::{Block, Cause, Stop};
use crate::checkpoint::{WireSnapshot, to_wire};
use crate::job::Uncommitted;
use crate::memory::Blob;
use crate::state::Snapshot;
use crate::stream::sink::{Commit, Committer};

/// What a checkpoint holds of one subtask.
#[derive(Serialize, Deserialize)]
pub(super) struct WorkerState {
    pub(super) phase: Phase,
    pub(super) uncommitted: Vec<Block>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Phase {
    Running(WireSnapshot<Vec<u8>>),
    Ended { collected: Option<Block> },
}

/// Fails an attempt for good, since the next would pass the same limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct LimitExceeded(pub(super) String);

pub(super) struct WorkerCheckpoints {
    link: Arc<dyn Link>,
    max_state_bytes: usize,
    unanswered: VecDeque<u64>,
    last_checkpoint: u64,
    uncommitted: Uncommitted,
    /// Output of a failed attempt that no checkpoint holds.
    pub(super) abandoned: Vec<Block>,
    ended: Option<Phase>,
}

impl WorkerCheckpoints {
    pub(super) fn new(link: Arc<dyn Link>, max_state_bytes: usize) -> Self {
        WorkerCheckpoints {
            link,
            max_state_bytes,
            unanswered: VecDeque::new(),
            last_checkpoint: 0,
            uncommitted: Uncommitted::default(),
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
        match self.ended.clone() {
            Some(phase) => self.answer(checkpoint, phase)?,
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
        // Before any of it is read into memory.
        self.check_size(state.blobs().map(Blob::len).sum::<u64>() as usize)?;
        self.answer(checkpoint, Phase::Running(to_wire(&state, Blob::read)?))
    }

    /// From here on, barriers are answered with what the subtask ended with.
    pub(super) fn end(
        &mut self,
        pending: Vec<Block>,
        collected: Option<Block>,
    ) -> Result<(), Stop> {
        self.uncommitted.add(self.last_checkpoint + 1, pending);
        self.ended = Some(Phase::Ended { collected });
        self.send(Outbound::End)?;
        while let Some(checkpoint) = self.unanswered.pop_front() {
            self.on_barrier(checkpoint, true)?;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self, checkpoint: u64, sink: &dyn Committer) -> Result<(), Stop> {
        let pending = self.uncommitted.take(checkpoint);
        sink.commit(&pending, &Commit::new(Some(checkpoint)))
    }

    pub(super) fn result(&mut self) -> SubtaskResult {
        SubtaskResult {
            pending: self.uncommitted.covered_by(u64::MAX),
            collected: match self.ended.take() {
                Some(Phase::Ended { collected }) => collected,
                _ => None,
            },
            last_checkpoint: self.last_checkpoint,
        }
    }

    fn answer(&mut self, checkpoint: u64, phase: Phase) -> Result<(), Stop> {
        let uncommitted = self.uncommitted.covered_by(u64::MAX);
        let state = encode(&WorkerState { phase, uncommitted });
        self.check_size(state.len())?;
        self.last_checkpoint = checkpoint;
        self.send(Outbound::State(checkpoint, &state))
    }

    fn check_size(&self, bytes: usize) -> Result<(), Stop> {
        let limit = self.max_state_bytes;
        if bytes > limit {
            return Err(Stop::user(LimitExceeded(format!(
                "its state takes {bytes} bytes, and a checkpoint on a cluster holds {limit} of a subtask; \
                 raise the parallelism, or keep less state"
            ))));
        }
        Ok(())
    }

    fn send(&self, message: Outbound<'_>) -> Result<(), Stop> {
        self.link.send(message).map_err(Stop::user)
    }
}

pub(super) fn damaged_state() -> Stop {
    Cause::State("the checkpoint is not of this program".to_owned()).into()
}
