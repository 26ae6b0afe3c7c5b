//! How long a job has been up, and how long down.

use std::time::Duration;

/// A job is down from a failure until all that it restarts is running again.
#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct Availability {
    pub(crate) full_restarts: u32,
    /// The length of all outages before the last.
    earlier: Duration,
    last: Option<Outage>,
}

/// In times since the start of the job. The end may lie ahead, by the restart policy's delay.
#[derive(Clone, Copy, Debug)]
struct Outage {
    start: Duration,
    end: Option<Duration>,
}

impl Availability {
    pub(crate) fn go_down(&mut self, now: Duration) {
        let start = match self.last {
            Some(last) if last.end.is_none_or(|end| end > now) => last.start,
            _ => {
                self.earlier = self.downtime(now);
                now
            }
        };
        self.last = Some(Outage { start, end: None });
    }

    pub(crate) fn come_up(&mut self, at: Duration) {
        if let Some(last) = &mut self.last {
            last.end = Some(at);
        }
    }

    pub(super) fn uptime(&self, now: Duration) -> Duration {
        let since = self.last.map(|last| last.end.unwrap_or(now));
        now.saturating_sub(since.unwrap_or_default())
    }

    pub(super) fn restarting_time(&self, now: Duration) -> Duration {
        self.last.map_or(Duration::ZERO, |last| {
            last.end.unwrap_or(now).min(now).saturating_sub(last.start)
        })
    }

    pub(super) fn downtime(&self, now: Duration) -> Duration {
        self.earlier + self.restarting_time(now)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn outages_that_overlap_count_once() {
        let seconds = Duration::from_secs;
        let at = |job: Availability, now| {
            [
                Availability::uptime,
                Availability::downtime,
                Availability::restarting_time,
            ]
            .map(|figure| figure(&job, seconds(now)).as_secs())
        };
        let mut job = Availability::default();
        assert_eq!(at(job, 5), [5, 0, 0]);
        job.go_down(seconds(10));
        job.come_up(seconds(14));
        assert_eq!(at(job, 11), [0, 1, 1]);
        job.go_down(seconds(12));
        job.come_up(seconds(16));
        assert_eq!(at(job, 20), [4, 6, 6]);
        job.go_down(seconds(30));
        assert_eq!(at(job, 32), [0, 8, 2]);
    }
}
