//! The live figures of one attempt. Only its own thread changes them.

use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, Mutex};
use std::time::Instant;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Counters, Watermark, lock};

#[derive(Default)]
pub(crate) struct Meter {
    /// These change with each record, so they take no lock.
    records_in: AtomicU64,
    records_out: AtomicU64,
    bytes_out: AtomicU64,
    readings: Mutex<Readings>,
}

#[inline]
fn add(counter: &AtomicU64, amount: usize) {
    counter.store(counter.load(Relaxed) + amount as u64, Relaxed);
}

#[derive(Default)]
struct Readings {
    counters: Counters,
    started: Option<Instant>,
    ended: Option<Instant>,
    waiting: Option<(Wait, Instant)>,
    last_full_output: Option<JobEdgeId>,
    is_caught_up: bool,
    watermark: Option<Watermark>,
    user_counters: Vec<(Arc<str>, Arc<AtomicU64>)>,
}

impl Readings {
    fn counters_at(&self, now: Instant) -> Counters {
        let mut counters = self.counters;
        match self.waiting {
            Some((Wait::Output(_), since)) => counters.back_pressured += now - since,
            // The attempt starts after its delay.
            None | Some((Wait::RestartDelay, _)) => {}
            Some((_, since)) => counters.idle += now - since,
        }
        let alive = self
            .started
            .map(|started| self.ended.unwrap_or(now) - started);
        counters.busy = alive
            .unwrap_or_default()
            .saturating_sub(counters.idle + counters.back_pressured);
        counters
    }
}

impl Meter {
    pub(crate) fn start(&self) {
        lock(&self.readings).started = Some(Instant::now());
    }

    pub(crate) fn started(&self) -> Option<Instant> {
        lock(&self.readings).started
    }

    pub(crate) fn end(&self) {
        lock(&self.readings).ended = Some(Instant::now());
    }

    #[inline]
    pub(crate) fn count_record_in(&self) {
        add(&self.records_in, 1);
    }

    pub(crate) fn count_bytes_in(&self, bytes: usize) {
        lock(&self.readings).counters.bytes_in += bytes as u64;
    }

    #[inline]
    pub(crate) fn count_out(&self, records: usize, bytes: usize) {
        add(&self.records_out, records);
        if bytes > 0 {
            add(&self.bytes_out, bytes);
        }
    }

    pub(crate) fn count_late(&self, records: u64) {
        lock(&self.readings).counters.records_late += records;
    }

    pub(crate) fn add_user_counter(&self, name: &Arc<str>, sum: &Arc<AtomicU64>) {
        (lock(&self.readings).user_counters).push((name.clone(), sum.clone()));
    }

    pub(crate) fn user_counters(&self) -> Vec<(String, u64)> {
        let readings = lock(&self.readings);
        let each = readings.user_counters.iter();
        each.map(|(name, sum)| (name.to_string(), sum.load(Relaxed)))
            .collect()
    }

    pub(crate) fn set_watermark(&self, watermark: Watermark) {
        lock(&self.readings).watermark = Some(watermark);
    }

    pub(crate) fn watermark(&self) -> Option<Watermark> {
        lock(&self.readings).watermark.clone()
    }

    pub(crate) fn count_spill(&self, bytes: usize) {
        lock(&self.readings).counters.bytes_spilled += bytes as u64;
    }

    /// Counts the time until the result is dropped as spent on `wait`.
    pub(crate) fn wait(&self, wait: Wait) -> WaitGuard<'_> {
        let mut readings = lock(&self.readings);
        readings.waiting = Some((wait, Instant::now()));
        if let Wait::Output(edge) = wait {
            readings.last_full_output = Some(edge);
        }
        WaitGuard(self)
    }

    pub(crate) fn catch_up(&self) {
        lock(&self.readings).is_caught_up = true;
    }

    /// Whether the attempt can take part in checkpoints. Once true, it stays so.
    pub(crate) fn is_caught_up(&self) -> bool {
        lock(&self.readings).is_caught_up
    }

    pub(crate) fn last_full_output(&self) -> Option<JobEdgeId> {
        lock(&self.readings).last_full_output
    }

    /// The counters now, and what the attempt is waiting for.
    pub(crate) fn read(&self) -> (Counters, Option<Wait>) {
        let readings = lock(&self.readings);
        let counters = Counters {
            records_in: self.records_in.load(Relaxed),
            records_out: self.records_out.load(Relaxed),
            bytes_out: self.bytes_out.load(Relaxed),
            ..readings.counters_at(Instant::now())
        };
        (counters, readings.waiting.map(|(wait, _)| wait))
    }
}

pub(crate) struct WaitGuard<'m>(&'m Meter);

impl Drop for WaitGuard<'_> {
    fn drop(&mut self) {
        let mut readings = lock(&self.0.readings);
        readings.counters = readings.counters_at(Instant::now());
        readings.waiting = None;
    }
}

/// What a running attempt waits for.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Wait {
    /// Records, from an edge or a source.
    Input,
    /// Room on this edge, whose consumer is slower or is aligning a barrier.
    Output(JobEdgeId),
    /// The end of the restart policy's delay.
    RestartDelay,
    /// The other subtasks, to complete the savepoint that stops the job.
    Savepoint,
}
