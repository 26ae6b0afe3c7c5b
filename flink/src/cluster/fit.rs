//! Changes a graph into one that Flink runs with the same result, or says why there is none.

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Settings, refusal};
use jobgraph_runtime::graph::{Exchange, JobEdgeId, JobGraph, JobVertex, JobVertexId};
use jobgraph_runtime::plan::ExecutionGraph;
use jobgraph_runtime::scheduler::{FailoverStrategy, ReleaseStrategy};

use super::scheduler::Scheduler;

const MAX_PARALLELISM: u32 = 1 << 15;

/// A graph that Flink can run.
pub(super) struct AdaptedGraph {
    pub(super) graph: JobGraph,
    /// How many slots it needs at once.
    pub(super) slots: u32,
    /// For the report.
    pub(super) notes: Vec<String>,
}

/// `wanted` gives the parallelism that an `auto` source would like.
pub(super) fn fit(
    written: &JobGraph,
    settings: &Settings,
    scheduler: Scheduler,
    wanted: impl Fn(JobVertexId) -> u32,
) -> Result<AdaptedGraph, Error> {
    written.vertices().try_for_each(check_parallelism)?;
    if settings.restore.is_some() && settings.checkpoints.is_none() {
        return Err(refusal(
            "on Flink, a savepoint reaches the subtasks through the checkpoint folder; give the job \
             `checkpoints`, or leave out `restore`",
        ));
    }
    let mut notes = cluster_settings(settings);
    let mut graph = decide_sources(written, wanted);
    if graph.vertices().any(|vertex| vertex.is_auto()) {
        notes.extend(adaptive_settings(&graph));
    }
    if let Some((exchange, reason)) = scheduler.required_exchange(&graph, settings)? {
        graph = convert(&graph, exchange, reason, &mut notes)?;
    }
    let plan = graph.expand()?;
    check_cycles(&plan)?;
    let slots = match settings.is_streaming {
        true => slots_for_all(&graph),
        false => plan.min_slots_bound(),
    };
    if let Some(limit) = settings.slots.filter(|&limit| limit < slots) {
        return Err(refusal(format!(
            "the job needs {slots} slots at once, but its `slots` option is {limit}; raise that, or lower the parallelism"
        )));
    }
    Ok(AdaptedGraph {
        graph,
        slots,
        notes,
    })
}

fn check_parallelism(vertex: JobVertex<'_>) -> Result<(), Error> {
    let most = *vertex.parallelism_range().end();
    if most <= MAX_PARALLELISM {
        return Ok(());
    }
    let setting = match vertex.is_auto() {
        true => "max_parallelism",
        false => "parallelism",
    };
    Err(refusal(format!(
        "the `{setting}` of `{vertex}` is {most}, and Flink allows at most 32,768; lower it"
    )))
}

/// Flink never sees the splits, so the client decides the forward groups that hold a source.
fn decide_sources(written: &JobGraph, wanted: impl Fn(JobVertexId) -> u32) -> JobGraph {
    let mut graph = written.clone();
    for source in written.topological_order() {
        if source.inputs().len() == 0 && graph.vertex(source.id()).is_auto() {
            let bounds = source.parallelism_range();
            let parallelism = wanted(source.id()).clamp(*bounds.start(), *bounds.end());
            for &member in source.forward_group() {
                graph = graph.with_parallelism(member, parallelism);
            }
        }
    }
    graph
}

fn convert(
    graph: &JobGraph,
    exchange: Exchange,
    reason: &str,
    notes: &mut Vec<String>,
) -> Result<JobGraph, Error> {
    let (mut builder, mut changed) = (graph.to_builder(), Vec::new());
    for edge in graph.edges().filter(|edge| edge.exchange() != exchange) {
        builder.update_edge(edge.id(), |edge| edge.exchange(exchange));
        changed.push(format!("`{edge}`"));
    }
    let (converted, changed) = (builder.build(), changed.join(", "));
    if let Err(invalid) = converted.expand() {
        return Err(refusal(format!(
            "{reason}, and with {changed} made so the graph is invalid: {invalid}"
        )));
    }
    if !changed.is_empty() {
        notes.push(format!("{reason}, so {changed} ran as {exchange}"));
    }
    Ok(converted)
}

fn check_cycles(plan: &ExecutionGraph) -> Result<(), Error> {
    let Some(cycle) = plan.region_cycles().next() else {
        return Ok(());
    };
    let name = |&edge: &JobEdgeId| format!("`{}`", plan.job_graph().edge(edge));
    let list = |edges: &[_]| edges.iter().map(name).collect::<Vec<_>>().join(", ");
    Err(refusal(format!(
        "regions wait for each other over {}, and Flink would start none of them; make {} `{}`",
        list(&cycle.blocking_edges),
        list(&cycle.edges_to_change),
        cycle.change_to
    )))
}

/// All regions of a streaming job run at once, and Flink lets them share slots.
fn slots_for_all(graph: &JobGraph) -> u32 {
    let mut widest = std::collections::HashMap::new();
    for vertex in graph.vertices() {
        let slots = widest.entry(vertex.slot_group()).or_insert(0);
        *slots = vertex.parallelism().unwrap_or(1).max(*slots);
    }
    widest.into_values().sum()
}

fn cluster_settings(settings: &Settings) -> Vec<String> {
    let notes = [
        (
            settings.failover != FailoverStrategy::default(),
            "what a failure restarts is the cluster's `jobmanager.execution.failover-strategy`, not the `failover` option",
        ),
        (
            settings.release != ReleaseStrategy::default(),
            "when results are released is the cluster's `jobmanager.partition.release-during-job-execution`, not the `release` option",
        ),
        (
            settings.slots.is_some(),
            "Flink runs as many regions at once as it has slots for, whatever the `slots` option says",
        ),
    ];
    let notes = notes.into_iter().filter(|(applies, _)| *applies);
    notes.map(|(_, note)| note.to_owned()).collect()
}

fn adaptive_settings(graph: &JobGraph) -> Vec<String> {
    let prefix = "execution.batch.adaptive.auto-parallelism";
    let bounded = graph
        .vertices()
        .filter(|vertex| vertex.is_auto() && vertex.min_parallelism() > 1);
    let minima = bounded.map(|vertex| {
        format!("the cluster's `{prefix}.min-parallelism` stands in for the `min_parallelism` of `{vertex}`")
    });
    let volume = format!(
        "Flink decides `auto` by the cluster's `{prefix}.avg-data-volume-per-task`, not by `bytes_per_task`"
    );
    [volume].into_iter().chain(minima).collect()
}

#[cfg(test)]
mod tests {
    use jobgraph_engine::remote::CheckpointSettings;

    use super::*;

    fn adapted(source: &str, settings: &Settings) -> AdaptedGraph {
        let graph = jobgraph::parse(source).unwrap();
        fit(&graph, settings, Scheduler::Unset, |_| 6).unwrap()
    }

    #[test]
    fn a_dynamic_graph_becomes_blocking_and_says_so() {
        let source = "vertex A [parallelism = 3]; vertex B [parallelism = 3];
            vertex C [parallelism = auto, min_parallelism = 2]; A -> B -[hash, blocking]-> C;";
        let AdaptedGraph {
            graph,
            slots,
            notes,
        } = adapted(source, &Settings::default());
        assert!(graph.edges().all(|edge| edge.is_blocking()));
        assert_eq!(slots, 1);
        let notes = notes.join("\n");
        for part in [
            "`A -> B` ran as blocking",
            "avg-data-volume-per-task",
            "`min_parallelism` of `C`",
        ] {
            assert!(notes.contains(part), "{notes}");
        }
    }

    #[test]
    fn an_auto_source_is_decided_here_with_its_forward_group() {
        let source =
            "vertex A [parallelism = auto]; vertex B [parallelism = auto, max_parallelism = 4];
            A -[forward]-> B;";
        let AdaptedGraph { graph, notes, .. } = adapted(source, &Settings::default());
        assert!(
            graph
                .vertices()
                .all(|vertex| vertex.parallelism() == Some(4))
        );
        assert!(graph.edges().all(|edge| !edge.is_blocking()));
        assert_eq!(notes, [""; 0]);
    }

    #[test]
    fn a_checkpointed_graph_becomes_pipelined_and_needs_all_its_slots() {
        let settings = Settings {
            is_streaming: true,
            checkpoints: Some(CheckpointSettings::default()),
            ..Settings::default()
        };
        let source = "vertex A [parallelism = 3]; vertex B [parallelism = 2, slot_group = heavy];
            A -[blocking]-> B;";
        let AdaptedGraph {
            graph,
            slots,
            notes,
        } = adapted(source, &settings);
        assert!(graph.edges().all(|edge| !edge.is_blocking()));
        assert_eq!(slots, 5);
        assert!(notes.join("\n").contains("`A -> B` ran as pipelined"));
    }
}
