//! The ways in which batch and streaming jobs differ.

use std::time::Duration;

/// How all subtasks of a job behave. `RunOptions::mode` decides each fact.
#[derive(Clone, Copy)]
pub(crate) struct Mode {
    /// Barriers may flow, and a subtask that ends leaves its state for later checkpoints.
    pub(crate) takes_snapshots: bool,
    /// Watermarks flow and timers fire as the job runs, rather than all at the end of the input.
    pub(crate) advances_time: bool,
    /// Latency counts for more than full batches: a subtask flushes whenever it runs out of input.
    pub(crate) flushes_early: bool,
    /// The longest that a record waits in a part-filled batch.
    pub(crate) flush_interval: Duration,
    /// Each subtask gets all its splits at its start, rather than one whenever it is free.
    pub(crate) assigns_splits_in_advance: bool,
    /// Sinks commit with each checkpoint, rather than once at the end.
    pub(crate) commits_in_parts: bool,
    /// No region waits for another's slots, because that one may never end.
    pub(crate) runs_all_regions_at_once: bool,
}
