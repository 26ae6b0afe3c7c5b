//! Two chains as one.

use super::{Chain, Description, Distribution, Extent, OpenChain, Stream};
use crate::base::{Emit, Flush, Progress, Stop, Watermark};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// The records of both streams, as they arrive. It is keyed if both are, and has event time if both do.
    pub fn union<C2, D2, E2>(
        self,
        other: Stream<C2, D2, E2>,
    ) -> Stream<impl Chain<Item = C::Item>, D::Union<D2>, E::Union<E2>>
    where
        C2: Chain<Item = C::Item>,
        D2: Distribution,
        E2: Extent,
    {
        Stream::new(Union(self.chain, other.chain))
    }
}

struct Union<A, B>(A, B);

impl<A: Chain, B: Chain<Item = A::Item>> Chain for Union<A, B> {
    type Item = A::Item;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = A::Item> + 't, Stop> {
        Ok(Union(
            Side::new(self.0.open(task)?),
            Side::new(self.1.open(task)?),
        ))
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.0.describe(description);
        let first = description.timeless;
        self.1.describe(description);
        description.timeless = description.timeless.max(first);
        description.per_subtask = None;
    }
}

struct Side<R> {
    chain: R,
    is_done: bool,
}

impl<R: OpenChain> Side<R> {
    fn new(chain: R) -> Self {
        let is_done = false;
        Side { chain, is_done }
    }

    fn poll(&mut self, out: &mut impl Emit<R::Item>) -> Result<Polled, Stop> {
        if self.is_done {
            return Ok(Progress::Done.into());
        }
        let polled = self.chain.poll(out)?;
        self.is_done = polled.is_done();
        // A side may emit as it ends. That counts as progress, so that the output is flushed.
        Ok(if self.is_done {
            Progress::More.into()
        } else {
            polled
        })
    }
}

impl<A: OpenChain, B: OpenChain<Item = A::Item>> OpenChain for Union<Side<A>, Side<B>> {
    type Item = A::Item;

    fn poll(&mut self, out: &mut impl Emit<A::Item>) -> Result<Polled, Stop> {
        Ok(self.0.poll(out)?.and(self.1.poll(out)?))
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<A::Item>) -> Result<Watermark, Stop> {
        let first = self.0.chain.flush(flush, out)?;
        Ok(first.and(self.1.chain.flush(flush, out)?))
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.0.chain.snapshot(snapshot)?;
        self.1.chain.snapshot(snapshot)
    }
}
