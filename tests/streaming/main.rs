//! Streaming jobs: checkpoints, savepoints, restarts and what a handle shows.

mod alignment;
mod channel;
mod diagnosis;
mod failover;
mod fixture;
mod folder;
#[cfg(feature = "metrics")]
mod metrics;
mod savepoint;
mod state;
mod support;
