//! Shapes and states that must not stall a checkpoint.

use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::stream::Unbounded;

use crate::support::*;

#[test]
fn fan_out_fan_in_an_idle_source_and_a_finished_one_do_not_stall() {
    for in_flight in [1, 4] {
        let (folder, feed, vault) = (
            tempfile::tempdir().unwrap(),
            Feed::of(3000),
            Vault::default(),
        );
        let (sender, silence) = jobgraph::source::channel::<u64>(1);
        let job = job_graph! {
            job diamond [parallelism = 3];
            vertex numbers = feed.numbers::<Unbounded>();
            vertex idle = silence;
            vertex brief = from_iter([9000_u64]);
            vertex even = numbers.filter(|n| n % 2 == 0);
            vertex odd [parallelism = 2] = numbers.filter(|n| n % 2 == 1);
            vertex all [parallelism = 2] = even.union(odd).union(idle).union(brief).write(&vault);
            numbers -[forward]-> even -[rebalance]-> all;
            numbers -[rebalance]-> odd -> all;
            idle -[rebalance]-> all;
            brief -> all;
        };
        let checkpoints = often(folder.path()).max_in_flight(in_flight);
        let (_, report) = drive(
            job.options(RunOptions::new().checkpoints(checkpoints).memory(1)),
            |job| {
                until(|| vault.committed().len() >= 3001);
                next_checkpoint(job);
                feed.close();
                drop(sender);
            },
        )
        .unwrap();
        assert_eq!(
            vault.committed(),
            (0..3000).chain([9000]).collect::<Vec<_>>()
        );
        assert_eq!(report.checkpoints().failed, 0);
    }
}

#[test]
fn checkpoints_pass_through_full_queues() {
    let folder = tempfile::tempdir().unwrap();
    let job = job_graph! {
        job flood [parallelism = 2];
        vertex numbers = generate(|_, _| 0_u64..).unbounded();
        vertex relay = numbers;
        vertex slow = relay.union(numbers).for_each(|_| std::thread::yield_now());
        numbers -[rebalance]-> relay -[broadcast]-> slow;
        numbers -[rebalance]-> slow;
    };
    let options = RunOptions::new().checkpoints(often(folder.path()).max_in_flight(3));
    let (_, report) = drive(job.options(options.memory(1)), |job| {
        until_report(job, |report| report.checkpoints().completed >= 5);
        job.stop_with_savepoint(folder.path().join("savepoint"), PATIENCE)
            .unwrap();
    })
    .unwrap();
    let counters = |name| report.vertex(name).unwrap().counters();
    let (sent, relayed) = (
        counters("numbers").records_out / 2,
        counters("relay").records_out,
    );
    assert_eq!((relayed, counters("slow").records_in), (sent, 3 * sent));
}

#[test]
fn a_checkpoint_that_times_out_leaves_its_output_to_a_later_one() {
    let (folder, feed, latch) = (tempfile::tempdir().unwrap(), Feed::of(0), Latch::default());
    let (fast, slow) = (Vault::default(), Vault::default());
    let job = job_graph! {
        vertex first = feed.numbers::<Unbounded>().write(&fast);
        vertex second = feed.numbers::<Unbounded>().inspect(|_| latch.pass()).write(&slow);
    };
    let checkpoints = often(folder.path()).timeout(Duration::from_millis(50));
    drive(
        job.options(RunOptions::new().checkpoints(checkpoints)),
        |job| {
            next_checkpoint(job);
            feed.release(100);
            latch.await_arrival();
            let failed = job.report().unwrap().checkpoints().failed;
            until_report(job, |report| report.checkpoints().failed >= failed + 2);
            assert!(slow.committed().is_empty());
            latch.open();
            feed.close();
        },
    )
    .unwrap();
    let all: Vec<_> = (0..100).collect();
    assert_eq!((fast.committed(), slow.committed()), (all.clone(), all));
}

#[test]
fn checkpoints_that_expire_at_once_do_not_keep_the_job_from_ending() {
    let (folder, instant) = (
        tempfile::tempdir().unwrap(),
        std::time::Duration::from_nanos(1),
    );
    let checkpoints = Checkpoints::new(folder.path())
        .interval(instant)
        .timeout(instant);
    let job = job_graph! { vertex sum = from_iter(0..100_000_u64).aggregate(0, |sum, n| sum + n).collect(); };
    let finished = drive(
        job.options(RunOptions::new().checkpoints(checkpoints)),
        |_| {},
    );
    assert_eq!(finished.unwrap().0.sum, [4_999_950_000]);
}
