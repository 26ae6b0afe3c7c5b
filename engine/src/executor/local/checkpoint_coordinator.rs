//! Decides when a streaming job takes a checkpoint or a savepoint, and when it gives one up.

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::Instant;

use jobgraph_runtime::plan::{ExecutionGraph, ExecutionVertexId};

use super::checkpoint_timer::CheckpointTimer;
use super::job_state::JobState;
use super::pending_checkpoints::PendingCheckpoints;
use crate::base::{Barrier, CheckpointError, Error, lock};
use crate::checkpoint::{Checkpoint, CheckpointStore, Checkpoints};
use crate::exchange::Mailbox;
use crate::job::{Lifecycle, SavepointRequest};
use crate::report::CompletedCheckpoint;

/// The mailboxes of the subtasks that are running.
pub(super) type Mailboxes = HashMap<ExecutionVertexId, Arc<Mailbox>>;

pub(super) struct CheckpointCoordinator<'p> {
    pub(super) store: CheckpointStore,
    pub(super) pending: PendingCheckpoints,
    plan: ExecutionGraph,
    state: Arc<Mutex<JobState>>,
    timer: Option<CheckpointTimer<'p>>,
    /// The savepoints that cannot start yet.
    requests: VecDeque<SavepointRequest>,
    /// The savepoint that stops the job. Its caller is answered when the job has stopped.
    stop_savepoint: Option<(SavepointRequest, CompletedCheckpoint)>,
}

impl<'p> CheckpointCoordinator<'p> {
    pub(super) fn new(
        store: CheckpointStore,
        options: Option<&'p Checkpoints>,
        state: Arc<Mutex<JobState>>,
    ) -> Self {
        lock(&state).checkpoints.restored = store.restored_id();
        let plan = lock(&state).scheduler.graph().clone();
        CheckpointCoordinator {
            pending: PendingCheckpoints::new(store.last_id()),
            store,
            plan,
            state,
            timer: options.map(|options| CheckpointTimer::new(options, Instant::now())),
            requests: VecDeque::new(),
            stop_savepoint: None,
        }
    }

    pub(super) fn request(&mut self, request: SavepointRequest) {
        self.requests.push_back(request);
    }

    pub(super) fn has_stopped_job(&self) -> bool {
        self.stop_savepoint.is_some()
    }

    /// Does all that is due. Returns when to call again, unless a message comes first.
    pub(super) fn advance(
        &mut self,
        running: &Mailboxes,
        lifecycle: &mut Lifecycle<'_>,
    ) -> Result<Option<Instant>, Error> {
        self.complete(running, lifecycle)?;
        if self.has_stopped_job() {
            return Ok(None);
        }
        let now = Instant::now();
        self.expire(now, running);
        if self.trigger(now, running) {
            // One at a time, so that messages are read in between however short the interval.
            return Ok(Some(now));
        }
        let in_flight = self.pending.in_flight().iter().map(|each| each.deadline);
        let waiting = self.requests.iter().map(|request| request.deadline);
        let next = self.next_due().filter(|&due| due > now);
        Ok(in_flight.chain(waiting).flatten().chain(next).min())
    }

    /// Gives up all that is in flight, because some subtasks restart. Savepoints start again afterwards.
    pub(super) fn interrupt(&mut self, running: &Mailboxes) {
        if let Some(newest) = self.pending.in_flight().back() {
            self.abort(newest.id, running);
        }
    }

    /// Stores the final state of a job whose subtasks have all finished, and commits its last output.
    pub(super) fn take_final_checkpoint(
        &mut self,
        lifecycle: &mut Lifecycle<'_>,
    ) -> Result<(), Error> {
        self.pending.trigger(None, None);
        self.complete(&Mailboxes::new(), lifecycle)
    }

    /// Unlocks the folder before answering `stop_with_savepoint`, whose caller may start the next job.
    pub(super) fn close(self) {
        drop(self.store);
        let stats = &mut lock(&self.state).checkpoints;
        (stats.in_flight, stats.obstacle) = (0, None);
        if let Some((request, savepoint)) = self.stop_savepoint {
            request.answer(Ok(savepoint));
        }
    }

    fn next_due(&self) -> Option<Instant> {
        self.timer.as_ref()?.due(self.pending.in_flight().len())
    }
}

/// Starting and giving up.
impl CheckpointCoordinator<'_> {
    /// Starts a checkpoint if one is due and can start, and says whether it did.
    fn trigger(&mut self, now: Instant, running: &Mailboxes) -> bool {
        let is_due = !self.requests.is_empty() || self.next_due().is_some_and(|due| due <= now);
        let is_stopping = self.pending.in_flight().iter().any(|each| each.stops_job());
        let mut state = lock(&self.state);
        let obstacle = is_due.then(|| state.obstacle_to_checkpoints()).flatten();
        if !is_due || is_stopping || obstacle.is_some() {
            let oldest = self.pending.in_flight().front();
            state.checkpoints.obstacle = obstacle.or_else(|| oldest?.missing(&self.plan));
            return false;
        }
        state.checkpoints.in_flight += 1;
        drop(state);
        let request = self.requests.pop_front();
        let deadline = match (&request, &mut self.timer) {
            (None, Some(timer)) => now.checked_add(timer.start(now)),
            _ => request.as_ref().and_then(|request| request.deadline),
        };
        let checkpoint = self.pending.trigger(deadline, request);
        let barrier = Barrier {
            checkpoint: checkpoint.id,
            is_last: checkpoint.stops_job(),
        };
        running
            .values()
            .for_each(|mailbox| mailbox.trigger(barrier));
        true
    }

    fn expire(&mut self, now: Instant, running: &Mailboxes) {
        let has_passed =
            |deadline: Option<Instant>| deadline.is_some_and(|deadline| deadline <= now);
        let mut reason = None;
        let mut in_flight = self.pending.in_flight().iter();
        if let Some(checkpoint) = in_flight.rfind(|each| has_passed(each.deadline)) {
            reason = checkpoint.missing(&self.plan);
            tracing::warn!(checkpoint = checkpoint.id, reason, "a checkpoint timed out");
            self.abort(checkpoint.id, running);
        }
        let is_late = |request: &SavepointRequest| has_passed(request.deadline);
        while let Some(index) = self.requests.iter().position(is_late)
            && let Some(request) = self.requests.remove(index)
        {
            let reason = reason
                .clone()
                .or_else(|| lock(&self.state).obstacle_to_checkpoints());
            let reason = reason.unwrap_or_else(|| "it had no time to start".to_owned());
            request.answer(Err(CheckpointError::TimedOut(reason)));
        }
    }

    /// Gives up a checkpoint and all before it. The savepoints among them queue again.
    fn abort(&mut self, id: u64, running: &Mailboxes) {
        running.values().for_each(|mailbox| mailbox.abort(id));
        for checkpoint in self.pending.abort_up_to(id).into_iter().rev() {
            self.count(None);
            if let Some(request) = checkpoint.request {
                self.requests.push_front(request);
            }
        }
    }

    /// Counts a checkpoint that is no longer in flight.
    fn count(&mut self, completed: Option<CompletedCheckpoint>) {
        if let Some(timer) = &mut self.timer {
            timer.end(Instant::now());
        }
        let stats = &mut lock(&self.state).checkpoints;
        stats.in_flight = self.pending.in_flight().len() as u32;
        stats.latest = completed.or(stats.latest);
        match completed {
            Some(_) => stats.completed += 1,
            None => stats.failed += 1,
        }
    }
}

/// Storing and committing.
impl CheckpointCoordinator<'_> {
    fn complete(
        &mut self,
        running: &Mailboxes,
        lifecycle: &mut Lifecycle<'_>,
    ) -> Result<(), Error> {
        while let Some((pending, snapshots)) = self.pending.take_complete(&self.plan, lifecycle) {
            let (id, started, request) = (pending.id, pending.started, pending.request);
            let checkpoint = self.store.assemble(id, snapshots);
            let path = request.as_ref().and_then(|request| request.path.clone());
            let saved = path.as_ref().map(|path| checkpoint.write_savepoint(path));
            let saved = match saved.transpose() {
                Ok(bytes) => bytes,
                Err(error) => {
                    self.abort(id, running);
                    self.count(None);
                    if let Some(request) = request {
                        request.answer(Err(error));
                    }
                    continue;
                }
            };
            let kept = self.store.keep(&checkpoint).inspect_err(|_| {
                self.count(None);
                // The output that it holds is about to be discarded.
                _ = path.as_ref().map(std::fs::remove_file);
            })?;
            lifecycle.mark_checkpointed(id);
            let bytes = saved.or(kept).or(request.as_ref().map(|_| 0));
            let completed = bytes.map(|bytes| CompletedCheckpoint {
                id,
                bytes,
                duration: started.elapsed(),
            });
            self.commit(&checkpoint, lifecycle)?;
            // Without a folder, the end of a job commits but stores nothing.
            let Some(completed) = completed else { continue };
            tracing::debug!(?completed, "a checkpoint is complete");
            self.count(Some(completed));
            match request {
                Some(request) if request.stops_job => {
                    self.stop_savepoint = Some((request, completed))
                }
                Some(request) => request.answer(Ok(completed)),
                None => {}
            }
        }
        Ok(())
    }

    fn commit(&self, checkpoint: &Checkpoint, lifecycle: &mut Lifecycle<'_>) -> Result<(), Error> {
        let outcome = lifecycle.commit_checkpoint(checkpoint, |vertex| {
            let obstacle = format!("`{}` is committing its output", self.plan.vertex(vertex));
            lock(&self.state).checkpoints.obstacle = Some(obstacle);
        });
        lock(&self.state).checkpoints.obstacle = None;
        outcome
    }
}
