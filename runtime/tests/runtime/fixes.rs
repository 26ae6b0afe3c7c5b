//! On random faulty graphs, every problem is well formed, and its fix makes it go away.

use crate::random::{acyclic, pick};
use crate::support::with_word;
use fastrand::Rng;
use jobgraph_runtime::graph::*;
use jobgraph_runtime::scheduler::*;
use std::collections::BTreeSet;

#[test]
fn each_fix_removes_its_problem_and_the_fixed_graph_runs() {
    let mut seen = BTreeSet::new();
    for seed in 0..2500 {
        let mut graph = faulty_graph(&mut Rng::with_seed(seed));
        for round in 0.. {
            let Some(problem) = graph.check().into_iter().next() else {
                break;
            };
            assert!(
                round < 50,
                "seed {seed} keeps having problems, such as: {problem}"
            );
            assert!(
                !problem.primary().text.is_empty() && !problem.fix().is_empty(),
                "seed {seed}: {problem}"
            );
            seen.insert(problem.check());

            let fixed = apply(&graph, problem.fix());
            let removes = matches!(problem.fix(), [Edit::Remove(_)]);
            assert!(
                removes || !fixed.check().contains(&problem),
                "seed {seed}: {problem}"
            );
            graph = fixed;
        }
        let run = simulate(
            graph.expand().unwrap(),
            SchedulerOptions::default(),
            &Sizes::default(),
        );
        assert!(
            run.is_ok() || graph.is_dynamic() && graph.slots().is_some(),
            "seed {seed}"
        );
    }
    let without_fix = [
        Check::NoVertex,
        Check::DuplicateVertex,
        Check::DuplicateStream,
        Check::UnknownVertex,
        Check::UnknownNumber,
    ];
    seen.extend(without_fix);
    assert_eq!(seen, Check::ALL.iter().copied().collect());
}

fn faulty_graph(rng: &mut Rng) -> JobGraph {
    let number = |rng: &mut Rng| {
        if rng.u8(..30) == 0 {
            pick(rng, &[0, -1])
        } else {
            rng.i64(1..7)
        }
    };
    let mut builder = acyclic(rng, Routing::ALL, |rng, mut vertex| {
        for _ in 0..2 {
            vertex = match rng.u8(..16) {
                0..5 => vertex.parallelism(number(rng)),
                5..9 => vertex.parallelism(Parallelism::Auto),
                9 => vertex.min_parallelism(number(rng)),
                10 => vertex.max_parallelism(number(rng)),
                11 => vertex.colocate(pick(rng, &["pair", "pair", "no name"])),
                12 if rng.u8(..10) == 0 => vertex.max_parallelism(1 << 30),
                _ => vertex,
            };
        }
        vertex
    });
    if rng.u8(..3) == 0 {
        builder.slots(number(rng));
    }
    if rng.u8(..8) == 0 {
        let [source, target] = [(); 2].map(|()| JobVertexId::from_index(rng.usize(..2)));
        builder.edge(
            Edge::new(source, target)
                .routing(pick(rng, Routing::ALL))
                .pattern(pick(rng, Pattern::ALL)),
        );
    }
    builder.build()
}

/// Writes the graph anew, as a front end would after editing its source.
fn apply(graph: &JobGraph, fix: &[Edit]) -> JobGraph {
    let value = |at: Item, key: Setting, stated: Option<String>| {
        fix.iter().fold(stated, |current, edit| match edit {
            Edit::Set {
                item,
                setting,
                value,
            } if (*item, *setting) == (at, key) => Some(value.clone()),
            Edit::Unset { item, setting } if (*item, *setting) == (at, key) => None,
            _ => current,
        })
    };
    let digits = |number: Option<Number>| {
        number.map(|number| {
            if let Number::Known(value) = number {
                value.to_string()
            } else {
                unreachable!()
            }
        })
    };
    let integer = |text: String| text.parse::<i128>().unwrap();

    let mut builder = JobGraph::builder();
    if let Some(slots) = value(Item::Job, Setting::Slots, digits(graph.stated_slots())) {
        builder.slots(integer(slots));
    }
    let mut ids = Vec::new();
    for old in graph.vertices() {
        let item = Item::Vertex(old.id());
        let parallelism = old.stated_parallelism().map(|stated| {
            if let Parallelism::Fixed(value) = stated {
                value.to_string()
            } else {
                "auto".to_owned()
            }
        });
        let mut new = Vertex::new(old.name());
        new = value(item, Setting::Parallelism, parallelism)
            .into_iter()
            .fold(new, |new, text| {
                new.parallelism(text.parse().map_or(Parallelism::Auto, Parallelism::Fixed))
            });
        new = value(
            item,
            Setting::MinParallelism,
            digits(old.stated_min_parallelism()),
        )
        .map(integer)
        .into_iter()
        .fold(new, Vertex::min_parallelism);
        new = value(
            item,
            Setting::MaxParallelism,
            digits(old.stated_max_parallelism()),
        )
        .map(integer)
        .into_iter()
        .fold(new, Vertex::max_parallelism);
        new = value(
            item,
            Setting::SlotGroup,
            old.stated_slot_group().map(String::from),
        )
        .into_iter()
        .fold(new, Vertex::slot_group);
        new = value(
            item,
            Setting::Colocate,
            old.colocation_group().map(String::from),
        )
        .into_iter()
        .fold(new, Vertex::colocate);
        ids.push((!fix.contains(&Edit::Remove(item))).then(|| builder.vertex(new)));
    }
    for old in graph
        .edges()
        .filter(|old| !fix.contains(&Edit::Remove(Item::Edge(old.id()))))
    {
        let item = Item::Edge(old.id());
        let words = [
            value(
                item,
                Setting::Pattern,
                old.stated_pattern().map(|pattern| pattern.to_string()),
            ),
            value(
                item,
                Setting::Routing,
                old.stated_routing().map(|routing| routing.to_string()),
            ),
            value(
                item,
                Setting::Exchange,
                old.stated_exchange().map(|exchange| exchange.to_string()),
            ),
        ];
        let [source, target] =
            [old.source(), old.target()].map(|end| ids[end.id().index()].unwrap());
        builder.edge(
            words
                .iter()
                .flatten()
                .fold(Edge::new(source, target), |edge, word| {
                    with_word(edge, word)
                }),
        );
    }
    builder.build()
}
