//! Why an attempt stops early.

use std::ops::{Deref, DerefMut};
use std::panic::{AssertUnwindSafe, catch_unwind, resume_unwind};
use std::sync::atomic::AtomicBool;
use std::sync::atomic::Ordering::Relaxed;

use jobgraph_runtime::plan::PartitionId;

use super::panics::Panic;
use super::{BoxError, Cause, Error};

/// Unwinds a chain. One pointer wide, because every record's `Result` may hold it.
#[derive(Debug)]
pub struct Stop(Box<Reason>);

#[derive(Debug)]
enum Reason {
    Cancelled,
    Failed(Cause),
    Panicked(Panic),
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

    /// Where the code panicked, if it did.
    pub(crate) fn location(&self) -> Option<String> {
        match &*self.0 {
            Reason::Panicked(panic) => panic.location.clone(),
            _ => None,
        }
    }

    pub(crate) fn is_cancellation(&self) -> bool {
        matches!(*self.0, Reason::Cancelled)
    }

    pub(crate) fn into_cause(self) -> Cause {
        match *self.0 {
            Reason::Cancelled => Cause::Error(Error::Cancelled.into()),
            Reason::Panicked(panic) => Cause::Panic(panic.message),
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
    catch_unwind(AssertUnwindSafe(work)).unwrap_or_else(|payload| match payload.downcast() {
        Ok(stop) => Err(*stop),
        Err(payload) => Err(Stop(Box::new(Reason::Panicked(Panic::caught(&*payload))))),
    })
}

/// The outcome of passing records on for user code that cannot be told to stop.
pub(crate) struct EmitOutcome {
    stop: Option<Stop>,
    dropped: u32,
}

impl EmitOutcome {
    pub(crate) const OK: Self = EmitOutcome {
        stop: None,
        dropped: 0,
    };

    /// Calls `emit`, unless an earlier call has failed.
    #[inline]
    pub(crate) fn pass(&mut self, emit: impl FnOnce() -> Result<(), Stop>) {
        if self.stop.is_some() {
            self.count_dropped();
        } else if let Err(stop) = emit() {
            self.stop = Some(stop);
        }
    }

    pub(crate) fn has_failed(&self) -> bool {
        self.stop.is_some()
    }

    #[inline]
    pub(crate) fn into_result(self) -> Result<(), Stop> {
        self.stop.map_or(Ok(()), Err)
    }

    /// Code that goes on for this long may never end, so it is unwound to [`catch_panic`].
    #[cold]
    fn count_dropped(&mut self) {
        self.dropped = self.dropped.saturating_add(1);
        if cfg!(panic = "unwind") && self.dropped >= 1 << 16 {
            resume_unwind(Box::new(self.stop.take().unwrap_or_else(Stop::cancelled)));
        }
    }
}

/// Drops records that the job has no more use for. A panic in their `Drop` is ignored: the job's
/// outcome is decided, and a second panic while unwinding would abort the process.
fn discard<T>(records: impl Iterator<Item = T>) {
    if std::mem::needs_drop::<T>() {
        records.for_each(|record| _ = catch_unwind(AssertUnwindSafe(|| drop(record))));
    }
}

/// A collection whose records are [discarded](discard) with it.
#[derive(Default)]
pub(crate) struct Held<C: IntoIterator + Default>(C);

impl<C: IntoIterator + Default> Held<C> {
    pub(crate) fn take(&mut self) -> Discarding<C::IntoIter> {
        Discarding(std::mem::take(&mut self.0).into_iter())
    }
}

impl<C: IntoIterator + Default> From<C> for Held<C> {
    fn from(records: C) -> Self {
        Held(records)
    }
}

impl<C: IntoIterator + Default> Deref for Held<C> {
    type Target = C;

    fn deref(&self) -> &C {
        &self.0
    }
}

impl<C: IntoIterator + Default> DerefMut for Held<C> {
    fn deref_mut(&mut self) -> &mut C {
        &mut self.0
    }
}

impl<C: IntoIterator + Default> Drop for Held<C> {
    fn drop(&mut self) {
        self.take();
    }
}

/// An iterator whose remaining records are [discarded](discard) with it.
pub(crate) struct Discarding<I: Iterator>(pub(crate) I);

impl<I: Iterator> Iterator for Discarding<I> {
    type Item = I::Item;

    #[inline]
    fn next(&mut self) -> Option<I::Item> {
        self.0.next()
    }
}

impl<I: Iterator> Drop for Discarding<I> {
    #[inline]
    fn drop(&mut self) {
        discard(&mut self.0);
    }
}
