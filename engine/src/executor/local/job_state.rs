//! What the coordinator shares with a job's handles: the scheduler, and a record of each attempt.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jobgraph_runtime::plan::{ExecutionAttemptId, ExecutionState, ExecutionVertexId, RegionState};
use jobgraph_runtime::scheduler::{JobStatus, Scheduler};

use crate::base::{Counters, Meter, lock};
use crate::job::Monitor;
use crate::report::{Attempt, Availability, CheckpointStats, Failure, Report};

const ATTEMPTS_KEPT: usize = 16;
const FAILURES_KEPT: usize = 100;

/// Never locked while user code runs, so that a hook may use the handle.
pub(super) struct JobState {
    pub(super) scheduler: Scheduler,
    restarts: u32,
    failures: VecDeque<Failure>,
    pub(super) availability: Availability,
    pub(super) checkpoints: CheckpointStats,
    pub(super) notes: Vec<String>,
    /// A savepoint has stopped the job. The scheduler takes that for a cancellation.
    pub(super) is_stopped: bool,
    pub(super) started: Instant,
    elapsed: Option<Duration>,
    attempts: BTreeMap<ExecutionVertexId, VecDeque<(Attempt, Arc<Meter>)>>,
}

impl JobState {
    pub(super) fn new(scheduler: Scheduler, notes: Vec<String>) -> Arc<Mutex<Self>> {
        let state = JobState {
            scheduler,
            restarts: 0,
            failures: VecDeque::new(),
            availability: Availability::default(),
            checkpoints: CheckpointStats::default(),
            notes,
            is_stopped: false,
            started: Instant::now(),
            elapsed: None,
            attempts: BTreeMap::new(),
        };
        Arc::new(Mutex::new(state))
    }

    pub(super) fn start_attempt(&mut self, id: ExecutionAttemptId, meter: Arc<Meter>) {
        let attempt = Attempt {
            subtask: id.subtask.index,
            number: id.attempt,
            state: ExecutionState::Running,
            started: Duration::ZERO,
            ended: None,
            counters: Counters::default(),
            wait: None,
            failure: None,
            watermark: None,
            last_full_output: None,
            user_counters: Vec::new(),
        };
        let attempts = self.attempts.entry(id.subtask).or_default();
        if attempts.len() == ATTEMPTS_KEPT {
            attempts.pop_front();
        }
        attempts.push_back((attempt, meter));
    }

    pub(super) fn end_attempt(
        &mut self,
        id: ExecutionAttemptId,
        state: ExecutionState,
        failure: Option<String>,
    ) {
        let latest = self.attempts.get_mut(&id.subtask);
        if let Some((attempt, _)) = latest.and_then(VecDeque::back_mut) {
            attempt.ended = Some(self.started.elapsed());
            (attempt.state, attempt.failure) = (state, failure);
        }
    }

    pub(super) fn count_restart(&mut self, is_full: bool) {
        self.restarts += 1;
        self.availability.full_restarts += u32::from(is_full);
        self.availability.go_down(self.started.elapsed());
    }

    pub(super) fn add_failure(&mut self, failure: Failure) {
        if self.failures.len() == FAILURES_KEPT {
            self.failures.pop_front();
        }
        self.failures.push_back(failure);
    }

    /// A checkpoint stores no records in transit, so each subtask must have finished or have read all
    /// its stored input.
    pub(super) fn obstacle_to_checkpoints(&self) -> Option<String> {
        let regions = self.scheduler.graph().regions();
        let mut subtasks = regions.flat_map(|region| region.subtasks());
        subtasks.find_map(|subtask| {
            let latest = self.attempts.get(&subtask.id()).and_then(VecDeque::back);
            let obstacle = match (subtask.region().state(), subtask.state(), latest) {
                (RegionState::WaitingForInput, ..) => "waits for a blocking input",
                (RegionState::Restarting, ..) => "is restarting",
                (_, ExecutionState::Finished, _) => return None,
                (_, ExecutionState::Running, Some((_, meter))) if meter.is_caught_up() => {
                    return None;
                }
                _ => "is starting, or reading a blocking input or the build side of a join",
            };
            Some(format!("`{subtask}` {obstacle}"))
        })
    }

    pub(super) fn end_job(&mut self) {
        self.elapsed = Some(self.started.elapsed());
    }

    fn status(&self) -> JobStatus {
        match self.scheduler.status() {
            JobStatus::Cancelling if self.is_stopped => JobStatus::Running,
            JobStatus::Cancelled if self.is_stopped => JobStatus::Finished,
            status => status,
        }
    }
}

impl Monitor for Mutex<JobState> {
    fn status(&self) -> JobStatus {
        lock(self).status()
    }

    fn report(&self) -> Report {
        let state = lock(self);
        let plan = state.scheduler.graph().clone();
        let mut attempts = vec![Vec::<Attempt>::new(); plan.vertices().len()];
        for (subtask, history) in &state.attempts {
            attempts[subtask.vertex.index()].extend(history.iter().map(|(attempt, meter)| {
                let (counters, wait) = meter.read();
                let started = meter.started().map(|started| started - state.started);
                Attempt {
                    started: started.or(attempt.ended).unwrap_or(Duration::MAX),
                    counters,
                    wait,
                    watermark: meter.watermark(),
                    last_full_output: meter.last_full_output(),
                    user_counters: meter.user_counters(),
                    ..attempt.clone()
                }
            }));
        }
        // Read after the meters, so that none of them has counted a later time.
        let elapsed = state.elapsed.unwrap_or_else(|| state.started.elapsed());
        for attempt in attempts.iter_mut().flatten() {
            attempt.started = attempt.started.min(elapsed);
        }
        Report {
            plan,
            elapsed,
            status: state.status(),
            restarts: state.restarts,
            failures: state.failures.iter().cloned().collect(),
            availability: state.availability,
            checkpoints: state.checkpoints.clone(),
            attempts,
            notes: state.notes.clone(),
        }
    }
}
