//! The loop of the thread that runs a job: messages in, the scheduler's commands out, and checkpoints.

mod commands;
mod events;
mod failures;

use std::collections::HashMap;
use std::sync::mpsc::Receiver;
use std::sync::{Arc, Mutex, MutexGuard};
use std::thread::Scope;
use std::time::{Duration, Instant};

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::{PartitionId, RegionId};
use jobgraph_runtime::scheduler::{Command, EventError, JobStatus, Scheduler};

use super::admission::too_few_slots;
use super::checkpoint_coordinator::{CheckpointCoordinator, Mailboxes};
use super::job_state::JobState;
use super::splits::SourceSplits;
use super::wiring::Network;
use crate::base::{Error, lock};
use crate::checkpoint::CheckpointStore;
use crate::job::{
    CheckedJob, Collected, JobHandle, Lifecycle, Message, Monitor, Outcome, Restarts, collected_in,
};
use crate::memory::StateStorage;
use crate::report::Failure;

pub(super) struct Coordinator<'s, 'p> {
    scope: &'s Scope<'s, 'p>,
    job: &'p CheckedJob<'p>,
    handle: &'p JobHandle,
    state: Arc<Mutex<JobState>>,
    network: Network<'p>,
    lifecycle: Lifecycle<'p>,
    collected: Collected,
    /// The splits of each vertex's sources.
    splits: HashMap<JobVertexId, Vec<SourceSplits>>,
    running: Mailboxes,
    /// Only a streaming job with a static graph has one.
    checkpoints: Option<CheckpointCoordinator<'p>>,
    #[cfg(feature = "metrics")]
    exporter: crate::report::Exporter,
    restarts: Restarts,
    /// When each restarting region failed, and how long it must wait from then.
    delays: HashMap<RegionId, (Instant, Duration)>,
    remakes: HashMap<PartitionId, u32>,
    has_committed: bool,
    /// The first error. Whatever goes wrong while the job stops is its consequence.
    root_cause: Option<Error>,
}

impl<'s, 'p> Coordinator<'s, 'p> {
    pub(super) fn new(
        scope: &'s Scope<'s, 'p>,
        job: &'p CheckedJob<'p>,
        state: Arc<Mutex<JobState>>,
        store: Option<CheckpointStore>,
        handle: &'p JobHandle,
    ) -> Self {
        let storage = store
            .as_ref()
            .map_or(StateStorage::SpillFiles, CheckpointStore::state_storage);
        let options = job.options.state.checkpoints.as_ref();
        let checkpoints =
            store.map(|store| CheckpointCoordinator::new(store, options, state.clone()));
        handle.watch(state.clone());
        Coordinator {
            scope,
            job,
            handle,
            state,
            network: Network::new(job, job.memory(storage)),
            lifecycle: Lifecycle::new(job, false),
            collected: Collected::new(),
            splits: HashMap::new(),
            running: HashMap::new(),
            checkpoints,
            #[cfg(feature = "metrics")]
            exporter: crate::report::Exporter::new(),
            restarts: Restarts::new(job.options.restart),
            delays: HashMap::new(),
            remakes: HashMap::new(),
            has_committed: false,
            root_cause: None,
        }
    }

    pub(super) fn run(mut self, messages: &Receiver<Message>) -> Result<Outcome, Error> {
        tracing::info!(job = self.job.graph.name(), "job starts");
        loop {
            for message in messages.try_iter() {
                self.receive(message);
            }
            while let Some(command) = self.next_command() {
                if let Err(error) = self.execute(command) {
                    self.fail(error);
                }
            }
            if self.state.status().is_terminal() {
                return self.end();
            }
            let next = self.advance_checkpoints();
            #[cfg(feature = "metrics")]
            let next = {
                let export = self.exporter.tick(|| self.state.report());
                next.into_iter().chain([export]).min()
            };
            let limit = next.map_or(Duration::MAX, |next| {
                next.saturating_duration_since(Instant::now())
            });
            if let Ok(message) = messages.recv_timeout(limit) {
                self.receive(message);
            }
        }
    }

    /// Returns when to come back, unless a message comes first.
    fn advance_checkpoints(&mut self) -> Option<Instant> {
        let is_running = self.state().scheduler.status() == JobStatus::Running;
        let checkpoints = self.checkpoints.as_mut().filter(|_| is_running)?;
        match checkpoints.advance(&self.running, &mut self.lifecycle) {
            Ok(next) if !checkpoints.has_stopped_job() => return next,
            Ok(_) => {
                let mut state = self.state();
                state.is_stopped = true;
                state.scheduler.cancel_job();
            }
            Err(error) => self.fail(error),
        }
        Some(Instant::now())
    }

    fn end(mut self) -> Result<Outcome, Error> {
        self.lifecycle.end();
        let mut collected = std::mem::take(&mut self.collected);
        self.state().end_job();
        if let Some(checkpoints) = self.checkpoints.take() {
            if self.state().is_stopped {
                match collected_in(self.job, |vertex| checkpoints.store.snapshots_of(vertex)) {
                    Ok(stored) => collected = stored,
                    Err(error) => self.root_cause = Some(error),
                }
            }
            checkpoints.close();
        }
        let report = self.state.report();
        #[cfg(feature = "metrics")]
        self.exporter.export(&report);
        let slots = self.state().scheduler.error().map(too_few_slots);
        tracing::info!(status = ?self.state.status(), "job ends");
        match self.root_cause.take().or(slots) {
            Some(error) => Err(error),
            None => Ok(Outcome { collected, report }),
        }
    }

    fn state(&self) -> MutexGuard<'_, JobState> {
        lock(&self.state)
    }

    fn take_notes(&self) {
        self.state().notes.append(&mut lock(&self.job.notes));
    }

    fn store(&self) -> Option<&CheckpointStore> {
        Some(&self.checkpoints.as_ref()?.store)
    }

    fn next_command(&self) -> Option<Command> {
        self.state().scheduler.next_command()
    }

    fn tell<T>(&self, event: impl FnOnce(&mut Scheduler) -> Result<T, EventError>) -> T {
        event(&mut self.state().scheduler).expect("every deployed attempt ends exactly once")
    }

    fn fail(&mut self, error: Error) {
        let mut state = self.state();
        // A subtask's failure is recorded with its attempt.
        if self.root_cause.is_none() && !matches!(error, Error::Subtask(_) | Error::Cancelled) {
            let failure = Failure::of_job(state.started.elapsed(), error.to_string());
            state.add_failure(failure);
        }
        state.scheduler.fail_job();
        drop(state);
        self.root_cause.get_or_insert(error);
    }
}

/// If the coordinator itself panics, the scope must still be able to join its threads.
impl Drop for Coordinator<'_, '_> {
    fn drop(&mut self) {
        self.running.values().for_each(|mailbox| mailbox.cancel());
    }
}
