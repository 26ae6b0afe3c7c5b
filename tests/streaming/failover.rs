//! Failures in a job with checkpoints.

use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::stream::{Bounded, Unbounded};

use crate::support::*;

type Results = [Vec<(u64, u64)>; 3];

/// Has every kind of state, and blocking edges both into a join and after a sort.
fn everything<'a>(
    feed: &'a Feed,
    fuse: &'a Fuse,
    vault: &'a Vault<(u64, u64)>,
) -> Job<'a, Results> {
    let job = job_graph! {
        job everything [parallelism = 2];
        vertex numbers = feed.numbers::<Bounded>().try_inspect(|n| fuse.burn(n)).map(|n| (n % KEYS, n));
        vertex partial = generate(|_, _| 0..KEYS - 1).map(|key| (key, key)).sort();
        vertex weights = partial.reduce(|a, b| a + b);
        vertex offsets = from_iter([(0_u64, 100_u64), (1, 200), (1, 300)]);
        vertex joined [parallelism = 3] = numbers
            .join(weights)
            .lookup(offsets, |(key, _)| key % 3)
            .try_inspect(|row| fuse.burn(row))
            .map(|((key, (n, weight)), offset)| (key, n + weight + offset.unwrap_or(0)));
        vertex sums = joined.reduce(|a, b| a + b).try_inspect(|sum| fuse.burn(sum)).sort().collect();
        vertex rows = joined.write(vault);
        vertex ranked [parallelism = 1] = joined.sort().process(0, |rank, row, out| {
            *rank += 1;
            out.emit((*rank, row.1));
        }).collect();
        vertex totals = joined.combine(|a, b| a + b).aggregate(0, |sum, row| sum + row.1);
        vertex total [parallelism = 1] = totals.aggregate((0, 0), |(parts, sum), part| (parts + 1, sum + part)).collect();

        partial -[hash, blocking]-> weights -[hash, blocking]-> joined;
        numbers -[hash]-> joined -[hash]-> sums;
        offsets -[broadcast]-> joined -[rebalance]-> rows;
        joined -> ranked;
        joined -> totals -> total;
    };
    job.map(|outputs| [sorted(outputs.sums), outputs.ranked, outputs.total])
}

#[test]
fn every_operator_survives_failures_and_a_new_process() {
    const STEP: u64 = 600;
    let (complete, expected_rows) = (Feed::of(4 * STEP), Vault::default());
    let expected = everything(complete.close(), &Fuse::default(), &expected_rows)
        .run()
        .unwrap();
    for seed in 0..6 {
        let (mut random, folder) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (feed, fuse, vault) = (Feed::default(), Fuse::default(), Vault::default());
        let checkpoints = often(folder.path()).max_in_flight(random.u32(1..4));
        let options = retrying(RunOptions::new().checkpoints(checkpoints).memory(1));
        let job = || everything(&feed, &fuse, &vault).options(options.clone());
        let cancelled = drive(job(), |job| {
            for step in 1..=3 {
                fuse.light(random.u64(1..STEP / 6));
                feed.release(step * STEP);
                until_report(job, |report| u64::from(report.full_restarts()) == step);
                next_checkpoint(job);
            }
            job.cancel();
        });
        assert!(matches!(cancelled, Err(jobgraph::Error::Cancelled)));

        feed.release(4 * STEP);
        fuse.light(random.u64(1..4 * STEP));
        let (results, report) = drive(job(), |_| _ = feed.close()).unwrap();
        assert_eq!((&results, report.restarts()), (&expected, 1), "seed {seed}");
        assert_eq!(vault.committed(), expected_rows.committed(), "seed {seed}");

        let (again, report) = drive(job(), |_| {}).unwrap();
        assert_eq!(again, expected, "a finished job has nothing left to do");
        assert_eq!(report.vertex("numbers").unwrap().counters().records_out, 0);
        assert_eq!(vault.committed(), expected_rows.committed());
    }
}

#[test]
fn only_the_failed_region_goes_back_to_the_last_checkpoint() {
    let (folder, feed, vault) = (
        tempfile::tempdir().unwrap(),
        Feed::of(600),
        Vault::default(),
    );
    let (fuse, reads_of_zero) = (Fuse::default(), AtomicU64::new(0));
    let job = job_graph! {
        job lanes [parallelism = 3];
        vertex numbers = feed.numbers::<Unbounded>().inspect(|n| _ = reads_of_zero.fetch_add((*n == 0).into(), SeqCst));
        vertex copies = numbers.try_inspect(|n| fuse.burn(n)).write(&vault);
        numbers -[forward]-> copies;
    };
    let (_, report) = drive(job.options(retrying(checkpointing(folder.path()))), |job| {
        until(|| vault.committed().len() == 600);
        fuse.light(100);
        feed.release(1200);
        until_report(job, |report| report.restarts() == 1);
        next_checkpoint(job);
        feed.close();
    })
    .unwrap();
    assert_eq!(vault.committed(), (0..1200).collect::<Vec<_>>());
    assert!(!vault.has_open_transactions());
    assert_eq!(reads_of_zero.load(SeqCst), 1);
    assert_eq!(
        (
            report.vertex("copies").unwrap().attempts().len(),
            report.full_restarts()
        ),
        (4, 0)
    );
    assert!(report.downtime() >= Duration::from_millis(1));
    assert_eq!(report.restarting_time(), report.downtime());
    assert!(report.uptime() + report.downtime() < report.elapsed());
}

#[test]
fn a_failure_before_any_checkpoint_goes_back_to_the_savepoint() {
    let (folder, feed, vault) = (tempfile::tempdir().unwrap(), Feed::of(60), Vault::default());
    let (savepoint, has_failed) = (folder.path().join("savepoint"), AtomicBool::new(false));
    let job = |parallelism: u32| {
        let job = job_graph! {
            vertex copies [parallelism = { parallelism }] = feed
                .numbers::<Unbounded>()
                .try_inspect(|&n| if n == 90 && !has_failed.swap(true, SeqCst) { Err("once") } else { Ok(()) })
                .write(&vault);
        };
        job.map(drop)
    };
    drive(job(2), |job| {
        feed.await_reading(59);
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    })
    .unwrap();
    feed.release(120);
    let options = retrying(RunOptions::new().restore(&savepoint));
    let (_, report) = drive(job(4).options(options), |_| _ = feed.close()).unwrap();
    assert_eq!(
        (vault.committed(), report.restarts()),
        ((0..120).collect(), 1)
    );
}

#[test]
fn output_whose_commit_failed_is_committed_by_the_next_run() {
    let (folder, feed, vault) = (
        tempfile::tempdir().unwrap(),
        Feed::of(500),
        Vault::default(),
    );
    let job = || counting(&feed, &vault, 2).options(checkpointing(folder.path()));
    vault.refuses_commits.store(true, SeqCst);
    let error = drive(job(), |_| {}).unwrap_err();
    assert_eq!(
        error.to_string(),
        "vertex `counts` failed: the vault is shut"
    );
    vault.refuses_commits.store(false, SeqCst);
    drive(job(), |_| _ = feed.close()).unwrap();
    assert_eq!(vault.committed(), counts_of(500));
}
