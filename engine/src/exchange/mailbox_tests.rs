//! The mailbox's rules on one thread, and then under loom, which tries the interleavings of several.

use std::sync::Arc;
use std::task::Waker;
use std::time::Duration;

use loom::sync::atomic::AtomicBool;
use loom::sync::atomic::Ordering::SeqCst;
use loom::{sync, thread};

use self::modelled::Mailbox;
use super::{Buffer, Element, Mailbox as StdMailbox, Received};
use crate::base::{Barrier, Block};

/// The same source, with loom's locks. A wait never times out, so a lost wake-up is a deadlock,
/// which loom reports.
#[path = "mailbox.rs"]
#[allow(clippy::duplicate_mod, dead_code)]
mod modelled;

fn barrier(checkpoint: u64) -> Barrier {
    Barrier {
        checkpoint,
        is_last: false,
    }
}

#[test]
fn a_barrier_waits_for_every_open_channel_and_every_record() {
    let mailbox = StdMailbox::new([3], 1 << 10);
    mailbox.send_barrier(0, barrier(1), || ()).unwrap();
    mailbox
        .send(0, 0, Block::of([1]).unwrap().into(), || ())
        .unwrap();
    mailbox.send_barrier(0, barrier(1), || ()).unwrap();
    assert_eq!(mailbox.take_barrier(), None);
    mailbox.send_end(0, 0, || ()).unwrap();
    assert_eq!(mailbox.take_barrier(), None);
    assert!(matches!(mailbox.receive(0, None), Received::Batch(_)));
    assert_eq!(mailbox.take_barrier(), Some(barrier(1)));
}

#[test]
fn a_later_barrier_replaces_an_aborted_one() {
    let mailbox = StdMailbox::new([2], 1 << 10);
    mailbox.send_barrier(0, barrier(1), || ()).unwrap();
    mailbox.send_barrier(0, barrier(2), || ()).unwrap();
    assert_eq!(mailbox.take_barrier(), None);
    mailbox.send_barrier(1, barrier(2), || ()).unwrap();
    assert_eq!(mailbox.take_barrier(), Some(barrier(2)));
}

#[test]
fn a_trigger_counts_only_when_no_channel_is_open() {
    let mailbox = StdMailbox::new([1], 1 << 10);
    mailbox.trigger(barrier(1));
    assert_eq!(mailbox.take_barrier(), None);
    mailbox.send_end(0, 0, || ()).unwrap();
    assert_eq!(mailbox.take_barrier(), Some(barrier(1)));
    assert_eq!(mailbox.take_barrier(), None);
}

#[derive(Debug, PartialEq, Eq)]
enum Seen {
    Record(u8),
    Barrier(u64),
}

fn check(model: impl Fn() + Send + Sync + 'static) {
    let mut builder = loom::model::Builder::new();
    builder.preemption_bound = Some(3);
    builder.check(model);
}

/// Each queue is full with one batch.
fn mailbox(channels: &[usize]) -> Arc<Mailbox> {
    Mailbox::new(channels.iter().copied(), 1)
}

fn batch(record: u8) -> Element {
    Element::Batch(Block::of([record]).unwrap().into())
}

/// Sends `script` over one channel, and ends it.
fn produce(mailbox: &Arc<Mailbox>, queue: usize, script: Vec<Seen>) -> thread::JoinHandle<()> {
    let mailbox = mailbox.clone();
    thread::spawn(move || {
        let mut after = 0;
        for step in script {
            match step {
                Seen::Record(record) => {
                    _ = mailbox.send(queue, after, batch(record), || ()).unwrap()
                }
                Seen::Barrier(id) => {
                    mailbox.send_barrier(after, barrier(id), || ()).unwrap();
                    after = id;
                }
            }
        }
        mailbox.send_end(queue, after, || ()).unwrap();
    })
}

/// Reads as a task does, until all queues have ended.
fn consume(mailbox: &Mailbox, queues: usize) -> Vec<Seen> {
    let mut seen = Vec::new();
    loop {
        let (before, mut ended) = (seen.len(), 0);
        for queue in 0..queues {
            match mailbox.receive(queue, None) {
                Received::Batch(batch) => seen.push(Seen::Record(batch.into_records().unwrap()[0])),
                Received::End => ended += 1,
                _ => {}
            }
        }
        if ended == queues {
            return seen;
        }
        seen.extend(
            mailbox
                .take_barrier()
                .map(|barrier| Seen::Barrier(barrier.checkpoint)),
        );
        if seen.len() == before {
            mailbox.wait(Duration::MAX, Duration::ZERO);
        }
    }
}

#[test]
fn a_full_queue_loses_no_batch_and_keeps_each_channel_in_order() {
    check(|| {
        let mailbox = mailbox(&[2]);
        produce(&mailbox, 0, vec![Seen::Record(1), Seen::Record(2)]);
        produce(&mailbox, 0, vec![Seen::Record(3)]);
        let mut seen = consume(&mailbox, 1);
        assert_eq!(seen.len(), 3);
        seen.retain(|seen| *seen != Seen::Record(3));
        assert_eq!(seen, [Seen::Record(1), Seen::Record(2)]);
    });
}

#[test]
fn a_limit_on_records_holds_producers_back_and_loses_none() {
    check(|| {
        let mailbox = Mailbox::new([2], 1 << 20);
        mailbox.limit_records(1);
        assert_eq!(mailbox.batch_records(), 1);
        mailbox.send(0, 0, batch(0), || ()).unwrap();
        produce(&mailbox, 0, vec![Seen::Record(1)]);
        produce(&mailbox, 0, vec![Seen::Record(2)]);
        mailbox.limit_records(2);
        assert_eq!(consume(&mailbox, 1).len(), 3);
    });
}

#[test]
fn a_barrier_separates_earlier_records_from_later_ones() {
    check(|| {
        let mailbox = mailbox(&[1, 1]);
        produce(&mailbox, 0, vec![Seen::Record(1), Seen::Barrier(1)]);
        produce(&mailbox, 1, vec![Seen::Barrier(1), Seen::Record(2)]);
        assert_eq!(
            consume(&mailbox, 2),
            [Seen::Record(1), Seen::Barrier(1), Seen::Record(2)]
        );
    });
}

#[test]
fn a_channel_that_ends_does_not_hold_a_barrier_up() {
    check(|| {
        let mailbox = mailbox(&[2]);
        produce(&mailbox, 0, vec![Seen::Barrier(1), Seen::Record(2)]);
        produce(&mailbox, 0, vec![Seen::Record(1)]);
        assert_eq!(
            consume(&mailbox, 1),
            [Seen::Record(1), Seen::Barrier(1), Seen::Record(2)]
        );
    });
}

#[test]
fn an_abort_frees_a_channel_that_waits_behind_its_barrier() {
    check(|| {
        let mailbox = mailbox(&[2]);
        let producer = produce(&mailbox, 0, vec![Seen::Barrier(1), Seen::Record(1)]);
        mailbox.trigger(barrier(1));
        mailbox.abort(1);
        producer.join().unwrap();
        assert!(mailbox.is_aborted(barrier(1)));
        mailbox.send_end(0, 0, || ()).unwrap();
        assert_eq!(consume(&mailbox, 1), [Seen::Record(1)]);
        assert_eq!(mailbox.take_barrier(), None);
    });
}

#[test]
fn cancelling_frees_a_blocked_producer_and_a_waiting_consumer() {
    check(|| {
        let mailbox = mailbox(&[1]);
        mailbox.send(0, 0, batch(1), || ()).unwrap();
        let (sending, waiting) = (mailbox.clone(), mailbox.clone());
        let producer = thread::spawn(move || sending.send(0, 0, batch(2), || ()).is_err());
        let consumer = thread::spawn(move || {
            while waiting.cancellation.check().is_ok() {
                waiting.wait(Duration::MAX, Duration::ZERO);
            }
        });
        mailbox.cancel();
        assert!(producer.join().unwrap());
        consumer.join().unwrap();
    });
}

#[test]
fn a_wake_up_is_never_lost() {
    check(|| {
        let (mailbox, is_ready) = (mailbox(&[]), Arc::new(AtomicBool::new(false)));
        let (waker, flag) = (Waker::from(mailbox.clone()), is_ready.clone());
        let source = thread::spawn(move || {
            flag.store(true, SeqCst);
            waker.wake();
        });
        while !is_ready.load(SeqCst) {
            mailbox.wait(Duration::MAX, Duration::ZERO);
        }
        source.join().unwrap();
    });
}
