//! One small graph for each mistake, and the one problem that it gives.

use crate::support::*;
use jobgraph_runtime::graph::*;

#[track_caller]
fn check(graph: JobGraph, expected: &[(Check, &str)]) {
    let problems = graph.check();
    let found: Vec<_> = problems
        .iter()
        .map(|problem| (problem.check(), problem.message()))
        .collect();
    assert_eq!(found, expected);
    let errors: Vec<_> = problems
        .iter()
        .filter(|problem| problem.is_error())
        .cloned()
        .collect();
    let refused = graph
        .expand()
        .err()
        .map_or(Vec::new(), |invalid| invalid.errors().to_vec());
    assert!(
        refused
            .iter()
            .filter(|error| error.check() != Check::UnknownNumber)
            .eq(&errors)
    );
}

fn with_slots(mut builder: JobGraphBuilder, slots: i32) -> JobGraph {
    builder.slots(slots);
    builder.build()
}

#[test]
fn names() {
    check(
        graph([], &[]),
        &[(Check::NoVertex, "the job has no vertex")],
    );
    check(
        graph([Vertex::new("word count")], &[]),
        &[(
            Check::InvalidName,
            "`word count` is not a valid name for a vertex",
        )],
    );
    check(
        graph(
            ["A", "B"].map(|name| Vertex::new(name).slot_group("self")),
            &["A B"],
        ),
        &[(
            Check::InvalidName,
            "`self` is not a valid name for a slot group",
        )],
    );
    check(
        graph(["A", "A"].map(Vertex::new), &[]),
        &[(Check::DuplicateVertex, "vertex `A` is declared twice")],
    );
    check(
        graph(["A", "B"].map(Vertex::new), &["A B", "A B as:A"]),
        &[(Check::DuplicateStream, "`B` has two inputs named `A`")],
    );
    check(graph(["A", "B"].map(Vertex::new), &["A B", "A B"]), &[]);
}

#[test]
fn an_id_from_another_graph() {
    let mut builder = builder([Vertex::new("A")], &[]);
    builder.edge(Edge::new(
        JobVertexId::from_index(0),
        JobVertexId::from_index(9),
    ));
    check(
        builder.build(),
        &[(
            Check::UnknownVertex,
            "edge `A -> ?` names a vertex that is not in this graph",
        )],
    );
}

#[test]
fn shapes() {
    let four = || ["A", "B", "C", "D"].map(Vertex::new);
    check(
        graph(four(), &["A B", "B C", "C B", "C D"]),
        &[(Check::Cycle, "the edges form a cycle: B -> C -> B")],
    );
    check(
        graph(four(), &["A B", "B A", "B C", "C D", "D B"]),
        &[
            (Check::Cycle, "the edges form a cycle: B -> C -> D -> B"),
            (Check::Cycle, "the edges form a cycle: A -> B -> A"),
        ],
    );
    check(
        graph([auto("A")], &["A A"]),
        &[(Check::SelfLoop, "`A` has an edge to itself")],
    );
    check(
        graph([fixed("A", 2), fixed("B", 3)], &["A B all_to_all forward"]),
        &[(
            Check::ContradictoryEdge,
            "edge `A -> B` cannot be both `all_to_all` and `forward`",
        )],
    );
}

#[test]
fn numbers() {
    check(
        graph([fixed("A", 0), fixed("B", 2)], &["A B forward"]),
        &[(
            Check::ZeroParallelism,
            "the `parallelism` of `A` is 0, but it must be at least 1",
        )],
    );
    check(
        with_slots(builder([fixed("A", 1)], &[]), -1),
        &[(
            Check::ZeroSetting,
            "the job's `slots` is -1, but it must be at least 1",
        )],
    );
    check(
        graph([fixed("A", 1 << 40)], &[]),
        &[(
            Check::LimitExceeded,
            "the `parallelism` of `A` is 1099511627776, but the limit is 1048576",
        )],
    );
}

#[test]
fn bounds() {
    let out_of_bounds = |graph, message| check(graph, &[(Check::ParallelismOutOfBounds, message)]);
    out_of_bounds(
        graph([fixed("A", 8).max_parallelism(4)], &[]),
        "`A` has parallelism 8, which is above its `max_parallelism` of 4",
    );
    out_of_bounds(
        graph(
            [fixed("A", 2), auto("B").min_parallelism(4)],
            &["A B forward"],
        ),
        "`B` has parallelism 2, which is below its `min_parallelism` of 4",
    );
    out_of_bounds(
        graph([auto("A").min_parallelism(8).max_parallelism(4)], &[]),
        "`A` has a `min_parallelism` of 8, which is above its `max_parallelism` of 4",
    );
    out_of_bounds(
        graph(
            [auto("A").min_parallelism(8), auto("B").max_parallelism(4)],
            &["A B forward"],
        ),
        "`A` has a `min_parallelism` of 8, which is above the `max_parallelism` of 4 on `B` in its forward group",
    );
    check(
        graph([fixed("A", 2).min_parallelism(4)], &[]),
        &[(
            Check::MinWithoutAuto,
            "`A` has a `min_parallelism`, but its parallelism is not `auto`",
        )],
    );
    check(
        graph(
            [fixed("A", 4), Vertex::new("B"), fixed("C", 2)],
            &["A B forward", "B C forward"],
        ),
        &[(
            Check::ForwardMismatch,
            "`forward` ties `C` to `A`, but their parallelisms are 2 and 4",
        )],
    );
}

#[test]
fn auto_needs_input_that_finishes_first() {
    let pipelined = graph([fixed("A", 2), auto("B")], &["A B"]);
    assert_eq!(
        pipelined.check()[0].help(),
        "make the edge `blocking`, or `forward` to take the parallelism of `A`"
    );
    check(
        pipelined,
        &[(
            Check::UndecidableAuto,
            "`B` is `auto`, but its input from `A` is pipelined",
        )],
    );
    check(
        graph(
            [fixed("A", 2), auto("B"), fixed("C", 2)],
            &["A C", "A B blocking", "B C blocking"],
        ),
        &[(
            Check::UndecidableAuto,
            "`B` is `auto`, but its input from `A` cannot finish before it starts",
        )],
    );

    let waiting = (
        Check::DecisionCycle,
        "`B` waits for the parallelism of `A`, which cannot be decided until `B` runs",
    );
    check(
        graph(
            [fixed("X", 1), auto("A"), auto("B")],
            &["X B", "X A blocking", "A B forward blocking"],
        ),
        &[waiting],
    );
    let edges = [
        "X B",
        "X A blocking",
        "A C forward blocking",
        "B C forward blocking",
    ];
    check(
        graph([fixed("X", 1), auto("A"), auto("B"), auto("C")], &edges),
        &[waiting],
    );
}

#[test]
fn colocation() {
    let pair =
        |a: Vertex, b: Vertex, edge| graph([a.colocate("pair"), b.colocate("pair")], &[edge]);
    let split = [(
        Check::ColocationAcrossRegions,
        "co-location group `pair` is split over regions",
    )];
    check(pair(fixed("A", 2), fixed("B", 2), "A B blocking"), &split);
    check(pair(fixed("A", 2), fixed("B", 4), "A B"), &split);
    check(pair(fixed("A", 2), fixed("B", 4), "A B hash"), &[]);
    check(pair(auto("A"), auto("B"), "A B forward"), &[]);
    check(
        pair(auto("A"), fixed("B", 4), "A B"),
        &[(
            Check::ColocationAcrossRegions,
            "co-location group `pair` may be split over regions",
        )],
    );
    check(
        pair(fixed("A", 2).slot_group("heavy"), fixed("B", 2), "A B"),
        &[(
            Check::ColocationAcrossSlotGroups,
            "co-location group `pair` is split over the slot groups `heavy` and `default`",
        )],
    );
}

#[test]
fn slots() {
    let job = || {
        builder(
            [fixed("A", 8), fixed("B", 8), fixed("C", 2)],
            &["A B", "B C hash"],
        )
    };
    check(with_slots(job(), 8), &[]);
    assert_eq!(
        with_slots(job(), 4).check()[0].help(),
        "make `B -> C` blocking, or raise `slots` to 8"
    );
    check(
        with_slots(job(), 4),
        &[(
            Check::NotEnoughSlots,
            "a region of `A`, `B` and `C` needs 8 slots, but the job has 4",
        )],
    );
}

#[test]
fn warnings_unless_allowed() {
    let cases = [
        (
            builder(["A", "B", "C"].map(Vertex::new), &["A B"]),
            Check::IsolatedVertex,
            "vertex `C` has no edge",
        ),
        (
            builder(
                ["A", "B", "C"].map(Vertex::new),
                &["A C", "A B blocking", "B C blocking"],
            ),
            Check::RegionCycle,
            "the regions of `A`, `B` and `C` wait for each other, so they were merged",
        ),
        (
            builder(
                [fixed("A", 4), Vertex::new("B"), Vertex::new("C")],
                &["A B hash", "B C forward"],
            ),
            Check::ImplicitSerial,
            "`B` runs at parallelism 1, but reads from `A`, which runs at 4",
        ),
    ];
    for (builder, kind, message) in cases {
        let warning = kind.warning().unwrap();
        check(builder.clone().build(), &[(kind, message)]);
        check(builder.clone().allow(warning).clone().build(), &[]);
        check(
            builder
                .clone()
                .update_vertex(JobVertexId::from_index(2), |vertex| vertex.allow(warning))
                .clone()
                .build(),
            &[],
        );
    }
}

#[test]
fn an_unknown_number_skips_only_the_checks_that_need_it() {
    let unknown = |name| Vertex::new(name).parallelism(Parallelism::Unknown);
    let undecided = with_slots(
        builder(
            [unknown("A").max_parallelism(2), fixed("B", 9)],
            &["A B hash"],
        ),
        1,
    );
    assert_eq!(
        undecided.expand().unwrap_err().errors()[0].message(),
        "the `parallelism` of `A` is not known until the program runs"
    );
    check(undecided, &[]);

    let vertices = [
        unknown("A").colocate("pair"),
        fixed("B", 2).colocate("pair"),
        fixed("C", 2),
    ];
    check(
        with_slots(builder(vertices, &["A B blocking", "B C hash"]), 1),
        &[
            (
                Check::ColocationAcrossRegions,
                "co-location group `pair` is split over regions",
            ),
            (
                Check::NotEnoughSlots,
                "a region of `B` and `C` needs 2 slots, but the job has 1",
            ),
        ],
    );
}

#[test]
fn a_cycle_does_not_hide_mistakes_elsewhere() {
    let vertices = [fixed("A", 1), auto("B"), fixed("C", 0), fixed("D", 1)];
    let kinds: Vec<_> = graph(vertices, &["A B hash", "C D", "D C"])
        .check()
        .iter()
        .map(Problem::check)
        .collect();
    assert_eq!(
        kinds,
        [Check::Cycle, Check::ZeroParallelism, Check::UndecidableAuto]
    );
}
