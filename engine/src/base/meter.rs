//! The live figures of one attempt. They change once a batch, so one lock is cheap.

use std::sync::Mutex;
use std::time::Instant;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Counters, lock};

#[derive(Default)]
pub(crate) struct Meter(Mutex<Readings>);

#[derive(Default)]
struct Readings {
    counters: Counters,
    started: Option<Instant>,
    ended: Option<Instant>,
    waiting: Option<(Wait, Instant)>,
    last_full_output: Option<JobEdgeId>,
    is_caught_up: bool,
}

impl Readings {
    fn counters_at(&self, now: Instant) -> Counters {
        let mut counters = self.counters;
        match self.waiting {
            Some((Wait::Output(_), since)) => counters.back_pressured += now - since,
            Some((_, since)) => counters.idle += now - since,
            None => {}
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
        lock(&self.0).started = Some(Instant::now());
    }

    pub(crate) fn end(&self) {
        lock(&self.0).ended = Some(Instant::now());
    }

    pub(crate) fn count_in(&self, records: usize, bytes: usize) {
        let counters = &mut lock(&self.0).counters;
        counters.records_in += records as u64;
        counters.bytes_in += bytes as u64;
    }

    pub(crate) fn count_out(&self, records: usize, bytes: usize) {
        let counters = &mut lock(&self.0).counters;
        counters.records_out += records as u64;
        counters.bytes_out += bytes as u64;
    }

    /// For a sink, which has no batches to count.
    pub(crate) fn output_counter(&self) -> OutputCounter<'_> {
        OutputCounter {
            meter: self,
            records: 0,
            bytes: 0,
        }
    }

    pub(crate) fn count_spill(&self, bytes: usize) {
        lock(&self.0).counters.bytes_spilled += bytes as u64;
    }

    /// Counts the time until the result is dropped as spent on `wait`.
    pub(crate) fn wait(&self, wait: Wait) -> WaitGuard<'_> {
        let mut readings = lock(&self.0);
        readings.waiting = Some((wait, Instant::now()));
        if let Wait::Output(edge) = wait {
            readings.last_full_output = Some(edge);
        }
        WaitGuard(self)
    }

    pub(crate) fn catch_up(&self) {
        lock(&self.0).is_caught_up = true;
    }

    /// Whether the attempt can take part in checkpoints. Once true, it stays so.
    pub(crate) fn is_caught_up(&self) -> bool {
        lock(&self.0).is_caught_up
    }

    pub(crate) fn last_full_output(&self) -> Option<JobEdgeId> {
        lock(&self.0).last_full_output
    }

    /// The counters now, and what the attempt is waiting for.
    pub(crate) fn read(&self) -> (Counters, Option<Wait>) {
        let readings = lock(&self.0);
        (
            readings.counters_at(Instant::now()),
            readings.waiting.map(|(wait, _)| wait),
        )
    }
}

pub(crate) struct WaitGuard<'m>(&'m Meter);

impl Drop for WaitGuard<'_> {
    fn drop(&mut self) {
        let mut readings = lock(&self.0.0);
        readings.counters = readings.counters_at(Instant::now());
        readings.waiting = None;
    }
}

/// Counts records one by one, and tells the meter when asked or dropped.
pub(crate) struct OutputCounter<'m> {
    meter: &'m Meter,
    records: usize,
    bytes: usize,
}

impl OutputCounter<'_> {
    #[inline]
    pub(crate) fn add(&mut self, bytes: usize) {
        self.records += 1;
        self.bytes += bytes;
    }

    pub(crate) fn publish(&mut self) {
        self.meter.count_out(
            std::mem::take(&mut self.records),
            std::mem::take(&mut self.bytes),
        );
    }
}

impl Drop for OutputCounter<'_> {
    fn drop(&mut self) {
        self.publish();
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
