//! Runs a job on this process's threads: one for each running subtask, and the caller's as coordinator.

mod admission;
mod checkpoint_coordinator;
mod checkpoint_timer;
mod coordinator;
mod job_state;
mod pending_checkpoints;
mod sleep;
mod splits;
mod wiring;

use std::sync::OnceLock;

use coordinator::Coordinator;
use job_state::JobState;

use crate::base::Error;
use crate::checkpoint::CheckpointStore;
use crate::job::{Executor, Outcome, Submission};

pub(super) struct Threads;

impl Executor for Threads {
    fn execute(&self, submission: Submission<'_>) -> Result<Outcome, Error> {
        let Submission {
            mut job,
            handle,
            messages,
        } = submission;
        let (mut notes, options) = (Vec::new(), job.options);
        // Without a static graph, only the options can ask for stored state.
        let has_store =
            job.mode.takes_snapshots && (options.state.are_in_use() || !job.graph.is_dynamic());
        let mut store = None;
        if has_store {
            let opened =
                CheckpointStore::open(&job.graph, job.layouts()?, &options.state, &mut notes)?;
            notes.iter().for_each(|note| tracing::warn!("{note}"));
            admission::decide_parallelism(&mut job, store.insert(opened), &mut notes)?;
        }
        let state = JobState::new(admission::admit(&job)?, notes);
        std::thread::scope(|scope| {
            Coordinator::new(scope, &job, state, store, handle).run(&messages)
        })
    }
}

/// Asking the system reads several files, so it is done once.
fn cores() -> usize {
    static CORES: OnceLock<usize> = OnceLock::new();
    *CORES.get_or_init(|| std::thread::available_parallelism().map_or(1, usize::from))
}
