//! Processing time.

use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use super::lock;

/// The system's clock may be set forward during a wait.
const LONGEST_WAIT: Duration = Duration::from_secs(1);

/// A clock that moves only when a test says so. Its clones share one time, which starts at 0.
///
/// It stands in for processing time and for idle timeouts; see
/// [`RunOptions::clock`](crate::RunOptions::clock).
#[derive(Clone, Debug, Default)]
pub struct ManualClock(Arc<Mutex<Manual>>);

#[derive(Debug, Default)]
struct Manual {
    now: i64,
    waiting: Vec<Waker>,
}

impl ManualClock {
    /// A clock at 0.
    pub fn new() -> Self {
        Self::default()
    }

    /// Sets the time, in milliseconds, and wakes the subtasks that wait for one.
    pub fn set(&self, now: i64) {
        let waiting = {
            let mut manual = lock(&self.0);
            manual.now = now;
            std::mem::take(&mut manual.waiting)
        };
        waiting.into_iter().for_each(Waker::wake);
    }
}

#[derive(Clone, Debug, Default)]
pub(crate) enum Clock {
    #[default]
    System,
    Manual(ManualClock),
}

impl Clock {
    pub(crate) fn now(&self) -> i64 {
        match self {
            Clock::System => millis_since_epoch(SystemTime::now()),
            Clock::Manual(clock) => lock(&clock.0).now,
        }
    }

    /// How long to wait before looking again whether it is `time`. Zero if it is.
    pub(crate) fn wait_for(&self, time: i64, waker: &Waker) -> Duration {
        let Clock::Manual(clock) = self else {
            let left = time.saturating_sub(self.now()).max(0);
            return Duration::from_millis(left.unsigned_abs()).min(LONGEST_WAIT);
        };
        let mut manual = lock(&clock.0);
        if manual.now >= time {
            return Duration::ZERO;
        }
        if !manual.waiting.iter().any(|other| other.will_wake(waker)) {
            manual.waiting.push(waker.clone());
        }
        Duration::MAX
    }
}

/// Rounds down, and saturates.
pub(crate) fn millis(duration: Duration) -> i64 {
    duration.as_millis().try_into().unwrap_or(i64::MAX)
}

/// Rounds down, also before 1970.
pub(crate) fn millis_since_epoch(time: SystemTime) -> i64 {
    match time.duration_since(UNIX_EPOCH) {
        Ok(after) => millis(after),
        Err(before) => -millis(
            before
                .duration()
                .saturating_add(Duration::from_nanos(999_999)),
        ),
    }
}
