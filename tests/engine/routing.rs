//! Which subtask gets which record.

use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Stream};

use crate::support::{sorted, watched};

/// Subtask `i` emits `10i..10i + 4`.
fn tens() -> Stream<impl Chain<Item = usize>> {
    generate(|index, _| 10 * index..10 * index + 4)
}

fn gather(mut all: Vec<usize>, record: usize) -> Vec<usize> {
    all.push(record);
    sorted(all)
}

#[test]
fn each_routing_spreads_records_its_own_way() {
    watched(|| {
        let job = job_graph! {
            job routes [parallelism = 2];
            vertex source = tens();
            vertex forward = source.aggregate(Vec::new(), gather).collect();
            vertex rescale [parallelism = 4] = source.aggregate(Vec::new(), gather).collect();
            vertex rebalance = source.aggregate(Vec::new(), gather).collect();
            vertex broadcast = source.aggregate(Vec::new(), gather).collect();
            vertex custom = source.aggregate(Vec::new(), gather).collect();
            source -[forward]-> forward;
            source -> rescale;
            source -[rebalance]-> rebalance;
            source -[broadcast]-> broadcast;
            source -[custom(|record, count| record % 10 * count / 4)]-> custom;
        };
        let got = job.run().unwrap();
        assert_eq!(got.forward, [[0, 1, 2, 3], [10, 11, 12, 13]]);
        assert_eq!(got.rescale, [[0, 2], [1, 3], [11, 13], [10, 12]]);
        assert_eq!(got.rebalance, [[0, 2, 11, 13], [1, 3, 10, 12]]);
        assert_eq!(got.broadcast, [[0, 1, 2, 3, 10, 11, 12, 13]; 2]);
        assert_eq!(got.custom, [[0, 1, 10, 11], [2, 3, 12, 13]]);
    });
}

#[test]
fn select_parts_records_that_are_neither_clone_nor_serializable() {
    let job = job_graph! {
        vertex parsed = from_iter(["1", "x", "3"]).map(|text| text.parse::<u8>().map_err(std::io::Error::other));
        vertex good = parsed.collect();
        vertex bad = parsed.collect();
        parsed -[select(|result| result.as_ref().ok().copied())]-> good;
        parsed -[select(|result| result.as_ref().err().map(ToString::to_string))]-> bad;
    };
    let outputs = job.run().unwrap();
    assert_eq!((outputs.good, outputs.bad.len()), (vec![1, 3], 1));
}

#[test]
fn a_custom_function_out_of_range_is_an_error() {
    let job = job_graph! {
        vertex source = tens();
        vertex sink [parallelism = 2] = source.collect();
        source -[custom(|record, _| *record)]-> sink;
    };
    assert!(
        job.run()
            .unwrap_err()
            .to_string()
            .ends_with("returned 2, which is not in 0..2")
    );
}

#[test]
fn auto_consumers_share_a_pointwise_partition_evenly() {
    watched(|| {
        for (records, tolerance) in [(1000_u64, 1), (1_000_000, 20_000)] {
            let job = job_graph! {
                job even [bytes_per_task = 1];
                vertex source = from_iter(0..records);
                vertex counts [parallelism = auto, max_parallelism = 3] = source.aggregate(0_u64, |count, _| count + 1).collect();
                source -[blocking]-> counts;
            };
            let counts = job.run().unwrap().counts;
            assert_eq!((counts.len(), counts.iter().sum()), (3, records));
            assert!(
                counts
                    .iter()
                    .all(|count| count.abs_diff(records / 3) <= tolerance),
                "{counts:?}"
            );
        }
    });
}

#[test]
fn auto_parallelism_follows_the_data() {
    watched(|| {
        let decided = |records: u64| {
            let job = job_graph! {
                job sized [bytes_per_task = 10 KiB];
                vertex source = from_iter((0..records).map(|n| (n, [0_u8; 30])));
                vertex sink [parallelism = auto] = source.for_each(drop);
                source -[hash, blocking]-> sink;
            };
            let (_, report) = job.run_with_report().unwrap();
            assert!(
                report
                    .to_string()
                    .contains("`sink` was decided at parallelism"),
                "{report}"
            );
            report.vertex("sink").unwrap().parallelism().unwrap()
        };
        assert_eq!(decided(0), 1);
        assert!((10..=12).contains(&decided(3000)));
    });
}

#[test]
fn both_ends_of_an_edge_count_the_same_bytes() {
    let job = job_graph! {
        vertex a = from_iter(0..5000_u64);
        vertex b = a;
        vertex c = b.for_each(drop);
        a -[blocking]-> b -> c;
    };
    let (_, report) = job.run_with_report().unwrap();
    let [a, b, c] = ["a", "b", "c"].map(|name| report.vertex(name).unwrap().counters());
    assert_eq!((a.bytes_out, b.bytes_out), (b.bytes_in, c.bytes_in));
    assert!(a.bytes_out < b.bytes_out);
}
