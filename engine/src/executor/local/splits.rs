//! How the subtasks of a vertex get the splits of a source.

use std::sync::{Arc, Mutex};

use jobgraph_runtime::plan::ExecutionAttemptId;
use jobgraph_runtime::scheduler::SplitAssigner;

use crate::base::{Block, lock};
use crate::job::splits_of;
use crate::task::Splits;

pub(super) enum SourceSplits {
    InAdvance(Vec<Block>),
    OnDemand(Arc<Mutex<SplitAssigner<Block>>>),
}

impl SourceSplits {
    pub(super) fn new(splits: Vec<Block>, is_in_advance: bool) -> Self {
        match is_in_advance {
            true => SourceSplits::InAdvance(splits),
            false => SourceSplits::OnDemand(Arc::new(Mutex::new(SplitAssigner::new(splits)))),
        }
    }

    pub(super) fn len(&self) -> usize {
        match self {
            SourceSplits::InAdvance(splits) => splits.len(),
            SourceSplits::OnDemand(assigner) => lock(assigner).splits().len(),
        }
    }

    pub(super) fn of(&self, attempt: ExecutionAttemptId, parallelism: u32) -> Splits {
        match self {
            SourceSplits::InAdvance(splits) => {
                splits_of(splits, attempt.subtask.index as usize, parallelism as usize)
            }
            SourceSplits::OnDemand(assigner) => {
                let assigner = assigner.clone();
                Box::new(std::iter::from_fn(move || {
                    lock(&assigner).next(attempt).cloned()
                }))
            }
        }
    }

    pub(super) fn hand_back(&self, attempt: ExecutionAttemptId) {
        if let SourceSplits::OnDemand(assigner) = self {
            lock(assigner).hand_back(attempt);
        }
    }
}
