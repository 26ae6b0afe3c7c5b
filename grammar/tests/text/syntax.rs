//! The edges of what is valid.

use jobgraph_grammar::{parse, print};
use jobgraph_runtime::graph::{Edge, JobGraph, Vertex};

#[track_caller]
fn same(odd: &str, plain: &str) {
    assert_eq!(parse(odd).unwrap(), parse(plain).unwrap());
}

#[test]
fn statements_come_in_any_order_and_the_last_needs_no_semicolon() {
    same(
        "A -> B;; vertex A; vertex B; job j",
        "job j; vertex A; vertex B; A -> B;",
    );
}

#[test]
fn an_arrow_between_lists_is_an_edge_for_each_pair() {
    for (lists, plain) in [
        ("A, B -[hash]-> C", "A -[hash]-> C; B -[hash]-> C"),
        ("A -[as x]-> B, C", "A -[as x]-> B; A -[as x]-> C"),
        ("A,B->C,D", "A -> C; A -> D; B -> C; B -> D"),
        ("A, B -> C -> D, E", "A -> C; B -> C; C -> D; C -> E"),
        ("A -> B, /* and */ C", "A -> B; A -> C"),
        ("vertex, job -> A", "vertex -> A; job -> A"),
    ] {
        let vertices =
            "vertex A; vertex B; vertex C; vertex D; vertex E; vertex vertex; vertex job;";
        let graph = parse(&format!("{vertices}{lists}")).unwrap();
        assert_eq!(graph, parse(&format!("{vertices}{plain}")).unwrap());
        assert_eq!(parse(&print(&graph)).unwrap(), graph);
    }
}

#[test]
fn lists_cannot_multiply_past_the_limit_of_edges() {
    let list = |prefix| Vec::from_iter((0..20_000).map(|n| format!("{prefix}{n}"))).join(",");
    let error = parse(&format!("{} -> {};", list('a'), list('b'))).unwrap_err();
    assert_eq!(crate::names(error.diagnostics()), ["limit_exceeded"]);
}

#[test]
fn no_word_of_the_language_is_reserved() {
    let text = "job job; vertex vertex; vertex job; vertex auto [slot_group = auto];
                vertex -> job -[as hash]-> auto; job -> auto;";
    let graph = parse(text).unwrap();
    let edges: Vec<_> = graph.edges().map(|edge| edge.to_string()).collect();
    assert_eq!(
        edges,
        ["vertex -> job", "job -> auto as hash", "job -> auto"]
    );
}

#[test]
fn raw_names_lose_their_prefix() {
    same(
        "vertex A; vertex B; A -[r#as x]-> B;",
        "vertex A; vertex B; A -[as x]-> B;",
    );
    same(
        "vertex r#A; vertex r#type; A -> r#type;",
        "vertex A; vertex r#type; r#A -> r#type;",
    );
    assert!(
        parse("vertex r#type;")
            .unwrap()
            .vertex_named("type")
            .is_some()
    );
}

#[test]
fn settings_ignore_case_and_take_a_trailing_comma() {
    same(
        "vertex A [PARALLELISM = Auto, Allow(Implicit_Serial,),]; vertex B []; A -[ALL_TO_ALL, AS x,]-> B;",
        "vertex A [parallelism = auto, allow(implicit_serial)]; vertex B; A -[all_to_all, as x]-> B;",
    );
}

#[test]
fn sizes_take_units_with_or_without_a_space() {
    for size in [
        "1_048_576",
        "1048576B",
        "1024 KiB",
        "1MiB",
        "1 mib",
        "1_ /* one */ MiB",
    ] {
        let graph = parse(&format!("job j [bytes_per_task = {size}]; vertex A;")).unwrap();
        assert_eq!(graph.bytes_per_task(), 1 << 20, "{size}");
    }
    let graph = parse("job j [bytes_per_task = 2 TiB]; vertex A;").unwrap();
    assert_eq!(graph.bytes_per_task(), 2 << 40);
}

#[test]
fn comments_and_spaces_go_between_any_tokens() {
    same(
        "//! inner\nvertex/**/A[/// doc\nparallelism/* a /* b */ ; */=2];vertex B;A - [ hash ] ->B// end",
        "vertex A [parallelism = 2]; vertex B; A -[hash]-> B;",
    );
}

#[test]
fn doc_comments_are_labels() {
    let label = |text: &str| {
        let graph = parse(&format!("{text}\nvertex A;")).unwrap();
        graph.vertex_named("A").unwrap().label().map(str::to_owned)
    };
    assert_eq!(label("/// one\n///\n///  two").unwrap(), "one\n\n two");
    assert_eq!(label("/**\n * one\n * two\n */").unwrap(), "one\ntwo");
    assert_eq!(label("//// rule\n/***/ /**/ // plain"), None);
}

#[test]
fn names_that_are_no_identifiers_print_as_distinct_ones() {
    let mut graph = JobGraph::builder();
    graph.name("my job");
    let ids = ["Sink: out", "Sink_out", "1", "self"].map(|name| graph.vertex(Vertex::new(name)));
    graph.edge(Edge::new(ids[0], ids[1]));
    let parsed = parse(&print(&graph.build())).unwrap();
    let names: Vec<_> = parsed
        .vertices()
        .map(|vertex| (vertex.name(), vertex.label()))
        .collect();
    assert_eq!(parsed.name(), Some("my_job"));
    assert_eq!(
        names,
        [
            ("Sink_out_0", Some("Sink: out")),
            ("Sink_out", None),
            ("_1", Some("1")),
            ("_self", Some("self"))
        ],
    );
}
