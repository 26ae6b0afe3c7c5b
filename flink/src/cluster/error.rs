//! What can go wrong between a program and a cluster.

use std::path::{Path, PathBuf};
use std::{fmt, io};

use jobgraph_engine::{Error, remote};

use super::toolchain::VERSION;

/// Why Flink did not run a job. It comes inside [`Error::Executor`].
///
/// A graph or an option that Flink cannot run is an [`Error::Refused`], and a failure in the job's own
/// code is an [`Error::Subtask`], as in a local run.
///
/// ```
/// use jobgraph::flink::{Flink, FlinkError};
/// use jobgraph::prelude::*;
///
/// let job = job_graph! { vertex numbers = from_iter(1..=3).collect(); };
/// let Err(jobgraph::Error::Executor(error)) = job.on(Flink::at("ftp://flink")).run() else {
///     panic!("that is no REST address");
/// };
/// assert!(matches!(error.downcast_ref(), Some(FlinkError::InvalidAddress { .. })));
/// ```
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum FlinkError {
    /// The address is not that of an HTTP server.
    #[error(
        "`{address}` is not an address such as `http://host:8081`; for `https`, go through a local proxy"
    )]
    #[non_exhaustive]
    InvalidAddress {
        /// The address as it was given.
        address: String,
    },
    /// No Flink answers at the address.
    #[error(
        "cannot reach Flink at {address}: {reason}; start the cluster, or give the address of its web page"
    )]
    #[non_exhaustive]
    Unreachable {
        /// The cluster's address.
        address: String,
        /// What happened instead.
        reason: String,
    },
    /// The cluster runs another version than 2.2.
    #[error(
        "the cluster runs Flink {found}, and jobgraph needs 2.2; use a cluster of Flink {VERSION}"
    )]
    #[non_exhaustive]
    UnsupportedVersion {
        /// The cluster's version.
        found: String,
    },
    /// This machine has no copy of the cluster's version of Flink.
    #[error(
        "there is no `{}`; install Flink {version}, as the cluster runs, and name its folder in `FLINK_HOME` \
         (`flink/cluster install` in jobgraph's repository installs {VERSION})",
        jar.display()
    )]
    #[non_exhaustive]
    MissingFlink {
        /// The file that was looked for.
        jar: PathBuf,
        /// The cluster's version.
        version: String,
    },
    /// A tool of the JDK is missing, or has failed.
    #[error(
        "submitting to Flink needs a JDK, 17 or later, on the `PATH` or in `JAVA_HOME`, but `{}` {reason}",
        tool.display()
    )]
    #[non_exhaustive]
    Jdk {
        /// The tool.
        tool: PathBuf,
        /// What happened.
        reason: String,
    },
    /// The job needs more slots at once than the cluster has.
    #[error(
        "the job needs {needed} slots at once, and the cluster has {available}; add TaskManagers, lower \
         the parallelism or, in a batch job, make an edge `blocking`"
    )]
    #[non_exhaustive]
    NotEnoughSlots {
        /// How many the job needs.
        needed: u32,
        /// How many the cluster has, in use or not.
        available: u32,
    },
    /// The cluster answered a request with an error.
    #[error("Flink refused `{request}`: {reason}")]
    #[non_exhaustive]
    Rejected {
        /// The request's path.
        request: String,
        /// Flink's words.
        reason: String,
    },
    /// The job failed outside its own code, as when a TaskManager is lost or a subtask's process dies.
    #[error("Flink job {job} failed: {reason}")]
    #[non_exhaustive]
    JobFailed {
        /// Flink's id of the job.
        job: String,
        /// The root cause.
        reason: String,
    },
    /// A file on this machine could not be used.
    #[error("cannot use `{}`: {error}", path.display())]
    #[non_exhaustive]
    Io {
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        error: io::Error,
    },
}

impl FlinkError {
    /// For `map_err`.
    pub(super) fn io(path: impl AsRef<Path>) -> impl FnOnce(io::Error) -> Self {
        move |error| FlinkError::Io {
            path: path.as_ref().to_owned(),
            error,
        }
    }
}

impl fmt::Debug for FlinkError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

impl From<FlinkError> for Error {
    fn from(error: FlinkError) -> Self {
        remote::executor_error(error)
    }
}
