//! The JSON of `plan`, `simulate` and `failover`.

use std::io;
use std::ops::Range;

use jobgraph::graph::{JobGraph, Pattern};
use jobgraph::plan::{
    Basis, Decision, ExecutionGraph, ExecutionJobVertex, IntermediateResult, Limit, SlotGroup,
    SubtaskRun, SubtaskSet,
};
use jobgraph::scheduler::{Simulation, Wave};
use serde::Serialize;

use super::{List, Text, write};
use crate::console::Output;

pub fn plan(out: &mut Output, plan: &ExecutionGraph) -> io::Result<()> {
    write(out, &document(plan, None::<()>))
}

pub fn simulation(out: &mut Output, simulation: &Simulation) -> io::Result<()> {
    let plan = simulation.graph();
    let waves = simulation.waves().map(|each| wave(each, plan.job_graph()));
    write(out, &document(plan, Some(List(waves))))
}

pub fn failover(out: &mut Output, graph: &JobGraph, restart: &SubtaskSet) -> io::Result<()> {
    #[derive(Serialize)]
    struct Failover<S> {
        restart: S,
    }
    write(
        out,
        &Failover {
            restart: runs(restart.runs(), graph),
        },
    )
}

fn document(plan: &ExecutionGraph, waves: Option<impl Serialize>) -> impl Serialize {
    #[derive(Serialize)]
    struct Document<'a, V, E, L, R, S, W> {
        name: Option<&'a str>,
        vertices: V,
        edges: E,
        logical_regions: L,
        regions: Option<R>,
        #[serde(skip_serializing_if = "Option::is_none")]
        initial_regions: Option<R>,
        slot_groups: S,
        min_slots: Option<u32>,
        #[serde(skip_serializing_if = "Option::is_none")]
        waves: Option<W>,
    }
    let logical_regions = plan
        .logical_regions()
        .map(|region| List(region.vertices().map(|v| v.name())));
    Document {
        name: plan.job_graph().name(),
        vertices: List(plan.vertices().map(|each| vertex(each, plan.job_graph()))),
        edges: List(plan.results().map(edge)),
        logical_regions: List(logical_regions),
        regions: plan.is_complete().then(|| regions(plan)),
        initial_regions: (!plan.is_complete()).then(|| regions(plan)),
        slot_groups: List(plan.slot_groups().into_iter().map(slot_group)),
        min_slots: plan.min_slots(),
        waves,
    }
}

fn vertex<'a>(vertex: ExecutionJobVertex<'a>, graph: &'a JobGraph) -> impl Serialize {
    #[derive(Serialize)]
    struct Vertex<'a, D> {
        name: &'a str,
        parallelism: Option<u32>,
        max_parallelism: u32,
        slot_group: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        colocate: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        label: Option<&'a str>,
        #[serde(skip_serializing_if = "Option::is_none")]
        decision: Option<D>,
    }
    Vertex {
        name: vertex.name(),
        parallelism: vertex.parallelism(),
        max_parallelism: vertex.max_parallelism(),
        slot_group: vertex.job_vertex().slot_group(),
        colocate: vertex.job_vertex().colocation_group(),
        label: vertex.job_vertex().label(),
        decision: vertex.decision().map(|made| decision(made, graph)),
    }
}

fn decision(decision: &Decision, graph: &JobGraph) -> impl Serialize {
    #[derive(Serialize)]
    struct Reasons<'a> {
        leader: &'a str,
        bytes: Option<u64>,
        wanted: Option<u64>,
        limit: Option<&'static str>,
    }
    let (bytes, wanted) = match decision.basis {
        Basis::Bytes { total, ranges, .. } => (Some(total), Some(ranges.into())),
        Basis::Splits(splits) => (None, Some(splits)),
        _ => (None, None),
    };
    let limit = decision.limit.map(|limit| match limit {
        Limit::MinParallelism(_) => "min_parallelism",
        Limit::MaxParallelism(_) => "max_parallelism",
        _ => "slots",
    });
    Reasons {
        leader: graph.vertex(decision.leader).name(),
        bytes,
        wanted,
        limit,
    }
}

fn edge(result: IntermediateResult<'_>) -> impl Serialize {
    #[derive(Serialize)]
    struct Edge<'a, G, R> {
        from: &'a str,
        to: &'a str,
        #[serde(skip_serializing_if = "Option::is_none")]
        name: Option<&'a str>,
        pattern: &'static str,
        routing: &'static str,
        exchange: &'static str,
        groups: Option<G>,
        #[serde(skip_serializing_if = "Option::is_none")]
        reads: Option<R>,
    }
    #[derive(Serialize)]
    struct Group {
        partitions: [u32; 2],
        consumers: [u32; 2],
    }
    let edge = result.edge();
    let groups = result.groups().map(|group| Group {
        partitions: bounds(group.indices()),
        consumers: bounds(group.consumer_group().indices()),
    });
    let is_cut = edge.pattern() == Pattern::AllToAll && result.consumer().decision().is_some();
    Edge {
        from: edge.source().name(),
        to: edge.target().name(),
        name: edge.name(),
        pattern: edge.pattern().keyword(),
        routing: edge.routing().keyword(),
        exchange: edge.exchange().keyword(),
        groups: (groups.len() > 0).then_some(List(groups)),
        reads: is_cut.then(|| List(result.reads().map(bounds))),
    }
}

fn regions(plan: &ExecutionGraph) -> impl Serialize {
    #[derive(Serialize)]
    struct Region<S> {
        subtasks: S,
        slots: u32,
    }
    List(plan.regions().map(|region| Region {
        subtasks: runs(region.runs(), plan.job_graph()),
        slots: region.slots(),
    }))
}

fn slot_group(group: SlotGroup<'_>) -> impl Serialize {
    #[derive(Serialize)]
    struct Group<'a> {
        name: &'a str,
        network_memory: Option<u64>,
    }
    Group {
        name: group.name,
        network_memory: group.network_memory,
    }
}

fn wave<'a>(wave: Wave<'a>, graph: &'a JobGraph) -> impl Serialize {
    #[derive(Serialize)]
    struct Wave<S, R> {
        started: S,
        released: R,
    }
    #[derive(Serialize)]
    struct Release {
        edge: usize,
        partitions: [u32; 2],
    }
    let released = wave.released.iter().map(|release| Release {
        edge: release.edge().index(),
        partitions: bounds(release.partitions()),
    });
    Wave {
        started: runs(wave.started, graph),
        released: List(released),
    }
}

fn runs<'a>(runs: &'a [SubtaskRun], graph: &'a JobGraph) -> impl Serialize {
    List(runs.iter().map(|run| Text(run.display(graph))))
}

fn bounds(range: Range<u32>) -> [u32; 2] {
    [range.start, range.end]
}
