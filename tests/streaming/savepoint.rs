//! Taking savepoints, and restoring them at another parallelism.

use std::time::Duration;

use jobgraph::checkpoint::CheckpointError;
use jobgraph::prelude::*;
use jobgraph::scheduler::JobStatus;
use jobgraph::stream::{Bounded, Unbounded};

use crate::support::*;

const BRIEFLY: Duration = Duration::from_millis(200);

#[test]
fn totals_are_right_after_rescaling_from_2_to_5_to_1() {
    let (folder, feed, vault) = (
        tempfile::tempdir().unwrap(),
        Feed::default(),
        Vault::default(),
    );
    let (mut options, mut last_id) = (RunOptions::new(), 0);
    for (parallelism, count) in [(2, 1000), (5, 2000)] {
        let path = folder.path().join(format!("at-{parallelism}"));
        feed.release(count);
        drive(
            counting(&feed, &vault, parallelism).options(options),
            |job| {
                feed.await_reading(count - 500);
                let savepoint = job.stop_with_savepoint(&path, PATIENCE).unwrap();
                assert!(savepoint.id > std::mem::replace(&mut last_id, savepoint.id));
                assert_eq!(job.status(), Some(JobStatus::Finished));
            },
        )
        .unwrap();
        options = RunOptions::new().restore(path);
    }
    feed.release(3000);
    counting(feed.close(), &vault, 1)
        .options(options)
        .run()
        .unwrap();
    assert_eq!(vault.committed(), counts_of(3000));
}

#[test]
fn joins_lookups_and_collected_records_rescale() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::default());
    let run = |parallelism: u32, options, stop_at: Option<u64>| {
        let job = job_graph! {
            job enrich [parallelism = { parallelism }];
            vertex numbers = feed.numbers::<Unbounded>().map(|n| (n % KEYS, n));
            vertex tens = from_iter(0..KEYS).map(|key| (key, 10 * key));
            vertex names = from_iter([(0_u64, 'e'), (1, 'o')]);
            vertex rows = numbers.join(tens).map(|(_, row)| row).lookup(names, |row| row.0 % 2).collect();
            numbers -[hash]-> rows;
            tens -[hash]-> rows;
            names -[broadcast]-> rows;
        };
        let stopped = drive(job.options(options), |job| {
            let Some(count) = stop_at else { return };
            feed.release(count);
            until_report(job, |report| {
                report.vertex("numbers").unwrap().counters().records_out == 100
            });
            job.stop_with_savepoint(folder.path().join(count.to_string()), PATIENCE)
                .unwrap();
        });
        sorted(stopped.unwrap().0.rows)
    };
    let rows = |count| {
        (0..count)
            .map(|n| ((n, n % KEYS * 10), Some(['e', 'o'][n as usize % 2])))
            .collect::<Vec<_>>()
    };
    let from = |name| RunOptions::new().restore(folder.path().join(name));
    assert_eq!(run(2, RunOptions::new(), Some(100)), rows(100));
    assert_eq!(run(5, from("100"), Some(200)), rows(200));
    feed.release(300);
    feed.close();
    assert_eq!(run(1, from("200"), None), rows(300));
}

#[test]
fn state_per_subtask_needs_its_old_parallelism_and_is_not_finished_by_a_stop() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(60));
    let savepoint = folder.path().join("savepoint");
    let sums = |parallelism: u32, options| {
        let job = job_graph! {
            vertex sums [parallelism = { parallelism }] = feed.numbers::<Bounded>().aggregate(0, |sum, n| sum + n).collect();
        };
        job.map(|outputs| outputs.sums).options(options)
    };
    let stopped = drive(sums(2, checkpointing(folder.path())), |job| {
        feed.await_reading(54);
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    });
    assert!(stopped.unwrap().0.is_empty());
    feed.close();
    let restored = |parallelism| sums(parallelism, RunOptions::new().restore(&savepoint)).run();
    let message = restored(3).unwrap_err().to_string();
    assert!(
        message.contains("`sums[") && message.contains("old parallelism of 2"),
        "{message}"
    );
    assert_eq!(restored(2).unwrap(), [870, 900]);
}

#[test]
fn a_job_goes_on_after_a_savepoint_and_after_a_stop_that_failed() {
    let (folder, feed, vault) = (
        tempfile::tempdir().unwrap(),
        Feed::of(100),
        Vault::default(),
    );
    let path = folder.path().join("new/savepoint");
    drive(counting(&feed, &vault, 2), |job| {
        until_report(job, |report| {
            report.vertex("counts").unwrap().counters().records_in == 100
        });
        assert_eq!(vault.committed(), []);
        job.savepoint(&path, Duration::MAX).unwrap();
        assert_eq!(vault.committed(), counts_of(100));

        feed.release(200);
        feed.await_reading(150);
        let before = std::fs::read(&path).unwrap();
        let error = job.stop_with_savepoint(&path, PATIENCE).unwrap_err();
        assert!(matches!(error, CheckpointError::Io { .. }), "{error}");
        assert_eq!(std::fs::read(&path).unwrap(), before);
        assert_eq!(vault.committed(), counts_of(100));
        feed.release(300);
        feed.close();
    })
    .unwrap();
    assert_eq!(vault.committed(), counts_of(300));
}

#[test]
fn a_savepoint_that_times_out_says_what_it_waited_for() {
    let (folder, table, latch) = (tempfile::tempdir().unwrap(), Feed::of(0), Latch::default());
    let (path, (sender, events)) = (
        folder.path().join("savepoint"),
        jobgraph::source::channel(1),
    );
    let job = job_graph! {
        vertex rates = table.numbers::<Bounded>().map(|n| (n, n));
        vertex incoming = events;
        vertex priced = incoming.lookup(rates, |n: &u64| *n).for_each(|_| latch.pass());
        rates -[broadcast]-> priced;
        incoming -> priced;
    };
    let times_out = |job: &jobgraph::JobHandle, reason| {
        until(|| {
            job.stop_with_savepoint(&path, BRIEFLY)
                .unwrap_err()
                .to_string()
                .contains(reason)
        });
    };
    times_out(&job.handle(), "the job has not started");
    let handle = job.handle();
    drive(job, |job| {
        times_out(
            job,
            "`priced[0]` is starting, or reading a blocking input or the build side of a join",
        );
        table.close();
        job.savepoint(folder.path().join("caught-up"), PATIENCE)
            .unwrap();
        sender.send(1).unwrap();
        latch.await_arrival();
        times_out(job, "`priced[0]` has not handed over its state");
        latch.open();
        drop(sender);
    })
    .unwrap();
    assert!(!path.exists());
    assert!(matches!(
        handle.savepoint(&path, PATIENCE),
        Err(CheckpointError::JobEnded)
    ));
}

#[test]
fn a_batch_job_takes_no_savepoint() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(1));
    let job = job_graph! { vertex numbers = feed.numbers::<Bounded>().collect(); };
    drive(job, |job| {
        let error = job
            .savepoint(folder.path().join("savepoint"), PATIENCE)
            .unwrap_err();
        assert!(error.to_string().contains("this is a batch job"), "{error}");
        feed.close();
    })
    .unwrap();
}
