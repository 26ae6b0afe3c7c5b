//! What the parts of a chain share about time.

use std::cell::Cell;
use std::task::Waker;
use std::time::Duration;

use crate::base::Clock;

pub(crate) struct TaskTime {
    /// The event time of the record that is passing through the chain, so that operators which
    /// need no time carry none. Whoever changes it puts it back before returning upstream.
    pub(crate) record: Cell<i64>,
    /// The greatest time that `event_time` has found in the read of a split that is under way.
    pub(crate) latest_read: Cell<Option<i64>>,
    pub(crate) clock: Clock,
    flush_due: Cell<Option<i64>>,
}

impl TaskTime {
    pub(crate) fn new(clock: Clock) -> Self {
        TaskTime {
            record: i64::MIN.into(),
            latest_read: None.into(),
            clock,
            flush_due: None.into(),
        }
    }

    /// Asks for a flush when the clock shows `time`, even if no input comes. Each flush forgets this.
    pub(crate) fn flush_at(&self, time: i64) {
        let earliest = self.flush_due.get().map_or(time, |due| due.min(time));
        self.flush_due.set(Some(earliest));
    }

    pub(super) fn forget_flush(&self) {
        self.flush_due.set(None);
    }

    /// How long the subtask may wait. Zero if a flush is due.
    pub(super) fn until_flush(&self, waker: &Waker) -> Duration {
        let wait = |due| self.clock.wait_for(due, waker);
        self.flush_due.get().map_or(Duration::MAX, wait)
    }
}

/// How `event_time` makes watermarks. It tells the sources before it, which know the splits.
#[derive(Clone, Copy)]
pub(crate) struct WatermarkStrategy {
    pub(crate) max_disorder: i64,
    pub(crate) idle_timeout: Option<i64>,
}
