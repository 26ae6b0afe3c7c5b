//! `take` in jobs with checkpoints.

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
