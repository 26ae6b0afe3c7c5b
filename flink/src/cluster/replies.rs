//! What the client reads of Flink's answers. Times are milliseconds, and -1 is "not yet".

use std::time::Duration;

use jobgraph_runtime::scheduler::JobStatus;
use serde::Deserialize;
use serde::de::IgnoredAny;

#[derive(Deserialize)]
pub(super) struct Setting {
    pub(super) key: String,
    pub(super) value: String,
}

#[derive(Deserialize)]
pub(super) struct Job {
    state: String,
    #[serde(rename = "start-time")]
    pub(super) start: i64,
    pub(super) duration: i64,
    pub(super) now: i64,
    pub(super) vertices: Vec<IgnoredAny>,
}

impl Job {
    pub(super) fn status(&self) -> JobStatus {
        match &*self.state {
            "FINISHED" => JobStatus::Finished,
            "FAILING" => JobStatus::Failing,
            "FAILED" => JobStatus::Failed,
            "CANCELLING" => JobStatus::Cancelling,
            "CANCELED" => JobStatus::Cancelled,
            _ => JobStatus::Running,
        }
    }

    pub(super) fn since_start(&self, time: i64) -> Duration {
        Duration::from_millis((time - self.start).try_into().unwrap_or(0))
    }
}

#[derive(Deserialize)]
pub(super) struct Vertex {
    pub(super) parallelism: i32,
    pub(super) subtasks: Vec<Task>,
}

/// An attempt of a subtask.
#[derive(Deserialize)]
pub(super) struct Task {
    pub(super) subtask: u32,
    pub(super) attempt: u32,
    pub(super) status: String,
    #[serde(rename = "start-time")]
    pub(super) start: i64,
    #[serde(rename = "end-time")]
    pub(super) end: i64,
}

impl Task {
    /// Whether this latest attempt waits for the end of a restart's delay, or follows one and has not
    /// started.
    pub(super) fn is_between_attempts(&self, job: &Job) -> bool {
        let has_stopped = matches!(&*self.status, "FAILED" | "CANCELING" | "CANCELED");
        match self.start >= 0 {
            true => has_stopped && job.status() == JobStatus::Running,
            false => self.attempt > 0,
        }
    }
}

#[derive(Deserialize)]
pub(super) struct Accumulators {
    #[serde(rename = "user-task-accumulators")]
    pub(super) all: Vec<Accumulator>,
}

#[derive(Deserialize)]
pub(super) struct Accumulator {
    pub(super) name: String,
    pub(super) value: String,
}

#[derive(Deserialize)]
pub(super) struct Exceptions {
    #[serde(rename = "exceptionHistory")]
    pub(super) history: ExceptionHistory,
}

#[derive(Deserialize)]
pub(super) struct ExceptionHistory {
    /// Newest first.
    pub(super) entries: Vec<ExceptionEntry>,
}

/// A failure, with those that happened while Flink dealt with it.
#[derive(Deserialize)]
pub(super) struct ExceptionEntry {
    pub(super) stacktrace: String,
    pub(super) timestamp: i64,
    /// A failure of the whole job has none.
    #[serde(rename = "taskName")]
    pub(super) task_name: Option<String>,
    #[serde(rename = "concurrentExceptions", default)]
    concurrent: Vec<ExceptionEntry>,
}

impl ExceptionEntry {
    pub(super) fn with_concurrent(&self) -> impl Iterator<Item = &Self> {
        [self].into_iter().chain(&self.concurrent)
    }

    pub(super) fn traces(&self) -> impl Iterator<Item = &str> {
        self.with_concurrent().map(|entry| &*entry.stacktrace)
    }
}

#[derive(Deserialize)]
pub(super) struct Checkpoints {
    pub(super) counts: CheckpointCounts,
    pub(super) latest: LatestCheckpoints,
    /// The last few that began.
    history: Vec<BegunCheckpoint>,
}

impl Checkpoints {
    /// Flink also counts as failed each time that one was due while some task was not running.
    /// Only those that begin get an id, and the ids count from 1.
    pub(super) fn failed(&self) -> u64 {
        let begun = self.history.iter().map(|checkpoint| checkpoint.id).max();
        let others = self.counts.completed + u64::from(self.counts.in_progress);
        (self.counts.failed).min(begun.unwrap_or(0).saturating_sub(others))
    }
}

#[derive(Deserialize)]
struct BegunCheckpoint {
    id: u64,
}

#[derive(Deserialize)]
pub(super) struct CheckpointCounts {
    pub(super) completed: u64,
    failed: u64,
    pub(super) in_progress: u32,
}

#[derive(Deserialize)]
pub(super) struct LatestCheckpoints {
    pub(super) completed: Option<Checkpoint>,
}

#[derive(Deserialize)]
pub(super) struct Checkpoint {
    pub(super) id: u64,
    pub(super) state_size: u64,
    pub(super) end_to_end_duration: u64,
}

#[cfg(test)]
mod tests {
    use serde_json::json;

    use super::*;

    #[test]
    fn a_checkpoint_that_never_began_has_not_failed() {
        let failed = |completed: u64, in_progress: u32, ids: &[u64]| {
            let reply = json!({
                "counts": { "completed": completed, "failed": 38, "in_progress": in_progress },
                "latest": {},
                "history": ids.iter().map(|id| json!({ "id": id })).collect::<Vec<_>>(),
            });
            Checkpoints::deserialize(reply).unwrap().failed()
        };
        assert_eq!(failed(12, 0, &[14, 13, 12]), 2);
        assert_eq!(failed(12, 1, &[14, 13, 12]), 1);
        assert_eq!(failed(0, 0, &[]), 0);
    }
}
