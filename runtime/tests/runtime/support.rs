//! Short ways to write graphs and to name their parts.

use jobgraph_runtime::graph::*;
use jobgraph_runtime::plan::*;
use jobgraph_runtime::scheduler::*;

pub fn fixed(name: &str, parallelism: i64) -> Vertex {
    Vertex::new(name).parallelism(parallelism)
}

pub fn auto(name: &str) -> Vertex {
    Vertex::new(name).parallelism(Parallelism::Auto)
}

/// Each edge is its source, its target and its settings, as in `"A B hash blocking"`.
pub fn builder(vertices: impl IntoIterator<Item = Vertex>, edges: &[&str]) -> JobGraphBuilder {
    let mut builder = JobGraph::builder();
    for vertex in vertices {
        builder.vertex(vertex);
    }
    let named = builder.clone().build();
    for edge in edges {
        let words: Vec<&str> = edge.split(' ').collect();
        let plain = Edge::new(id(&named, words[0]), id(&named, words[1]));
        builder.edge(
            words[2..]
                .iter()
                .fold(plain, |edge, word| with_word(edge, word)),
        );
    }
    builder
}

pub fn with_word(edge: Edge, word: &str) -> Edge {
    if let Some(&routing) = Routing::ALL
        .iter()
        .find(|routing| routing.keyword() == word)
    {
        edge.routing(routing)
    } else if let Some(&exchange) = Exchange::ALL
        .iter()
        .find(|exchange| exchange.keyword() == word)
    {
        edge.exchange(exchange)
    } else if let Some(&pattern) = Pattern::ALL
        .iter()
        .find(|pattern| pattern.keyword() == word)
    {
        edge.pattern(pattern)
    } else {
        edge.name(word.strip_prefix("as:").expect("an edge setting"))
    }
}

pub fn graph(vertices: impl IntoIterator<Item = Vertex>, edges: &[&str]) -> JobGraph {
    builder(vertices, edges).build()
}

pub fn plan(vertices: impl IntoIterator<Item = Vertex>, edges: &[&str]) -> ExecutionGraph {
    graph(vertices, edges).expand().unwrap()
}

pub fn id(graph: &JobGraph, name: &str) -> JobVertexId {
    graph.vertex_named(name).expect("a declared vertex").id()
}

pub fn edge(index: usize) -> JobEdgeId {
    JobEdgeId::from_index(index)
}

pub fn subtask(plan: &ExecutionGraph, name: &str, index: u32) -> ExecutionVertexId {
    ExecutionVertexId::new(id(plan.job_graph(), name), index)
}

pub fn region_names(plan: &ExecutionGraph) -> Vec<String> {
    plan.regions().map(|region| region.to_string()).collect()
}

pub fn run(plan: ExecutionGraph, sizes: &Sizes) -> Simulation {
    simulate(plan, SchedulerOptions::default(), sizes).unwrap()
}
