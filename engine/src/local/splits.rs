//! How a subtask on a thread gets its splits, and reaches the coordinator.

use std::cell::Cell;
use std::sync::{Arc, Mutex};

use jobgraph_runtime::plan::ExecutionAttemptId;
use jobgraph_runtime::scheduler::SplitAssigner;

use crate::error::Stop;
use crate::exchange::Barrier;
use crate::job::{JobHandle, Message};
use crate::record::Block;
use crate::sync::lock;
use crate::task::{Host, Snapshot};

/// The splits of one source.
pub(super) enum Splits {
    /// Split `i` belongs to subtask `i` modulo the parallelism.
    Pinned(Vec<Block>),
    OnDemand(Mutex<SplitAssigner<Block>>),
}

impl Splits {
    pub(super) fn new(splits: Vec<Block>, is_pinned: bool) -> Self {
        if is_pinned {
            Splits::Pinned(splits)
        } else {
            Splits::OnDemand(Mutex::new(SplitAssigner::new(splits)))
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            Splits::Pinned(splits) => splits.len(),
            Splits::OnDemand(assigner) => lock(assigner).splits().len(),
        }
    }

    pub(super) fn hand_back(&self, attempt: ExecutionAttemptId) {
        if let Splits::OnDemand(assigner) = self {
            lock(assigner).hand_back(attempt);
        }
    }
}

pub(super) struct LocalHost {
    attempt: ExecutionAttemptId,
    parallelism: usize,
    sources: Arc<[Splits]>,
    /// For each pinned source, this subtask's next split.
    cursors: Vec<Cell<usize>>,
    coordinator: JobHandle,
}

impl LocalHost {
    pub(super) fn new(
        attempt: ExecutionAttemptId,
        parallelism: usize,
        sources: Arc<[Splits]>,
        coordinator: JobHandle,
    ) -> Self {
        let cursors = vec![Cell::new(attempt.subtask.index as usize); sources.len()];
        LocalHost {
            attempt,
            parallelism,
            sources,
            cursors,
            coordinator,
        }
    }
}

impl Host for LocalHost {
    fn next_split(&self, source: usize) -> Option<Block> {
        match &self.sources[source] {
            Splits::OnDemand(assigner) => lock(assigner).next(self.attempt).cloned(),
            Splits::Pinned(splits) => {
                let cursor = &self.cursors[source];
                splits
                    .get(cursor.replace(cursor.get() + self.parallelism))
                    .cloned()
            }
        }
    }

    fn acknowledge(&self, barrier: Barrier, snapshot: Snapshot) -> Result<(), Stop> {
        self.coordinator.send(Message::Acknowledged {
            attempt: self.attempt,
            barrier,
            snapshot,
        });
        Ok(())
    }

    fn caught_up(&self) {
        self.coordinator.send(Message::CaughtUp);
    }
}
