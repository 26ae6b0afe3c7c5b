//! Why a checkpoint or a savepoint could not be taken or restored.

use std::path::{Path, PathBuf};
use std::{fmt, io};

/// Why a checkpoint or a savepoint could not be taken or restored.
///
/// The message is complete by itself. `Debug` prints it too, so that `main` can return the error.
#[derive(thiserror::Error)]
#[non_exhaustive]
pub enum CheckpointError {
    /// A file or a folder could not be used.
    #[error("cannot {action} `{}`: {error}", path.display())]
    #[non_exhaustive]
    Io {
        /// What was tried, such as `read`.
        action: &'static str,
        /// The file or folder.
        path: PathBuf,
        /// The system's error.
        error: io::Error,
    },
    /// Another job is running with this folder.
    #[error("another job is using the checkpoint folder `{}`; give each its own", folder.display())]
    #[non_exhaustive]
    FolderInUse {
        /// The folder.
        folder: PathBuf,
    },
    /// The file is torn, corrupt, or no checkpoint at all.
    #[error("`{}` is damaged: {reason}", path.display())]
    #[non_exhaustive]
    Damaged {
        /// The file.
        path: PathBuf,
        /// What is wrong with it.
        reason: &'static str,
    },
    /// The folder has checkpoints, and none of them is intact.
    #[error(
        "no checkpoint in `{}` is intact; restore a savepoint, or empty the folder to start over: {newest}",
        folder.display()
    )]
    #[non_exhaustive]
    NoneIntact {
        /// The folder.
        folder: PathBuf,
        /// What is wrong with the newest.
        newest: Box<CheckpointError>,
    },
    /// The file was written by a later release.
    #[error("`{}` has format version {version}, which needs a newer jobgraph", path.display())]
    #[non_exhaustive]
    Version {
        /// The file.
        path: PathBuf,
        /// Its format version.
        version: u32,
    },
    /// The job has no vertex to take some stored state.
    #[error(
        "`{}` holds state of `{vertex}`, but the job has no such vertex; give the vertex its old name, \
         or drop the state with `allow_state_loss({vertex:?})`",
        path.display()
    )]
    #[non_exhaustive]
    UnclaimedState {
        /// The checkpoint or savepoint.
        path: PathBuf,
        /// The name that the state is stored under.
        vertex: String,
    },
    /// A vertex keeps other state than it did.
    #[error(
        "the state of vertex `{vertex}` has changed: `{}` holds {stored}, but the vertex keeps {expected}; \
         change it back, or drop the state with `allow_state_loss({vertex:?})`",
        path.display()
    )]
    #[non_exhaustive]
    ChangedState {
        /// The checkpoint or savepoint.
        path: PathBuf,
        /// The vertex's name.
        vertex: String,
        /// Describes what is stored.
        stored: String,
        /// Describes what the vertex keeps now.
        expected: String,
    },

    /// This job cannot take savepoints.
    #[error("cannot take a savepoint: {0}")]
    #[non_exhaustive]
    Unsupported(String),
    /// The savepoint was not complete in time. The job goes on.
    #[error("the savepoint timed out: {0}")]
    #[non_exhaustive]
    TimedOut(String),
    /// The job ended before the savepoint was complete.
    #[error("the job ended before the savepoint was complete")]
    JobEnded,
    /// The state was stored by a run with another input or output.
    #[error(
        "`{}` is from a run in which `{vertex}` used {stored}, not {expected}; give this job a checkpoint \
         folder of its own, or drop the state with `allow_state_loss({vertex:?})`",
        path.display()
    )]
    #[non_exhaustive]
    OtherJob {
        /// The checkpoint or savepoint.
        path: PathBuf,
        /// The vertex's name.
        vertex: String,
        /// The input or output that the state is of.
        stored: String,
        /// The one that the vertex has now.
        expected: String,
    },
}

impl CheckpointError {
    pub(crate) fn damaged(path: &Path, reason: &'static str) -> Self {
        let path = path.to_owned();
        CheckpointError::Damaged { path, reason }
    }

    /// For `map_err`.
    pub(crate) fn io(action: &'static str, path: &Path) -> impl FnOnce(io::Error) -> Self {
        move |error| CheckpointError::Io {
            action,
            path: path.to_owned(),
            error,
        }
    }
}

impl fmt::Debug for CheckpointError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}
