//! The kinds of lookup, and `distinct`.

use std::collections::HashSet;

use jobgraph::prelude::*;

use crate::support::*;

const KEYS: u32 = 30_000;

/// Key `k` has `k % 3` rows.
fn rows_of(key: u32) -> impl Iterator<Item = u32> {
    (0..key % 3).map(move |row| key + row)
}

fn probes() -> impl Iterator<Item = u32> {
    (0..3000).map(|n| n * 7919 % KEYS)
}

#[test]
fn records_need_no_serde_and_keep_their_order_when_the_table_spills() {
    #[derive(Clone)]
    struct Cloned(u32);
    struct Moved(u32);

    for (options, spills) in [(RunOptions::new(), false), (tiny(), true)] {
        let job = job_graph! {
            vertex table = from_iter(0..KEYS).flat_map(|key| rows_of(key).map(move |row| (key, row)));
            vertex inner = generate(|_, _| probes())
                .map(Cloned)
                .inner_lookup(table, |record| record.0)
                .map(|(record, row)| (record.0, row))
                .collect();
            vertex all = generate(|_, _| probes())
                .map(Moved)
                .lookup_with(table, |record| record.0, |record, rows| Some((record.0, rows.to_vec())))
                .collect();
            table -[broadcast]-> inner;
            table -[broadcast]-> all;
        };
        let (outputs, report) = job.options(options).run_with_report().unwrap();
        let inner = probes().flat_map(|key| rows_of(key).map(move |row| (key, row)));
        assert_eq!(outputs.inner, Vec::from_iter(inner));
        let all = probes().map(|key| (key, Vec::from_iter(rows_of(key))));
        assert_eq!(outputs.all, Vec::from_iter(all));
        let spilled = report.vertex("all").unwrap().counters().bytes_spilled;
        assert_eq!(spilled > 0, spills);
    }
}

#[test]
fn distinct_keeps_the_first_of_each_record_or_key() {
    let mut random = fastrand::Rng::with_seed(1);
    let pairs = Vec::from_iter((0..20_000).map(|_| (random.u16(..3000), random.u8(..5))));
    let (mut records, mut keys) = (HashSet::new(), HashSet::new());
    let first_records = pairs.iter().copied().filter(|&pair| records.insert(pair));
    let first_of_keys = pairs.iter().copied().filter(|pair| keys.insert(pair.0));
    let expected = (
        sorted(first_records.collect()),
        sorted(first_of_keys.collect()),
    );
    let folder = tempfile::tempdir().unwrap();
    let logged = tiny().checkpoints(Checkpoints::new(folder.path()));
    for options in [RunOptions::new(), tiny(), logged] {
        let job = job_graph! {
            vertex input = from_iter(pairs.clone());
            vertex records [parallelism = 3] = input.distinct().collect();
            vertex keys [parallelism = 2] = input.distinct_by_key().collect();
            input -[hash]-> records;
            input -[hash]-> keys;
        };
        let outputs = job.options(options).run().unwrap();
        assert_eq!((sorted(outputs.records), sorted(outputs.keys)), expected);
    }
}
