//! How user code passes on any number of records.

use crate::base::{BoxError, Cancellation, Discarding, Emit, EmitOutcome, Stop, opaque_debug};

/// Takes the output of an operator or a source.
///
/// If the rest of the chain fails or the job is cancelled, further records are dropped, and the
/// attempt ends when the caller returns. A caller that drops 65,536 records in this way is unwound, as
/// by a panic, since it may never return.
pub struct Emitter<'e, T> {
    out: &'e mut dyn Downstream<T>,
    outcome: EmitOutcome,
    has_emitted: bool,
}

trait Downstream<T> {
    fn emit(&mut self, record: T) -> Result<(), Stop>;
    fn emit_all(&mut self, records: &mut Vec<T>) -> Result<(), Stop>;
}

impl<T, F: Emit<T>> Downstream<T> for F {
    fn emit(&mut self, record: T) -> Result<(), Stop> {
        self(record)
    }

    fn emit_all(&mut self, records: &mut Vec<T>) -> Result<(), Stop> {
        Discarding(records.drain(..)).try_for_each(self)
    }
}

impl<T> Emitter<'_, T> {
    /// Passes a record on. This may wait for a slower consumer.
    #[inline]
    pub fn emit(&mut self, record: T) {
        self.has_emitted = true;
        self.outcome.pass(|| self.out.emit(record));
    }

    /// Passes all of `records` on, and leaves it empty. For small records this is much faster than
    /// emitting each.
    pub fn emit_all(&mut self, records: &mut Vec<T>) {
        self.has_emitted |= !records.is_empty();
        self.outcome.pass(|| self.out.emit_all(records));
        records.clear();
    }

    /// Whether further records would be dropped. Code that emits many can then return early.
    pub fn is_closed(&self) -> bool {
        self.outcome.has_failed()
    }

    pub(crate) fn has_emitted(&self) -> bool {
        self.has_emitted
    }

    /// Runs user code. A failure downstream came first, so it wins over the code's own error.
    #[inline]
    pub(crate) fn scope<R>(
        cancellation: &Cancellation,
        out: &mut impl Emit<T>,
        work: impl FnOnce(&mut Emitter<'_, T>) -> Result<R, BoxError>,
    ) -> Result<R, Stop> {
        let mut emitter = Emitter {
            out: &mut |record| cancellation.check().and_then(|()| out(record)),
            outcome: EmitOutcome::OK,
            has_emitted: false,
        };
        let result = work(&mut emitter);
        emitter.outcome.into_result()?;
        result.map_err(Stop::user)
    }
}

impl<T> Extend<T> for Emitter<'_, T> {
    #[inline]
    fn extend<I: IntoIterator<Item = T>>(&mut self, records: I) {
        let mut records = records.into_iter().inspect(|_| self.has_emitted = true);
        self.outcome
            .pass(|| records.try_for_each(|record| self.out.emit(record)));
    }
}

opaque_debug!(Emitter<'_, T>);
