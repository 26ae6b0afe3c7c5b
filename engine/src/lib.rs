//! The typed streams, operators and local executor of jobgraph.
//!
//! Use it through the `jobgraph` crate. It knows nothing of syntax: a [`JobBuilder`] gives a shape its
//! bodies, and a [`Job`] runs them as the runtime's scheduler directs.

pub mod checkpoint;
#[cfg(feature = "remote")]
#[doc(hidden)]
pub mod remote;
pub mod report;
pub mod sink;
pub mod source;
pub mod stream;

mod error;
mod exchange;
mod files;
mod job;
mod local;
mod memory;
mod operator;
mod record;
mod sync;
mod task;

pub use error::{BoxError, Cause, Error, SubtaskFailure};
pub use job::{
    Executor, Job, JobBuilder, JobHandle, Output, RestartPolicy, RunOptions, SinkResult,
};
pub use task::Subtask;
