//! What an executor reports.

use super::{EventError, JobStatus, Restart, Scheduler};
use crate::graph::{JobEdge, JobEdgeId, JobVertexId};
use crate::plan::{ExecutionAttemptId, ExecutionState, PartitionState, RegionState};

/// Whether an event was accepted.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Outcome {
    /// It counts.
    Accepted,
    /// It is about an attempt that was superseded or told to stop, whose results do not count.
    Stale,
}

impl Scheduler {
    /// Whether an attempt is deployed and still wanted, so that an event about it would count.
    #[inline]
    pub fn is_live(&self, execution: ExecutionAttemptId) -> bool {
        self.live_position(execution).is_some()
    }

    /// Reports that an attempt has started. This is optional.
    ///
    /// # Errors
    /// If the attempt was not deployed, or has started or ended before.
    pub fn running(&mut self, execution: ExecutionAttemptId) -> Result<Outcome, EventError> {
        let outcome = self.check_transition(execution, ExecutionState::Running)?;
        if outcome == Outcome::Accepted {
            self.set_state(execution, ExecutionState::Running);
        }
        Ok(outcome)
    }

    /// Reports that an attempt has succeeded, without sizes. `auto` consumers count it as 0 bytes.
    ///
    /// # Errors
    /// If the attempt was not deployed, or has ended before.
    #[inline(always)]
    pub fn finished(&mut self, execution: ExecutionAttemptId) -> Result<Outcome, EventError> {
        let Some(position) = self.live_position(execution) else {
            return self
                .end_stale(execution, ExecutionState::Finished)
                .map(|()| Outcome::Stale);
        };
        self.finish(execution.subtask.into(), position..position + 1);
        Ok(Outcome::Accepted)
    }

    /// Reports that an attempt has succeeded, with the bytes that it wrote to each subpartition of
    /// its output edges. Only edges into `auto` vertices matter. Of a subtask that finishes more
    /// than once, the first sizes count.
    ///
    /// # Errors
    /// If the attempt was not deployed or has ended before, or if the sizes do not fit its outputs.
    pub fn finished_with(
        &mut self,
        execution: ExecutionAttemptId,
        bytes: &[(JobEdgeId, impl AsRef<[u64]>)],
    ) -> Result<Outcome, EventError> {
        if !self.is_live(execution) {
            return self.finished(execution);
        }
        for (edge, sizes) in bytes {
            self.output_of(execution, *edge)?;
            super::decider::check_size_count(self.graph.result(*edge), sizes.as_ref())?;
        }
        if let Some(decider) = &mut self.decider
            && !decider.has_finished_before(execution.subtask)
        {
            bytes.iter().for_each(|(edge, sizes)| {
                decider.add_sizes(self.graph.job.edge(*edge), sizes.as_ref())
            });
        }
        self.finished(execution)
    }

    /// Reports that an attempt has failed. Returns what restarts, or `None` if the event is stale.
    /// To give up instead of restarting, call [`fail_job`](Self::fail_job) before the next command.
    ///
    /// # Errors
    /// If the attempt was not deployed, or has ended before.
    pub fn failed(&mut self, execution: ExecutionAttemptId) -> Result<Option<Restart>, EventError> {
        if !self.is_live(execution) {
            return self
                .end_stale(execution, ExecutionState::Failed)
                .map(|()| None);
        }
        let region = self.graph.find_region(execution.subtask)?;
        self.set_state(execution, ExecutionState::Failed);
        self.end_subtask(region);
        Ok(Some(self.restart_from(region)))
    }

    /// Reports that an attempt has stopped, as a [`Cancel`](super::Command::Cancel) asked.
    ///
    /// # Errors
    /// If it was not asked to, or has ended before.
    pub fn cancelled(&mut self, execution: ExecutionAttemptId) -> Result<(), EventError> {
        self.end_stale(execution, ExecutionState::Cancelled)
    }

    /// Reports that what `producer` stored for a blocking edge is gone. If a region still needs it,
    /// the producer restarts, and that is returned.
    ///
    /// Report this before the failure of the reader that noticed it, which then is stale.
    ///
    /// # Errors
    /// If `edge` is not a blocking output of that attempt.
    pub fn partition_lost(
        &mut self,
        producer: ExecutionAttemptId,
        edge: JobEdgeId,
    ) -> Result<Option<Restart>, EventError> {
        let is_current = self.state_of(producer)?.is_some();
        if !self.output_of(producer, edge)?.is_blocking() {
            return Err(EventError::WrongEdge(edge));
        }
        let index = producer.subtask.index;
        let state = &mut self.graph.partitions[edge.index()][index as usize];
        if !is_current || *state != PartitionState::Finished {
            return Ok(None);
        }
        *state = PartitionState::Lost;
        let region = self.graph.find_region(producer.subtask)?;
        let is_needed = self.status == JobStatus::Running && self.is_needed(edge, index);
        Ok(is_needed.then(|| self.restart_from(region)))
    }

    /// Answers a [`CountSplits`](super::Command::CountSplits).
    ///
    /// # Errors
    /// If `source` was not asked about, or was answered for before.
    pub fn splits_counted(&mut self, source: JobVertexId, splits: u64) -> Result<(), EventError> {
        let accepted = self
            .decider
            .as_mut()
            .is_some_and(|decider| decider.set_splits(source, splits));
        accepted
            .then_some(())
            .ok_or(EventError::UnexpectedSplits(source))
    }

    /// Cancels the job, unless it is already ending.
    pub fn cancel_job(&mut self) {
        self.stop(JobStatus::Cancelling);
    }

    /// Fails the job, unless it is already ending.
    pub fn fail_job(&mut self) {
        self.stop(JobStatus::Failing);
    }

    /// The position of a live attempt's subtask in the per-subtask arrays. This is the hot path.
    #[inline(always)]
    fn live_position(&self, execution: ExecutionAttemptId) -> Option<usize> {
        let (graph, subtask) = (&self.graph, execution.subtask);
        let mut positions = graph.vertices.get(subtask.vertex.index())?.subtasks.clone();
        let position = positions.nth(subtask.index as usize)? as usize;
        let region = graph.region_of[position];
        let is_live = graph.region_states[region.index()] == RegionState::Running
            && graph.attempt(region) == execution.attempt
            && !graph.states[position].is_terminal();
        is_live.then_some(position)
    }

    /// The state of an attempt, or `None` if a later one has replaced it.
    fn state_of(
        &self,
        execution: ExecutionAttemptId,
    ) -> Result<Option<ExecutionState>, EventError> {
        let current = self
            .graph
            .find_subtask(execution.subtask)?
            .current_execution();
        if execution.attempt > current.attempt() {
            return Err(EventError::UnknownAttempt(execution));
        }
        Ok((execution == current.id()).then(|| current.state()))
    }

    fn check_transition(
        &self,
        execution: ExecutionAttemptId,
        to: ExecutionState,
    ) -> Result<Outcome, EventError> {
        match self.state_of(execution)? {
            None | Some(ExecutionState::Cancelling) => Ok(Outcome::Stale),
            Some(from @ (ExecutionState::Deploying | ExecutionState::Running))
                if from.can_become(to) =>
            {
                Ok(Outcome::Accepted)
            }
            Some(from) => Err(EventError::InvalidTransition {
                execution,
                from,
                to,
            }),
        }
    }

    fn output_of(
        &self,
        execution: ExecutionAttemptId,
        edge: JobEdgeId,
    ) -> Result<JobEdge<'_>, EventError> {
        let known =
            (edge.index() < self.graph.job.edges().len()).then(|| self.graph.job.edge(edge));
        known
            .filter(|edge| edge.source().id() == execution.subtask.vertex)
            .ok_or(EventError::WrongEdge(edge))
    }

    /// Handles the end of an attempt that is not live. Only a cancelling attempt changes state.
    #[cold]
    fn end_stale(
        &mut self,
        execution: ExecutionAttemptId,
        reported: ExecutionState,
    ) -> Result<(), EventError> {
        self.check_transition(execution, reported)?;
        if self.state_of(execution)? == Some(ExecutionState::Cancelling) {
            let has_failed = reported == ExecutionState::Failed;
            self.set_state(
                execution,
                if has_failed {
                    reported
                } else {
                    ExecutionState::Cancelled
                },
            );
            let region = self.graph.find_region(execution.subtask)?;
            self.end_subtask(region);
            self.restart_if_ended(region);
        }
        Ok(())
    }

    fn set_state(&mut self, execution: ExecutionAttemptId, state: ExecutionState) {
        let position = self.graph.position(execution.subtask);
        self.graph.states[position] = state;
    }
}
