//! Runs a job on a Flink cluster.
//!
//! The client fits the graph to Flink (`fit`), describes it (`blueprint`), uploads it with the running
//! executable (`upload`) and follows it (`follow`, `watch`). For each subtask, the Java bridge in `bridge/`
//! starts that executable again. It comes to the same `run`, and works there instead (`subtask`).

mod attempts;
mod blueprint;
mod client;
mod error;
mod failures;
mod fit;
mod follow;
mod history;
mod launcher;
mod pieces;
mod protocol;
mod replies;
mod rest;
mod restarts;
mod scheduler;
mod subtask;
mod toolchain;
mod trace;
mod upload;
mod watch;

use std::ffi::OsString;
use std::fmt;
use std::path::PathBuf;
use std::time::Duration;

pub use error::FlinkError;
use jobgraph_engine::remote::{Outcome, Submission};
use jobgraph_engine::{Error, Executor};
pub use subtask::is_subtask;

/// A Flink 2.2 session cluster, for [`Job::on`](jobgraph_engine::Job::on).
///
/// ```no_run
/// use jobgraph::flink::Flink;
/// use jobgraph::prelude::*;
///
/// let job = job_graph! {
///     vertex squares [parallelism = 4] = generate(|index, _| [index * index]).collect();
/// };
/// let outputs = job.on(Flink::at("http://127.0.0.1:8081")).run()?;
/// assert_eq!(outputs.squares, [0, 1, 4, 9]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
///
/// Each subtask is this program, started again on a TaskManager with the same arguments and in the
/// same folder. It must build the same job from them, and whatever it does before `run` happens in
/// every subtask too: see [`is_subtask`]. It exits inside `run`. Files must be on a path that all
/// machines share.
///
/// This machine needs a JDK, 17 or later, and a copy of the cluster's Flink.
#[derive(Clone)]
#[must_use]
pub struct Flink {
    address: String,
    home: Option<PathBuf>,
    variables: Vec<(String, OsString)>,
    slots: Option<u32>,
    start_timeout: Duration,
    shared_folder: Option<PathBuf>,
}

impl Flink {
    /// The cluster whose REST interface and web page are at `address`, such as `http://host:8081`.
    pub fn at(address: impl Into<String>) -> Self {
        Flink {
            address: address.into(),
            home: None,
            variables: Vec::new(),
            slots: None,
            start_timeout: Duration::from_secs(300),
            shared_folder: None,
        }
    }

    /// The folder of this machine's copy of Flink. The default is `FLINK_HOME` or else
    /// `~/.cache/jobgraph/flink-2.2.0`, where the script `flink/cluster` installs it.
    pub fn home(mut self, folder: impl Into<PathBuf>) -> Self {
        self.home = Some(folder.into());
        self
    }

    /// A folder that all machines share, under this path. A job needs it to
    /// [`cache`](jobgraph_engine::stream::Stream::cache) a result.
    pub fn shared_folder(mut self, folder: impl Into<PathBuf>) -> Self {
        self.shared_folder = Some(folder.into());
        self
    }

    /// Sets an environment variable for the subtasks, which otherwise have only their TaskManager's.
    pub fn env(mut self, name: impl Into<String>, value: impl Into<OsString>) -> Self {
        self.variables.push((name.into(), value.into()));
        self
    }

    /// Counts on this many slots, for a cluster that starts TaskManagers on demand. By default, a job
    /// must fit those that the cluster has now.
    pub fn slots(mut self, slots: u32) -> Self {
        self.slots = Some(slots);
        self
    }

    /// How long a subtask's program may take from its start to `run`. The default is 5 minutes.
    pub fn start_timeout(mut self, timeout: Duration) -> Self {
        self.start_timeout = timeout;
        self
    }
}

impl Executor for Flink {
    fn execute(&self, job: Submission<'_>) -> Result<Outcome, Error> {
        match is_subtask() {
            true => subtask::run(&job),
            false => client::run(self, &job),
        }
    }
}

/// Leaves out the variables, which may be secrets.
impl fmt::Debug for Flink {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter
            .debug_struct("Flink")
            .field("address", &self.address)
            .finish_non_exhaustive()
    }
}
