//! How the subtasks of a vertex get the splits of a source.

use std::sync::{Arc, Mutex};

use jobgraph_runtime::plan::ExecutionAttemptId;
use jobgraph_runtime::scheduler::SplitAssigner;

use crate::base::{Block, lock};
use crate::job::splits_of;
use crate::task::{Claimed, SourceStart, SplitHint};

pub(super) struct SourceSplits {
    assignment: Assignment,
    claims: Arc<[Claimed]>,
    hint: SplitHint,
}

enum Assignment {
    InAdvance(Vec<Block>),
    OnDemand(Arc<Mutex<SplitAssigner<Block>>>),
}

impl SourceSplits {
    pub(super) fn new(
        splits: Vec<Block>,
        claims: Vec<Claimed>,
        hint: SplitHint,
        is_in_advance: bool,
    ) -> Self {
        let assignment = match is_in_advance {
            true => Assignment::InAdvance(splits),
            false => Assignment::OnDemand(Arc::new(Mutex::new(SplitAssigner::new(splits)))),
        };
        SourceSplits {
            assignment,
            claims: claims.into(),
            hint,
        }
    }

    pub(super) fn len(&self) -> usize {
        match &self.assignment {
            Assignment::InAdvance(splits) => splits.len(),
            Assignment::OnDemand(assigner) => lock(assigner).splits().len(),
        }
    }

    pub(super) fn of(&self, attempt: ExecutionAttemptId, parallelism: u32) -> SourceStart {
        let splits = match &self.assignment {
            Assignment::InAdvance(splits) => {
                splits_of(splits, attempt.subtask.index as usize, parallelism as usize)
            }
            Assignment::OnDemand(assigner) => {
                let assigner = assigner.clone();
                Box::new(std::iter::from_fn(move || {
                    lock(&assigner).next(attempt).cloned()
                }))
            }
        };
        SourceStart {
            splits,
            hint: self.hint.clone(),
            claims: self.claims.clone(),
        }
    }

    pub(super) fn hand_back(&self, attempt: ExecutionAttemptId) {
        if let Assignment::OnDemand(assigner) = &self.assignment {
            lock(assigner).hand_back(attempt);
        }
    }
}
