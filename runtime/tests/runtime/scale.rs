//! Graphs at the limits. A step that recursed or visited pairs would overflow or never end.

use crate::support::*;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::scheduler::*;

fn chain(length: usize, settings: impl Fn(Edge) -> Edge) -> JobGraphBuilder {
    let mut builder = JobGraph::builder();
    let ids: Vec<_> = (0..length)
        .map(|index| builder.vertex(Vertex::new(format!("v{index}"))))
        .collect();
    for ends in ids.windows(2) {
        builder.edge(settings(Edge::new(ends[0], ends[1])));
    }
    builder
}

#[test]
fn chains_grow_in_steps_of_ten() {
    for length in [1, 10, 100, 1000, 10_000, limits::VERTICES] {
        for (exchange, waves) in [(Exchange::Pipelined, 1), (Exchange::Blocking, length)] {
            let plan = chain(length, |edge| edge.exchange(exchange))
                .build()
                .expand()
                .unwrap();
            assert_eq!(
                plan.restart_set(subtask(&plan, "v0", 0), &[])
                    .unwrap()
                    .subtask_count() as usize,
                length
            );
            assert_eq!(run(plan, &Sizes::default()).waves().len(), waves);
        }
    }
}

#[test]
fn the_widest_all_to_all_edge_is_one_group() {
    let width = limits::PARALLELISM;
    let plan = plan(
        [fixed("A", width.into()), fixed("B", width.into())],
        &["A B all_to_all blocking"],
    );
    let lost = [subtask(&plan, "A", 7)];
    assert_eq!(
        plan.restart_set(subtask(&plan, "B", 0), &lost)
            .unwrap()
            .subtask_count(),
        width + 1
    );
    assert_eq!(
        run(plan, &Sizes::default())
            .waves()
            .map(|wave| wave.released.len())
            .collect::<Vec<_>>(),
        [0, 1]
    );
}

#[test]
fn the_restart_summary_of_a_large_graph_is_a_sample() {
    let plan = plan(
        [fixed("A", 10_000), fixed("B", 30_000)],
        &["A B all_to_all blocking"],
    );
    let summary = plan.restart_summary().unwrap();
    assert_eq!(
        (summary.largest, summary.typical, summary.exact),
        (30_001, 1, false)
    );
}

#[test]
fn a_long_cycle_is_printed_short() {
    let mut builder = chain(10_000, |edge| edge);
    builder.edge(Edge::new(
        JobVertexId::from_index(9999),
        JobVertexId::from_index(0),
    ));
    let expected = "the edges form a cycle: v0 -> v1 -> v2 -> v3 -> v4 -> v5 -> v6 -> v7 -> (9988 more) -> v9996 -> v9997 -> v9998 -> v9999 -> v0";
    assert_eq!(
        builder
            .build()
            .check()
            .iter()
            .map(Problem::message)
            .collect::<Vec<_>>(),
        [expected]
    );
}

#[test]
fn each_limit_is_named() {
    let first_error = |builder: JobGraphBuilder| {
        builder.build().expand().unwrap_err().errors()[0]
            .message()
            .to_owned()
    };
    let wide = |mut builder: JobGraphBuilder| {
        builder.parallelism(limits::PARALLELISM);
        builder
    };
    let parallel_edges = |count| {
        let mut builder = chain(2, |edge| edge);
        for _ in 1..count {
            builder.edge(Edge::new(
                JobVertexId::from_index(0),
                JobVertexId::from_index(1),
            ));
        }
        builder
    };
    assert_eq!(
        first_error(chain(100_001, |edge| edge)),
        "the job has 100001 vertices, but the limit is 100000"
    );
    assert_eq!(
        first_error(parallel_edges(1_000_001)),
        "the job has 1000001 edges, but the limit is 1000000"
    );
    assert_eq!(
        first_error(wide(chain(17, |edge| edge))),
        "the job has 17825792 subtasks, but the limit is 16777216"
    );
    assert_eq!(
        first_error(wide(parallel_edges(257))),
        "the job has 269484032 edge ends, but the limit is 268435456"
    );
    assert!(wide(chain(16, |edge| edge)).build().check().is_empty());
}

#[test]
fn parallel_edges_add_nothing_to_a_restart_search() {
    let plan = plan(
        [fixed("A", 10_000), fixed("B", 10_000)],
        &["A B blocking"; 250],
    );
    let summary = plan.restart_summary().unwrap();
    assert_eq!((summary.largest, summary.exact), (2, true));
}
