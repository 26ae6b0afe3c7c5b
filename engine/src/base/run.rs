//! Which run of a job this is.

use std::hash::{BuildHasher, RandomState};

/// One call of `run`. A sink can store its ids beside its output, to shut other runs out.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Run {
    pub(crate) id: u64,
    pub(crate) first_id: u64,
}

impl Run {
    pub(crate) fn new() -> Self {
        let id = RandomState::new().hash_one(());
        Run { id, first_id: id }
    }

    /// Random, and the same in all processes of the run.
    pub fn id(&self) -> u64 {
        self.id
    }

    /// The id of the run that started afresh, or from `restore`, on this checkpoint folder. Each run that
    /// resumes from the folder keeps it.
    pub fn first_id(&self) -> u64 {
        self.first_id
    }
}
