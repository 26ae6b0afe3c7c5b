//! Why an attempt stops early.

use std::any::Any;
use std::panic::{AssertUnwindSafe, catch_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jobgraph_runtime::plan::PartitionId;

use super::{BoxError, Cause, Error};

/// Unwinds a chain. One pointer wide, because every record's `Result` may hold it.
#[derive(Debug)]
pub struct Stop(Box<Reason>);

#[derive(Debug)]
enum Reason {
    Cancelled,
    Failed(Cause),
    /// A blocking partition could not be read, so its producer must run again.
    PartitionLost(PartitionId, Cause),
}

impl Stop {
    #[cold]
    pub(crate) fn cancelled() -> Self {
        Stop(Box::new(Reason::Cancelled))
    }

    #[cold]
    pub(crate) fn user(error: impl Into<BoxError>) -> Self {
        Cause::Error(error.into()).into()
    }

    pub(crate) fn partition_lost(partition: PartitionId, cause: Cause) -> Self {
        Stop(Box::new(Reason::PartitionLost(partition, cause)))
    }

    pub(crate) fn lost_partition(&self) -> Option<PartitionId> {
        match *self.0 {
            Reason::PartitionLost(partition, _) => Some(partition),
            _ => None,
        }
    }

    #[cfg(feature = "remote")]
    pub(crate) fn is_cancellation(&self) -> bool {
        matches!(*self.0, Reason::Cancelled)
    }

    pub(crate) fn into_cause(self) -> Cause {
        match *self.0 {
            Reason::Cancelled => Cause::Error(Error::Cancelled.into()),
            Reason::Failed(cause) | Reason::PartitionLost(_, cause) => cause,
        }
    }
}

impl From<Cause> for Stop {
    #[cold]
    fn from(cause: Cause) -> Self {
        Stop(Box::new(Reason::Failed(cause)))
    }
}

/// The flag by which another thread stops an attempt.
#[derive(Default)]
pub(crate) struct Cancellation(AtomicBool);

impl Cancellation {
    pub(crate) fn cancel(&self) {
        self.0.store(true, Relaxed);
    }

    #[inline]
    pub(crate) fn check(&self) -> Result<(), Stop> {
        match self.0.load(Relaxed) {
            true => Err(Stop::cancelled()),
            false => Ok(()),
        }
    }
}

/// Runs user code, and makes a panic in it a failure like any other.
pub(crate) fn catch_panic<T>(work: impl FnOnce() -> Result<T, Stop>) -> Result<T, Stop> {
    catch_unwind(AssertUnwindSafe(work))
        .unwrap_or_else(|payload| Err(Cause::Panic(panic_message(&*payload)).into()))
}

fn panic_message(payload: &(dyn Any + Send)) -> String {
    let formatted = payload.downcast_ref::<String>().map(String::as_str);
    let message = formatted.or(payload.downcast_ref::<&str>().copied());
    message.unwrap_or("a value that is not text").to_owned()
}
