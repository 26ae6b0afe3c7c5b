//! What the client reads of Flink's answers about a job. Times are milliseconds, and -1 is "not yet".

use std::time::Duration;

use jobgraph_runtime::scheduler::JobStatus;
use serde::Deserialize;
use serde::de::IgnoredAny;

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

/// The latest attempt of a subtask.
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
    pub(super) entries: Vec<Incident>,
}

/// A failure, with those that happened while Flink dealt with it.
#[derive(Deserialize)]
pub(super) struct Incident {
    pub(super) stacktrace: String,
    pub(super) timestamp: i64,
    #[serde(rename = "concurrentExceptions", default)]
    concurrent: Vec<Incident>,
}

impl Incident {
    pub(super) fn traces(&self) -> impl Iterator<Item = &str> {
        let all = [self].into_iter().chain(&self.concurrent);
        all.map(|incident| &*incident.stacktrace)
    }
}

#[derive(Deserialize)]
pub(super) struct Checkpoints {
    pub(super) counts: CheckpointCounts,
    pub(super) latest: LatestCheckpoints,
}

#[derive(Deserialize)]
pub(super) struct CheckpointCounts {
    pub(super) completed: u64,
    pub(super) failed: u64,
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
