//! The resources of a run, and what it does about failures.

use std::path::PathBuf;
use std::time::Duration;

use jobgraph_runtime::scheduler::{FailoverStrategy, ReleaseStrategy};

use super::RestartPolicy;
use crate::base::{Clock, ManualClock, Mode};
use crate::checkpoint::{Checkpoints, StateOptions};

/// A batch job's consumers are rarely in a hurry, and full batches are cheaper.
const BATCH_FLUSH_INTERVAL: Duration = Duration::from_millis(100);
const STREAMING_FLUSH_INTERVAL: Duration = Duration::from_millis(2);

/// How a job runs; see [`Job::options`](super::Job::options).
///
/// ```
/// use std::time::Duration;
///
/// use jobgraph::prelude::*;
///
/// let options = RunOptions::new()
///     .memory(256 << 20)
///     .restart(RestartPolicy::fixed_delay(3, Duration::from_secs(1)));
/// let job = job_graph! { vertex sorted = from_iter([3, 1, 2]).sort().collect(); };
/// assert_eq!(job.options(options).run()?.sorted, [1, 2, 3]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
#[derive(Clone, Debug)]
#[must_use]
pub struct RunOptions {
    pub(crate) slots: Option<u32>,
    pub(crate) max_threads: u32,
    pub(crate) memory: usize,
    pub(crate) spill_folder: PathBuf,
    pub(crate) restart: RestartPolicy,
    pub(crate) failover: FailoverStrategy,
    pub(crate) release: ReleaseStrategy,
    pub(crate) flush_interval: Option<Duration>,
    pub(crate) state: StateOptions,
    pub(crate) clock: Clock,
}

impl RunOptions {
    /// The defaults.
    pub fn new() -> Self {
        RunOptions {
            slots: None,
            max_threads: 4096,
            memory: 1 << 30,
            spill_folder: std::env::temp_dir(),
            restart: RestartPolicy::None,
            failover: FailoverStrategy::Region,
            release: ReleaseStrategy::ByRegion,
            flush_interval: None,
            state: StateOptions::default(),
            clock: Clock::System,
        }
    }

    /// Limits the slots in use at once. A region that needs more is refused, and `auto` decisions are
    /// kept within the limit. By default there is a slot per core, and a larger region runs alone.
    /// A streaming job needs slots for all its regions at once, and by default has them.
    pub fn slots(mut self, slots: u32) -> Self {
        self.slots = Some(slots);
        self
    }

    /// The most subtasks that may have to run at once; each is a thread. The default is 4,096.
    pub fn max_threads(mut self, threads: u32) -> Self {
        self.max_threads = threads;
        self
    }

    /// The memory budget in bytes, beyond which the job spills to disk. The default is 1 GiB.
    ///
    /// It covers buffers, blocking results, inputs that wait, sorts, keyed state and joins.
    /// Sizes are estimates, so leave the process as much again.
    pub fn memory(mut self, bytes: usize) -> Self {
        self.memory = bytes;
        self
    }

    /// Where spill files go. The default is the system's temporary folder; name another if that one
    /// is in memory.
    pub fn spill_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.spill_folder = folder.into();
        self
    }

    /// Whether a failure is followed by another attempt. By default it is not.
    pub fn restart(mut self, policy: RestartPolicy) -> Self {
        self.restart = policy;
        self
    }

    /// What a failure restarts. By default, only the regions that it affects.
    pub fn failover(mut self, strategy: FailoverStrategy) -> Self {
        self.failover = strategy;
        self
    }

    /// When blocking results are deleted. By default, as soon as they have been read.
    pub fn release(mut self, strategy: ReleaseStrategy) -> Self {
        self.release = strategy;
        self
    }

    /// How long a record may wait in a part-filled batch. The default is 100 ms in a batch job and
    /// 2 ms in a streaming one, whose subtasks also flush whenever they run out of input.
    pub fn flush_interval(mut self, interval: Duration) -> Self {
        self.flush_interval = Some(interval);
        self
    }

    /// Takes periodic checkpoints, and resumes from the newest one in their folder. This makes any
    /// job a streaming one: its sinks commit with each checkpoint, and an `auto` vertex gets a
    /// subtask for each slot, within its bounds.
    pub fn checkpoints(mut self, checkpoints: Checkpoints) -> Self {
        self.state.checkpoints = Some(checkpoints);
        self
    }

    /// Starts from the savepoint or checkpoint in this file, as a streaming job. State goes to the
    /// vertex of the same name, at any parallelism, and a vertex without stored state starts afresh.
    ///
    /// If the checkpoint folder shows that the job has already gone on from this file, it resumes from
    /// the folder instead. So a command that crashed can be run again unchanged.
    pub fn restore(mut self, savepoint: impl Into<PathBuf>) -> Self {
        self.state.restore = Some(savepoint.into());
        self
    }

    /// Drops the stored state of this vertex if the job has no such vertex any more, or if the state's
    /// type has changed. Otherwise either is an error. State that fits is restored as usual.
    pub fn allow_state_loss(mut self, vertex: impl Into<String>) -> Self {
        self.state.may_lose_state.push(vertex.into());
        self
    }

    /// Takes processing time and idle timeouts from a clock that a test sets, not from the system's.
    /// It does not reach the processes of a cluster.
    pub fn clock(mut self, clock: &ManualClock) -> Self {
        self.clock = Clock::Manual(clock.clone());
        self
    }

    /// A job is a streaming one if it has an unbounded source, or stores or restores state.
    pub(crate) fn mode(&self, is_unbounded: bool) -> Mode {
        // An unbounded job can be asked for a savepoint at any time.
        let takes_snapshots = is_unbounded || self.state.are_in_use();
        let default_interval = match takes_snapshots {
            true => STREAMING_FLUSH_INTERVAL,
            false => BATCH_FLUSH_INTERVAL,
        };
        Mode {
            takes_snapshots,
            advances_time: takes_snapshots,
            // A snapshot does not cover splits that no subtask has yet.
            assigns_splits_in_advance: takes_snapshots,
            // A barrier waits for every batch before it, and for every subtask.
            flushes_early: takes_snapshots,
            runs_all_regions_at_once: takes_snapshots,
            flush_interval: self.flush_interval.unwrap_or(default_interval),
            commits_in_parts: takes_snapshots,
        }
    }
}

impl Default for RunOptions {
    fn default() -> Self {
        Self::new()
    }
}
