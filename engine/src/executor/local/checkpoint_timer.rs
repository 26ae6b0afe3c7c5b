//! When the next periodic checkpoint is due.

use std::time::{Duration, Instant};

use crate::checkpoint::Checkpoints;

pub(super) struct CheckpointTimer<'p> {
    options: &'p Checkpoints,
    last_start: Instant,
    last_end: Option<Instant>,
}

impl<'p> CheckpointTimer<'p> {
    pub(super) fn new(options: &'p Checkpoints, now: Instant) -> Self {
        CheckpointTimer {
            options,
            last_start: now,
            last_end: None,
        }
    }

    /// `None` if it must wait for one of those in flight, or for ever.
    pub(super) fn due(&self, in_flight: usize) -> Option<Instant> {
        let options = self.options;
        let may_overlap = options.min_pause.is_zero();
        if in_flight
            >= if may_overlap {
                options.max_in_flight as usize
            } else {
                1
            }
        {
            return None;
        }
        let due = self.last_start.checked_add(options.interval)?;
        match self.last_end {
            Some(end) => Some(due.max(end.checked_add(options.min_pause)?)),
            None => Some(due),
        }
    }

    /// Notes a trigger, and returns how long the checkpoint may take.
    pub(super) fn start(&mut self, now: Instant) -> Duration {
        self.last_start = now;
        self.options.timeout
    }

    pub(super) fn end(&mut self, now: Instant) {
        self.last_end = Some(now);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_interval_the_pause_and_the_limit_all_hold() {
        let (start, seconds) = (Instant::now(), Duration::from_secs);
        let overlapping = Checkpoints::new("").interval(seconds(10)).max_in_flight(2);
        let timer = CheckpointTimer::new(&overlapping, start);
        assert_eq!(timer.due(1), Some(start + seconds(10)));
        assert_eq!(timer.due(2), None);

        let pausing = overlapping.clone().min_pause(seconds(4));
        let mut timer = CheckpointTimer::new(&pausing, start);
        assert_eq!(timer.due(1), None);
        timer.end(start + seconds(1));
        assert_eq!(timer.due(0), Some(start + seconds(10)));
        timer.end(start + seconds(9));
        assert_eq!(timer.due(0), Some(start + seconds(13)));

        assert_eq!(
            CheckpointTimer::new(&pausing.interval(Duration::MAX), start).due(0),
            None
        );
    }
}
