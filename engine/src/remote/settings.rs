//! What an executor may know about a job.

use std::path::PathBuf;
use std::time::Duration;

use jobgraph_runtime::graph::{JobGraph, JobVertex, JobVertexId};
use jobgraph_runtime::scheduler::{FailoverStrategy, ReleaseStrategy};

use super::refusal;
use crate::error::Error;
use crate::job::{RestartPolicy, Submission};
use crate::task::Mode;

/// The options that concern the executor rather than a subtask, as in [`RunOptions`](crate::RunOptions).
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the options of the same names say it")]
pub struct Settings {
    pub is_streaming: bool,
    pub slots: Option<u32>,
    pub restart: RestartPolicy,
    pub failover: FailoverStrategy,
    pub release: ReleaseStrategy,
    pub checkpoints: Option<CheckpointSettings>,
    pub restore: Option<PathBuf>,
}

/// As in [`Checkpoints`](crate::checkpoint::Checkpoints).
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the options of the same names say it")]
pub struct CheckpointSettings {
    pub folder: PathBuf,
    pub interval: Duration,
    pub timeout: Duration,
    pub min_pause: Duration,
    pub max_in_flight: u32,
}

impl Submission<'_> {
    /// The shape, as it was written.
    pub fn graph(&self) -> &JobGraph {
        self.runnable.graph
    }

    /// The job's settings, unless it cannot run in several processes.
    pub fn settings(&self) -> Result<Settings, Error> {
        let is_bound = |vertex: &JobVertex<'_>| {
            self.runnable
                .vertex(vertex.id())
                .description
                .needs_this_process
        };
        if let Some(vertex) = self.graph().vertices().find(is_bound) {
            return Err(refusal(format!(
                "`{vertex}` reads a `channel`, whose senders are in this process; on a cluster, read files or a `Source`"
            )));
        }
        let options = self.options;
        let checkpoints = options.checkpoints.as_ref();
        if let Some(setting) = checkpoints.and_then(|checkpoints| checkpoints.invalid_setting()) {
            return Err(refusal(format!(
                "the `{setting}` of checkpoints must be above zero"
            )));
        }
        Ok(Settings {
            is_streaming: self.mode().is_streaming,
            slots: options.slots,
            restart: options.restart,
            failover: options.failover,
            release: options.release,
            checkpoints: checkpoints.map(|checkpoints| CheckpointSettings {
                folder: checkpoints.folder.clone(),
                interval: checkpoints.interval,
                timeout: checkpoints.timeout,
                min_pause: checkpoints.min_pause,
                max_in_flight: checkpoints.max_in_flight,
            }),
            restore: options.restore.clone(),
        })
    }

    /// Describes the job line by line, so that two processes can tell whether they built the same.
    pub fn outline(&self) -> Vec<String> {
        let graph = self.graph();
        let kind = match self.mode().is_streaming {
            true => "streaming job",
            false => "job",
        };
        let job = format!("{kind} {}", graph.name().unwrap_or("without a name"));
        let edges = graph
            .edges()
            .map(|edge| format!("edge {edge} [{}, {}]", edge.routing(), edge.exchange()));
        let vertices = graph.vertices().map(|vertex| {
            let parallelism = match vertex.parallelism() {
                Some(fixed) => fixed.to_string(),
                None => format!("{:?}", vertex.parallelism_range()),
            };
            format!("vertex {vertex} [parallelism = {parallelism}]")
        });
        let bodies = graph
            .vertices()
            .map(|vertex| self.outline_body(vertex.id()));
        let lines = [job].into_iter().chain(vertices).chain(edges).chain(bodies);
        lines.collect()
    }

    fn outline_body(&self, vertex: JobVertexId) -> String {
        let body = &self.runnable.vertex(vertex).description;
        format!(
            "body of {} [sources = {}, stateful parts = {}, commits = {}]",
            self.graph().vertex(vertex),
            body.sources.len(),
            body.sections.len(),
            body.committer.is_some()
        )
    }

    pub(super) fn mode(&self) -> Mode {
        self.options.mode(self.runnable.is_unbounded())
    }
}
