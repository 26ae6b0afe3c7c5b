//! The shape of every operator with one input, and how it joins a chain.

use super::{Chain, Description, Emit, Running};
use crate::error::Stop;
use crate::source::Progress;
use crate::task::{Snapshot, Task};

/// The description of an operator.
pub(crate) trait StepFactory<T>: Send + Sync + Sized {
    type Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Step<T, Out = Self::Out> + 't, Stop>;

    fn describe(&self, _: &mut Description<'_>) {}

    /// Puts the operator at the end of `chain`.
    fn after<C: Chain<Item = T>>(self, chain: C) -> Then<C, Self> {
        Then {
            upstream: chain,
            step: self,
        }
    }
}

/// An operator with the state of one attempt.
pub(crate) trait Step<T> {
    type Out;

    fn process(&mut self, record: T, out: &mut impl Emit<Self::Out>) -> Result<(), Stop>;

    /// Passes on whatever is held back only to save work.
    fn flush(&mut self, _: &mut impl Emit<Self::Out>) -> Result<(), Stop> {
        Ok(())
    }

    /// The input has ended.
    fn finish(&mut self, _: &mut impl Emit<Self::Out>) -> Result<(), Stop> {
        Ok(())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}

/// A chain and one more step: both as descriptions, or both running.
pub(crate) struct Then<C, S> {
    upstream: C,
    step: S,
}

impl<C: Chain, S: StepFactory<C::Item>> Chain for Then<C, S> {
    type Item = S::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = S::Out> + 't, Stop> {
        Ok(Then {
            upstream: self.upstream.open(task)?,
            step: self.step.open(task)?,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.upstream.describe(description);
        self.step.describe(description);
    }
}

impl<R: Running, S: Step<R::Item>> Running for Then<R, S> {
    type Item = S::Out;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<S::Out>) -> Result<Progress, Stop> {
        let progress = self
            .upstream
            .poll(&mut |record| self.step.process(record, out))?;
        if progress == Progress::Done {
            self.step.finish(out)?;
        }
        Ok(progress)
    }

    fn flush(&mut self, out: &mut impl Emit<S::Out>) -> Result<(), Stop> {
        // Little passes this way, so it shares one copy of the upstream code.
        let mut step: &mut dyn Emit<R::Item> = &mut |record| self.step.process(record, out);
        self.upstream.flush(&mut step)?;
        self.step.flush(out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.upstream.snapshot(snapshot)?;
        self.step.snapshot(snapshot)
    }
}
