//! Calls the runtime's builder.

use super::{Amount, Choice, Model};
use jobgraph_runtime::graph::{
    Edge, JobGraph, JobGraphBuilder, Number, Parallelism, Setting, Vertex,
};

pub(super) fn build(model: &Model) -> JobGraph {
    let mut graph = JobGraph::builder();
    if let Some(job) = &model.job {
        if let Some(name) = job.name {
            graph.name(name.text);
        }
        if job.settings.has_errors {
            graph.parallelism(Parallelism::Unknown);
        }
        for stated in &job.settings.stated {
            set_on_job(&mut graph, &stated.choice);
        }
    }
    let mut ids = Vec::with_capacity(model.vertices.len());
    for declared in &model.vertices {
        let mut vertex = Vertex::new(declared.name.text);
        if let Some(label) = &declared.label {
            vertex = vertex.label(label);
        }
        // The setting that was not understood may have been the parallelism.
        if declared.settings.has_errors {
            vertex = vertex.parallelism(Parallelism::Unknown);
        }
        let choices = declared.settings.stated.iter().map(|stated| &stated.choice);
        ids.push(graph.vertex(choices.fold(vertex, set_on_vertex)));
    }
    for edge in &model.edges {
        let choices = edge.settings.stated.iter().map(|stated| &stated.choice);
        graph.edge(choices.fold(Edge::new(ids[edge.source], ids[edge.target]), set_on_edge));
    }
    graph.build()
}

fn set_on_job(graph: &mut JobGraphBuilder, choice: &Choice) {
    match *choice {
        Choice::Number(Setting::Parallelism, amount) => graph.parallelism(parallelism(amount)),
        Choice::Number(Setting::Slots, amount) => graph.slots(number(amount)),
        Choice::Number(Setting::BytesPerTask, amount) => graph.bytes_per_task(number(amount)),
        Choice::Allow(ref warnings) => warnings.iter().copied().fold(graph, JobGraphBuilder::allow),
        _ => graph,
    };
}

fn set_on_vertex(vertex: Vertex, choice: &Choice) -> Vertex {
    match *choice {
        Choice::Number(Setting::Parallelism, amount) => vertex.parallelism(parallelism(amount)),
        Choice::Number(Setting::MinParallelism, amount) => vertex.min_parallelism(number(amount)),
        Choice::Number(Setting::MaxParallelism, amount) => vertex.max_parallelism(number(amount)),
        Choice::Group(Setting::SlotGroup, group) => vertex.slot_group(group.text),
        Choice::Group(Setting::Colocate, group) => vertex.colocate(group.text),
        Choice::Allow(ref warnings) => warnings.iter().copied().fold(vertex, Vertex::allow),
        _ => vertex,
    }
}

fn set_on_edge(edge: Edge, choice: &Choice) -> Edge {
    match *choice {
        Choice::Pattern(pattern) => edge.pattern(pattern),
        Choice::Exchange(exchange) => edge.exchange(exchange),
        Choice::Routing(routing, _) => edge.routing(routing),
        Choice::Stream(name) => edge.name(name.text),
        Choice::Allow(ref warnings) => warnings.iter().copied().fold(edge, Edge::allow),
        _ => edge,
    }
}

fn parallelism(amount: Amount) -> Parallelism {
    match amount {
        Amount::Auto => Parallelism::Auto,
        _ => number(amount).into(),
    }
}

fn number(amount: Amount) -> Number {
    match amount {
        Amount::Known(value) => Number::Known(value),
        Amount::Auto | Amount::RunTime => Number::Unknown,
    }
}
