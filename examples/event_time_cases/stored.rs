//! Holds the answers against Flink's stored ones, with only Rust.

use jobgraph::prelude::*;
use serde_json::Value;

/// Puts outputs into one of the orders that Flink leaves open, if they are in any: each key keeps its
/// sequence, and of the keys whose next output is earliest, the least goes first.
fn canonical(outputs: &[Value]) -> Option<Vec<Value>> {
    let time = |output: &Value| output["time"].as_i64();
    let keyed = outputs
        .iter()
        .take_while(|output| output["key"].is_string());
    let (mut rest, mut ordered) = (Vec::from_iter(keyed), Vec::new());
    let next_of = |rest: &[&Value]| {
        let is_head = |&index: &usize| {
            rest[..index]
                .iter()
                .all(|other| other["key"] != rest[index]["key"])
        };
        (0..rest.len())
            .filter(is_head)
            .min_by_key(|&index| (time(rest[index]), rest[index]["key"].as_str()))
    };
    if (0..rest.len()).any(|from| {
        next_of(&rest[from..]).is_some_and(|next| time(rest[from + next]) < time(rest[from]))
    }) {
        return None;
    }
    while let Some(next) = next_of(&rest) {
        ordered.push(rest.remove(next).clone());
    }
    ordered.extend_from_slice(&outputs[ordered.len()..]);
    Some(ordered)
}

/// Partners of different times may come in any order.
fn by_time_of_partner(outputs: &[Value], steps: &[Value]) -> Vec<Value> {
    let time = |value: &Value| steps[value.as_u64()? as usize]["time"].as_i64();
    let mut outputs = outputs.to_vec();
    outputs.sort_by_key(|output| (time(&output["left"]), time(&output["right"])));
    outputs
}

#[test]
fn every_stored_case_has_flinks_answer() {
    let path = concat!(
        env!("CARGO_MANIFEST_DIR"),
        "/tests/flink-windows/cases.jsonl.gz"
    );
    let job = job_graph! { vertex lines = read_lines(path).collect(); };
    let lines = job.run().unwrap().lines;
    assert_eq!(lines.len(), 1532);
    for line in lines {
        let case: Value = serde_json::from_str(&line).unwrap();
        let ours = crate::answer(&serde_json::from_str(&line).unwrap()).unwrap();
        let steps = case["steps"].as_array().unwrap();
        assert_eq!(ours.len(), steps.len());
        for (index, ours) in ours.iter().enumerate() {
            let ordered =
                |outputs: &[Value]| match (steps[index]["op"].as_str(), case["kind"].as_str()) {
                    (Some("record"), Some("interval_join")) => {
                        Some(by_time_of_partner(outputs, steps))
                    }
                    (Some("record"), _) => Some(outputs.to_vec()),
                    _ => canonical(outputs),
                };
            let flink = ordered(case["flink"][index].as_array().unwrap()).unwrap();
            assert_eq!(
                ordered(ours),
                Some(flink),
                "step {index} of {}",
                case["name"]
            );
        }
    }
}
