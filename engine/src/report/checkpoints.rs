//! The figures of a job's checkpoints.

use std::time::Duration;

/// How a job's checkpoints have gone in this run. Savepoints count as checkpoints.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct CheckpointStats {
    /// How many were stored.
    pub completed: u64,
    /// How many were given up, after a timeout or a failure.
    pub failed: u64,
    /// How many are under way.
    pub in_flight: u32,
    /// The last one that was stored.
    pub latest: Option<CompletedCheckpoint>,
    /// The id of the checkpoint or savepoint that this run started from.
    pub restored: Option<u64>,
    /// What keeps a checkpoint that is due from starting, completing or being committed.
    pub(crate) obstacle: Option<String>,
}

/// A checkpoint or a savepoint that was stored.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct CompletedCheckpoint {
    /// Its number. The numbers rise, also across restores.
    pub id: u64,
    /// The size of its file, and of the state that it added to the folder's data files.
    pub bytes: u64,
    /// The time from its trigger until it was on disk.
    pub duration: Duration,
}
