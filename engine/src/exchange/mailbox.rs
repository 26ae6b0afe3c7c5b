//! Everything that other threads tell a running subtask: batches, barriers, ends and cancellation.
//!
//! Barriers are aligned at the sender. A channel that has sent one sends nothing more until the
//! consumer has passed it, so the queues only ever hold records from before the pending barrier.

use std::collections::VecDeque;
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Condvar, Mutex, MutexGuard, PoisonError};
use std::task::Wake;
use std::time::Duration;

use super::{Arrival, Batch, Buffer};
use crate::error::Stop;
use crate::sync::lock;

/// Marks the place of a checkpoint among the records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Barrier {
    /// Rises from 1.
    pub(crate) checkpoint: u64,
    /// The job is stopping: a subtask that passes this barrier pauses.
    pub(crate) is_last: bool,
}

/// Keeps tiny batches from piling up without bound.
const MIN_BATCH_COST: usize = 256;

pub(crate) struct Mailbox {
    state: Mutex<State>,
    /// The consumer waits here.
    news: Condvar,
    /// Producers wait here.
    room: Condvar,
    queue_bytes: usize,
    cancelled: AtomicBool,
}

#[derive(Default)]
struct State {
    queues: Vec<Queue>,
    /// The barrier being aligned, and how many channels have sent it.
    aligning: Option<(Barrier, usize)>,
    /// Barriers from the coordinator. They count only once no channel is open.
    triggers: VecDeque<Barrier>,
    /// The last checkpoint that was passed or aborted.
    passed: u64,
    aborted: u64,
    has_news: bool,
    is_consumer_waiting: bool,
    are_producers_waiting: bool,
}

/// The batches of one pipelined edge.
#[derive(Default)]
struct Queue {
    batches: VecDeque<Batch>,
    bytes: usize,
    open_channels: usize,
    spares: Vec<Buffer>,
}

impl Mailbox {
    /// Makes a queue for each pipelined input, given how many producers feed it.
    pub(crate) fn new(channels: impl IntoIterator<Item = usize>, queue_bytes: usize) -> Arc<Self> {
        let queue = |open_channels| Queue {
            open_channels,
            ..Queue::default()
        };
        let queues = channels.into_iter().map(queue).collect();
        Arc::new(Mailbox {
            state: Mutex::new(State {
                queues,
                ..State::default()
            }),
            news: Condvar::new(),
            room: Condvar::new(),
            queue_bytes,
            cancelled: AtomicBool::new(false),
        })
    }

    fn announce(&self, mut state: MutexGuard<'_, State>) {
        state.has_news = true;
        let is_waiting = std::mem::take(&mut state.is_consumer_waiting);
        drop(state);
        if is_waiting {
            self.news.notify_one();
        }
    }

    fn release_producers(&self, state: &mut State) {
        if std::mem::take(&mut state.are_producers_waiting) {
            self.room.notify_all();
        }
    }
}

/// The producers' side. `after` is the last checkpoint whose barrier the channel has sent, or 0.
/// `on_wait` is called before waiting, and what it returns is dropped afterwards.
impl Mailbox {
    pub(crate) fn send<G>(
        &self,
        queue: usize,
        after: u64,
        batch: Batch,
        on_wait: impl FnOnce() -> G,
    ) -> Result<Option<Buffer>, Stop> {
        let has_room = |state: &State| state.queues[queue].bytes < self.queue_bytes;
        let mut state = self.admit(|state| state.passed >= after && has_room(state), on_wait)?;
        let queue = &mut state.queues[queue];
        queue.bytes += batch.bytes().max(MIN_BATCH_COST);
        queue.batches.push_back(batch);
        let spare = queue.spares.pop();
        self.announce(state);
        Ok(spare)
    }

    pub(crate) fn send_barrier<G>(
        &self,
        after: u64,
        barrier: Barrier,
        on_wait: impl FnOnce() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.admit(|state| state.passed >= after, on_wait)?;
        if barrier.checkpoint <= state.passed {
            return Ok(());
        }
        match &mut state.aligning {
            Some((pending, count)) if *pending == barrier => *count += 1,
            // A producer skips a barrier only if its checkpoint was aborted.
            _ => {
                self.pass(&mut state, barrier.checkpoint - 1);
                state.aligning = Some((barrier, 1));
            }
        }
        self.announce(state);
        Ok(())
    }

    pub(crate) fn send_end<G>(
        &self,
        queue: usize,
        after: u64,
        on_wait: impl FnOnce() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.admit(|state| state.passed >= after, on_wait)?;
        state.queues[queue].open_channels -= 1;
        self.announce(state);
        Ok(())
    }

    fn admit<G>(
        &self,
        is_ready: impl Fn(&State) -> bool,
        on_wait: impl FnOnce() -> G,
    ) -> Result<MutexGuard<'_, State>, Stop> {
        let mut state = lock(&self.state);
        if !is_ready(&state) {
            let _waiting = on_wait();
            while !is_ready(&state) {
                self.check_cancelled()?;
                state.are_producers_waiting = true;
                state = self
                    .room
                    .wait(state)
                    .unwrap_or_else(PoisonError::into_inner);
            }
        }
        Ok(state)
    }
}

/// The consumer's side.
impl Mailbox {
    /// Takes the next batch of a queue, and leaves an empty buffer for its producers to reuse.
    pub(crate) fn receive(&self, queue: usize, spare: Option<Buffer>) -> Arrival {
        let mut state = lock(&self.state);
        let queue = &mut state.queues[queue];
        queue.spares.extend(spare);
        let Some(batch) = queue.batches.pop_front() else {
            return if queue.open_channels == 0 {
                Arrival::End
            } else {
                Arrival::Nothing
            };
        };
        queue.bytes -= batch.bytes().max(MIN_BATCH_COST);
        // Producers that woke for every batch would spend their time switching.
        if queue.bytes <= self.queue_bytes / 2 {
            self.release_producers(&mut state);
        }
        Arrival::Batch(batch)
    }

    /// Passes the next barrier, if every record before it has been received.
    pub(crate) fn take_barrier(&self) -> Option<Barrier> {
        let mut state = lock(&self.state);
        if state.queues.iter().any(|queue| !queue.batches.is_empty()) {
            return None;
        }
        let barrier = match state.queues.iter().map(|queue| queue.open_channels).sum() {
            0 => *state.triggers.front()?,
            open => state.aligning.filter(|&(_, count)| count == open)?.0,
        };
        self.pass(&mut state, barrier.checkpoint);
        Some(barrier)
    }

    fn pass(&self, state: &mut State, checkpoint: u64) {
        state.passed = state.passed.max(checkpoint);
        state
            .aligning
            .take_if(|(barrier, _)| barrier.checkpoint <= checkpoint);
        state
            .triggers
            .retain(|barrier| barrier.checkpoint > checkpoint);
        self.release_producers(state);
    }

    pub(crate) fn is_aborted(&self, barrier: Barrier) -> bool {
        lock(&self.state).aborted >= barrier.checkpoint
    }

    /// Returns when anything has happened since the last call, or after `limit`.
    pub(crate) fn wait(&self, limit: Duration) {
        let mut state = lock(&self.state);
        state.is_consumer_waiting = true;
        let waited = self
            .news
            .wait_timeout_while(state, limit, |state| !state.has_news);
        (state, _) = waited.unwrap_or_else(PoisonError::into_inner);
        (state.has_news, state.is_consumer_waiting) = (false, false);
    }

    #[inline]
    pub(crate) fn is_cancelled(&self) -> bool {
        self.cancelled.load(Relaxed)
    }

    #[inline]
    pub(crate) fn check_cancelled(&self) -> Result<(), Stop> {
        if self.is_cancelled() {
            Err(Stop::cancelled())
        } else {
            Ok(())
        }
    }
}

/// The coordinator's side.
impl Mailbox {
    /// Starts a checkpoint. Every running subtask is told, since any may have no open input left.
    pub(crate) fn trigger(&self, barrier: Barrier) {
        let mut state = lock(&self.state);
        if barrier.checkpoint > state.passed {
            state.triggers.push_back(barrier);
        }
        self.announce(state);
    }

    /// Gives up on a checkpoint and all before it.
    pub(crate) fn abort(&self, checkpoint: u64) {
        let mut state = lock(&self.state);
        state.aborted = state.aborted.max(checkpoint);
        self.pass(&mut state, checkpoint);
        self.announce(state);
    }

    /// Stops the subtask, and any producer that waits for it.
    pub(crate) fn cancel(&self) {
        self.cancelled.store(true, Relaxed);
        let mut state = lock(&self.state);
        self.release_producers(&mut state);
        self.announce(state);
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.announce(lock(&self.state));
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::record::Block;

    fn barrier(checkpoint: u64) -> Barrier {
        Barrier {
            checkpoint,
            is_last: false,
        }
    }

    #[test]
    fn a_barrier_waits_for_every_open_channel_and_every_record() {
        let mailbox = Mailbox::new([3], 1 << 10);
        mailbox.send_barrier(0, barrier(1), || ()).unwrap();
        mailbox
            .send(0, 0, Block::of([1]).unwrap().into(), || ())
            .unwrap();
        mailbox.send_barrier(0, barrier(1), || ()).unwrap();
        assert_eq!(mailbox.take_barrier(), None);
        mailbox.send_end(0, 0, || ()).unwrap();
        assert_eq!(mailbox.take_barrier(), None);
        assert!(matches!(mailbox.receive(0, None), Arrival::Batch(_)));
        assert_eq!(mailbox.take_barrier(), Some(barrier(1)));
    }

    #[test]
    fn a_later_barrier_replaces_an_aborted_one() {
        let mailbox = Mailbox::new([2], 1 << 10);
        mailbox.send_barrier(0, barrier(1), || ()).unwrap();
        mailbox.send_barrier(0, barrier(2), || ()).unwrap();
        assert_eq!(mailbox.take_barrier(), None);
        mailbox.send_barrier(1, barrier(2), || ()).unwrap();
        assert_eq!(mailbox.take_barrier(), Some(barrier(2)));
    }

    #[test]
    fn a_trigger_counts_only_when_no_channel_is_open() {
        let mailbox = Mailbox::new([1], 1 << 10);
        mailbox.trigger(barrier(1));
        assert_eq!(mailbox.take_barrier(), None);
        mailbox.send_end(0, 0, || ()).unwrap();
        assert_eq!(mailbox.take_barrier(), Some(barrier(1)));
        assert_eq!(mailbox.take_barrier(), None);
    }
}
