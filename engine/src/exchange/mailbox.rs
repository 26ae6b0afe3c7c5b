//! Everything that other threads tell a running subtask: batches, watermarks, barriers, ends and cancellation.
//!
//! Barriers are aligned at the sender. A channel that has sent one sends nothing more until the
//! consumer has passed it, so the queues only ever hold records from before the pending barrier.

use std::collections::VecDeque;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::{AcqRel, Relaxed};
use std::sync::{Arc, PoisonError};
use std::task::Wake;
use std::time::Duration;

// The tests put a model checker's locks here.
use super::sync::{Condvar, Mutex, MutexGuard};
use super::{Buffer, Element, Received};
use crate::base::{Barrier, Cancellation, Mode, Stop};

/// Keeps tiny batches from piling up without bound.
const MIN_BATCH_COST: usize = 256;
/// With this many channels, batches are so small that waking the consumer for each costs more than
/// their records do.
const MANY_CHANNELS: usize = 16;

pub(crate) struct Mailbox {
    state: Mutex<State>,
    consumer_wakeup: Condvar,
    /// For producers that wait for the consumer to pass their barrier.
    barrier_passed: Condvar,
    /// For producers that wait for room in each queue.
    has_room: Vec<Condvar>,
    channels: usize,
    queue_channels: Vec<usize>,
    /// What each end of an edge of this subtask may buffer.
    pub(crate) queue_bytes: usize,
    queue_records: AtomicUsize,
    /// How many of the subtask's outgoing edges have a consumer.
    outputs: AtomicUsize,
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
    is_unneeded: bool,
    /// A batch has been received since the last wait.
    has_received: bool,
    consumer: Consumer,
}

#[derive(Clone, Copy, Default, PartialEq, Eq)]
enum Consumer {
    #[default]
    Running,
    Waiting,
    /// It wakes by itself before long, so only a half-full queue or other news need wake it.
    Gathering,
}

/// The batches of one pipelined edge.
#[derive(Default)]
struct Queue {
    elements: VecDeque<Element>,
    bytes: usize,
    records: usize,
    open_channels: usize,
    waiting_producers: usize,
    spares: Vec<Buffer>,
    /// It drops what is sent. Barriers and ends still count.
    is_closed: bool,
}

type Locked<'m> = MutexGuard<'m, State>;

impl Mailbox {
    /// Makes a queue for each pipelined input, given how many producers feed it.
    pub(crate) fn new(channels: impl IntoIterator<Item = usize>, queue_bytes: usize) -> Arc<Self> {
        let queue = |open_channels| Queue {
            open_channels,
            ..Queue::default()
        };
        let queues: Vec<_> = channels.into_iter().map(queue).collect();
        Arc::new(Mailbox {
            consumer_wakeup: Condvar::new(),
            barrier_passed: Condvar::new(),
            has_room: queues.iter().map(|_| Condvar::new()).collect(),
            channels: queues.iter().map(|queue| queue.open_channels).sum(),
            queue_channels: queues.iter().map(|queue| queue.open_channels).collect(),
            state: Mutex::new(State {
                queues,
                ..State::default()
            }),
            queue_bytes,
            queue_records: usize::MAX.into(),
            outputs: 0.into(),
            cancellation: Arc::default(),
        })
    }

    /// How many producers feed a queue.
    pub(super) fn channels_of(&self, queue: usize) -> usize {
        self.queue_channels[queue]
    }

    /// Bounds each queue by records as well as by bytes.
    pub(crate) fn limit_records(&self, records: usize) {
        self.queue_records.store(records.max(1), Relaxed);
    }

    /// Every channel may hold a batch beside the queue, and a barrier waits for those too.
    pub(crate) fn batch_records(&self) -> usize {
        (self.queue_records.load(Relaxed) / self.channels.max(4)).max(1)
    }

    /// Whether a queue holds less than one `part` of what it may.
    fn is_below(&self, queue: &Queue, part: usize) -> bool {
        queue.bytes * part < self.queue_bytes
            && queue.records * part < self.queue_records.load(Relaxed)
    }

    fn lock(&self) -> Locked<'_> {
        self.state.lock().unwrap_or_else(PoisonError::into_inner)
    }

    fn notify_consumer(&self, mut state: Locked<'_>) {
        state.is_notified = true;
        let consumer = std::mem::take(&mut state.consumer);
        drop(state);
        if consumer != Consumer::Running {
            self.consumer_wakeup.notify_one();
        }
    }

    /// Waking all would mostly wake producers that find no room. Each wakes the next instead.
    fn notify_a_producer(&self, state: &State, queue: usize, part: usize) {
        if state.queues[queue].waiting_producers > 0 && self.is_below(&state.queues[queue], part) {
            self.has_room[queue].notify_one();
        }
    }
}

/// The producers' side. `after` is the last checkpoint whose barrier the channel has sent, or 0.
/// `on_wait` is called before waiting, and what it returns is dropped afterwards.
impl Mailbox {
    pub(crate) fn send<G>(
        &self,
        index: usize,
        after: u64,
        element: Element,
        on_wait: impl Fn() -> G,
    ) -> Result<Option<Buffer>, Stop> {
        let mut state = self.lock_after(after, &on_wait)?;
        if !self.is_below(&state.queues[index], 1) {
            state.queues[index].waiting_producers += 1;
            let has_room = |state: &State| self.is_below(&state.queues[index], 1);
            state = self.wait_until(state, &self.has_room[index], has_room, on_wait)?;
            state.queues[index].waiting_producers -= 1;
        }
        let queue = &mut state.queues[index];
        if queue.is_closed {
            return Ok(None);
        }
        let (records, bytes) = element.size();
        queue.bytes += bytes.max(MIN_BATCH_COST);
        queue.records += records;
        queue.elements.push_back(element);
        let (spare, can_wait) = (
            queue.spares.pop_if(|_| records > 0),
            self.is_below(queue, 2),
        );
        self.notify_a_producer(&state, index, 1);
        if !(can_wait && state.consumer == Consumer::Gathering) {
            self.notify_consumer(state);
        }
        Ok(spare)
    }

    pub(crate) fn send_barrier<G>(
        &self,
        after: u64,
        barrier: Barrier,
        on_wait: impl Fn() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.lock_after(after, on_wait)?;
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
        if state.aligned().is_some() {
            self.notify_consumer(state);
        }
        Ok(())
    }

    pub(crate) fn send_end<G>(
        &self,
        queue: usize,
        after: u64,
        on_wait: impl Fn() -> G,
    ) -> Result<(), Stop> {
        let mut state = self.lock_after(after, on_wait)?;
        state.queues[queue].open_channels -= 1;
        if state.queues[queue].open_channels == 0 || state.aligned().is_some() {
            self.notify_consumer(state);
        }
        Ok(())
    }

    /// Locks the state once the consumer has passed this checkpoint.
    fn lock_after<G>(&self, checkpoint: u64, on_wait: impl Fn() -> G) -> Result<Locked<'_>, Stop> {
        let has_passed = |state: &State| state.passed >= checkpoint;
        self.wait_until(self.lock(), &self.barrier_passed, has_passed, on_wait)
    }

    fn wait_until<'m, G>(
        &self,
        mut state: Locked<'m>,
        wakeup: &Condvar,
        is_ready: impl Fn(&State) -> bool,
        on_wait: impl Fn() -> G,
    ) -> Result<Locked<'m>, Stop> {
        let mut waiting = None;
        while !is_ready(&state) {
            waiting.get_or_insert_with(&on_wait);
            self.cancellation.check()?;
            state = wakeup.wait(state).unwrap_or_else(PoisonError::into_inner);
        }
        Ok(state)
    }
}

impl State {
    /// The barrier that has come on every open channel.
    fn aligned(&self) -> Option<Barrier> {
        match self.queues.iter().map(|queue| queue.open_channels).sum() {
            0 => self.triggers.front().copied(),
            open => Some(self.aligning.filter(|&(_, count)| count == open)?.0),
        }
    }
}

/// The consumer's side.
impl Mailbox {
    /// Takes the next element of a queue, and leaves an empty buffer for its producers to reuse.
    pub(crate) fn receive(&self, index: usize, spare: Option<Buffer>) -> Received {
        let mut state = self.lock();
        let queue = &mut state.queues[index];
        queue.spares.extend(spare);
        let Some(element) = queue.elements.pop_front() else {
            return if queue.open_channels == 0 {
                Received::End
            } else {
                Received::Nothing
            };
        };
        let (records, bytes) = element.size();
        queue.bytes -= bytes.max(MIN_BATCH_COST);
        queue.records -= records;
        state.has_received = true;
        // Producers that woke for every batch would spend their time switching.
        self.notify_a_producer(&state, index, 2);
        match element {
            Element::Batch(batch) => Received::Batch(batch),
            Element::Watermark(watermark) => Received::Watermark(watermark),
        }
    }

    /// Passes the next barrier, if every record before it has been received.
    pub(crate) fn take_barrier(&self) -> Option<Barrier> {
        let mut state = self.lock();
        if state.queues.iter().any(|queue| !queue.elements.is_empty()) {
            return None;
        }
        let barrier = state.aligned()?;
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
        self.barrier_passed.notify_all();
    }

    pub(crate) fn is_aborted(&self, barrier: Barrier) -> bool {
        self.lock().aborted >= barrier.checkpoint
    }

    /// Returns once anything has happened since the last call, and after `limit` at the latest. A
    /// batch may wait for `gather_time`, if there are many channels and the last was not long ago.
    pub(crate) fn wait(&self, mut limit: Duration, gather_time: Duration) {
        let mut state = self.lock();
        if !state.is_notified {
            state.consumer = Consumer::Waiting;
            if std::mem::take(&mut state.has_received) && self.channels >= MANY_CHANNELS {
                (state.consumer, limit) = (Consumer::Gathering, limit.min(gather_time));
            }
            let woken = self.consumer_wakeup.wait_timeout(state, limit);
            (state, _) = woken.unwrap_or_else(PoisonError::into_inner);
        }
        (state.is_notified, state.consumer) = (false, Consumer::Running);
    }
}

/// Ending before the input does.
impl Mailbox {
    /// Empties a queue for good.
    pub(super) fn close(&self, index: usize) {
        let mut state = self.lock();
        let queue = &mut state.queues[index];
        (queue.is_closed, queue.bytes, queue.records) = (true, 0, 0);
        // A record's `Drop` is user code, which must not run under the lock.
        let _dropped = std::mem::take(&mut queue.elements);
        self.has_room[index].notify_all();
        drop(state);
    }

    /// Lets producers send barriers to a subtask that has ended and closed its queues.
    pub(crate) fn pass_all_barriers(&self) {
        self.pass(&mut self.lock(), u64::MAX);
    }

    pub(crate) fn add_output(&self) {
        self.outputs.fetch_add(1, AcqRel);
    }

    pub(super) fn remove_output(&self, mode: Mode) {
        if self.outputs.fetch_sub(1, AcqRel) == 1 {
            self.set_unneeded(mode);
        }
    }

    /// Tells the subtask that nothing reads its output any more. Cancelling stops it within a poll,
    /// but leaves no state that a snapshot could take.
    pub(crate) fn set_unneeded(&self, mode: Mode) {
        self.lock().is_unneeded = true;
        if mode.takes_snapshots {
            self.notify_consumer(self.lock());
        } else {
            (0..self.has_room.len()).for_each(|queue| self.close(queue));
            self.cancel();
        }
    }

    pub(crate) fn is_unneeded(&self) -> bool {
        self.lock().is_unneeded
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
        let state = self.lock();
        self.barrier_passed.notify_all();
        self.has_room.iter().for_each(Condvar::notify_all);
        self.notify_consumer(state);
    }
}

impl Wake for Mailbox {
    fn wake(self: Arc<Self>) {
        self.notify_consumer(self.lock());
    }
}
