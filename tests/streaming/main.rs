//! Streaming jobs: checkpoints, savepoints, restarts and what a handle shows.

mod alignment;
mod channel;
mod diagnosis;
mod failover;
mod fixture;
mod folder;
mod held_records;
mod large_state;
#[cfg(feature = "metrics")]
mod metrics;
mod named_state;
mod savepoint;
#[cfg(unix)]
mod signals;
mod slow_consumers;
mod source_commit;
mod state;
mod support;
mod take;
