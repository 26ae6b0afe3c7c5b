//! What the cluster says about a job, and what can be asked of it.

use std::sync::{Mutex, MutexGuard, PoisonError};
use std::time::{Duration, Instant};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Observation, ObservedCheckpoints, Settings, Watch};
use jobgraph_runtime::graph::JobGraph;
use jobgraph_runtime::scheduler::JobStatus;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use super::attempts::{Attempts, EarlierAttempts};
use super::failures::{add_causes, failures};
use super::fit::AdaptedGraph;
use super::replies::{self, ExceptionEntry};
use super::rest::Rest;
use super::{FlinkError, trace};

/// How long the client and the cluster each go on without the other.
pub(super) const CLIENT_TIMEOUT: Duration = Duration::from_secs(120);
pub(super) const MAX_POLL_INTERVAL: Duration = Duration::from_secs(1);

/// A job on the cluster, as its checkpoint folder names it for later clients.
#[derive(Clone, Serialize, Deserialize)]
pub(super) struct Submitted {
    pub(super) id: String,
    /// By vertex id.
    pub(super) parallelisms: Vec<u32>,
    /// It outlives every client.
    pub(super) is_detached: bool,
}

/// What has become of a checkpoint that the client asked for.
pub(super) enum Triggered {
    InProgress,
    Completed(u64),
    Failed,
}

pub(super) struct FlinkJob {
    rest: Rest,
    pub(super) submitted: Submitted,
    graph: JobGraph,
    pub(super) has_checkpoints: bool,
    /// What was last seen.
    view: Mutex<(JobStatus, Observation)>,
    earlier: Mutex<EarlierAttempts>,
    /// When a handle last made the client ask the cluster.
    asked: Mutex<Option<Instant>>,
}

/// How a job has ended, and whether it succeeded.
pub(super) type End = (Observation, Result<(), Error>);

impl FlinkJob {
    pub(super) fn new(
        rest: Rest,
        submitted: Submitted,
        adapted: AdaptedGraph,
        settings: &Settings,
    ) -> Self {
        let AdaptedGraph { graph, notes, .. } = adapted;
        let nothing_yet = Observation {
            parallelisms: graph
                .vertices()
                .map(|vertex| vertex.parallelism())
                .collect(),
            blocking: graph.edges().map(|edge| edge.is_blocking()).collect(),
            notes,
            ..Observation::default()
        };
        FlinkJob {
            rest,
            submitted,
            graph,
            has_checkpoints: settings.checkpoints.is_some(),
            view: Mutex::new((JobStatus::Running, nothing_yet)),
            earlier: Mutex::default(),
            asked: Mutex::default(),
        }
    }

    pub(super) fn details(&self) -> Result<replies::Job, FlinkError> {
        let details: replies::Job = self.get("")?;
        if !details.status().is_terminal() {
            self.view().0 = details.status();
        }
        Ok(details)
    }

    pub(super) fn cancel(&self) -> Result<(), FlinkError> {
        self.rest.patch(&self.path("?mode=cancel"), &json!({}))
    }

    /// Flink cancels the job if this is not called again within `time`.
    pub(super) fn keep_alive(
        &self,
        details: &replies::Job,
        time: Duration,
    ) -> Result<(), FlinkError> {
        let expiry = json!({ "expiredTimestamp": details.now + time.as_millis() as i64 });
        self.rest.patch(&self.path("/clientHeartbeat"), &expiry)
    }

    /// Returns what to pass to [`triggered`](Self::triggered).
    pub(super) fn trigger_checkpoint(&self) -> Result<String, FlinkError> {
        let path = self.path("/checkpoints");
        let reply: Value = (self.rest).post(&path, "application/json", 2, &mut &b"{}"[..])?;
        Ok(reply["request-id"].as_str().unwrap_or_default().to_owned())
    }

    pub(super) fn triggered(&self, trigger: &str) -> Result<Triggered, FlinkError> {
        let reply: Value = self.get(&format!("/checkpoints/{trigger}"))?;
        Ok(match reply["operation"]["checkpointId"].as_u64() {
            Some(id) => Triggered::Completed(id),
            None if reply["status"]["id"] == "IN_PROGRESS" => Triggered::InProgress,
            None => Triggered::Failed,
        })
    }

    pub(super) fn conclude(&self, details: &replies::Job) -> Result<End, FlinkError> {
        let (observation, last_incident) = self.look(details)?;
        let failed = |reason| {
            let job = self.submitted.id.clone();
            Err(FlinkError::JobFailed { job, reason }.into())
        };
        let outcome = match (details.status(), last_incident) {
            (JobStatus::Finished, _) if observation.is_complete() => Ok(()),
            (JobStatus::Finished, _) => {
                failed("the results of some subtasks are missing".to_owned())
            }
            (JobStatus::Cancelled, _) => Err(Error::Cancelled),
            (_, Some(incident)) => match incident.traces().find_map(trace::failure) {
                Some(failure) => Err(failure.into()),
                None => failed(trace::explain(&incident.stacktrace)),
            },
            (_, None) => failed("the JobManager's log says why".to_owned()),
        };
        *self.view() = (details.status(), observation.clone());
        Ok((observation, outcome))
    }

    /// Also returns the failure that ended the job, if one did.
    fn look(
        &self,
        details: &replies::Job,
    ) -> Result<(Observation, Option<ExceptionEntry>), FlinkError> {
        let mut incidents = self
            .get::<replies::Exceptions>("/exceptions")?
            .history
            .entries;
        incidents.reverse();
        let is_lost = matches!(details.status(), JobStatus::Failing | JobStatus::Failed);
        let fatal = if is_lost { incidents.pop() } else { None };

        let mut seen = self.view().1.clone();
        seen.elapsed = details.since_start(details.start + details.duration);
        let (graph, job) = (&self.graph, (&self.rest, &*self.path("")));
        let mut earlier = self.earlier.lock().unwrap_or_else(PoisonError::into_inner);
        let attempts = Attempts::fetch(job, graph, details, &mut earlier)?;
        drop(earlier);
        for (known, decided) in seen.parallelisms.iter_mut().zip(attempts.parallelisms) {
            *known = known.or(decided);
        }
        let all = (&incidents[..], fatal.as_ref());
        seen.failures = failures(graph, details, all, &attempts.started, &attempts.waiting);
        seen.attempts = attempts.started;
        add_causes(
            graph,
            details,
            incidents.iter().chain(&fatal),
            &mut seen.attempts,
        );
        if self.has_checkpoints && !seen.attempts.is_empty() {
            seen.checkpoints = self.checkpoints()?;
        }
        Ok((seen, fatal))
    }

    fn checkpoints(&self) -> Result<ObservedCheckpoints, FlinkError> {
        let reply: replies::Checkpoints = self.get("/checkpoints")?;
        Ok(ObservedCheckpoints {
            completed: reply.counts.completed,
            failed: reply.failed(),
            restored: None,
            in_flight: reply.counts.in_progress,
            latest: reply.latest.completed.map(|last| {
                (
                    last.id,
                    last.state_size,
                    Duration::from_millis(last.end_to_end_duration),
                )
            }),
        })
    }

    fn get<T: DeserializeOwned>(&self, part: &str) -> Result<T, FlinkError> {
        self.rest.get(&self.path(part))
    }

    fn path(&self, part: &str) -> String {
        format!("/jobs/{}{part}", self.submitted.id)
    }

    fn view(&self) -> MutexGuard<'_, (JobStatus, Observation)> {
        self.view.lock().unwrap_or_else(PoisonError::into_inner)
    }
}

impl Watch for FlinkJob {
    fn status(&self) -> JobStatus {
        self.view().0
    }

    fn observe(&self) -> Observation {
        let mut asked = self.asked.lock().unwrap_or_else(PoisonError::into_inner);
        if !self.status().is_terminal()
            && asked.is_none_or(|asked| asked.elapsed() > MAX_POLL_INTERVAL)
            && let Ok((seen, _)) = self.get("").and_then(|details| self.look(&details))
            && let mut view = self.view()
            && !view.0.is_terminal()
        {
            (view.1, *asked) = (seen, Some(Instant::now()));
        }
        self.view().1.clone()
    }
}
