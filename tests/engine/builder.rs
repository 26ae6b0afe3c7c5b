//! Mistakes that only the builder lets through to `run`.

use jobgraph::prelude::*;
use jobgraph::{Edge, JobBuilder, JobEdgeId, JobGraph, JobVertexId, Routing, SinkResult, Vertex};

const A: JobVertexId = JobVertexId::from_index(0);
const B: JobVertexId = JobVertexId::from_index(1);
const EDGE: JobEdgeId = JobEdgeId::from_index(0);

/// The error for `a -[rebalance, blocking]-> b` with these bodies.
fn refusal(
    bodies: impl FnOnce(&mut JobBuilder<'static>) -> SinkResult<'static, Vec<u8>>,
) -> String {
    let mut shape = JobGraph::builder();
    let [a, b] = ["a", "b"].map(|name| shape.vertex(Vertex::new(name)));
    shape.edge(Edge::new(a, b).routing(Routing::Rebalance).blocking());
    let mut job = JobBuilder::new(shape.build());
    let result = bodies(&mut job);
    job.build(result).run().unwrap_err().to_string()
}

#[test]
fn a_missing_or_second_body() {
    assert_eq!(
        refusal(|job| job.sink(B, from_iter([1]).collect())),
        "vertex `a` has no body"
    );
    let message = refusal(|job| {
        _ = job.sink(A, from_iter([1]).collect());
        job.sink(A, from_iter([1]).collect())
    });
    assert_eq!(message, "vertex `a` has two bodies");
}

#[test]
fn a_vertex_of_another_graph() {
    let message = refusal(|job| job.sink(JobVertexId::from_index(7), from_iter([1]).collect()));
    assert_eq!(message, "a body's vertex is not of this graph");
}

#[test]
fn an_edge_that_is_not_read() {
    let message = refusal(|job| {
        _ = job.vertex(A, from_iter([1])).connect(EDGE);
        job.sink(B, from_iter([1]).collect())
    });
    assert!(
        message.starts_with("the body of `b` does not read the edge"),
        "{message}"
    );
}

#[test]
fn an_edge_that_is_taken_twice() {
    let message = refusal(|job| {
        let output = job.vertex(A, from_iter([1]));
        let both = output.tee().connect(EDGE).union(output.connect(EDGE));
        job.sink(B, both.collect())
    });
    assert!(message.contains("takes an edge twice"), "{message}");
}

#[test]
fn the_wrong_routing() {
    let message = refusal(|job| {
        let stream = job.vertex(A, from_iter([1])).broadcast(EDGE);
        job.sink(B, stream.collect())
    });
    assert!(
        message.ends_with("is `rebalance`, so `broadcast` cannot take it"),
        "{message}"
    );
}

#[test]
fn an_unbounded_stream_on_a_blocking_edge() {
    let message = refusal(|job| {
        let stream = job
            .vertex(A, generate(|_, _| std::iter::repeat(1)).unbounded())
            .connect(EDGE);
        job.sink(B, stream.collect())
    });
    assert!(
        message.contains("waits for the end of a stream that has none"),
        "{message}"
    );
}

#[test]
fn a_hook_for_an_unknown_vertex() {
    let job = job_graph! { vertex a = from_iter([1]).collect(); };
    let error = job.before("b", || Ok(())).run().unwrap_err();
    assert_eq!(
        error.to_string(),
        "a hook is for `b`, but there is no such vertex"
    );
}
