//! `jobgraph simulate`, and its sizes.

use serde_json::json;

use crate::support::{ADAPTIVE, ETL, column, json, run};

const TWO_EDGES: &str = "
    job two [bytes_per_task = 10];
    vertex A;
    vertex B [parallelism = auto, max_parallelism = 4];
    A -[hash, blocking, as left]-> B;
    A -[broadcast, blocking, as right]-> B;";

#[test]
fn waves_say_what_starts_and_what_is_released() {
    assert_eq!(
        json(&["simulate", "-"], ETL)["waves"],
        json!([
            {"started": ["Source[0..2]", "Map[0..2]"], "released": []},
            {"started": ["Reduce[0..2]", "Sink[0..2]"], "released": [{"edge": 1, "partitions": [0, 2]}]},
        ])
    );
}

#[test]
fn fewer_slots_make_more_waves_which_fold() {
    let text = run(&["simulate", "-", "--slots", "1", "--set", "job=100"], ETL).done();
    let waves = "
      wave  slots  starts                        releases
  1 to 100      1  Source[0..100], Map[0..100]
101 to 200      1  Reduce[0..100], Sink[0..100]  Map[0..100] -> Reduce
";
    assert!(text.ends_with(waves), "{text}");
}

#[test]
fn too_few_slots_are_an_error() {
    let source = "vertex A [parallelism = 4]; vertex B [parallelism = 2]; A -[hash]-> B;";
    run(&["simulate", "-", "--slots", "3"], source).fails(1, &["`A`", "4 slots", "blocking"]);
    run(&["simulate", "-", "--slots", "0"], source).fails(2, &["--slots"]);
}

#[test]
fn a_decision_comes_with_its_reason() {
    let arguments = ["simulate", "-", "--sizes", r#"{"A->B": [100, 20, 30, 90]}"#];
    let plan = json(&arguments, ADAPTIVE);
    assert_eq!(plan["edges"][0]["reads"], json!([[0, 1], [1, 3], [3, 4]]));
    assert_eq!(
        plan["vertices"][1]["decision"],
        json!({"leader": "B", "bytes": 240, "wanted": 3, "limit": null})
    );

    let text = run(&arguments, ADAPTIVE).done();
    assert!(
        text.contains("240 B of input packs into 3 ranges at 100 B a task  0..1, 1..3, 3..4"),
        "{text}"
    );
    assert!(
        run(&["simulate", "-"], ADAPTIVE)
            .done()
            .contains("`--sizes` gives it no input")
    );
}

#[test]
fn sizes_read_the_same_however_they_are_saved() {
    let folder = tempfile::tempdir().unwrap();
    let path = folder.path().join("sizes.json");
    for sizes in [
        r#"{"A->B": 200}"#,
        "\u{feff}{\r\n\t\" A -> B \": 2e2\r\n}",
        r#"{"A->B": [50, 50.0, 50, 50]}"#,
    ] {
        std::fs::write(&path, sizes).unwrap();
        let plan = json(
            &["simulate", "-", "--sizes", path.to_str().unwrap()],
            ADAPTIVE,
        );
        assert_eq!(plan["vertices"][1]["parallelism"], 2, "{sizes}");
    }
}

#[test]
fn two_edges_between_one_pair_go_by_their_names() {
    let sizes = r#"{"A->B as left": 20, "A->B as right": [1000]}"#;
    let plan = json(&["simulate", "-", "--sizes", sizes], TWO_EDGES);
    assert_eq!(
        column(&plan["edges"], "reads"),
        json!([[[0, 2], [2, 4]], [[0, 1], [0, 1]]])
    );
    run(&["simulate", "-", "--sizes", r#"{"A->B": 1}"#], TWO_EDGES).fails(1, &["any of 2 edges"]);
}

#[test]
fn an_auto_source_takes_its_number_of_splits() {
    let plan = json(
        &["simulate", "-", "--sizes", r#"{"Files": 5}"#],
        "vertex Files [parallelism = auto];",
    );
    assert_eq!(plan["vertices"][0]["parallelism"], 5);
}

#[test]
fn bad_sizes_name_their_cause() {
    for (sizes, cause) in [
        (r#"{"A->b": 1}"#, "did you mean `A->B`?"),
        (r#"{"A->B as left": 1}"#, "unknown edge"),
        (r#"{"A->B": 1, "A->B": 2}"#, "two sizes"),
        (r#"{"A->B": -1}"#, "whole number"),
        (r#"{"A->B": 1.5}"#, "whole number"),
        (r#"{"A->B": 1e30}"#, "whole number"),
        (r#"{"A->B": "1 GiB"}"#, "no unit"),
        (r#"{"A->B": [1, 2]}"#, "4 subpartitions"),
        (r#"{"A->B": 1,}"#, "trailing comma"),
        ("missing.json", "cannot read `missing.json`"),
    ] {
        run(&["simulate", "-", "--sizes", sizes], ADAPTIVE).fails(1, &[cause]);
    }
}
