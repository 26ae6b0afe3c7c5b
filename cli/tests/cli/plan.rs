//! `jobgraph plan`.

use serde_json::{Value, json};

use crate::support::{ADAPTIVE, ETL, column, json, run};

#[test]
fn text_answers_first_and_then_gives_tables() {
    assert_eq!(
        run(&["plan", "-"], ETL).done(),
        "\
job etl: 4 vertices, 3 edges

  subtasks        8
  regions         4
  slots           1 needed
  network memory  17.6 MiB per slot
  one failure     restarts up to 6 of 8 subtasks (75%), if Source[0] fails; typically 2

vertex  parallelism  max
Source            2  128
Map               2  128
Reduce            2  128
Sink              2  128

edge            routing    exchange   groups
Source -> Map   rescale    pipelined       2
Map -> Reduce   rebalance  blocking        1
Reduce -> Sink  rescale    pipelined       2

regions  slots each  the first of them   its failure restarts
      2           1  Source[0], Map[0]                      6
      2           1  Reduce[0], Sink[0]                     2
"
    );
}

#[test]
fn like_regions_fold_even_when_they_are_not_neighbours() {
    let source = "vertex A [parallelism = 7000]; vertex B [parallelism = 29000]; A -> B;";
    let text = run(&["plan", "-"], source).done();
    let rows: Vec<_> = text
        .lines()
        .skip_while(|line| !line.starts_with("regions"))
        .skip(1)
        .collect();
    let counts: Vec<_> = rows
        .iter()
        .flat_map(|row| row.split_whitespace().next())
        .collect();
    assert_eq!(counts, ["1,000", "6,000"], "{text}");
}

#[test]
fn long_tables_are_cut_unless_all_is_given() {
    let vertices: String = (0..200).map(|n| format!("vertex v{n};")).collect();
    let edges: String = (1..200)
        .map(|n| format!("v{} -[blocking]-> v{n};", n - 1))
        .collect();
    let source = vertices + &edges;

    let short = run(&["plan", "-"], &source).done();
    assert!(
        short.lines().count() <= 40 && short.contains("and 192 more rows"),
        "{short}"
    );
    let full = run(&["plan", "-", "--all"], &source).done();
    assert!(
        full.contains("v198 -> v199") && full.contains("v199[0]") && !full.contains("more rows")
    );
}

#[test]
fn json_has_the_documented_keys() {
    let plan = json(&["plan", "-"], ETL);
    let map =
        json!({"name": "Map", "parallelism": 2, "max_parallelism": 128, "slot_group": "default"});
    assert_eq!(plan["vertices"][1], map);
    assert_eq!(
        plan["edges"][1],
        json!({
            "from": "Map", "to": "Reduce",
            "pattern": "all_to_all", "routing": "rebalance", "exchange": "blocking",
            "groups": [{"partitions": [0, 2], "consumers": [0, 2]}],
        })
    );
    assert_eq!(
        plan["logical_regions"],
        json!([["Source", "Map"], ["Reduce", "Sink"]])
    );
    assert_eq!(
        plan["regions"][0],
        json!({"subtasks": ["Source[0]", "Map[0]"], "slots": 1})
    );
    assert_eq!(
        plan["slot_groups"],
        json!([{"name": "default", "network_memory": 18_481_152}])
    );
    assert_eq!((&plan["min_slots"], plan.get("waves")), (&json!(1), None));
}

#[test]
fn what_depends_on_auto_is_null() {
    let plan = json(&["plan", "-"], ADAPTIVE);
    let undecided = [
        "/vertices/1/parallelism",
        "/edges/0/groups",
        "/regions",
        "/min_slots",
        "/slot_groups/0/network_memory",
    ];
    for path in undecided {
        assert_eq!(plan.pointer(path), Some(&Value::Null), "{path}");
    }
    assert_eq!(
        column(&plan["initial_regions"], "subtasks"),
        json!([["A[0]"], ["A[1]"]])
    );
    assert!(
        run(&["plan", "-"], ADAPTIVE)
            .done()
            .contains("3 to 6, as `auto` is decided for B")
    );
}

#[test]
fn set_overrides_a_parallelism() {
    let plan = json(&["plan", "-", "--set", "Map=200", "--set", "Sink=1"], ETL);
    assert_eq!(
        column(&plan["vertices"], "parallelism"),
        json!([2, 200, 2, 1])
    );
    run(&["plan", "-", "--set", "Mpa=3"], ETL).fails(1, &["did you mean `Map`?"]);
    run(&["plan", "-", "--set", "Map=2000000"], ETL).fails(1, &["limit"]);
    run(&["plan", "-", "--set", "Map"], ETL).fails(2, &["VERTEX=N"]);
}

#[test]
fn a_rust_file_needs_its_job_picked_and_its_numbers_supplied() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("main.rs");
    let rust = "fn main() {
        let a = job_graph! { job first; vertex A [parallelism = { cores }]; };
        let b = job_graph! { job second; vertex B; };
    }";
    std::fs::write(&path, rust).unwrap();
    let path = path.to_str().unwrap();

    assert_eq!(run(&["check", path], "").done(), "");
    run(&["plan", path], "").fails(1, &["`first`", "`second`", "--job"]);
    run(&["plan", path, "--job", "first"], "").fails(1, &["--set"]);
    let plan = json(&["plan", path, "--job", "first", "--set", "A=3"], "");
    assert_eq!(plan["vertices"][0]["parallelism"], 3);
}

#[test]
fn every_format_is_wired_to_its_view() {
    for (format, mark) in [
        ("dot", "digraph"),
        ("mermaid", "flowchart"),
        ("html", "<!doctype html>"),
        ("flink", "\"ship_strategy\": \"REBALANCE\""),
        ("jg", "vertex Reduce"),
    ] {
        assert!(
            run(&["plan", "-", "--format", format], ETL)
                .done()
                .contains(mark),
            "{format}"
        );
    }
    let subtasks = run(&["plan", "-", "--format", "dot", "--level", "subtask"], ETL).done();
    assert!(subtasks.contains("Reduce[1]"));
    run(&["plan", "-", "--level", "subtask"], ETL).fails(2, &["--format dot"]);
}
