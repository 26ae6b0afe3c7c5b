//! Stopping jobs at SIGTERM and SIGINT.

use std::sync::{Mutex, OnceLock};
use std::time::Duration;
use std::{io, thread};

use signal_hook::consts::{SIGINT, SIGTERM};
use signal_hook::iterator::Signals;
use signal_hook::low_level::emulate_default_handler;

use super::{Job, JobHandle};
use crate::base::{Error, lock};

/// The running jobs that the next signal stops, each with its timeout.
static LISTENERS: Mutex<Vec<(JobHandle, Duration)>> = Mutex::new(Vec::new());

impl<O> Job<'_, O> {
    /// Makes SIGTERM and Ctrl-C [`stop`](JobHandle::stop) the job, so that `run` returns `Ok` after a
    /// last checkpoint. Needs the `signals` feature, and Unix.
    ///
    /// A batch job is cancelled instead, and so is one that has no checkpoint within `timeout`. A second
    /// signal ends the process as usual, and so does one that comes when no such job runs.
    ///
    /// ```no_run
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// job_graph! { vertex copy = tail_lines("app.log").write_lines("copy"); }
    ///     .options(RunOptions::new().checkpoints(Checkpoints::new("state")))
    ///     .stop_on_signals(Duration::from_secs(25))
    ///     .run()?;
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn stop_on_signals(mut self, timeout: Duration) -> Self {
        self.setup.signal_timeout = Some(timeout);
        self
    }
}

/// Makes the next signal stop this job, unless it has ended by then.
pub(super) fn listen(handle: &JobHandle, timeout: Duration) -> Result<(), Error> {
    static THREAD: OnceLock<io::Result<()>> = OnceLock::new();
    let mut listeners = lock(&LISTENERS);
    listeners.retain(|(handle, _)| !handle.has_returned());
    // A handler cannot be taken back, so one thread serves the process for good.
    let started = THREAD.get_or_init(|| {
        let mut signals = Signals::new([SIGTERM, SIGINT])?;
        let serve = move || signals.forever().for_each(stop_jobs);
        thread::Builder::new().spawn(serve).map(drop)
    });
    if let Err(error) = started {
        return Err(Error::Refused(format!("cannot handle signals: {error}")));
    }
    listeners.push((handle.clone(), timeout));
    Ok(())
}

fn stop_jobs(signal: i32) {
    let mut listeners = std::mem::take(&mut *lock(&LISTENERS));
    listeners.retain(|(handle, _)| !handle.has_returned());
    if listeners.is_empty() {
        _ = emulate_default_handler(signal);
    }
    for (handle, timeout) in listeners {
        thread::spawn(move || {
            if let Err(error) = handle.stop(timeout) {
                tracing::warn!(%error, "cancelling the job, which could not stop cleanly");
                handle.cancel();
            }
        });
    }
}
