//! Holds the command against the recorded answers of Flink's planner.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::io::{BufRead, BufReader};

use flate2::read::GzDecoder;
use serde_json::{Value, from_value, json};

use crate::support::{column, fixtures, json, list, run};

type Subtasks = BTreeSet<(String, usize)>;

#[test]
fn static_graphs_get_flinks_answers() {
    let (mut same, mut rejected, mut stalled) = (0, 0, 0);
    for case in corpus("static") {
        let source = case["source"].as_str().unwrap();
        if case["flink"].get("rejected").is_some() {
            run(&["check", "-"], source).fails(1, &["pair"]);
            rejected += 1;
            continue;
        }
        let plan = json(&["simulate", "-"], source);
        check_expansion(&plan, &case["flink"], source);
        let total: u64 = numbers(&column(&case["graph"]["vertices"], "parallelism"))
            .iter()
            .sum();
        let started = |of: &Value| waves(of).iter().map(|wave| wave.len() as u64).sum::<u64>();
        assert_eq!(started(&plan), total, "{source}");
        let regions: BTreeSet<_> = sets(&column(&plan["regions"], "subtasks")).collect();
        if started(&case["flink"]) < total {
            assert_eq!(regions, merged_on_cycles(&case), "{source}");
            stalled += 1;
        } else {
            assert_eq!(
                regions,
                sets(&case["flink"]["regions"]).collect(),
                "{source}"
            );
            check_schedule(&plan, &case["flink"], source);
            check_failovers(&case, source);
            same += 1;
        }
    }
    assert_eq!((same, rejected, stalled), (909, 50, 54));
}

#[test]
fn decisions_are_no_worse_than_flinks() {
    assert_eq!(
        corpus("adaptive").map(|case| check_decision(&case)).count(),
        500
    );
}

fn check_expansion(plan: &Value, flink: &Value, source: &str) {
    assert_eq!(
        column(&plan["vertices"], "max_parallelism"),
        flink["max_parallelism"],
        "{source}"
    );

    let row =
        |group: &Value| [numbers(&group["partitions"]), numbers(&group["consumers"])].concat();
    let rows = |edge: &Value| list(&edge["groups"]).iter().map(row).collect::<Value>();
    assert_eq!(
        list(&plan["edges"]).iter().map(rows).collect::<Value>(),
        flink["groups"],
        "{source}"
    );

    let logical_regions = |of: &Value| -> BTreeSet<BTreeSet<String>> {
        from_value(of["logical_regions"].clone()).unwrap()
    };
    assert_eq!(logical_regions(plan), logical_regions(flink), "{source}");

    let groups = list(&plan["slot_groups"]).iter();
    let memory = groups.map(|group| {
        (
            group["name"].as_str().unwrap(),
            group["network_memory"].clone(),
        )
    });
    assert_eq!(
        memory.collect::<Value>(),
        flink["network_memory"],
        "{source}"
    );
}

fn check_schedule(plan: &Value, flink: &Value, source: &str) {
    assert_eq!(waves(plan), waves(flink), "{source}");
    let row = |release: &Value| {
        [
            vec![release["edge"].as_u64().unwrap()],
            numbers(&release["partitions"]),
        ]
        .concat()
    };
    for (ours, flinks) in list(&plan["waves"]).iter().zip(list(&flink["waves"])) {
        let mut released: Vec<_> = list(&ours["released"]).iter().map(row).collect();
        let mut expected: Vec<_> = list(&flinks["released"]).iter().map(numbers).collect();
        released.sort();
        expected.sort();
        assert_eq!(released, expected, "{source}");
    }
}

fn check_failovers(case: &Value, source: &str) {
    for (failure, restart) in list(&case["failures"])
        .iter()
        .zip(list(&case["flink"]["restarts"]))
    {
        let mut arguments = vec!["failover", "-", "--fail", failure["fail"].as_str().unwrap()];
        for lost in list(&failure["lost"]) {
            arguments.extend(["--lost", lost.as_str().unwrap()]);
        }
        let ours = subtasks(&json(&arguments, source)["restart"]);
        assert_eq!(ours, subtasks(restart), "{failure}\n{source}");
    }
}

fn check_decision(case: &Value) {
    let (settings, flink) = (&case["adaptive"], &case["flink"]);
    let (source, inputs) = (case["source"].as_str().unwrap(), list(&settings["inputs"]));
    let sizes = inputs.iter().enumerate();
    let sizes: Value = sizes
        .map(|(n, input)| (format!("in{n}->out"), input["bytes"].clone()))
        .collect();
    let plan = json(&["simulate", "-", "--sizes", &sizes.to_string()], source);

    let number = |value: &Value| value.as_u64().unwrap();
    let parallelism = number(&plan["vertices"][inputs.len()]["parallelism"]);
    let allowed = number(&settings["min"])..=number(&flink["parallelism"]);
    assert!(allowed.contains(&parallelism), "{parallelism}\n{source}");

    let reads = column(&plan["edges"], "reads");
    let (hashed, broadcast): (Vec<_>, Vec<_>) =
        (0..inputs.len()).partition(|&n| inputs[n]["routing"] == "hash");
    for n in broadcast {
        assert_eq!(
            reads[n],
            json!(vec![[0, 1]; parallelism as usize]),
            "{source}"
        );
    }
    let Some(&first) = hashed.first() else { return };
    assert!(hashed.iter().all(|&n| reads[n] == reads[first]), "{source}");
    let ours = ranges(&reads[first]);
    assert_eq!(ours.len() as u64, parallelism, "{source}");
    assert!(ours.iter().all(|range| !range.is_empty()), "{source}");
    assert!(
        ours.iter()
            .cloned()
            .flatten()
            .eq(0..number(&settings["max"]) as usize),
        "{source}"
    );

    let bytes = |index: usize| {
        hashed
            .iter()
            .map(|&n| number(&inputs[n]["bytes"][index]))
            .sum::<u64>()
    };
    let heaviest = |reads| {
        ranges(reads)
            .into_iter()
            .map(|range| range.map(bytes).sum::<u64>())
            .max()
    };
    let mut limit = heaviest(&flink["reads"][first]);
    if parallelism < *allowed.end() {
        limit = limit.max(settings["bytes_per_task"].as_u64());
    }
    assert!(heaviest(&reads[first]) <= limit, "{source}");
}

/// Flink's regions, with those that wait for each other made one.
fn merged_on_cycles(case: &Value) -> BTreeSet<Subtasks> {
    let regions: Vec<Subtasks> = sets(&case["flink"]["regions"]).collect();
    let members = regions
        .iter()
        .enumerate()
        .flat_map(|(n, region)| region.iter().map(move |s| (s, n)));
    let region_of: BTreeMap<_, _> = members.collect();
    let regions_of = |vertex: &Value, indices: &[u64]| -> BTreeSet<usize> {
        let name = vertex.as_str().unwrap();
        (indices[0]..indices[1])
            .map(|i| region_of[&(name.to_owned(), i as usize)])
            .collect()
    };

    let mut readers = vec![BTreeSet::new(); regions.len()];
    for (edge, groups) in list(&case["graph"]["edges"])
        .iter()
        .zip(list(&case["flink"]["groups"]))
    {
        for group in list(groups).iter().map(numbers) {
            let consumers = regions_of(&edge["to"], &group[2..]);
            for producer in regions_of(&edge["from"], &group[..2]) {
                readers[producer].extend(&consumers);
            }
        }
    }

    // Two regions are on one cycle exactly if they reach the same regions, themselves included.
    let mut merged = BTreeMap::<_, Subtasks>::new();
    for (start, region) in regions.iter().enumerate() {
        let (mut reached, mut pending) = (vec![false; regions.len()], vec![start]);
        while let Some(next) = pending.pop() {
            if !std::mem::replace(&mut reached[next], true) {
                pending.extend(&readers[next]);
            }
        }
        merged
            .entry(reached)
            .or_default()
            .extend(region.iter().cloned());
    }
    merged.into_values().collect()
}

fn corpus(name: &str) -> impl Iterator<Item = Value> {
    let file = File::open(fixtures().join(format!("flink-oracle/{name}.jsonl.gz"))).unwrap();
    BufReader::new(GzDecoder::new(file))
        .lines()
        .map(|line| line.unwrap().parse().unwrap())
}

fn waves(plan: &Value) -> Vec<Subtasks> {
    sets(&column(&plan["waves"], "started")).collect()
}

fn sets(lists: &Value) -> impl Iterator<Item = Subtasks> {
    list(lists).iter().map(subtasks)
}

fn subtasks(runs: &Value) -> Subtasks {
    let expand = |run: &Value| {
        let (vertex, indices) = run
            .as_str()
            .unwrap()
            .trim_end_matches(']')
            .split_once('[')
            .unwrap();
        let bounds: Vec<usize> = indices
            .split("..")
            .map(|bound| bound.parse().unwrap())
            .collect();
        let end = bounds.get(1).copied().unwrap_or(bounds[0] + 1);
        (bounds[0]..end)
            .map(|index| (vertex.to_owned(), index))
            .collect::<Vec<_>>()
    };
    list(runs).iter().flat_map(expand).collect()
}

fn numbers(list: &Value) -> Vec<u64> {
    from_value(list.clone()).unwrap()
}

fn ranges(pairs: &Value) -> Vec<std::ops::Range<usize>> {
    list(pairs)
        .iter()
        .map(numbers)
        .map(|pair| pair[0] as usize..pair[1] as usize)
        .collect()
}
