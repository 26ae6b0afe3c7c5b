//! The pictures of a plan, as far as they can be checked without Graphviz or a browser.
//! `tests/browser/run` checks the rest.

mod formats;
mod page;
mod report;

use jobgraph::plan::ExecutionGraph;
use jobgraph::{Edge, JobGraph, Vertex};

const SMALL: &str = include_str!("../browser/graphs/small.jg");
const HUGE: &str = include_str!("../browser/graphs/huge.jg");

fn plan(source: &str) -> ExecutionGraph {
    jobgraph::parse(source).unwrap().expand().unwrap()
}

fn labelled(label: &str) -> ExecutionGraph {
    let mut graph = JobGraph::builder();
    graph.vertex(Vertex::new("A").label(label));
    graph.build().expand().unwrap()
}

fn with_edge_label(label: &str) -> ExecutionGraph {
    let mut graph = JobGraph::builder();
    let [from, to] = ["A", "B"].map(|name| graph.vertex(Vertex::new(name)));
    graph.edge(Edge::new(from, to).name("left").label(label));
    graph.build().expand().unwrap()
}

fn blocking_chain(vertices: usize, parallelism: u32) -> ExecutionGraph {
    let mut graph = JobGraph::builder();
    graph.parallelism(parallelism);
    let ids: Vec<_> = (0..vertices)
        .map(|n| graph.vertex(Vertex::new(format!("v{n}"))))
        .collect();
    for &[from, to] in ids.array_windows() {
        graph.edge(Edge::new(from, to).blocking());
    }
    graph.build().expand().unwrap()
}

#[track_caller]
fn assert_has(output: &str, parts: &[&str]) {
    for part in parts {
        assert!(output.contains(part), "`{part}` is not in:\n{output}");
    }
}
