//! Flink's JSON as input and output, on the replies of a real cluster.

use std::collections::BTreeSet;
use std::fs;

use serde_json::{Value, json};

use crate::support::{ADAPTIVE, ETL, Outcome, column, fixtures, json, list, run};

#[test]
fn every_plan_opens_and_survives_both_round_trips() {
    let files = [files(".plan.json"), files(".job.json")].concat();
    assert_eq!(files.len(), 30);
    for file in files {
        let original = json(&["simulate", &file], "");
        let nodes = &read(&file)["plan"]["nodes"];
        let inputs = list(nodes)
            .iter()
            .flat_map(|node| node["inputs"].as_array())
            .flatten();
        assert_eq!(
            list(&original["vertices"]).len(),
            list(nodes).len(),
            "{file}"
        );
        assert_eq!(list(&original["edges"]).len(), inputs.count(), "{file}");

        let source = run(&["plan", &file, "--format", "jg"], "").done();
        assert_eq!(json(&["simulate", "-"], &source), original, "{file}");
        assert_eq!(run(&["check", "-"], &source).stderr, "", "{file}");

        let again = json(
            &["simulate", "-"],
            run(&["plan", &file, "--format", "flink"], "").done(),
        );
        assert_eq!(regions(&again), regions(&original), "{file}");
        assert_eq!(
            column(&again["vertices"], "label"),
            column(&original["vertices"], "label"),
            "{file}"
        );
    }
}

#[test]
fn the_order_of_nodes_changes_no_name_and_no_region() {
    let mut random = fastrand::Rng::with_seed(7);
    for file in files(".plan.json") {
        let mut reply = read(&file);
        random.shuffle(reply["plan"]["nodes"].as_array_mut().unwrap());
        let shuffled = json(&["simulate", "-"], reply.to_string());
        assert_eq!(
            regions(&shuffled),
            regions(&json(&["simulate", &file], "")),
            "{file}"
        );
    }
}

#[test]
fn our_own_graphs_survive_flinks_format() {
    for source in [
        ETL,
        ADAPTIVE,
        "/// A \"<script>\" &amp; a <br/>\n/// on two lines\nvertex r#type;",
    ] {
        let ours = json(&["plan", "-"], source);
        let again = json(
            &["plan", "-"],
            run(&["plan", "-", "--format", "flink"], source).done(),
        );
        for field in ["name", "parallelism", "label"] {
            assert_eq!(
                column(&again["vertices"], field),
                column(&ours["vertices"], field)
            );
        }
        assert_eq!(again["edges"], ours["edges"]);
    }
}

#[test]
fn names_are_short_and_labels_are_whole() {
    let plan = json(
        &["plan", "flink-plans/sql_self_join_streaming.plan.json"],
        "",
    );
    assert_eq!(
        column(&plan["vertices"], "name"),
        json!(["GroupAggregate", "Join", "orders"])
    );
    let label = plan["vertices"][1]["label"].as_str().unwrap();
    assert!(
        label.contains("(o_key < o_key0)") && label.ends_with("\n+- [113]:Calc(select=[o_cust])")
    );
    assert_eq!(
        column(&plan["edges"], "name"),
        json!([null, "input_0", "input_1"])
    );
}

#[test]
fn every_ship_strategy_has_its_routing() {
    for (strategy, routing) in [
        ("FORWARD", "forward"),
        ("RESCALE", "rescale"),
        ("REBALANCE", "rebalance"),
        ("SHUFFLE", "rebalance"),
        ("HASH", "hash"),
        ("HASH[a, b]", "hash"),
        ("BROADCAST", "broadcast"),
        ("GLOBAL", "custom"),
        ("CUSTOM", "custom"),
    ] {
        let outcome = plan_of(&pair(
            json!({"ship_strategy": strategy, "exchange": "blocking"}),
        ));
        assert!(!outcome.stderr.contains("ship strategy"));
        assert_eq!(first_edge(outcome)["routing"], routing);
    }
}

#[test]
fn what_is_assumed_about_an_edge_gets_a_note() {
    for (input, note) in [
        (
            json!({"ship_strategy": "HASH", "exchange": "hybrid_full"}),
            "hybrid exchange `A -> B`",
        ),
        (
            json!({"ship_strategy": "ZIGZAG", "exchange": "blocking"}),
            "`ZIGZAG`",
        ),
        (
            json!({"exchange": "blocking_persistent"}),
            "no ship strategy",
        ),
    ] {
        let outcome = plan_of(&pair(input));
        outcome.says(&[note]);
        let edge = first_edge(outcome);
        assert_eq!(
            (&edge["pattern"], &edge["exchange"]),
            (&json!("all_to_all"), &json!("blocking"))
        );
    }
}

#[test]
fn only_the_job_reply_tells_slot_groups() {
    let plan = run(&["plan", "flink-plans/shapes_streaming.plan.json"], "");
    plan.says(&["does not tell slot groups"]);
    assert!(plan.done().contains("4 needed"));

    let job = run(&["plan", "flink-plans/shapes_streaming.job.json"], "");
    assert_eq!(job.stderr, "");
    assert!(job.done().contains("7 needed"));
}

#[test]
fn a_running_adaptive_job_is_undecided_or_partial() {
    let plan = json(
        &["plan", "flink-plans/jobgraph_adaptive_running.job.json"],
        "",
    );
    assert_eq!(column(&plan["vertices"], "parallelism"), json!([3, null]));
    assert_eq!(plan["vertices"][1]["max_parallelism"], 16);

    for file in [files(".plan.json"), files(".job.json")].concat() {
        let is_partial = run(&["check", &file], "").stderr.contains("partial");
        assert_eq!(
            is_partial,
            file.contains("sql_adaptive_batch_running"),
            "{file}"
        );
    }
}

#[test]
fn set_asks_what_a_rescale_would_do() {
    let file = "flink-plans/shapes_streaming.job.json";
    let outcome = run(&["plan", file, "--set", "Enrich=200"], "");
    outcome.says(&["`Route -> Enrich` differ", "maximum parallelism of 128"]);
    assert!(outcome.done().contains("204 needed"));
    run(&["plan", file, "--set", "Enrch=2"], "").fails(1, &["did you mean `Enrich`?"]);
    run(&["plan", file, "--set", "job.slots=6"], "").fails(1, &["not_enough_slots"]);
}

#[test]
fn a_stream_graph_says_which_file_to_fetch() {
    let files = files(".stream.json");
    assert_eq!(files.len(), 3);
    for file in files {
        run(&["plan", &file], "")
            .fails(1, &["getExecutionPlan()", "no exchanges", "/jobs/:id/plan"]);
    }
}

#[test]
fn other_json_names_its_fault() {
    let node = json!({"id": "a", "parallelism": 1});
    for (reply, cause) in [
        (
            json!({"errors": ["Job 1 not found\n\tat Handler.java"]}),
            "Job 1 not found",
        ),
        (json!({"jobs": []}), "not a Flink plan"),
        (json!({"plan": {}}), "still starting"),
        (
            json!({"plan": {"nodes": [{"id": "a"}]}}),
            "missing field `parallelism`",
        ),
        (json!({"nodes": [node, node]}), "two nodes"),
        (
            json!({"nodes": [{"id": "a", "parallelism": 0}]}),
            "zero_parallelism",
        ),
        (pair(json!({"id": "c", "exchange": "blocking"})), "node `c`"),
        (
            pair(json!({"id": "b", "exchange": "blocking"})),
            "self_loop",
        ),
        (pair(json!({"exchange": "postal"})), "`postal`"),
    ] {
        plan_of(&reply).fails(1, &[cause]);
    }
    run(&["plan", "-"], "{\"plan\":\n {\"nodes\": [").fails(1, &["EOF", "<stdin>:2:"]);
}

#[test]
fn a_label_cannot_drive_the_terminal() {
    let reply = json!({"nodes": [{"id": "a", "parallelism": 1, "description": "Map \u{1b}[2J"}]});
    assert!(
        !run(&["plan", "-"], reply.to_string())
            .done()
            .contains('\x1b')
    );
}

fn files(suffix: &str) -> Vec<String> {
    let entries = fs::read_dir(fixtures().join("flink-plans")).unwrap();
    let paths =
        entries.map(|entry| format!("flink-plans/{}", entry.unwrap().file_name().display()));
    let sorted: BTreeSet<_> = paths.filter(|path| path.ends_with(suffix)).collect();
    sorted.into_iter().collect()
}

fn read(file: &str) -> Value {
    fs::read_to_string(fixtures().join(file))
        .unwrap()
        .parse()
        .unwrap()
}

fn regions(plan: &Value) -> BTreeSet<BTreeSet<String>> {
    serde_json::from_value(column(&plan["regions"], "subtasks")).unwrap()
}

/// A plan in which `B` has this input, from `A` unless it says otherwise.
fn pair(mut input: Value) -> Value {
    input
        .as_object_mut()
        .unwrap()
        .entry("id")
        .or_insert(json!("a"));
    json!({"plan": {"nodes": [
        {"id": "a", "parallelism": 2, "description": "A"},
        {"id": "b", "parallelism": 2, "description": "B", "inputs": [input]},
    ]}})
}

fn plan_of(reply: &Value) -> Outcome {
    run(&["plan", "-", "--format", "json"], reply.to_string())
}

fn first_edge(outcome: Outcome) -> Value {
    outcome.done().parse::<Value>().unwrap()["edges"][0].take()
}
