//! Bounds what waits for a subtask by the time that it takes to process, like Flink's buffer debloating.

use std::time::Duration;

use crate::base::Counters;

/// How long a full queue should take. A barrier waits for about as long at each vertex.
const QUEUE_TIME: Duration = Duration::from_millis(100);
/// Older measurements count for less and less.
const HALF_LIFE: Duration = Duration::from_secs(1);

#[derive(Default)]
pub(super) struct Throughput {
    last: Counters,
    records: u64,
    time: Duration,
}

impl Throughput {
    /// How many records a queue should hold. Call it after a flush, when all that was counted is done.
    pub(super) fn queue_records(&mut self, now: Counters) -> usize {
        // Waiting for a slow consumer makes this subtask slow, too.
        let working = |counters: &Counters| counters.busy + counters.back_pressured;
        if self.time > HALF_LIFE {
            (self.records, self.time) = (self.records.div_ceil(2), self.time / 2);
        }
        self.records += now.records_in - self.last.records_in;
        self.time += working(&now).saturating_sub(working(&self.last));
        self.last = now;
        let estimate = self.records as f64 * QUEUE_TIME.div_duration_f64(self.time);
        // The first records say little, so the limit at most doubles with them.
        (estimate as u64).min(2 * now.records_in) as usize
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_limit_starts_low_and_follows_the_rate() {
        let (mut throughput, mut counters) = (Throughput::default(), Counters::default());
        let mut after = |records, micros| {
            counters.records_in += records;
            counters.busy += Duration::from_micros(micros);
            throughput.queue_records(counters)
        };
        assert_eq!(after(1, 1), 2);
        assert_eq!(after(999_999, 999_999), 100_000);
        let slowed = (0..2000).map(|_| after(1, 20_000)).last();
        assert_eq!(slowed, Some(5));
    }
}
