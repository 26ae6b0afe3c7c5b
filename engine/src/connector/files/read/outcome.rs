//! Passes the good and the bad records of a format on.

use std::path::Path;

use super::bad_record::BadRecord;
use crate::connector::files::FileError;
use crate::stream::Emitter;

/// How records of type `T` become the items `R`, and whether a bad one fails the job.
#[derive(Debug)]
pub(super) struct Outcome<T, R> {
    emit_good: fn(&mut Vec<T>, &mut Emitter<'_, R>),
    keep_bad: Option<fn(BadRecord) -> R>,
}

impl<T> Outcome<T, T> {
    pub(super) const FAIL: Self = Outcome {
        emit_good: |records, out| out.emit_all(records),
        keep_bad: None,
    };
}

impl<T> Outcome<T, Result<T, BadRecord>> {
    pub(super) const KEEP: Self = Outcome {
        emit_good: |records, out| out.extend(records.drain(..).map(Ok)),
        keep_bad: Some(Err),
    };
}

impl<T, R> Outcome<T, R> {
    /// Runs `decode`, and emits all that it gives, even if it then fails.
    #[inline]
    pub(super) fn scope(
        &self,
        out: &mut Emitter<'_, R>,
        decode: impl FnOnce(&mut Records<'_, '_, T, R>) -> Result<(), FileError>,
    ) -> Result<(), FileError> {
        let mut records = Records {
            outcome: self,
            good: Vec::with_capacity(Records::<T, R>::BUNDLE),
            out,
        };
        let decoded = decode(&mut records);
        records.flush();
        decoded
    }
}

/// Gathers good records into bundles, which saves two indirect calls for each.
pub(super) struct Records<'r, 'e, T, R> {
    outcome: &'r Outcome<T, R>,
    good: Vec<T>,
    out: &'r mut Emitter<'e, R>,
}

impl<T, R> Records<'_, '_, T, R> {
    /// Allocators are fastest if only a few small blocks are alive at once.
    const BUNDLE: usize = if std::mem::needs_drop::<T>() { 6 } else { 128 };

    #[inline(always)]
    pub(super) fn good(&mut self, record: T) {
        self.good.push(record);
        if self.good.len() >= Self::BUNDLE {
            self.flush();
        }
    }

    #[cold]
    pub(super) fn bad(&mut self, record: BadRecord, path: &Path) -> Result<(), FileError> {
        let Some(keep) = self.outcome.keep_bad else {
            return Err(record.into_error(path));
        };
        self.flush();
        self.out.emit(keep(record));
        Ok(())
    }

    fn flush(&mut self) {
        (self.outcome.emit_good)(&mut self.good, self.out);
    }
}
