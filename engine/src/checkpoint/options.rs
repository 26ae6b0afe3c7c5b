//! When checkpoints are taken, and where they are kept.

use std::path::PathBuf;
use std::time::Duration;

use crate::base::Error;

/// Periodic checkpoints in a folder; see [`RunOptions::checkpoints`](crate::RunOptions::checkpoints).
///
/// ```
/// use std::time::Duration;
///
/// use jobgraph::prelude::*;
///
/// let checkpoints = Checkpoints::new("state/totals")
///     .interval(Duration::from_secs(1))
///     .retain(5);
/// let options = RunOptions::new().checkpoints(checkpoints);
/// ```
#[derive(Clone, Debug, PartialEq, Eq)]
#[must_use]
pub struct Checkpoints {
    pub(crate) folder: PathBuf,
    pub(crate) interval: Duration,
    pub(crate) timeout: Duration,
    pub(crate) min_pause: Duration,
    pub(crate) max_in_flight: u32,
    pub(crate) retain: u32,
}

impl Checkpoints {
    /// Keeps checkpoints in `folder`, which is created if need be. A job resumes from the newest one
    /// that it finds there.
    pub fn new(folder: impl Into<PathBuf>) -> Self {
        Checkpoints {
            folder: folder.into(),
            interval: Duration::from_secs(10),
            timeout: Duration::from_secs(600),
            min_pause: Duration::ZERO,
            max_in_flight: 1,
            retain: 3,
        }
    }

    /// The time from the start of one checkpoint to the start of the next. The default is 10 seconds.
    pub fn interval(mut self, interval: Duration) -> Self {
        self.interval = interval;
        self
    }

    /// How long a checkpoint may take before the job gives it up and goes on. The default is 10 minutes.
    pub fn timeout(mut self, timeout: Duration) -> Self {
        self.timeout = timeout;
        self
    }

    /// The least time from the end of one checkpoint to the start of the next. By default there is
    /// none. With a pause, checkpoints never overlap.
    pub fn min_pause(mut self, pause: Duration) -> Self {
        self.min_pause = pause;
        self
    }

    /// How many checkpoints may be under way at once. The default is 1.
    pub fn max_in_flight(mut self, checkpoints: u32) -> Self {
        self.max_in_flight = checkpoints;
        self
    }

    /// How many complete checkpoints the folder keeps. The default is 3. With 1, there is none to
    /// fall back on if that one is damaged.
    pub fn retain(mut self, checkpoints: u32) -> Self {
        self.retain = checkpoints;
        self
    }
}

/// The options of a run that concern stored state.
#[derive(Clone, Debug, Default)]
pub(crate) struct StateOptions {
    pub(crate) checkpoints: Option<Checkpoints>,
    pub(crate) restore: Option<PathBuf>,
    /// The vertices whose stored state is dropped if it does not fit.
    pub(crate) may_lose_state: Vec<String>,
}

impl StateOptions {
    /// Whether the job stores or restores state.
    pub(crate) fn are_in_use(&self) -> bool {
        self.checkpoints.is_some() || self.restore.is_some()
    }

    pub(crate) fn check(&self) -> Result<(), Error> {
        let zero = match &self.checkpoints {
            Some(options) if options.interval.is_zero() => "interval",
            Some(options) if options.timeout.is_zero() => "timeout",
            Some(options) if options.max_in_flight == 0 => "max_in_flight",
            Some(options) if options.retain == 0 => "retain",
            _ => return Ok(()),
        };
        let reason = format!("the `{zero}` of checkpoints must be more than zero");
        Err(Error::Refused(reason))
    }
}
