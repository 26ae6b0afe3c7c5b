//! What is in flight stays small when records are slow, and no record waits for the next.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Mutex, mpsc};

use jobgraph::prelude::*;

use crate::support::*;

#[test]
fn little_is_queued_before_a_consumer_has_shown_its_speed() {
    let (folder, latch, produced) = (
        tempfile::tempdir().unwrap(),
        Latch::default(),
        AtomicU64::new(0),
    );
    let job = job_graph! {
        vertex numbers = generate(|_, _| 0_u64..).unbounded().inspect(|_| _ = produced.fetch_add(1, SeqCst));
        vertex slow [parallelism = 8] = numbers.for_each(|_| latch.pass());
        numbers -[rebalance]-> slow;
    };
    let cancelled = drive(job.options(checkpointing(folder.path())), |job| {
        latch.await_arrival();
        until(|| {
            job.diagnose().is_some_and(|diagnosis| {
                let text = diagnosis.to_string();
                text.contains("numbers[0]: waits for room") && text.contains("checkpoints wait: `")
            })
        });
        assert!(produced.load(SeqCst) <= 3 * 8, "{produced:?}");
        latch.open();
        next_checkpoint(job);
        job.cancel();
    });
    assert!(matches!(cancelled, Err(jobgraph::Error::Cancelled)));
}

#[test]
fn diagnose_names_the_subtask_that_a_checkpoint_waits_for() {
    let (folder, feed, latch) = (tempfile::tempdir().unwrap(), Feed::of(0), Latch::default());
    let job = job_graph! {
        vertex numbers = feed.numbers::<jobgraph::stream::Unbounded>();
        vertex slow = numbers.for_each(|_| latch.pass());
        numbers -> slow;
    };
    drive(job.options(checkpointing(folder.path())), |job| {
        next_checkpoint(job);
        feed.release(1);
        latch.await_arrival();
        let expected = "checkpoints wait: `slow[0]` has not handed over its state";
        until(|| job.diagnose().unwrap().to_string().contains(expected));
        latch.open();
        feed.close();
    })
    .unwrap();
}

#[test]
fn records_are_counted_as_they_are_processed() {
    let latch = Latch::default();
    let job = job_graph! {
        vertex numbers = from_iter(1..=1000);
        vertex slow = numbers.filter(|&n| n != 7 || { latch.pass(); true }).for_each(drop);
        numbers -[blocking]-> slow;
    };
    drive(job, |job| {
        latch.await_arrival();
        let counters = job.report().unwrap().vertex("slow").unwrap().counters();
        latch.open();
        assert_eq!((counters.records_in, counters.records_out), (7, 6));
    })
    .unwrap();
}

#[test]
fn an_item_of_a_blocking_iterator_does_not_wait_for_the_next() {
    let ((sender, items), (emitted, results)) = (mpsc::channel(), mpsc::channel());
    let items = Mutex::new(items);
    let job = job_graph! {
        vertex input = generate(|_, _| std::iter::from_fn(|| items.lock().unwrap().recv().ok())).unbounded();
        vertex output = input.for_each(|n| emitted.send(n).unwrap());
        input -> output;
    };
    drive(job, |_| {
        for burst in [1, 1, 1, 2, 3, 5000, 1] {
            (0..burst).for_each(|n| sender.send(n).unwrap());
            (0..burst).for_each(|n| assert_eq!(results.recv_timeout(PATIENCE), Ok(n)));
        }
        drop(sender);
    })
    .unwrap();
}

#[test]
fn many_channels_deliver_a_lone_record() {
    let ((sender, numbers), (emitted, results)) = (jobgraph::source::channel(1), mpsc::channel());
    let job = job_graph! {
        job wide [parallelism = 20];
        vertex input = numbers;
        vertex output = input.for_each(|n| emitted.send(n).unwrap());
        input -[rebalance]-> output;
    };
    drive(job, |_| {
        for n in 0..60 {
            sender.send(n).unwrap();
            assert_eq!(results.recv_timeout(PATIENCE), Ok(n));
        }
        drop(sender);
    })
    .unwrap();
}
