//! The typed streams, operators and local executor of jobgraph.
//!
//! Use it through the `jobgraph` crate. It knows nothing of syntax: a [`JobBuilder`] gives a shape its
//! bodies, and a [`Job`] runs them as the runtime's scheduler directs.
//!
//! Each module is a layer. docs/architecture.md gives their order, and `tests/layers.rs` keeps it.

mod base;
mod cache;
pub mod checkpoint;
mod connector;
mod exchange;
mod executor;
mod job;
mod memory;
mod operator;
pub mod report;
pub mod sink;
pub mod source;
mod state;
pub mod stream;
mod task;
pub mod testing;
pub mod time;

pub use base::{BoxError, Cause, Error, Subtask, SubtaskFailure};
pub use cache::Cache;
#[cfg(feature = "remote")]
#[doc(hidden)]
pub use executor::remote;
pub use job::{
    Executor, Job, JobBuilder, JobHandle, Output, RestartPolicy, RunOptions, SinkResult,
};
