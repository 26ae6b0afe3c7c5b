//! Large input in a process with little memory.

use std::process::Command;

use crate::support::{Outcome, finish};

fn in_memory(mebibytes: u32, arguments: &[&str], source: &str) -> Outcome {
    let mut shell = Command::new("sh");
    let script = format!(r#"ulimit -v {} && exec "$@""#, mebibytes << 10);
    shell.args(["-c", &script, "sh", env!("CARGO_BIN_EXE_jobgraph")]);
    shell.args(arguments);
    finish(shell, source)
}

fn with_edges(vertices: &str, count: usize) -> String {
    format!("{vertices} {}", "A -[blocking]-> B;".repeat(count))
}

#[test]
fn a_simulation_that_does_not_fit_is_refused() {
    for consumer in [
        "1_000_000",
        "auto, min_parallelism = 1_000_000, max_parallelism = 1_000_000",
    ] {
        let vertices =
            format!("vertex A [parallelism = 1_000_000]; vertex B [parallelism = {consumer}];");
        let source = with_edges(&vertices, 250);
        let outcome = in_memory(2000, &["simulate", "-"], &source);
        outcome.fails(1, &["limit_exceeded", "250,000,000 groups"]);
    }
}

#[test]
fn a_simulation_takes_the_memory_that_the_manual_states() {
    let source = with_edges("job j [parallelism = 20_000]; vertex A; vertex B;", 100);
    in_memory(90, &["simulate", "-"], &source).done();
}

#[test]
fn blocking_edges_within_a_stage_take_little_memory_to_plan() {
    let vertices = "job j [parallelism = 100_000]; vertex A; vertex B [parallelism = 99_999]; \
        vertex C; A -> C; B -> C;";
    in_memory(200, &["plan", "-"], &with_edges(vertices, 250)).done();
}
