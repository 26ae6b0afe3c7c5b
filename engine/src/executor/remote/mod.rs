//! What an executor needs to run a job's subtasks in other processes. It has no stable interface.
//!
//! Every process builds the same job. The one that submits it is the [`Client`], which does what
//! must be done once. Each of the others calls [`work`] for one attempt of one subtask. How they
//! are scheduled, and how bytes get from one to another, is up to the executor.

mod caches;
mod checkpoints;
mod client;
mod failure;
mod link;
mod observation;
mod requests;
mod settings;
mod worker;
mod worker_store;

pub use caches::CacheFolder;
pub use client::{Client, JobSplits, Watch};
pub use failure::{Failure, ObservedFailure, SentResult};
pub use link::{Inbound, Link, Outbound};
pub use observation::{Observation, ObservedAttempt, ObservedCheckpoints, Status, StoppedWith};
pub use requests::Request;
use serde::Serialize;
use serde::de::DeserializeOwned;
pub use settings::{CheckpointSettings, Settings};
pub use worker::{Assignment, Limits, work};

use crate::base::{BoxError, Error};
pub use crate::job::{Outcome, Submission};

/// The bytes of a value, for another process of the same program.
pub fn encode(value: &impl Serialize) -> Vec<u8> {
    postcard::to_allocvec(value).expect("the engine's own types have known lengths")
}

/// Undoes [`encode`].
pub fn decode<T: DeserializeOwned>(bytes: &[u8]) -> Option<T> {
    postcard::from_bytes(bytes).ok()
}

/// Makes an [`Error::Refused`].
pub fn refusal(reason: impl Into<String>) -> Error {
    Error::Refused(reason.into())
}

/// Makes an [`Error::Executor`].
pub fn executor_error(error: impl Into<BoxError>) -> Error {
    Error::Executor(error.into())
}
