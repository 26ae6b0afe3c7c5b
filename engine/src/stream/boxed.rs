//! A chain behind a pointer.
//!
//! Operators whose bounds a user can get wrong return this named type. With `impl Chain`, rustc would
//! repeat the error at every later call. The operator's own loop is still fused with its input.

use super::{Chain, Description, OpenChain, Stream};
use crate::base::{Emit, Flush, Stop, Watermark};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

/// Any chain of `T`. Each record costs one indirect call on its way out.
pub struct Boxed<'a, T>(Box<dyn DynChain<T> + 'a>);

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Hides the chain's type, so that streams built in different ways fit one variable.
    pub fn boxed<'a>(self) -> Stream<Boxed<'a, C::Item>, D, E>
    where
        C: 'a,
    {
        Boxed::stream(self.chain)
    }
}

impl<'a, T> Boxed<'a, T> {
    pub(crate) fn stream<D, E>(chain: impl Chain<Item = T> + 'a) -> Stream<Self, D, E> {
        Stream::new(Boxed(Box::new(chain)))
    }
}

type DynEmit<'o, T> = &'o mut dyn FnMut(T) -> Result<(), Stop>;

trait DynChain<T>: Send + Sync {
    fn open_boxed<'t>(&'t self, task: &'t Task) -> Result<Box<dyn DynOpenChain<T> + 't>, Stop>;
    fn describe_boxed<'c>(&'c self, description: &mut Description<'c>);
}

trait DynOpenChain<T> {
    fn poll_boxed(&mut self, out: DynEmit<'_, T>) -> Result<Polled, Stop>;
    fn flush_boxed(&mut self, flush: Flush, out: DynEmit<'_, T>) -> Result<Watermark, Stop>;
    fn snapshot_boxed(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop>;
}

impl<C: Chain> DynChain<C::Item> for C {
    fn open_boxed<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<Box<dyn DynOpenChain<C::Item> + 't>, Stop> {
        Ok(Box::new(self.open(task)?))
    }

    fn describe_boxed<'c>(&'c self, description: &mut Description<'c>) {
        self.describe(description);
    }
}

impl<R: OpenChain> DynOpenChain<R::Item> for R {
    fn poll_boxed(&mut self, out: DynEmit<'_, R::Item>) -> Result<Polled, Stop> {
        // Unlike `&mut out`, a closure is inlined, which saves a call and a copy for each record.
        self.poll(&mut |record| out(record))
    }

    fn flush_boxed(
        &mut self,
        flush: Flush,
        mut out: DynEmit<'_, R::Item>,
    ) -> Result<Watermark, Stop> {
        self.flush(flush, &mut out)
    }

    fn snapshot_boxed(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.snapshot(snapshot)
    }
}

impl<T> Chain for Boxed<'_, T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        self.0.open_boxed(task).map(OpenBoxed)
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.0.describe_boxed(description);
    }
}

struct OpenBoxed<'t, T>(Box<dyn DynOpenChain<T> + 't>);

impl<T> OpenChain for OpenBoxed<'_, T> {
    type Item = T;

    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        self.0.poll_boxed(out)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<T>) -> Result<Watermark, Stop> {
        self.0.flush_boxed(flush, out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.0.snapshot_boxed(snapshot)
    }
}
