//! Results that later jobs read.

use std::collections::BTreeMap;

use jobgraph::prelude::*;
use jobgraph::stream::Keyed;
use jobgraph::{Cache, Error};

use crate::support::*;

const COUNT: u64 = 40_000;
const KEYS: u64 = 5_003;

fn keyed(parallelism: u32, options: RunOptions) -> Cache<(u64, u64), Keyed> {
    let job = job_graph! {
        vertex numbers = from_iter(0..COUNT).map(|n| (n % KEYS, n));
        vertex kept [parallelism = { parallelism }] = numbers.cache();
        numbers -[hash]-> kept;
    };
    job.options(options).run().unwrap().kept
}

fn sums() -> Vec<(u64, u64)> {
    let mut sums = BTreeMap::new();
    (0..COUNT).for_each(|n| *sums.entry(n % KEYS).or_default() += n);
    sums.into_iter().collect()
}

#[test]
fn a_keyed_cache_meets_a_hash_edge_at_any_parallelism() {
    let job = job_graph! {
        vertex numbers = from_iter(0..COUNT).map(|n| (n % KEYS, n));
        vertex kept [parallelism = auto, max_parallelism = 7] = numbers.cache();
        numbers -[hash, blocking]-> kept;
    };
    let decided = job.run().unwrap().kept;
    let expected = Vec::from_iter(sums().into_iter().map(|(key, sum)| (key, (sum, key))));
    for cache in [keyed(1, tiny()), keyed(3, RunOptions::new()), decided] {
        assert_eq!(cache.len(), COUNT);
        for parallelism in [1, 2, 3, 8] {
            // The `auto` vertex makes the graph dynamic, which changes how edges are cut.
            let job = job_graph! {
                vertex keys [parallelism = 2] = from_iter(0..KEYS).map(|key| (key, key));
                vertex joined [parallelism = { parallelism }] = read_cache(&cache).reduce(|a, b| a + b).join(keys);
                vertex all [parallelism = auto] = joined.collect();
                keys -[hash, blocking]-> joined -[rebalance, blocking]-> all;
            };
            assert_eq!(sorted(job.run().unwrap().all), expected);
        }
    }
}

#[test]
fn an_auto_vertex_reads_at_the_parallelism_that_wrote_unless_it_has_a_hash_edge() {
    let cache = keyed(3, RunOptions::new());
    let job = job_graph! { vertex sums [parallelism = auto] = read_cache(&cache).reduce(|a, b| a + b).collect(); };
    let (outputs, report) = job.run_with_report().unwrap();
    assert_eq!(sorted(outputs.sums), sums());
    assert_eq!(report.vertex("sums").unwrap().parallelism(), Some(3));

    let job = job_graph! { vertex both [parallelism = auto] = read_cache(&cache).union(read_cache(&cache)).cache(); };
    let (_, report) = job.run_with_report().unwrap();
    assert_eq!(report.vertex("both").unwrap().parallelism(), Some(3));

    let job = job_graph! {
        vertex keys = from_iter([(1_u64, ())]);
        vertex joined [parallelism = auto] = read_cache(&cache).join(keys).collect();
        keys -[hash, blocking]-> joined;
    };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("cannot be `auto`"), "{error}");
}

#[test]
fn an_unkeyed_cache_keeps_its_order_and_spills_beyond_the_budget() {
    let job = job_graph! {
        vertex kept [parallelism = 3] = generate(|index, _| index as u64 * COUNT..(index as u64 + 1) * COUNT).cache();
    };
    let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
    let counters = report.vertex("kept").unwrap().counters();
    assert_eq!(counters.records_out, 3 * COUNT);
    assert_eq!(counters.bytes_spilled, counters.bytes_out);
    for parallelism in [1, 2, 3, 9] {
        let job = job_graph! { vertex all [parallelism = { parallelism }] = read_cache(&outputs.kept).collect(); };
        assert_eq!(job.run().unwrap().all, Vec::from_iter(0..3 * COUNT));
    }
}

#[test]
fn a_broadcast_cache_is_stored_once_and_serves_as_a_table() {
    let job = job_graph! {
        vertex names = from_iter([(0, 'e'), (1, 'o')]);
        vertex kept [parallelism = 3] = names.cache();
        names -[broadcast]-> kept;
    };
    let names = job.run().unwrap().kept;
    assert_eq!(names.len(), 2);
    let job = job_graph! {
        vertex named [parallelism = 2] = generate(|index, _| [index]).inner_lookup(read_cache(&names), |n| n % 2).collect();
    };
    assert_eq!(job.run().unwrap().named, [(0, 'e'), (1, 'o')]);
}

#[test]
fn failures_of_the_writer_and_the_reader_repeat_no_record() {
    let flaky = Flaky::times(2);
    let fail_late = |n: &u64| {
        if *n == COUNT - 1 {
            flaky.call()
        } else {
            Ok(())
        }
    };
    let job = job_graph! { vertex kept = from_iter(0..COUNT).try_inspect(fail_late).cache(); };
    let cache = job.options(retrying(2)).run().unwrap().kept;

    let flaky = Flaky::times(2);
    let fail_late = |n: &u64| {
        if *n == COUNT - 1 {
            flaky.call()
        } else {
            Ok(())
        }
    };
    let job = job_graph! { vertex all [parallelism = 2] = read_cache(&cache).try_inspect(fail_late).collect(); };
    let all = job.options(retrying(2)).run().unwrap().all;
    assert_eq!(all, Vec::from_iter(0..COUNT));
}

#[test]
fn an_empty_cache_reads_as_nothing() {
    let job = job_graph! {
        vertex none = from_iter(Vec::<(u8, u8)>::new());
        vertex kept [parallelism = 2] = none.cache();
        none -[hash]-> kept;
    };
    let cache = job.run().unwrap().kept;
    let job = job_graph! { vertex all = read_cache(&cache).collect(); };
    assert!(cache.is_empty() && job.run().unwrap().all.is_empty());
}

#[test]
fn a_job_with_checkpoints_cannot_cache() {
    let folder = tempfile::tempdir().unwrap();
    let options = RunOptions::new().checkpoints(Checkpoints::new(folder.path()));
    let job = job_graph! { vertex kept = from_iter(0..3).cache(); };
    let error = job.options(options).run().unwrap_err();
    assert!(matches!(&error, Error::Refused(reason) if reason.contains("needs a batch job")));
}
