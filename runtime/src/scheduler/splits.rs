use crate::plan::ExecutionAttemptId;
use std::collections::{BTreeSet, HashMap};

/// Hands out the input splits of one source to its subtasks, on demand.
///
/// What an attempt took is handed back when its subtask restarts, so every split is read by exactly
/// one of the attempts whose results count.
///
/// ```
/// # use jobgraph_runtime::{graph::JobVertexId, plan::ExecutionVertexId, scheduler::SplitAssigner};
/// # let subtask = ExecutionVertexId::new(JobVertexId::from_index(0), 0);
/// let mut splits = SplitAssigner::new(["a.log", "b.log"]);
/// assert_eq!(splits.next(subtask.attempt(0)), Some(&"a.log"));
///
/// assert_eq!(splits.next(subtask.attempt(1)), Some(&"a.log"));
/// assert_eq!(splits.next(subtask.attempt(0)), None);
/// ```
#[derive(Clone, Debug)]
pub struct SplitAssigner<S> {
    splits: Vec<S>,
    /// The first split that was never handed out.
    fresh: usize,
    returned: BTreeSet<usize>,
    /// By subtask index.
    holders: HashMap<u32, Holder>,
}

#[derive(Clone, Debug, Default)]
struct Holder {
    /// Earlier attempts get nothing more.
    attempt: u32,
    splits: Vec<usize>,
}

impl<S> SplitAssigner<S> {
    /// Takes the splits, to hand out in this order.
    pub fn new(splits: impl IntoIterator<Item = S>) -> Self {
        Self {
            splits: splits.into_iter().collect(),
            fresh: 0,
            returned: BTreeSet::new(),
            holders: HashMap::new(),
        }
    }

    /// All splits, handed out or not.
    pub fn splits(&self) -> &[S] {
        &self.splits
    }

    /// The next split for an attempt, unless none is left or the attempt is superseded. The first
    /// call by a new attempt hands back what earlier ones took.
    pub fn next(&mut self, execution: ExecutionAttemptId) -> Option<&S> {
        self.supersede(execution.subtask.index, execution.attempt);
        let holder = self
            .holders
            .get_mut(&execution.subtask.index)
            .filter(|holder| holder.attempt == execution.attempt)?;
        let split = self.returned.pop_first().unwrap_or(self.fresh);
        let found = self.splits.get(split)?;
        self.fresh = self.fresh.max(split + 1);
        holder.splits.push(split);
        Some(found)
    }

    /// Hands back what a superseded attempt took, so that other subtasks need not wait for its next
    /// attempt to ask.
    pub fn hand_back(&mut self, execution: ExecutionAttemptId) {
        self.supersede(execution.subtask.index, execution.attempt.saturating_add(1));
    }

    fn supersede(&mut self, subtask: u32, attempt: u32) {
        let holder = self.holders.entry(subtask).or_default();
        if holder.attempt < attempt {
            holder.attempt = attempt;
            self.returned.extend(holder.splits.drain(..));
        }
    }
}
