//! Decides whether a failed attempt restarts a part of the job or ends it, and records that.

use std::time::{Duration, Instant};

use jobgraph_runtime::plan::ExecutionState::{Cancelled, Failed};
use jobgraph_runtime::plan::{ExecutionAttemptId, ExecutionVertexId, PartitionId, SubtaskRun};
use jobgraph_runtime::scheduler::{JobStatus, Restart};
use jobgraph_runtime::wording::list;

use super::Coordinator;
use crate::base::{Cause, Stop, SubtaskFailure, print_line};
use crate::report::Failure;

/// How often one partition is made again before its loss counts as a failure of its reader.
const MAX_REMAKES: u32 = 3;

impl Coordinator<'_, '_> {
    pub(super) fn stopped(&mut self, attempt: ExecutionAttemptId, stop: Stop) {
        let (lost, location) = (stop.lost_partition(), stop.location());
        let cause = stop.into_cause();
        let mut record = Failure {
            attempt: Some(attempt),
            location,
            ..Failure::of_job(self.state().started.elapsed(), cause.to_string())
        };
        if !self.state().scheduler.is_live(attempt) {
            self.tell(|scheduler| scheduler.cancelled(attempt));
            if self.state().scheduler.status() == JobStatus::Running {
                self.note_recovery(attempt, &cause, "which was restarting already");
            }
            return self.state().end_attempt(attempt, Cancelled, None);
        }
        let vertex = self.job.graph.vertex(attempt.subtask.vertex);
        let failure = SubtaskFailure {
            vertex: vertex.name().to_owned(),
            subtask: attempt.subtask.index as usize,
            attempt: attempt.attempt,
            cause,
        };
        tracing::warn!(%failure);
        self.state()
            .end_attempt(attempt, Failed, Some(record.cause.clone()));

        if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.interrupt(&self.running);
        }
        let is_remade = lost.is_some_and(|partition| self.may_remake(partition));
        let lost = lost.map_or(Vec::new(), |first| self.lost_inputs(attempt, first));
        let remake = Vec::from_iter(
            lost.into_iter()
                .filter_map(|partition| self.report_lost_partition(partition)),
        );
        let restart = self.tell(|scheduler| scheduler.failed(attempt));
        let delay = if is_remade {
            Some(Duration::ZERO)
        } else if failure.cause.is_recoverable() {
            self.restarts.take(Instant::now())
        } else {
            None
        };
        let Some(delay) = delay else {
            self.state().add_failure(record);
            return self.fail(failure.into());
        };

        let restarts = || remake.iter().chain(&restart);
        let regions = Vec::from_iter(restarts().flat_map(Restart::regions).copied());
        tracing::info!(regions = regions.len(), ?delay, "restarting");
        let restarted = self.state().scheduler.graph().subtasks_of(&regions);
        let names = list((restarted.runs().iter()).map(|run| run.display(&self.job.graph)));
        let outcome = match delay.is_zero() {
            true => format!("and restarts {names}"),
            false => format!("and restarts {names} in {delay:?}"),
        };
        self.note_recovery(attempt, &failure.cause, &outcome);
        (record.restarted, record.is_fatal) = (restarted, false);

        let mut state = self.state();
        state.count_restart(restarts().any(Restart::is_full));
        state.add_failure(record);
        drop(state);
        let delayed = regions.into_iter();
        self.delays
            .extend(delayed.map(|region| (region, (Instant::now(), delay))));
    }

    /// An error prints nothing, so only a panic needs this.
    fn note_recovery(&self, attempt: ExecutionAttemptId, cause: &Cause, outcome: &str) {
        if matches!(cause, Cause::Panic(_)) {
            let subtask = SubtaskRun::from(attempt.subtask).display(&self.job.graph);
            print_line(format_args!(
                "the job recovers from the panic in `{subtask}`, {outcome}"
            ));
        }
    }

    /// Whatever damaged one partition has likely damaged others, and one restart should make them all.
    fn lost_inputs(&self, reader: ExecutionAttemptId, first: PartitionId) -> Vec<PartitionId> {
        let mut lost = vec![first];
        for edge in self.job.graph.vertex(reader.subtask.vertex).inputs() {
            let result = self.network.results.get(&edge.id());
            let damaged = result
                .into_iter()
                .flat_map(|result| result.damaged_partitions());
            lost.extend(
                damaged
                    .map(|producer| PartitionId::new(edge.id(), producer))
                    .filter(|other| *other != first),
            );
        }
        lost
    }

    /// Tells the scheduler that a partition is lost.
    fn report_lost_partition(&self, partition: PartitionId) -> Option<Restart> {
        let source = self.job.graph.edge(partition.edge).source().id();
        self.tell(|scheduler| {
            let producer = scheduler
                .graph()
                .subtask(ExecutionVertexId::new(source, partition.index));
            let attempt = producer.map(|producer| producer.current_execution().id());
            attempt.map_or(Ok(None), |attempt| {
                scheduler.partition_lost(attempt, partition.edge)
            })
        })
    }

    /// Whether a lost partition is made again without using up a restart.
    fn may_remake(&mut self, partition: PartitionId) -> bool {
        let remakes = self.remakes.entry(partition).or_default();
        *remakes += 1;
        *remakes <= MAX_REMAKES
    }
}
