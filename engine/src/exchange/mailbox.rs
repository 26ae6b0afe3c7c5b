//! Everything that other threads tell a running subtask: batches, barriers, ends and cancellation.
//!
//! Barriers are aligned at the sender. A channel that has sent one sends nothing more until the
//! consumer has passed it, so the queues only ever hold records from before the pending barrier.

use std::collections::VecDeque;
use std::sync::{Arc, PoisonError};
use std::task::Wake;
use std::time::Duration;

// The tests put a model checker's locks here.
use super::sync::{Condvar, Mutex, MutexGuard};
use super::{Batch, Buffer, Received};
use crate::base::{Barrier, Cancellation, Stop};

/// Keeps tiny batches from piling up without bound.
const MIN_BATCH_COST: usize = 256;

pub(crate) struct Mailbox {
    state: Mutex<State>,
    consumer_wakeup: Condvar,
    producer_wakeup: Condvar,
    /// What each end of an edge of this subtask may buffer.
    pub(crate) queue_bytes: usize,
    pub(crate) cancellation: Arc<Cancellation>,
}

#[derive(Default)]
struct State {
    queues: Vec<Queue>,
    /// The barrier being aligned, and how many channels have sent it.
    aligning: Option<(Barrier, usize)>,
    /// Barriers from the coordinator, which a subtask uses if it has no open channel.
    triggers: VecDeque<Barrier>,
    /// The last checkpoint that was passed or aborted.
    passed: u64,
    aborted: u64,
    is_notified: bool,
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
            consumer_wakeup: Condvar::new(),
            producer_wakeup: Condvar::new(),
            queue_bytes,
            cancellation: Arc::default(),
        })
    }

    fn lock(&self) -> MutexGuard<'_, State> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn notify_consumer(&self, mut state: MutexGuard<'_, State>) {
        state.is_notified = true;
        let is_waiting = std::mem::take(&mut state.is_consumer_waiting);
        drop(state);
        if is_waiting {
            self.consumer_wakeup.notify_one();
        }
    }

    fn notify_producers(&self, state: &mut State) {
        if std::mem::take(&mut state.are_producers_waiting) {
            self.producer_wakeup.notify_all();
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
        let mut state =
            self.lock_when(|state| state.passed >= after && has_room(state), on_wait)?;
        let queue = &mut state.queues[queue];
        queue.bytes += batch.bytes().max(MIN_BATCH_COST);
        queue.batches.push_back(batch);
        let spare = queue.spares.pop();
        self.notify_consumer(state);
        Ok(spare)
    }

    pub(crate) fn send_barrier<G>(
        &self,
        after: u64,
        barrier: Barrier,
        on_wait: impl FnOnce() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.lock_when(|state| state.passed >= after, on_wait)?;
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
        self.notify_consumer(state);
        Ok(())
    }

    pub(crate) fn send_end<G>(
        &self,
        queue: usize,
        after: u64,
        on_wait: impl FnOnce() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.lock_when(|state| state.passed >= after, on_wait)?;
        state.queues[queue].open_channels -= 1;
        self.notify_consumer(state);
        Ok(())
    }

    /// Locks the state once `is_ready` holds for it.
    fn lock_when<G>(
        &self,
        is_ready: impl Fn(&State) -> bool,
        on_wait: impl FnOnce() -> G,
    ) -> Result<MutexGuard<'_, State>, Stop> {
        let mut state = self.lock();
        if !is_ready(&state) {
            let _waiting = on_wait();
            while !is_ready(&state) {
                self.cancellation.check()?;
                state.are_producers_waiting = true;
                let woken = self.producer_wakeup.wait(state);
                state = woken.unwrap_or_else(PoisonError::into_inner);
            }
        }
        Ok(state)
    }
}

/// The consumer's side.
impl Mailbox {
    /// Takes the next batch of a queue, and leaves an empty buffer for its producers to reuse.
    pub(crate) fn receive(&self, queue: usize, spare: Option<Buffer>) -> Received {
        let mut state = self.lock();
        let queue = &mut state.queues[queue];
        queue.spares.extend(spare);
        let Some(batch) = queue.batches.pop_front() else {
            return if queue.open_channels == 0 {
                Received::End
            } else {
                Received::Nothing
            };
        };
        queue.bytes -= batch.bytes().max(MIN_BATCH_COST);
        // Producers that woke for every batch would spend their time switching.
        if queue.bytes <= self.queue_bytes / 2 {
            self.notify_producers(&mut state);
        }
        Received::Batch(batch)
    }

    /// Passes the next barrier, if every record before it has been received.
    pub(crate) fn take_barrier(&self) -> Option<Barrier> {
        let mut state = self.lock();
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
        self.notify_producers(state);
    }

    pub(crate) fn is_aborted(&self, barrier: Barrier) -> bool {
        self.lock().aborted >= barrier.checkpoint
    }

    /// Returns once anything has happened since the last call, and after `limit` at the latest.
    pub(crate) fn wait(&self, limit: Duration) {
        let mut state = self.lock();
        if !state.is_notified {
            state.is_consumer_waiting = true;
            let woken = self.consumer_wakeup.wait_timeout(state, limit);
            (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        }
        (state.is_notified, state.is_consumer_waiting) = (false, false);
    }
}

/// The coordinator's side.
impl Mailbox {
    /// Starts a checkpoint. Every running subtask is told, since any may have no open input left.
    pub(crate) fn trigger(&self, barrier: Barrier) {
        let mut state = self.lock();
        if barrier.checkpoint > state.passed {
            state.triggers.push_back(barrier);
        }
        self.notify_consumer(state);
    }

    /// Gives up on a checkpoint and all before it.
    pub(crate) fn abort(&self, checkpoint: u64) {
        let mut state = self.lock();
        state.aborted = state.aborted.max(checkpoint);
        self.pass(&mut state, checkpoint);
        self.notify_consumer(state);
    }

    /// Stops the subtask, and any producer that waits for it.
    pub(crate) fn cancel(&self) {
        self.cancellation.cancel();
        let mut state = self.lock();
        self.notify_producers(&mut state);
        self.notify_consumer(state);
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.notify_consumer(self.lock());
    }
}
