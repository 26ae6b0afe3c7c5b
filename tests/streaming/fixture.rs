//! A savepoint of each format version, which every release must restore. Never write one anew.
//!
//! `version-1.savepoint` and `version-2.savepoint` were taken by stopping `job` at a parallelism of 2,
//! after the first 60 numbers and the log's first line. `version-2-folder` is the checkpoint folder of
//! `large_job` at a parallelism of 2 and the least budget, stopped after the first 24 numbers.

use std::fs;
use std::path::{Path, PathBuf};

use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::stream::{Bounded, Unbounded};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
struct Account {
    sum: i64,
    last: Option<Entry>,
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
enum Entry {
    Even(u64),
    Odd { number: u64 },
}

fn book(account: Account, (number, weight): (u64, i64)) -> Account {
    Account {
        sum: account.sum + number as i64 * weight,
        last: Some(if number % 2 == 0 {
            Entry::Even(number)
        } else {
            Entry::Odd { number }
        }),
    }
}

type Results = (Vec<(String, i64)>, Vec<(u64, Option<char>)>, Vec<u64>);

/// Has source, keyed, join, lookup, operator, sort, collect and sink state, and a file's position.
fn job<'a>(
    feed: &'a Feed,
    vault: &'a Vault<u64>,
    folder: &Path,
    parallelism: u32,
) -> Job<'a, Results> {
    let job = job_graph! {
        job fixture [parallelism = { parallelism }];
        // Each key is in one split, so its numbers arrive in order.
        vertex numbers = feed.numbers::<Unbounded>().map(|n| (format!("key {}", n % 6), n));
        vertex weights = from_iter(0..6).map(|n| (format!("key {n}"), n - 2_i64));
        vertex accounts = numbers
            .join(weights)
            .running_fold(Account::default(), book)
            .map(|(key, account)| (key, account.sum))
            .collect();
        vertex letters = from_iter([(0_u64, 'a'), (1, 'b')]);
        vertex ranks [parallelism = 1] = numbers
            .process(0_u64, |rank, _, out| {
                *rank += 1;
                out.emit(*rank);
            })
            .lookup(letters, |rank| rank % 3)
            .collect();
        vertex descending [parallelism = 1] = feed.numbers::<Bounded>().sort_by(|a, b| b.cmp(a)).collect();
        vertex copies = numbers.map(|(_, n)| n).write(vault);
        vertex log = tail_lines(folder.join("log")).write_lines(folder.join("parts"));

        numbers -[hash]-> accounts;
        weights -[hash]-> accounts;
        letters -[broadcast]-> ranks;
        numbers -> ranks;
        numbers -> copies;
    };
    job.map(|outputs| (sorted(outputs.accounts), outputs.ranks, outputs.descending))
}

/// Reads 120 numbers and two lines, or what is left of them. Returns the lines that it wrote too.
fn complete(
    vault: &Vault<u64>,
    parallelism: u32,
    options: RunOptions,
) -> (Results, Vec<String>, Report) {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(120));
    fs::write(folder.path().join("log"), "first\nsecond\n").unwrap();
    let parts = folder.path().join("parts");
    let lines = || {
        let job = job_graph! { vertex lines = read_lines(&parts).collect(); };
        job.run().map(|outputs| outputs.lines).unwrap_or_default()
    };
    let job = job(feed.close(), vault, folder.path(), parallelism);
    let (results, report) = drive(job.options(options), |job| {
        until_report(job, |report| {
            report.vertices().all(|vertex| match vertex.name() {
                "log" => vertex.counters().records_out > 0,
                _ => report
                    .plan()
                    .vertex(vertex.id())
                    .subtasks()
                    .all(|subtask| subtask.state().is_terminal()),
            })
        });
        job.stop_with_savepoint(folder.path().join("end"), PATIENCE)
            .unwrap();
    })
    .unwrap();
    (results, lines(), report)
}

#[test]
fn the_savepoint_of_the_first_release_restores() {
    restores(fixture("version-1.savepoint"));
}

#[test]
fn a_savepoint_of_version_2_restores() {
    restores(fixture("version-2.savepoint"));
}

fn fixture(name: &str) -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR"))
        .join("tests/streaming")
        .join(name)
}

fn restores(savepoint: PathBuf) {
    let (expected, ..) = complete(&Vault::default(), 1, RunOptions::new());

    let vault = Vault::default();
    // The savepoint holds the transactions 0 and 1.
    vault.skip_transactions(2);
    let (results, lines, report) = complete(&vault, 3, RunOptions::new().restore(savepoint));
    assert_eq!((results.0.len(), &results), (120, &expected));
    assert_eq!(vault.committed(), (0..120).collect::<Vec<_>>());
    assert_eq!(lines, ["second"]);
    assert_eq!(report.vertex("copies").unwrap().counters().records_in, 60);
    assert!(report.notes().is_empty(), "{report}");
}

const LARGE_KEYS: u64 = 200;

/// Has named state, segments with values in MessagePack and with removals, deferred records, and runs.
fn large_job(feed: &Feed, parallelism: u32) -> Job<'_, [Vec<u64>; 3]> {
    let job = job_graph! {
        job fixture [parallelism = { parallelism }];
        vertex keys [parallelism = 1] = feed
            .numbers::<Bounded>()
            .filter(|n| n % 6 == 0)
            .flat_map(|n| (0..LARGE_KEYS).map(move |key| (key, n / 6)));
        vertex seen = keys
            .process_by_key(|key, state: Option<Value>, _, out| {
                let count = state.map_or(0, |state| state["count"].as_u64().unwrap()) + 1;
                out.emit(count);
                (count != 4 || key % 2 == 0).then(|| json!({ "count": count, "rest": vec![0; 150] }))
            })
            .name_state("counts")
            .collect();
        vertex sums = keys
            .fold(vec![0; 400], |mut sums, n| { sums[0] += n; sums })
            .map(|(_, sums)| sums[0])
            .collect();
        vertex ordered [parallelism = 1] = keys.sort().map(|(key, n)| 10 * key + n).collect();
        keys -[hash]-> seen;
        keys -[hash]-> sums;
        keys -> ordered;
    };
    job.map(|outputs| [sorted(outputs.seen), outputs.sums, outputs.ordered])
}

#[test]
fn a_checkpoint_folder_of_version_2_restores() {
    let (stored, copy) = (fixture("version-2-folder"), tempfile::tempdir().unwrap());
    for folder in ["", "data"] {
        fs::create_dir_all(copy.path().join(folder)).unwrap();
        for file in fs::read_dir(stored.join(folder))
            .unwrap()
            .map(Result::unwrap)
        {
            if file.path().is_file() {
                fs::copy(file.path(), copy.path().join(folder).join(file.file_name())).unwrap();
            }
        }
    }
    let feed = Feed::of(36);
    let expected = large_job(feed.close(), 1).run().unwrap();
    let job = large_job(&feed, 3).options(checkpointing(copy.path()));
    let (results, report) = job.run_with_report().unwrap();
    assert_eq!(results, expected);
    assert_eq!(
        report.vertex("sums").unwrap().counters().records_in,
        2 * LARGE_KEYS
    );
}
