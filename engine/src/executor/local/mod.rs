//! Runs a job on this process's threads: one for each running subtask, and the caller's as coordinator.

mod admission;
mod checkpoint_coordinator;
mod checkpoint_timer;
mod coordinator;
mod job_state;
mod pending_checkpoints;
mod splits;
mod wiring;

use std::sync::OnceLock;

use coordinator::Coordinator;

use crate::base::Error;
use crate::job::{Executor, Outcome, Submission};

pub(super) struct Threads;

impl Executor for Threads {
    fn execute(&self, submission: Submission<'_>) -> Result<Outcome, Error> {
        let Submission { job, handle, .. } = &submission;
        let scheduler = admission::admit(job)?;
        std::thread::scope(|scope| {
            Coordinator::new(scope, job, scheduler, handle)?.run(&submission.messages)
        })
    }
}

/// Asking the system reads several files, so it is done once.
fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
