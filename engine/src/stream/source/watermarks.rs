//! The watermark of one split.

use crate::base::{InputStatus, Watermark};
use crate::task::{TaskTime, WatermarkStrategy};

/// Follows the times that `event_time` finds in the records of one split.
pub(crate) struct SplitWatermark<'t> {
    strategy: WatermarkStrategy,
    time: &'t TaskTime,
    /// The greatest time of a record.
    pub(super) latest: i64,
    /// When the last record came, by the clock. Kept only for an idle timeout.
    active_at: i64,
    status: InputStatus,
}

impl<'t> SplitWatermark<'t> {
    pub(crate) fn new(strategy: WatermarkStrategy, time: &'t TaskTime, latest: i64) -> Self {
        SplitWatermark {
            strategy,
            time,
            latest,
            active_at: time.clock.now(),
            status: InputStatus::Active,
        }
    }

    /// Takes the greatest time that a read has found. Only a read that finds none makes the split
    /// idle, so a wait for a slow consumer does not.
    pub(crate) fn after_read(&mut self, latest: Option<i64>) {
        self.add(latest);
        let is_over = |timeout| self.time.clock.now() >= self.active_at.saturating_add(timeout);
        if latest.is_none() && self.strategy.idle_timeout.is_some_and(is_over) {
            self.status = InputStatus::Idle;
        }
    }

    /// Takes the greatest time of any records that came outside a read.
    pub(crate) fn add(&mut self, latest: Option<i64>) {
        if let Some(latest) = latest {
            (self.latest, self.status) = (latest.max(self.latest), InputStatus::Active);
            if self.strategy.idle_timeout.is_some() {
                self.active_at = self.time.clock.now();
            }
        }
    }

    pub(crate) fn finish(&mut self) {
        self.status = InputStatus::Finished;
    }

    /// Call it in each flush.
    pub(crate) fn watermark(&self) -> Watermark {
        if let Some(timeout) = self.strategy.idle_timeout
            && self.status == InputStatus::Active
        {
            self.time.flush_at(self.active_at.saturating_add(timeout));
        }
        // A record that is exactly `max_disorder` behind is still on time.
        let time = self.latest.saturating_sub(self.strategy.max_disorder);
        Watermark::new(time.saturating_sub(1), self.status)
    }
}
