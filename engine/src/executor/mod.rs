//! Where subtasks run. The executors do not know each other.

use crate::base::{Error, panics};
use crate::job::Job;
use crate::report::Report;

mod local;
#[cfg(feature = "remote")]
pub mod remote;

impl<O> Job<'_, O> {
    /// Runs the job to its end. No subtask is left running when it returns.
    pub fn run(self) -> Result<O, Error> {
        self.run_with_report().map(|(outputs, _)| outputs)
    }

    /// Like [`run`](Self::run), with the figures of each vertex. For those of a job that fails, keep
    /// a [`handle`](Self::handle).
    pub fn run_with_report(self) -> Result<(O, Report), Error> {
        panics::install_hook();
        self.execute(&local::Threads)
    }
}
