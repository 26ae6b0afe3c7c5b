//! Hears from the subtasks and the handle, and tells the scheduler how attempts end.

use std::time::{Duration, Instant};

use jobgraph_runtime::plan::ExecutionState::{Cancelled, Failed, Finished};
use jobgraph_runtime::plan::{ExecutionAttemptId, ExecutionVertexId, PartitionId};
use jobgraph_runtime::scheduler::{Outcome as EventOutcome, Restart};

use super::Coordinator;
use crate::base::{Barrier, Block, CheckpointError, Error, Stop, SubtaskFailure};
use crate::executor::local::admission::obstacle_to_savepoints;
use crate::job::{Message, SavepointRequest};
use crate::task::TaskOutput;

/// How often one partition is made again before its loss counts as a failure of its reader.
const MAX_REMAKES: u32 = 3;

impl Coordinator<'_, '_> {
    pub(super) fn receive(&mut self, message: Message) {
        match message {
            Message::Cancel if self.state().is_stopped => {}
            Message::Cancel => {
                self.state().scheduler.cancel_job();
                self.root_cause.get_or_insert(Error::Cancelled);
            }
            Message::Detach => {
                let note = "a local job cannot be detached, so it goes on in this process";
                self.job.warn(note.to_owned());
                self.take_notes();
            }
            Message::Savepoint(request) => self.request(request),
            // The loop looks at the checkpoints after every message.
            Message::CaughtUp => {}
            Message::Acknowledged(attempt, Barrier { checkpoint, .. }, snapshot) => {
                if let Some(checkpoints) = &mut self.checkpoints {
                    checkpoints
                        .pending
                        .acknowledge(attempt.subtask, checkpoint, snapshot.sections);
                }
                self.hold_output(attempt.subtask, checkpoint, snapshot.pending);
            }
            // No checkpoint covers it, so it is discarded with the attempt.
            Message::Abandoned(attempt, pending) => {
                self.hold_output(attempt.subtask, u64::MAX, pending)
            }
            Message::Ended(attempt, outcome) => {
                // Frees the producers that wait for it, even if its thread never started.
                if let Some(mailbox) = self.running.remove(&attempt.subtask) {
                    mailbox.cancel();
                }
                match outcome {
                    Ok(finished) => self.finished(attempt, finished),
                    Err(stop) => self.stopped(attempt, stop),
                }
            }
        }
    }

    fn request(&mut self, request: SavepointRequest) {
        if !request.accept() {
            return;
        }
        if let Some(obstacle) = obstacle_to_savepoints(self.job) {
            request.answer(Err(CheckpointError::Unsupported(obstacle)));
        } else if let Some(checkpoints) = &mut self.checkpoints {
            checkpoints.request(request);
        }
    }

    fn hold_output(&mut self, subtask: ExecutionVertexId, checkpoint: u64, pending: Vec<Block>) {
        if let Some(output) = self.lifecycle.output(subtask) {
            output.add(checkpoint, pending);
        }
    }

    fn finished(&mut self, attempt: ExecutionAttemptId, mut output: TaskOutput) {
        let (subtask, snapshot) = (attempt.subtask, output.snapshot);
        // If the attempt is stale, the scheduler has this discarded with the rest of its region's.
        let first_checkpoint = match &mut self.checkpoints {
            Some(checkpoints) => checkpoints.pending.finish(subtask, snapshot.sections),
            None => 0,
        };
        self.hold_output(subtask, first_checkpoint, snapshot.pending);
        self.collected
            .extend(output.collected.map(|batch| (subtask, batch)));
        let mut sizes = Vec::new();
        for (edge, partition) in &mut output.partitions {
            let bytes = std::mem::take(&mut partition.subpartition_bytes);
            if self.job.graph.edge(*edge).target().is_auto() {
                sizes.push((*edge, bytes));
            }
        }
        if self.tell(|scheduler| scheduler.finished_with(attempt, &sizes)) == EventOutcome::Stale {
            return self.state().end_attempt(attempt, Cancelled, None);
        }
        self.state().end_attempt(attempt, Finished, None);
        for (edge, partition) in output.partitions {
            self.network.results[&edge].publish(subtask.index, partition);
        }
    }

    fn stopped(&mut self, attempt: ExecutionAttemptId, stop: Stop) {
        if !self.state().scheduler.is_live(attempt) {
            self.tell(|scheduler| scheduler.cancelled(attempt));
            return self.state().end_attempt(attempt, Cancelled, None);
        }
        let lost = stop.lost_partition();
        let vertex = self.job.graph.vertex(attempt.subtask.vertex);
        let failure = SubtaskFailure {
            vertex: vertex.name().to_owned(),
            subtask: attempt.subtask.index as usize,
            attempt: attempt.attempt,
            cause: stop.into_cause(),
        };
        tracing::warn!(%failure);
        let message = failure.cause.to_string();
        self.state().end_attempt(attempt, Failed, Some(message));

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
            return self.fail(failure.into());
        };
        let restarts = || remake.iter().chain(&restart);
        self.state().count_restart(restarts().any(Restart::is_full));
        let regions = restarts().flat_map(Restart::regions);
        tracing::info!(regions = regions.clone().count(), ?delay, "restarting");
        self.delays
            .extend(regions.map(|&region| (region, (Instant::now(), delay))));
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
