//! A savepoint of format version 1, which every release must restore. Never write it anew.
//!
//! It was taken by stopping `job` at a parallelism of 2, after the first 60 numbers and the log's first line.

use std::path::Path;

use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::stream::{Bounded, Unbounded};
use serde::{Deserialize, Serialize};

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
    std::fs::write(folder.path().join("log"), "first\nsecond\n").unwrap();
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
    let savepoint =
        Path::new(env!("CARGO_MANIFEST_DIR")).join("tests/streaming/version-1.savepoint");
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
