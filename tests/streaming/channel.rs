//! The source that the program feeds.

use std::sync::mpsc::{SendError, TrySendError};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::channel;

use crate::support::*;

#[test]
fn a_lone_record_gets_through_without_a_timer() {
    let ((sender, numbers), (arrived, arrivals)) = (channel(0), std::sync::mpsc::channel());
    let job = job_graph! {
        vertex first = numbers.map(|n: u64| ((), n));
        vertex second [parallelism = 2] = first.running_reduce(|a, b| a + b);
        vertex third [parallelism = 1] = second.try_for_each(|((), sum)| arrived.send(sum));
        first -[hash]-> second -> third;
    };
    drive(
        job.options(RunOptions::new().flush_interval(Duration::MAX)),
        |_| {
            for n in 1..=200 {
                sender.send(n).unwrap();
                assert_eq!(arrivals.recv_timeout(PATIENCE), Ok(n * (n + 1) / 2));
            }
            drop(sender);
        },
    )
    .unwrap();
}

#[test]
fn a_savepoint_covers_all_that_was_sent_before_it() {
    let (folder, (sender, numbers)) = (tempfile::tempdir().unwrap(), channel(50_000));
    (0..50_000).try_for_each(|n| sender.send(n)).unwrap();
    assert_eq!(sender.try_send(-1), Err(TrySendError::Full(-1)));
    let job = job_graph! { vertex all [parallelism = 2] = numbers.collect(); };
    let stopped = drive(job, |job| {
        job.stop_with_savepoint(folder.path().join("savepoint"), PATIENCE)
            .unwrap();
    });
    assert!(stopped.unwrap().0.all.into_iter().eq(0..50_000));
    assert_eq!(sender.send(7), Err(SendError(7)));
}

#[test]
fn no_savepoint_passes_records_that_wait_for_a_table() {
    let (folder, feed, (sender, numbers)) = (tempfile::tempdir().unwrap(), Feed::of(1), channel(1));
    sender.send(0_u64).unwrap();
    let job = job_graph! {
        vertex table = feed.numbers::<jobgraph::stream::Bounded>().map(|n| (n, 'a'));
        vertex found = numbers.lookup(table, |n| *n).collect();
        table -[broadcast]-> found;
    };
    let stopped = drive(job, |job| {
        let path = folder.path().join("savepoint");
        assert!(
            job.stop_with_savepoint(&path, Duration::from_millis(200))
                .is_err()
        );
        feed.close();
        job.stop_with_savepoint(&path, PATIENCE).unwrap();
    });
    assert_eq!(stopped.unwrap().0.found, [(0, Some('a'))]);
}
