//! What an executor may know about a job.

use std::path::PathBuf;
use std::time::Duration;

use jobgraph_runtime::graph::{JobGraph, JobVertexId};
use jobgraph_runtime::scheduler::{FailoverStrategy, ReleaseStrategy};

use super::refusal;
use crate::base::Error;
use crate::job::{RestartPolicy, Submission};

/// The options that concern the executor rather than a subtask, as in [`RunOptions`](crate::RunOptions).
#[derive(Clone, Debug, Default)]
#[allow(missing_docs, reason = "the options of the same names say it")]
pub struct Settings {
    /// Whether it needs the streaming runtime mode, in which all regions run at once.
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
        &self.job.graph
    }

    /// The job's settings, unless it cannot run in several processes.
    pub fn settings(&self) -> Result<Settings, Error> {
        for vertex in self.graph().vertices() {
            if let Some(input) = self.job.vertex(vertex.id()).description.local_input {
                return Err(refusal(format!(
                    "`{vertex}` reads {input}, which only this process has; on a cluster, read files or another `Source`"
                )));
            }
        }
        let options = self.job.options;
        let checkpoints = options.state.checkpoints.as_ref();
        Ok(Settings {
            is_streaming: self.job.mode.runs_all_regions_at_once,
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
            restore: options.state.restore.clone(),
        })
    }

    /// Describes the job line by line, so that two processes can tell whether they built the same.
    pub fn outline(&self) -> Vec<String> {
        let graph = self.graph();
        let kind = match self.job.mode.takes_snapshots {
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
        let body = &self.job.vertex(vertex).description;
        format!(
            "body of {} [sources = {}, stateful parts = {}, commits = {}]",
            self.graph().vertex(vertex),
            body.sources.len(),
            body.sections.len(),
            body.committer.is_some()
        )
    }
}
