//! Hears from the subtasks and the handle, and tells the scheduler how attempts end.

use jobgraph_runtime::plan::ExecutionState::{Cancelled, Finished};
use jobgraph_runtime::plan::{ExecutionAttemptId, ExecutionVertexId};
use jobgraph_runtime::scheduler::Outcome as EventOutcome;

use super::Coordinator;
use crate::base::{Barrier, Block, CheckpointError, Error};
use crate::executor::local::admission::obstacle_to_savepoints;
use crate::job::{Message, SavepointRequest};
use crate::task::TaskOutput;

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
                self.take_notes();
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
}
