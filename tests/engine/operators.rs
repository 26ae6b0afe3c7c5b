//! What the differential test cannot see: order, heap-heavy state, skew, and the lent operators.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::sync::atomic::{AtomicUsize, Ordering};

use jobgraph::prelude::*;
use jobgraph::report::Report;

use crate::support::{sorted, tiny, watched};

fn spilled(report: &Report, vertex: &str) -> bool {
    report.vertex(vertex).unwrap().counters().bytes_spilled > 0
}

fn scrambled(count: u64, keys: u64) -> impl Iterator<Item = (u64, u64)> + Clone {
    (0..count).map(move |n| (n.wrapping_mul(2_654_435_761) % keys, n))
}

#[test]
fn a_sort_is_stable_through_several_merge_passes() {
    watched(|| {
        let records = scrambled(120_000, 1000);
        let job = job_graph! { vertex all = from_iter(records.clone()).sort_by_key(|pair| pair.0).collect(); };
        let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
        assert!(outputs.all == sorted(records.collect()));
        assert!(spilled(&report, "all"));
    });
}

#[test]
fn spilled_keys_see_their_records_in_order() {
    watched(|| {
        let records = scrambled(60_000, 20_000).map(|(key, n)| (format!("key {key}"), n));
        let mut expected = BTreeMap::<_, Vec<_>>::new();
        records
            .clone()
            .for_each(|(key, n)| expected.entry(key).or_default().push(n));
        let job = job_graph! {
            vertex source = from_iter(records);
            vertex groups [parallelism = 2] = source.group().collect();
            source -[hash]-> groups;
        };
        let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
        assert!(sorted(outputs.groups) == Vec::from_iter(expected));
        assert!(spilled(&report, "groups"));
    });
}

#[test]
fn state_that_outgrows_its_input_spills() {
    watched(|| {
        let job = job_graph! {
            vertex source = from_iter(scrambled(4000, 100));
            vertex texts = source.fold(String::new(), |text, _| text + &"x".repeat(1000)).map_values(|text| text.len()).collect();
            source -[hash]-> texts;
        };
        let (outputs, report) = job
            .options(RunOptions::new().memory(1 << 20))
            .run_with_report()
            .unwrap();
        assert_eq!(
            sorted(outputs.texts),
            Vec::from_iter((0..100).map(|key| (key, 40_000)))
        );
        assert!(spilled(&report, "texts"));
    });
}

#[test]
fn a_join_survives_one_key_larger_than_memory() {
    watched(|| {
        let job = job_graph! {
            vertex build = from_iter((0..20_000).map(|n| (if n % 10 == 0 { n + 1 } else { 0 }, n)));
            vertex probe = from_iter((0..3000).chain([0]).map(|key| (key, ())));
            vertex joined = probe.left_join(build).map(|(key, ((), other))| (key.min(1), other.is_some())).tally().collect();
            build -[hash]-> joined;
            probe -[hash]-> joined;
        };
        let expected = [
            ((0, true), 2 * 18_000),
            ((1, false), 2699),
            ((1, true), 300),
        ];
        assert_eq!(sorted(job.options(tiny()).run().unwrap().joined), expected);
    });
}

#[test]
fn pre_aggregation_emits_instead_of_growing() {
    watched(|| {
        let word = |key| format!("{key:0width$}", width = key as usize % 30);
        let words: Vec<_> = scrambled(30_000, 10_000)
            .map(|(key, _)| word(key))
            .collect();
        let job = job_graph! {
            vertex lent = from_iter(&words).split(|word, emit| emit(word.as_str())).tally();
            vertex owned = from_iter(&words).map(String::clone).tally();
            vertex counts = lent.union(owned).reduce(|a, b| a + b).collect();
            lent -[hash]-> counts;
            owned -[hash]-> counts;
        };
        let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
        assert!(sorted(outputs.counts) == sorted((0..10_000).map(|key| (word(key), 6)).collect()));
        for vertex in ["lent", "owned"] {
            assert!(
                report.vertex(vertex).unwrap().counters().records_out > 10_000
                    && !spilled(&report, vertex)
            );
        }
    });
}

#[test]
fn top_k_keeps_the_earliest_of_equal_records() {
    for k in [0, 1, 7, 5000, usize::MAX] {
        let job = job_graph! { vertex top = from_iter(scrambled(1000, 50)).top_k_by_key(k, |pair| pair.0).collect(); };
        let mut expected: Vec<_> = scrambled(1000, 50).collect();
        expected.sort_by_key(|pair| Reverse(pair.0));
        expected.truncate(k);
        assert_eq!(job.run().unwrap().top, expected);
    }
}

#[test]
fn keyed_counts_and_running_results() {
    let job = job_graph! {
        vertex words = from_iter(["b", "a", "b"]).map(String::from);
        vertex counts = words.count().sort().collect();
        vertex echoes = words.running_reduce(|a, b| a + &b).map(|(_, echo)| echo).collect();
        words -[hash(|word| word.chars().next())]-> counts;
        words -[hash(String::clone)]-> echoes;
    };
    let outputs = job.run().unwrap();
    assert_eq!(outputs.counts, [(Some('a'), 1), (Some('b'), 2)]);
    assert_eq!(outputs.echoes, ["b", "a", "bb"]);
}

#[test]
fn lent_records_become_owned_where_they_leave_the_vertex() {
    let job = job_graph! {
        vertex fields = from_iter(["a=1;b=22", "c="])
            .split(|line, emit| line.split(';').for_each(emit))
            .split(|field, emit| field.split('=').skip(1).for_each(emit))
            .filter(|value| !value.is_empty());
        vertex values = fields.collect();
        fields -> values;
    };
    assert_eq!(job.run().unwrap().values, ["1", "22"]);
}

#[test]
fn an_error_behind_a_split_is_not_swallowed() {
    let job = job_graph! {
        vertex numbers = from_iter(["1 x 3"]).split(|line, emit| line.split(' ').for_each(emit)).try_map(str::parse::<u8>).collect();
    };
    assert!(job.run().unwrap_err().to_string().contains("invalid digit"));
}

/// Tables of this size are split into parts, and the smaller budget makes them spill after that.
#[test]
fn large_tables_lose_nothing() {
    const KEYS: u64 = 250_000;
    watched(|| {
        for (memory, spills) in [(1 << 30, false), (22 << 20, true)] {
            let job = job_graph! {
                vertex pairs = from_iter((0..2 * KEYS).map(|n| (n % KEYS, n)));
                vertex gaps = pairs.reduce(|first, second| second - first).aggregate(0, |sum, (_, gap)| sum + gap).collect();
                vertex matches = probe.join(build).aggregate(0, |sum, (_, (a, b))| sum + a.abs_diff(b)).collect();
                pairs -[hash]-> gaps;
                pairs -[hash, as probe]-> matches;
                pairs -[hash, as build]-> matches;
            };
            let (outputs, report) = job
                .options(RunOptions::new().memory(memory))
                .run_with_report()
                .unwrap();
            assert_eq!(
                (outputs.gaps, outputs.matches),
                (vec![KEYS * KEYS], vec![2 * KEYS * KEYS])
            );
            assert_eq!(
                [spilled(&report, "gaps"), spilled(&report, "matches")],
                [spills; 2]
            );
        }
    });
}

#[test]
fn a_few_large_records_count_against_the_budget() {
    let read = AtomicUsize::new(0);
    let job = job_graph! {
        vertex held = from_iter(0..20)
            .map(|key| (key, "x".repeat(1 << 20)))
            .inspect(|_| _ = read.fetch_add(1, Ordering::Relaxed))
            .combine(|first, _| first)
            .map(|(key, _)| read.load(Ordering::Relaxed) - key)
            .collect();
    };
    let held = job
        .options(RunOptions::new().memory(4 << 20))
        .run()
        .unwrap()
        .held;
    assert!(
        held.len() == 20 && held.iter().all(|&held| held <= 3),
        "{held:?}"
    );
}
