//! A worker's part in checkpoints: the barriers that it must answer, and the output that it must commit.
//!
//! Output stays in every stored state until the worker has committed it, and a restored worker
//! commits it again. What is left when the job ends goes to the client.

use std::collections::VecDeque;
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use super::observation::SubtaskResult;
use super::{Link, Outbound, encode};
use crate::error::{Cause, Stop};
use crate::record::Block;
use crate::sink::{Commit, Committer};
use crate::task::Snapshot;

/// What a checkpoint holds of one subtask.
#[derive(Serialize, Deserialize)]
pub(super) struct Stored {
    pub(super) phase: Phase,
    pub(super) uncommitted: Vec<Block>,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) enum Phase {
    Running(Snapshot),
    Ended { collected: Option<Block> },
}

/// Fails an attempt for good, since the next would pass the same limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct PastLimit(pub(super) String);

pub(super) struct Ledger {
    link: Arc<dyn Link>,
    max_state_bytes: usize,
    unanswered: VecDeque<u64>,
    last_checkpoint: u64,
    /// Each with a number from which on the checkpoints hold it.
    uncommitted: VecDeque<(u64, Block)>,
    ended: Option<Phase>,
}

impl Ledger {
    pub(super) fn new(link: Arc<dyn Link>, max_state_bytes: usize) -> Self {
        Ledger {
            link,
            max_state_bytes,
            unanswered: VecDeque::new(),
            last_checkpoint: 0,
            uncommitted: VecDeque::new(),
            ended: None,
        }
    }

    pub(super) fn restore(&mut self, checkpoint: u64, uncommitted: Vec<Block>) {
        self.last_checkpoint = checkpoint;
        self.hold(checkpoint, uncommitted);
    }

    /// Answers a barrier if the chain cannot, and otherwise returns true.
    pub(super) fn expect(&mut self, checkpoint: u64, is_caught_up: bool) -> Result<bool, Stop> {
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
        self.hold(checkpoint, std::mem::take(&mut state.pending));
        self.answer(checkpoint, Phase::Running(state))
    }

    /// From here on, barriers are answered with what the subtask ended with.
    pub(super) fn end(
        &mut self,
        pending: Vec<Block>,
        collected: Option<Block>,
    ) -> Result<(), Stop> {
        self.hold(self.last_checkpoint + 1, pending);
        self.ended = Some(Phase::Ended { collected });
        self.send(Outbound::End)?;
        while let Some(checkpoint) = self.unanswered.pop_front() {
            self.expect(checkpoint, true)?;
        }
        Ok(())
    }

    pub(super) fn commit(&mut self, checkpoint: u64, sink: &dyn Committer) -> Result<(), Stop> {
        let due = self
            .uncommitted
            .partition_point(|(from, _)| *from <= checkpoint);
        let pending: Vec<_> = self
            .uncommitted
            .drain(..due)
            .map(|(_, block)| block)
            .collect();
        let checkpoint = Some(checkpoint);
        sink.commit(&pending, &Commit { checkpoint })
    }

    pub(super) fn result(&mut self) -> SubtaskResult {
        SubtaskResult {
            pending: self.pending(),
            collected: match self.ended.take() {
                Some(Phase::Ended { collected }) => collected,
                _ => None,
            },
            last_checkpoint: self.last_checkpoint,
        }
    }

    fn hold(&mut self, from: u64, pending: Vec<Block>) {
        self.uncommitted
            .extend(pending.into_iter().map(|block| (from, block)));
    }

    fn pending(&self) -> Vec<Block> {
        self.uncommitted
            .iter()
            .map(|(_, block)| block.clone())
            .collect()
    }

    fn answer(&mut self, checkpoint: u64, phase: Phase) -> Result<(), Stop> {
        let uncommitted = self.pending();
        let state = encode(&Stored { phase, uncommitted });
        if state.len() > self.max_state_bytes {
            return Err(Stop::user(PastLimit(format!(
                "its state takes {} bytes, and a checkpoint on a cluster holds {} of a subtask; \
                 raise the parallelism, or keep less state",
                state.len(),
                self.max_state_bytes
            ))));
        }
        self.last_checkpoint = checkpoint;
        self.send(Outbound::State(checkpoint, &state))
    }

    fn send(&self, message: Outbound<'_>) -> Result<(), Stop> {
        self.link.send(message).map_err(Stop::user)
    }
}

pub(super) fn damaged_state() -> Stop {
    Cause::State("the checkpoint is not of this program".to_owned()).into()
}
