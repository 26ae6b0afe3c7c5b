//! Peak memory under a budget of 64 MiB, on records that are hard to estimate.
//!
//! `cargo bench --bench budget` runs each job in a process of its own, and fails if one takes more than
//! twice the budget. Name a job after `--` to run only that.

mod support;

use std::collections::{BTreeMap, HashMap};
use std::time::Duration;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::stream::Record;
use support::keys::scramble;

const BUDGET_MIB: usize = 64;
const INPUT_BYTES: u64 = 600_000_000;

/// Each returns how many records it has accounted for, and how many it should have.
type Counted = (Job<'static, Vec<u64>>, u64);

type NamedJob = (&'static str, fn() -> Counted);

const JOBS: [NamedJob; 13] = [
    ("join-large", join_large),
    ("group-large", || {
        group(INPUT_BYTES / 1_000_000, 300, 1_000_000)
    }),
    ("sort-large", || {
        sort(INPUT_BYTES / 1_000_000, |n| text(n, 1_000_000))
    }),
    ("sort-truncated", || {
        sort(INPUT_BYTES / 1000, |n| truncated(text(n, 1000)))
    }),
    ("sort-truncated-vec", || {
        sort(INPUT_BYTES / 1000, |n| {
            truncated(text(n, 1000)).into_bytes()
        })
    }),
    ("sort-btree-maps", || {
        sort(INPUT_BYTES / 96, |n| BTreeMap::from([(n, n)]))
    }),
    ("sort-hash-maps", || {
        sort(INPUT_BYTES / 96, |n| HashMap::from([(n, n)]))
    }),
    ("reduce-truncated", || {
        reduce(INPUT_BYTES / 1000, |n| truncated(text(n, 1000)))
    }),
    ("fold-late", fold_late),
    ("sort-with-checkpoints", || {
        sort(INPUT_BYTES / 100, |n| text(n, 92))
    }),
    ("reduce-with-checkpoints", || {
        reduce(INPUT_BYTES / 100, |n| text(n, 92))
    }),
    ("group-with-checkpoints", || {
        group(INPUT_BYTES / 100, 1000, 92)
    }),
    ("join-with-checkpoints", join_large),
];

fn main() -> Result<(), Error> {
    let arguments = support::arguments();
    let Some((name, make)) = JOBS.iter().find(|(name, _)| arguments == [*name]) else {
        JOBS.iter()
            .for_each(|(name, _)| println!("{}", support::run_alone(&[name])));
        return Ok(());
    };
    let ((job, expected), folder) = (make(), support::scratch_folder());
    let mut options = RunOptions::new()
        .memory(BUDGET_MIB << 20)
        .spill_folder(folder.path());
    if name.ends_with("checkpoints") {
        options =
            options.checkpoints(Checkpoints::new(folder.path()).interval(Duration::from_secs(1)));
    }
    let (counts, report) = job.options(options).run_with_report()?;
    assert_eq!(counts.iter().sum::<u64>(), expected);
    let peak = support::peak_mebibytes();
    println!(
        "{name:24} {peak:4} MiB {:5.1} s",
        report.elapsed().as_secs_f64()
    );
    assert!(peak <= 2 * BUDGET_MIB as u64, "{name} took {peak} MiB");
    Ok(())
}

fn text(n: u64, length: usize) -> String {
    char::from(b'a' + (n % 26) as u8).to_string().repeat(length)
}

/// It keeps its capacity.
fn truncated(mut text: String) -> String {
    text.truncate(10);
    text
}

fn numbers(count: u64) -> jobgraph::stream::Stream<impl jobgraph::stream::Chain<Item = u64>> {
    generate(move |index, parts| (index as u64..count).step_by(parts))
}

fn sort<T: Record>(count: u64, payload: fn(u64) -> T) -> Counted {
    let job = job_graph! {
        job sort [parallelism = 2];
        vertex input = numbers(count).map(move |n| (scramble(n), payload(n)));
        vertex sorted = input
            .sort_by_key(|record| record.0)
            .aggregate((0, 0), |(in_order, last), (key, _)| (in_order + u64::from(last <= key), key))
            .map(|(in_order, _)| in_order)
            .collect();
        input -[rebalance]-> sorted;
    };
    (job.map(|outputs| outputs.sorted), count)
}

fn reduce<T: Record>(count: u64, payload: fn(u64) -> T) -> Counted {
    let job = job_graph! {
        job reduce [parallelism = 2];
        vertex input = numbers(count).map(move |n| (n, payload(n)));
        vertex keys = input.reduce(|_, last| last).aggregate(0, |keys, _| keys + 1).collect();
        input -[hash]-> keys;
    };
    (job.map(|outputs| outputs.keys), count)
}

fn group(count: u64, keys: u64, length: usize) -> Counted {
    let job = job_graph! {
        job group [parallelism = 2];
        vertex input = numbers(count).map(move |n| (n % keys, text(n, length)));
        vertex sizes = input.group().map(|(_, values)| values.len() as u64).collect();
        input -[hash]-> sizes;
    };
    (job.map(|outputs| outputs.sizes), count)
}

fn join_large() -> Counted {
    let count = INPUT_BYTES / 2_000_000;
    let job = job_graph! {
        job join [parallelism = 2];
        vertex left = numbers(count).map(|n| (n, text(n, 1_000_000)));
        vertex right = numbers(count).map(|n| (n, text(n, 1_000_000)));
        vertex matches = left.join(right).aggregate(0, |matches, _| matches + 1).collect();
        left -[hash]-> matches;
        right -[hash]-> matches;
    };
    (job.map(|outputs| outputs.matches), count)
}

/// The states are empty for three million records, and then each record adds 1,000 bytes.
fn fold_late() -> Counted {
    let (quiet, growing) = (3_000_000, INPUT_BYTES / 1000);
    let job = job_graph! {
        job fold [parallelism = 2];
        vertex input = numbers(quiet + growing).map(move |n| (n % 10_000, n >= quiet));
        vertex sizes = input
            .fold(Vec::new(), |mut state, grows| {
                state.extend((0..125_u64).filter(|_| grows));
                state
            })
            .aggregate(0, |sum, (_, state)| sum + state.len() as u64 / 125)
            .collect();
        input -[hash]-> sizes;
    };
    (job.map(|outputs| outputs.sizes), growing)
}
