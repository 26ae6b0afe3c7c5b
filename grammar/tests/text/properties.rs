//! Seeded properties of the printer and the parser.

use crate::{check, fixed};
use fastrand::Rng;
use jobgraph_grammar::{Severity, parse, print};
use jobgraph_runtime::graph::*;

const NAMES: [&str; 9] = [
    "Map", "vertex", "job", "auto", "type", "as", "größe", "_1", "hash",
];
const LABELS: [&str; 5] = [
    "",
    "one\n\ntwo",
    " /* vertex x;",
    "/ \"é\" */",
    "\tindented",
];

#[test]
fn a_printed_graph_parses_back() {
    let valid: Vec<_> = (0..600).map(random_graph).filter(is_valid).collect();
    assert!(valid.len() > 150, "only {} graphs are valid", valid.len());
    for graph in valid {
        let text = print(&graph);
        assert_eq!(parse(&text).unwrap(), graph, "{text}");
    }
}

#[test]
fn text_and_builder_give_the_same_errors() {
    for graph in (0..600).map(random_graph).filter(|graph| !is_valid(graph)) {
        let errors = graph.check().into_iter().filter(Problem::is_error);
        let mut expected: Vec<_> = errors.map(|error| error.message().to_owned()).collect();
        let diagnostics = check("a.jg", &print(&graph));
        let mut found: Vec<_> = diagnostics.iter().map(|error| error.message()).collect();
        expected.sort_unstable();
        found.sort_unstable();
        assert_eq!(found, expected, "{}", print(&graph));
    }
}

#[test]
fn a_fix_removes_its_problem() {
    let mut fixes = 0;
    for text in (0..400).map(|seed| print(&random_graph(seed))) {
        for diagnostic in check("a.jg", &text)
            .iter()
            .filter(|found| !found.fix().is_empty())
        {
            let count = |text: &str| {
                let diagnostics = check("a.jg", text);
                diagnostics
                    .iter()
                    .filter(|found| found.message() == diagnostic.message())
                    .count()
            };
            let fixed = fixed(&text, diagnostic);
            assert!(
                count(&fixed) < count(&text),
                "{diagnostic}\n{text}\n{fixed}"
            );
            fixes += 1;
        }
    }
    assert!(fixes > 100, "only {fixes} fixes were tried");
}

#[test]
fn mutated_sources_are_diagnosed() {
    const PIECES: [&str; 22] = [
        "[", "]", "(", ")", "{", "}", ";", ",", "=", "-", "->", "\"", "'", "/*", "*/", "//", "r#",
        "vertex ", "\r", "é", "0", "\u{2028}",
    ];
    for seed in 0..1500 {
        let mut rng = Rng::with_seed(seed);
        let mut text = print(&random_graph(seed));
        for _ in 0..rng.usize(1..4) {
            let start = text.floor_char_boundary(rng.usize(..=text.len()));
            let end = text.floor_char_boundary(start + rng.usize(..4));
            text.replace_range(
                start..end,
                rng.choice(PIECES).filter(|_| rng.bool()).unwrap_or(""),
            );
        }
        let diagnostics = check("a.jg", &text);
        let has_errors = diagnostics
            .iter()
            .any(|found| found.severity() == Severity::Error);
        assert_eq!(parse(&text).is_err(), has_errors, "{text}");
        for diagnostic in diagnostics
            .iter()
            .chain(&check("a.rs", &format!("job_graph!{{{text}}}")))
        {
            assert!(!diagnostic.help().is_empty(), "{text}");
            assert!(diagnostic.to_string().contains(diagnostic.name()), "{text}");
        }
    }
}

fn is_valid(graph: &JobGraph) -> bool {
    !graph.check().iter().any(Problem::is_error)
}

/// A graph with any of the settings. Many break a rule.
fn random_graph(seed: u64) -> JobGraph {
    let rng = &mut Rng::with_seed(seed);
    let mut graph = JobGraph::builder();
    if rng.bool() {
        graph.name(pick(rng, &NAMES));
        let graph = maybe(rng, &mut graph, |rng, graph| {
            graph.parallelism(parallelism(rng))
        });
        let graph = maybe(rng, graph, |rng, graph| graph.slots(rng.u32(1..40)));
        let graph = maybe(rng, graph, |rng, graph| {
            graph.bytes_per_task(rng.u64(1..9) << rng.u32(..50))
        });
        maybe(rng, graph, |rng, graph| {
            graph.allow(pick(rng, Warning::ALL))
        });
    }
    let mut names = NAMES;
    rng.shuffle(&mut names);
    let names = &names[..rng.usize(2..6)];
    let ids: Vec<_> = names
        .iter()
        .map(|name| graph.vertex(random_vertex(rng, name)))
        .collect();
    for _ in 0..rng.usize(..6) {
        let target = rng.usize(1..ids.len());
        let source = if rng.u8(..20) == 0 {
            rng.usize(..ids.len())
        } else {
            rng.usize(..target)
        };
        graph.edge(random_edge(rng, Edge::new(ids[source], ids[target])));
    }
    graph.build()
}

fn random_vertex(rng: &mut Rng, name: &str) -> Vertex {
    let vertex = maybe(rng, Vertex::new(name), |rng, vertex| {
        vertex.label(pick(rng, &LABELS))
    });
    let vertex = maybe(rng, vertex, |rng, vertex| match parallelism(rng) {
        Parallelism::Auto => vertex
            .parallelism(Parallelism::Auto)
            .min_parallelism(rng.u32(1..4)),
        fixed => vertex.parallelism(fixed),
    });
    let vertex = maybe(rng, vertex, |rng, vertex| {
        vertex.max_parallelism(rng.u32(1..64))
    });
    let vertex = maybe(rng, vertex, |rng, vertex| {
        vertex.slot_group(pick(rng, &NAMES))
    });
    let vertex = maybe(rng, vertex, |rng, vertex| {
        vertex.colocate(pick(rng, &NAMES))
    });
    maybe(rng, vertex, |rng, vertex| {
        vertex.allow(pick(rng, Warning::ALL))
    })
}

fn random_edge(rng: &mut Rng, edge: Edge) -> Edge {
    let edge = maybe(rng, edge, |rng, edge| edge.pattern(pick(rng, Pattern::ALL)));
    let edge = maybe(rng, edge, |rng, edge| {
        edge.exchange(pick(rng, Exchange::ALL))
    });
    let edge = maybe(rng, edge, |rng, edge| edge.routing(pick(rng, Routing::ALL)));
    let edge = maybe(rng, edge, |rng, edge| edge.name(pick(rng, &NAMES)));
    maybe(rng, edge, |rng, edge| edge.allow(pick(rng, Warning::ALL)))
}

fn parallelism(rng: &mut Rng) -> Parallelism {
    if rng.u8(..4) == 0 {
        Parallelism::Auto
    } else {
        rng.u32(1..9).into()
    }
}

fn maybe<T>(rng: &mut Rng, value: T, change: impl FnOnce(&mut Rng, T) -> T) -> T {
    if rng.u8(..3) == 0 {
        change(rng, value)
    } else {
        value
    }
}

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}
