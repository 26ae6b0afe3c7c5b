//! `take` in jobs with checkpoints.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;

use jobgraph::prelude::*;
use jobgraph::stream::Unbounded;

use crate::support::*;

#[test]
fn it_ends_a_job_whose_source_is_silent() {
    let feed = Feed::of(5);
    let job = job_graph! {
        vertex numbers [parallelism = 2] = feed.numbers::<Unbounded>().map(|n| (n, 1)).combine(|a, b| a + b);
        vertex first [parallelism = 1] = numbers.combine(|a, b| a + b).take(5).collect();
        numbers -[hash]-> first;
    };
    let (output, _) = drive(job, |_| {}).unwrap();
    assert_eq!(sorted(output.first), [0, 1, 2, 3, 4].map(|n| (n, 1)));
}

#[test]
fn its_count_outlasts_a_savepoint() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(30));
    let savepoint = folder.path().join("savepoint");
    let job = || {
        job_graph! {
            vertex numbers = feed.numbers::<Unbounded>().map(|n| (n % 3, 1));
            vertex first = numbers.running_reduce(|a, b| a + b).take(50).collect();
            numbers -[hash]-> first;
        }
        .map(|output| output.first)
    };
    drive(job(), |job| {
        feed.await_reading(29);
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    })
    .unwrap();
    feed.release(u64::MAX);
    let (mut first, _) =
        drive(job().options(RunOptions::new().restore(&savepoint)), |_| {}).unwrap();
    first.sort();
    first.dedup();
    assert_eq!(first.len(), 50);
}

#[test]
fn checkpoints_and_restarts_go_on_after_it_has_ended() {
    let (folder, feed, fuse) = (tempfile::tempdir().unwrap(), Feed::of(100), Fuse::default());
    let job = job_graph! {
        vertex numbers = feed.numbers::<Unbounded>().try_inspect(|n| fuse.burn(n));
        vertex endless = generate(|_, _| 1_000_u64..).unbounded();
        vertex first = numbers.take(2).collect();
        vertex both = numbers.union(endless.take(3)).collect();
        numbers -> first;
        numbers -> both;
        endless -> both;
    };
    let (output, _) = drive(job.options(retrying(checkpointing(folder.path()))), |job| {
        feed.await_reading(99);
        next_checkpoint(job);
        fuse.light(10);
        feed.release(200);
        feed.await_reading(199);
        next_checkpoint(job);
        feed.close();
    })
    .unwrap();
    assert_eq!(output.first.len(), 2);
    assert_eq!(
        sorted(output.both),
        Vec::from_iter((0..200).chain(1_000..1_003))
    );
}

#[test]
fn a_restored_job_may_take_another_count() {
    // The first count, the second, and how many records come in all.
    for (first, second, expected) in [(50, 10, 30), (50, 70, 70), (20, 70, 20)] {
        let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(30));
        let (savepoint, seen) = (folder.path().join("savepoint"), AtomicUsize::new(0));
        let pace = Feed::of(1);
        let job = |count| {
            let job = job_graph! {
                vertex first = feed.numbers::<Unbounded>().take(count).for_each(|_| _ = seen.fetch_add(1, SeqCst));
                vertex other = pace.numbers::<Unbounded>().for_each(drop);
            };
            job.map(drop)
        };
        drive(job(first), |job| {
            until(|| seen.load(SeqCst) == first.min(30));
            job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
        })
        .unwrap();
        feed.release(100);
        feed.close();
        pace.close();
        drive(
            job(second).options(RunOptions::new().restore(&savepoint)),
            |_| {},
        )
        .unwrap();
        assert_eq!(seen.load(SeqCst), expected, "{first}, then {second}");
    }
}

#[test]
fn its_own_vertex_stops_at_the_last_record() {
    let folder = tempfile::tempdir().unwrap();
    let job = job_graph! {
        vertex parsed = from_iter(["1", "2", "3", "4", "x"]).try_map(str::parse::<u8>).take(4).collect();
        vertex endless = from_iter([1_u64]).flat_map(|n| n..).take(2).collect();
    };
    let (output, _) = drive(job.options(checkpointing(folder.path())), |_| {}).unwrap();
    assert_eq!(
        (output.parsed, output.endless),
        (vec![1, 2, 3, 4], vec![1, 2])
    );
}
