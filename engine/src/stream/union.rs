//! Two chains as one.

use super::{Chain, Description, Distribution, Emit, Extent, Running, Stream};
use crate::error::Stop;
use crate::source::Progress;
use crate::task::{Snapshot, Task};

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// The records of both streams, as they arrive. It is keyed if both are.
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

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = A::Item> + 't, Stop> {
        Ok(Union(
            Side::new(self.0.open(task)?),
            Side::new(self.1.open(task)?),
        ))
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.0.describe(description);
        self.1.describe(description);
    }
}

struct Side<R> {
    running: R,
    progress: Progress,
}

impl<R: Running> Side<R> {
    fn new(running: R) -> Self {
        Side {
            running,
            progress: Progress::More,
        }
    }

    fn poll(&mut self, out: &mut impl Emit<R::Item>) -> Result<Progress, Stop> {
        if self.progress != Progress::Done {
            self.progress = self.running.poll(out)?;
            // A side may emit as it ends, and that output must not wait for the other side.
            if self.progress == Progress::Done {
                return Ok(Progress::More);
            }
        }
        Ok(self.progress)
    }
}

impl<A: Running, B: Running<Item = A::Item>> Running for Union<Side<A>, Side<B>> {
    type Item = A::Item;

    fn poll(&mut self, out: &mut impl Emit<A::Item>) -> Result<Progress, Stop> {
        Ok(self.0.poll(out)?.and(self.1.poll(out)?))
    }

    fn flush(&mut self, out: &mut impl Emit<A::Item>) -> Result<(), Stop> {
        self.0.running.flush(out)?;
        self.1.running.flush(out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.0.running.snapshot(snapshot)?;
        self.1.running.snapshot(snapshot)
    }
}
