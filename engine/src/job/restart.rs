//! Whether and when a failure is followed by another attempt.

use std::time::{Duration, Instant};

/// How often a job may restart what has failed, and how long it waits first.
///
/// As in Flink, restarts are counted over the whole job. A restart to remake a lost blocking result
/// does not count.
///
/// ```
/// use std::sync::atomic::{AtomicBool, Ordering};
/// use std::time::Duration;
///
/// use jobgraph::prelude::*;
///
/// let is_up = AtomicBool::new(false);
/// let fetch = |id| if is_up.swap(true, Ordering::Relaxed) { Ok(id) } else { Err("timeout") };
/// let job = job_graph! { vertex rows = from_iter([1, 2]).try_map(fetch).collect(); };
///
/// let options = RunOptions::new().restart(RestartPolicy::fixed_delay(3, Duration::from_millis(10)));
/// assert_eq!(job.options(options).run()?.rows, [1, 2]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub enum RestartPolicy {
    /// The first failure fails the job.
    #[default]
    None,
    /// See [`RestartPolicy::fixed_delay`].
    #[non_exhaustive]
    FixedDelay {
        /// How many restarts are allowed.
        restarts: u32,
        /// The wait before each.
        delay: Duration,
    },
    /// See [`RestartPolicy::exponential`].
    #[non_exhaustive]
    Exponential {
        /// How many restarts are allowed in a row.
        restarts: u32,
        /// The wait before the first.
        first_delay: Duration,
        /// The longest wait.
        max_delay: Duration,
    },
}

impl RestartPolicy {
    /// Up to `restarts` restarts, each after `delay`.
    pub fn fixed_delay(restarts: u32, delay: Duration) -> Self {
        RestartPolicy::FixedDelay { restarts, delay }
    }

    /// Up to `restarts` restarts, with a delay that doubles from `first_delay` to `max_delay`.
    /// An hour without a failure resets the count and the delay.
    pub fn exponential(restarts: u32, first_delay: Duration, max_delay: Duration) -> Self {
        RestartPolicy::Exponential {
            restarts,
            first_delay,
            max_delay,
        }
    }
}

const RESET_AFTER: Duration = Duration::from_secs(3600);

/// A policy, and how much of it is used up.
pub(crate) struct Restarts {
    policy: RestartPolicy,
    used: u32,
    last_restart: Option<Instant>,
}

impl Restarts {
    pub(crate) fn new(policy: RestartPolicy) -> Self {
        Restarts {
            policy,
            used: 0,
            last_restart: None,
        }
    }

    pub(crate) fn are_allowed(&self) -> bool {
        match self.policy {
            RestartPolicy::None => false,
            RestartPolicy::FixedDelay { restarts, .. }
            | RestartPolicy::Exponential { restarts, .. } => restarts > 0,
        }
    }

    /// The delay before a restart for a failure at `now`, or `None` if the job must fail.
    pub(crate) fn take(&mut self, now: Instant) -> Option<Duration> {
        let (allowed, delay) = match self.policy {
            RestartPolicy::None => return None,
            RestartPolicy::FixedDelay { restarts, delay } => (restarts, delay),
            RestartPolicy::Exponential {
                restarts,
                first_delay,
                max_delay,
            } => {
                let quiet = self.last_restart.map(|last| now - last);
                if quiet >= Some(RESET_AFTER) {
                    self.used = 0;
                }
                let delay = first_delay.saturating_mul(2_u32.saturating_pow(self.used));
                (restarts, delay.min(max_delay))
            }
        };
        if self.used >= allowed {
            return None;
        }
        self.used += 1;
        self.last_restart = now.checked_add(delay);
        Some(delay)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn exponential_delays_double_run_out_and_reset() {
        let (now, seconds) = (Instant::now(), Duration::from_secs);
        let mut restarts = Restarts::new(RestartPolicy::exponential(4, seconds(1), seconds(5)));
        let delays: Vec<_> = std::iter::from_fn(|| restarts.take(now)).collect();
        assert_eq!(delays, [1, 2, 4, 5].map(seconds));
        assert_eq!(restarts.take(now + 2 * RESET_AFTER), Some(seconds(1)));
    }
}
