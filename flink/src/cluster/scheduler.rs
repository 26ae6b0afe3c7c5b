//! The cluster's `jobmanager.scheduler`. A job cannot choose another, and each takes only some graphs.

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Settings, refusal};
use jobgraph_runtime::graph::{Exchange, JobGraph};

use super::replies::Setting;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Scheduler {
    /// Flink picks one that suits the job.
    Unset,
    Default,
    /// Runs streaming jobs, and leaves batch jobs to `AdaptiveBatch`.
    Adaptive,
    AdaptiveBatch,
}

impl Scheduler {
    pub(super) fn of(cluster: &[Setting]) -> Self {
        let is = |key: &str, value: &str| {
            let mut stated = cluster.iter().filter(|setting| setting.key == key);
            stated.any(|setting| setting.value.eq_ignore_ascii_case(value))
        };
        let is_named = |name| is("jobmanager.scheduler", name);
        if is_named("adaptive") || is("scheduler-mode", "reactive") {
            Scheduler::Adaptive
        } else if is_named("adaptivebatch") {
            Scheduler::AdaptiveBatch
        } else if is_named("default") {
            Scheduler::Default
        } else {
            Scheduler::Unset
        }
    }

    /// The exchange that every edge must have, if there is one, and why.
    pub(super) fn required_exchange(
        self,
        graph: &JobGraph,
        settings: &Settings,
    ) -> Result<Option<(Exchange, &'static str)>, Error> {
        let undecided = graph.vertices().find(|vertex| vertex.is_auto());
        Ok(match (self, undecided, settings.is_streaming) {
            (_, Some(vertex), true) => {
                return Err(refusal(format!(
                    "Flink decides `auto` only in a batch job; give `{vertex}` a number as its parallelism"
                )));
            }
            (Scheduler::Default, Some(vertex), false) => {
                return Err(refusal(format!(
                    "the cluster's `jobmanager.scheduler` is `Default`, which cannot decide `auto`; \
                     give `{vertex}` a number as its parallelism, or remove that setting"
                )));
            }
            (Scheduler::AdaptiveBatch, None, true) => {
                return Err(refusal(
                    "the cluster's `jobmanager.scheduler` is `AdaptiveBatch`, which runs no job with \
                     checkpoints or an unbounded source; remove that setting, or use another cluster",
                ));
            }
            (_, Some(_), false) => Some((
                Exchange::Blocking,
                "Flink decides `auto` only if every edge is blocking",
            )),
            _ if settings.checkpoints.is_some() => Some((
                Exchange::Pipelined,
                "Flink takes checkpoints only if every edge is pipelined",
            )),
            (Scheduler::Adaptive, None, true) => Some((
                Exchange::Pipelined,
                "the cluster's `jobmanager.scheduler` runs a streaming job only if every edge is pipelined",
            )),
            (Scheduler::Adaptive | Scheduler::AdaptiveBatch, None, false) => Some((
                Exchange::Blocking,
                "the cluster's `jobmanager.scheduler` runs a batch job only if every edge is blocking",
            )),
            (Scheduler::Unset | Scheduler::Default, None, _) => None,
        })
    }
}
