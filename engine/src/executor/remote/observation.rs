//! What an executor has seen of a job, and the report that is made of it.

use std::sync::Arc;
use std::time::Duration;

use jobgraph_runtime::graph::{Exchange, JobEdgeId, JobGraph, JobVertexId};
use jobgraph_runtime::plan::{ExecutionGraph, ExecutionState, ExecutionVertexId};
use jobgraph_runtime::scheduler::JobStatus;
use serde::{Deserialize, Serialize};

use super::{ObservedFailure, executor_error};
use crate::base::Error;
use crate::base::{Block, Counters, Holder, InputStatus, Meter, Wait, Watermark};
use crate::checkpoint::SharedFolder;
use crate::job::Collected;
use crate::job::{Outcome, Submission};
use crate::report::{Attempt, Availability, CheckpointStats, CompletedCheckpoint, Report};

/// A job at one moment. Times count from its start.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Observation {
    /// The parallelism of each vertex, where it is known.
    pub parallelisms: Vec<Option<u32>>,
    /// Whether each edge runs as a blocking one.
    pub blocking: Vec<bool>,
    /// The time so far.
    pub elapsed: Duration,
    /// Oldest first.
    pub failures: Vec<ObservedFailure>,
    /// By vertex, by subtask, and then oldest first.
    pub attempts: Vec<ObservedAttempt>,
    /// The figures of its checkpoints.
    pub checkpoints: ObservedCheckpoints,
    /// What each subtask had collected when the job was stopped.
    pub stopped_with: StoppedWith,
    /// What the executor does differently from what the graph and the options say.
    pub notes: Vec<String>,
}

/// As in [`Attempt`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the report's fields of the same names say it")]
pub struct ObservedAttempt {
    pub vertex: usize,
    pub subtask: u32,
    pub number: u32,
    pub started: Duration,
    pub ended: Option<Duration>,
    pub has_finished: bool,
    pub failure: Option<String>,
    pub status: Status,
}

/// As in [`CheckpointStats`].
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
#[allow(missing_docs, reason = "the report's fields of the same names say it")]
pub struct ObservedCheckpoints {
    pub completed: u64,
    pub failed: u64,
    pub in_flight: u32,
    /// Its id, bytes and duration.
    pub latest: Option<(u64, u64, Duration)>,
    pub restored: Option<u64>,
}

/// Blocks by vertex and subtask. Only the client fills it.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct StoppedWith(Vec<(usize, u32, Block)>);

/// What a worker says about itself.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Status {
    #[serde(with = "SentCounters")]
    pub(super) counters: Counters,
    /// `Some(None)` is a wait for input, and `Some(Some(edge))` one for room on that edge.
    waits_for: Option<Option<usize>>,
    last_full_output: Option<usize>,
    user_counters: Vec<(String, u64)>,
    watermark: Option<SentWatermark>,
    pub(super) result: Option<SubtaskResult>,
}

#[derive(Serialize, Deserialize)]
#[serde(remote = "Counters")]
struct SentCounters {
    records_in: u64,
    records_out: u64,
    records_late: u64,
    bytes_in: u64,
    bytes_out: u64,
    bytes_spilled: u64,
    busy: Duration,
    idle: Duration,
    back_pressured: Duration,
}

/// A watermark's time, and its status or what holds it back.
#[derive(Clone, Debug, Serialize, Deserialize)]
enum SentWatermark {
    Active(i64, Option<SentHolder>),
    Idle(i64),
    Finished(i64),
}

#[derive(Clone, Debug, Serialize, Deserialize)]
enum SentHolder {
    Input(usize),
    Split(String),
    UnreadSplits,
    FutureSplits,
}

impl From<Watermark> for SentWatermark {
    fn from(watermark: Watermark) -> Self {
        let holder = watermark.holder.map(|holder| match holder {
            Holder::Input(edge) => SentHolder::Input(edge.index()),
            Holder::Split(name) => SentHolder::Split(name.to_string()),
            Holder::UnreadSplits => SentHolder::UnreadSplits,
            Holder::FutureSplits => SentHolder::FutureSplits,
        });
        match watermark.status {
            InputStatus::Active => SentWatermark::Active(watermark.time, holder),
            InputStatus::Idle => SentWatermark::Idle(watermark.time),
            InputStatus::Finished => SentWatermark::Finished(watermark.time),
        }
    }
}

impl From<SentWatermark> for Watermark {
    fn from(sent: SentWatermark) -> Self {
        let (time, status, holder) = match sent {
            SentWatermark::Active(time, holder) => (time, InputStatus::Active, holder),
            SentWatermark::Idle(time) => (time, InputStatus::Idle, None),
            SentWatermark::Finished(time) => (time, InputStatus::Finished, None),
        };
        let holder = holder.map(|holder| match holder {
            SentHolder::Input(edge) => Holder::Input(JobEdgeId::from_index(edge)),
            SentHolder::Split(name) => Holder::Split(name.into()),
            SentHolder::UnreadSplits => Holder::UnreadSplits,
            SentHolder::FutureSplits => Holder::FutureSplits,
        });
        Watermark {
            time,
            status,
            holder,
        }
    }
}

/// What a subtask leaves for the client.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub(super) struct SubtaskResult {
    /// The sink's output that the worker has not committed.
    pub(super) pending: Vec<Block>,
    pub(super) collected: Option<Block>,
    pub(super) last_checkpoint: u64,
}

impl Status {
    pub(super) fn read(meter: &Meter, result: Option<SubtaskResult>) -> Self {
        let (counters, wait) = meter.read();
        let waits_for = wait.map(|wait| match wait {
            Wait::Output(edge) => Some(edge.index()),
            _ => None,
        });
        Status {
            counters,
            waits_for,
            last_full_output: meter.last_full_output().map(JobEdgeId::index),
            user_counters: meter.user_counters(),
            watermark: meter.watermark().map(SentWatermark::from),
            result,
        }
    }
}

impl ObservedAttempt {
    fn report(&self) -> Attempt {
        let state = match (self.ended, &self.failure, &self.status.result) {
            (None, ..) => ExecutionState::Running,
            (_, Some(_), _) => ExecutionState::Failed,
            (_, _, Some(_)) => ExecutionState::Finished,
            _ if self.has_finished => ExecutionState::Finished,
            _ => ExecutionState::Cancelled,
        };
        let waits_for = self.status.waits_for.filter(|_| self.ended.is_none());
        Attempt {
            subtask: self.subtask,
            number: self.number,
            state,
            started: self.started,
            ended: self.ended,
            counters: self.status.counters,
            wait: waits_for.map(|edge| match edge {
                Some(edge) => Wait::Output(JobEdgeId::from_index(edge)),
                None => Wait::Input,
            }),
            failure: self.failure.clone(),
            watermark: self.status.watermark.clone().map(Watermark::from),
            last_full_output: self.status.last_full_output.map(JobEdgeId::from_index),
            user_counters: self.status.user_counters.clone(),
        }
    }
}

impl Observation {
    /// Whether the result of every subtask is there.
    pub fn is_complete(&self) -> bool {
        let subtasks: Option<u32> = self.parallelisms.iter().copied().sum();
        subtasks == Some(self.results().count() as u32)
    }

    /// The results and the report.
    pub fn into_outcome(self, job: &Submission<'_>) -> Outcome {
        let mut report = self.report(&job.job.plan, JobStatus::Finished);
        report.notes.append(&mut crate::base::lock(&job.job.notes));
        let collected = self
            .results()
            .filter_map(|(subtask, result)| Some((subtask, result.collected.clone()?.into())));
        let stopped = self.stopped_with.0.iter().map(|(vertex, index, block)| {
            let vertex = JobVertexId::from_index(*vertex);
            (ExecutionVertexId::new(vertex, *index), block.clone().into())
        });
        Outcome {
            collected: collected.chain(stopped).collect(),
            report,
        }
    }

    /// Corrects the figures of checkpoints, of which the executor has seen only tokens.
    pub(super) fn add_stored(&mut self, folder: Option<&SharedFolder>, restored: Option<u64>) {
        self.checkpoints.restored = restored;
        if let Some((folder, (id, bytes, _))) = folder.zip(self.checkpoints.latest.as_mut()) {
            *id += folder.last_id_before;
            *bytes = folder.size_of(*id).unwrap_or(*bytes);
        }
    }

    /// Gives the subtasks of a job that was stopped what they had collected by its last checkpoint.
    pub(super) fn set_stopped(&mut self, collected: Collected) -> Result<(), Error> {
        for attempt in &mut self.attempts {
            attempt.status.result = None;
        }
        for (subtask, batch) in collected {
            let block = batch
                .into_block()
                .map_err(|stop| executor_error(stop.into_cause()))?;
            let (vertex, index) = (subtask.vertex.index(), subtask.index);
            self.stopped_with
                .0
                .push((vertex, index, Arc::unwrap_or_clone(block)));
        }
        Ok(())
    }

    pub(super) fn results(&self) -> impl Iterator<Item = (ExecutionVertexId, &SubtaskResult)> {
        self.attempts.iter().filter_map(|attempt| {
            let vertex = JobVertexId::from_index(attempt.vertex);
            let subtask = ExecutionVertexId::new(vertex, attempt.subtask);
            Some((subtask, attempt.status.result.as_ref()?))
        })
    }

    pub(super) fn report(&self, written: &ExecutionGraph, status: JobStatus) -> Report {
        let mut attempts = vec![Vec::new(); written.vertices().len()];
        for attempt in &self.attempts {
            attempts[attempt.vertex].push(attempt.report());
        }
        let plan = self.graph(written.job_graph()).expand();
        let checkpoints = &self.checkpoints;
        let completed = |(id, bytes, duration)| CompletedCheckpoint {
            id,
            bytes,
            duration,
        };
        Report {
            plan: plan.unwrap_or_else(|_| written.clone()),
            elapsed: self.elapsed,
            status,
            restarts: self.restart_times().count() as u32,
            failures: self.failures.iter().map(ObservedFailure::report).collect(),
            availability: self.availability(),
            checkpoints: CheckpointStats {
                completed: checkpoints.completed,
                failed: checkpoints.failed,
                in_flight: checkpoints.in_flight,
                restored: checkpoints.restored,
                latest: checkpoints.latest.map(completed),
                ..CheckpointStats::default()
            },
            attempts,
            notes: self.notes.clone(),
        }
    }

    /// The graph as it runs.
    fn graph(&self, written: &JobGraph) -> JobGraph {
        let mut builder = written.to_builder();
        for (edge, &is_blocking) in written.edges().zip(&self.blocking) {
            let exchange = match is_blocking {
                true => Exchange::Blocking,
                false => Exchange::Pipelined,
            };
            builder.update_edge(edge.id(), |edge| edge.exchange(exchange));
        }
        let decisions = written.vertices().zip(&self.parallelisms);
        let decisions = decisions.filter(|(vertex, _)| vertex.is_auto());
        decisions.fold(builder.build(), |graph, (vertex, decided)| match decided {
            Some(parallelism) => graph.with_parallelism(vertex.id(), *parallelism),
            None => graph,
        })
    }

    fn restart_times(&self) -> impl Iterator<Item = Duration> {
        let restarts = self.failures.iter().filter(|each| each.restarted.is_some());
        restarts.map(|failure| failure.time)
    }

    fn availability(&self) -> Availability {
        let mut availability = Availability::default();
        let retries = self.attempts.iter().filter(|attempt| attempt.number > 0);
        for failed in self.restart_times() {
            availability.go_down(failed);
            let starts = retries.clone().map(|attempt| attempt.started);
            if let Some(started) = starts.filter(|&started| started >= failed).min() {
                availability.come_up(started);
            }
        }
        availability
    }
}
