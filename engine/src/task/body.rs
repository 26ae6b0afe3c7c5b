//! What a task runs. Operators, sources and sinks are all behind these traits.

use super::{BlockingFunction, Task};
use crate::base::{Flush, Progress, Stop, Watermark};
use crate::exchange::Batch;
use crate::state::Snapshot;

/// The body of a vertex, with its types erased.
pub trait Body: Send + Sync {
    fn open<'t>(&'t self, task: &'t Task) -> Result<Box<dyn OpenBody + 't>, Stop>;

    /// Upstream first.
    fn blocking_functions(&self) -> Vec<&dyn BlockingFunction>;
}

/// A body with the state of one attempt.
pub trait OpenBody {
    /// Processes about one batch, and never waits for input.
    fn poll(&mut self) -> Result<Polled, Stop>;

    /// Returns the watermark behind what it has passed on, if the body has event time.
    fn flush(&mut self, flush: Flush) -> Result<Option<Watermark>, Stop>;

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop>;

    /// Follows the last poll. Returns what a `collect` has gathered.
    fn finish(&mut self, snapshot: &mut Snapshot) -> Result<Option<Batch>, Stop>;
}

/// The result of a poll.
#[derive(Clone, Copy)]
pub struct Polled {
    pub(crate) progress: Progress,
    pub(crate) deferral: Deferral,
}

/// Whether a body leaves one input unread until another has ended, as a join does.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub(crate) enum Deferral {
    None,
    /// An input is unread, or must be read whole, so no checkpoint may start.
    Deferring,
    /// The awaited input is idle, too. Its producer may be blocked on the unread one.
    Stalled,
}

impl Polled {
    /// The result for two chains that are polled side by side.
    pub(crate) fn and(self, other: Polled) -> Polled {
        Polled {
            progress: self.progress.and(other.progress),
            deferral: self.deferral.max(other.deferral),
        }
    }

    pub(crate) fn is_done(self) -> bool {
        self.progress == Progress::Done
    }
}

impl From<Progress> for Polled {
    fn from(progress: Progress) -> Self {
        let deferral = Deferral::None;
        Polled { progress, deferral }
    }
}
