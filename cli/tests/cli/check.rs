//! `jobgraph check`.

use serde_json::{Value, json};

use crate::support::{ETL, column, json, run};

const TYPO: &str = "vertex Map;\nvertex Sink;\nMpa -> Sink;\n";

#[test]
fn a_clean_graph_prints_nothing() {
    let outcome = run(&["check", "-"], ETL);
    assert_eq!(
        (outcome.status, &*outcome.stdout, &*outcome.stderr),
        (0, "", "")
    );
    assert_eq!(json(&["check", "-"], ETL), json!({"diagnostics": []}));
}

#[test]
fn an_error_shows_its_source_line() {
    run(&["check", "-"], TYPO).fails(1, &["<stdin>:3:1", "Mpa -> Sink;", "did you mean `Map`?"]);
}

#[test]
fn a_graph_in_braces_is_not_taken_for_json() {
    run(&["check", "-"], "{ vertex A; }").fails(1, &["{ vertex A; }"]);
}

#[test]
fn a_warning_goes_to_standard_error_and_fails_nothing() {
    for command in ["check", "plan", "simulate"] {
        let outcome = run(&[command, "-"], format!("{ETL}vertex Alone;"));
        outcome.says(&["isolated_vertex"]);
        assert!(!outcome.done().contains("isolated_vertex"));
    }
}

#[test]
fn json_gives_editors_the_name_message_position_and_fix() {
    let outcome = run(&["check", "-", "--format", "json"], TYPO);
    assert_eq!((outcome.status, &*outcome.stderr), (1, ""));
    let report: Value = outcome.stdout.parse().unwrap();
    let error = &report["diagnostics"][0];
    let fields = [
        "name",
        "severity",
        "file",
        "line",
        "column",
        "end_line",
        "end_column",
    ];
    assert_eq!(
        json!(fields.map(|field| &error[field])),
        json!(["unknown_vertex", "error", "<stdin>", 3, 1, 3, 4])
    );
    assert!(error["message"].as_str().unwrap().contains("`Mpa`"));
    let fix =
        json!([{"line": 3, "column": 1, "end_line": 3, "end_column": 4, "replacement": "Map"}]);
    assert_eq!(error["fix"], fix);
}

#[test]
fn every_file_is_checked_whatever_the_others_hold() {
    let files = [
        "missing.jg",
        "flink-plans/wordcount_streaming.stream.json",
        "-",
    ];
    let outcome = run(&[&["check", "--format", "json"], &files[..]].concat(), TYPO);
    let report: Value = outcome.stdout.parse().unwrap();
    let names = json!(["unreadable_file", "invalid_flink_plan", "unknown_vertex"]);
    assert_eq!(
        (outcome.status, column(&report["diagnostics"], "name")),
        (1, names)
    );
}

#[test]
fn lists_of_vertices_are_edges() {
    let lists = "vertex a; vertex b; vertex c; vertex d; vertex e; a, b -[hash]-> c -> d, e;";
    let plain = lists.replace(
        "a, b -[hash]-> c -> d, e",
        "a -[hash]-> c; b -[hash]-> c -> d; c -> e",
    );
    assert_eq!(json(&["plan", "-"], lists), json(&["plan", "-"], plain));
}

#[test]
fn the_missing_edge_of_a_join_is_named_in_a_rust_file() {
    let program = "fn main() { job_graph! {
        vertex a = read_csv(orders);
        vertex b = read_csv(customers);
        vertex c = a.join(b).collect();
        a -[hash]-> c;
    }; }";
    run(&["check", "-"], program).fails(1, &["<stdin>:4:27", "add the edge `b -[hash]-> c;`"]);
}
