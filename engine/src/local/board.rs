//! What the coordinator shares with a job's handles: the scheduler, and a record of each attempt.

use std::collections::{BTreeMap, VecDeque};
use std::sync::{Arc, Mutex};
use std::time::{Duration, Instant};

use jobgraph_runtime::plan::{ExecutionAttemptId, ExecutionState, ExecutionVertexId};
use jobgraph_runtime::scheduler::{JobStatus, Scheduler};

use crate::job::Monitor;
use crate::report::{Attempt, Counters, Report};
use crate::sync::lock;
use crate::task::Meter;

const ATTEMPTS_KEPT: usize = 16;

/// Never locked while user code runs, so that a hook may use the handle.
pub(super) struct Board {
    pub(super) scheduler: Scheduler,
    pub(super) restarts: u32,
    started: Instant,
    elapsed: Option<Duration>,
    attempts: BTreeMap<ExecutionVertexId, VecDeque<(Attempt, Arc<Meter>)>>,
}

impl Board {
    pub(super) fn new(scheduler: Scheduler) -> Arc<Mutex<Self>> {
        let board = Board {
            scheduler,
            restarts: 0,
            started: Instant::now(),
            elapsed: None,
            attempts: BTreeMap::new(),
        };
        Arc::new(Mutex::new(board))
    }

    pub(super) fn start_attempt(&mut self, id: ExecutionAttemptId, meter: Arc<Meter>) {
        let attempt = Attempt {
            subtask: id.subtask.index,
            number: id.attempt,
            state: ExecutionState::Running,
            started: self.started.elapsed(),
            ended: None,
            counters: Counters::default(),
            wait: None,
            failure: None,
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
        if let Some((attempt, _)) = self
            .attempts
            .get_mut(&id.subtask)
            .and_then(VecDeque::back_mut)
        {
            (attempt.state, attempt.failure, attempt.ended) =
                (state, failure, Some(self.started.elapsed()));
        }
    }

    pub(super) fn end_job(&mut self) {
        self.elapsed = Some(self.started.elapsed());
    }
}

impl Monitor for Mutex<Board> {
    fn status(&self) -> JobStatus {
        lock(self).scheduler.status()
    }

    fn report(&self) -> Report {
        let board = lock(self);
        let plan = board.scheduler.graph().clone();
        let mut attempts = vec![Vec::new(); plan.vertices().len()];
        for (subtask, history) in &board.attempts {
            attempts[subtask.vertex.index()].extend(history.iter().map(|(attempt, meter)| {
                let (counters, wait) = meter.read();
                Attempt {
                    counters,
                    wait,
                    ..attempt.clone()
                }
            }));
        }
        let elapsed = board.elapsed.unwrap_or_else(|| board.started.elapsed());
        Report {
            plan,
            elapsed,
            restarts: board.restarts,
            availability: Default::default(),
            checkpoints: Default::default(),
            attempts,
            notes: Vec::new(),
        }
    }
}
