//! The shape of every operator with one input, and how it joins a chain.

use std::time::Duration;

use super::{Chain, Description, OpenChain};
use crate::base::{Emit, Flush, InputStatus, Progress, Stop, Watermark};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

/// The description of an operator.
pub(crate) trait Step<T>: Send + Sync + Sized {
    type Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenStep<T, Out = Self::Out> + 't, Stop>;

    fn describe<'c>(&'c self, _: &mut Description<'c>) {}

    /// Puts the operator at the end of `chain`.
    fn after<C: Chain<Item = T>>(self, chain: C) -> Then<C, Self> {
        Then {
            upstream: chain,
            step: self,
            is_done: false,
        }
    }
}

/// An operator with the state of one attempt.
pub(crate) trait OpenStep<T> {
    type Out;

    fn process(&mut self, record: T, out: &mut impl Emit<Self::Out>) -> Result<(), Stop>;

    /// The input has nothing now. Returns how long the step can wait, and sees to a flush if it emits.
    #[inline]
    fn idle(&mut self, _: &mut impl Emit<Self::Out>) -> Result<Progress, Stop> {
        Ok(Progress::Idle(Duration::MAX))
    }

    /// Passes on buffered records.
    fn flush(&mut self, _: Flush, _: &mut impl Emit<Self::Out>) -> Result<(), Stop> {
        Ok(())
    }

    /// Follows each flush, with the input's watermark. Returns the output's.
    fn advance(
        &mut self,
        input: Watermark,
        _: &mut impl Emit<Self::Out>,
    ) -> Result<Watermark, Stop> {
        Ok(input)
    }

    /// The input has ended.
    fn finish(&mut self, _: &mut impl Emit<Self::Out>) -> Result<(), Stop> {
        Ok(())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}

/// A chain and one more step: both as descriptions, or both open.
pub(crate) struct Then<C, S> {
    upstream: C,
    step: S,
    is_done: bool,
}

impl<C: Chain, S: Step<C::Item>> Chain for Then<C, S> {
    type Item = S::Out;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = S::Out> + 't, Stop> {
        Ok(Then {
            upstream: self.upstream.open(task)?,
            step: self.step.open(task)?,
            is_done: false,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        self.upstream.describe(description);
        description.per_subtask = None;
        self.step.describe(description);
    }
}

impl<R: OpenChain, S: OpenStep<R::Item>> OpenChain for Then<R, S> {
    type Item = S::Out;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<S::Out>) -> Result<Polled, Stop> {
        let mut process = |record| self.step.process(record, out);
        let mut polled = self.upstream.poll(&mut process)?;
        match polled.progress {
            Progress::More => {}
            Progress::Idle(_) => polled.progress = polled.progress.and(self.step.idle(out)?),
            Progress::Done => {
                self.step.finish(out)?;
                self.is_done = true;
            }
        }
        Ok(polled)
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<S::Out>) -> Result<Watermark, Stop> {
        // Few records pass this way, so `dyn` saves compiling the upstream code again.
        let mut step: &mut dyn Emit<R::Item> = &mut |record| self.step.process(record, out);
        let mut watermark = self.upstream.flush(flush, &mut step)?;
        // The step may still emit when it is told of the end.
        if watermark.is_finished() && !self.is_done {
            watermark.status = InputStatus::Active;
        }
        self.step.flush(flush, out)?;
        self.step.advance(watermark, out)
    }

    fn snapshot(&mut self, snapshot: &mut Snapshot) -> Result<(), Stop> {
        self.upstream.snapshot(snapshot)?;
        self.step.snapshot(snapshot)
    }
}
