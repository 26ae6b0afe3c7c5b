//! What passes along a chain of operators: records, progress, flushes and barriers.

use std::time::Duration;

use super::Stop;

/// The rest of the chain, as one function.
pub trait Emit<T>: FnMut(T) -> Result<(), Stop> {}

impl<T, F: FnMut(T) -> Result<(), Stop>> Emit<T> for F {}

/// What a [`SplitReader`](crate::source::SplitReader) has left.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Progress {
    /// There may be more at once.
    More,
    /// There is nothing now. Ask again after this long at the latest, or when the
    /// [`waker`](super::Subtask::waker) is woken.
    Idle(Duration),
    /// The split has ended.
    Done,
}

impl Progress {
    /// The progress of two things that are read side by side.
    pub(crate) fn and(self, other: Progress) -> Progress {
        match (self, other) {
            (Progress::Done, progress) | (progress, Progress::Done) => progress,
            (Progress::Idle(a), Progress::Idle(b)) => Progress::Idle(a.min(b)),
            _ => Progress::More,
        }
    }
}

/// Why a chain is asked to pass on the records that it has buffered.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Flush {
    /// They have waited long enough.
    Timer,
    /// A snapshot follows. It omits buffers, so they must be emptied.
    Barrier,
}

/// Marks the place of a checkpoint among the records.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Barrier {
    /// Rises from 1.
    pub(crate) checkpoint: u64,
    /// The job is stopping: a subtask that passes this barrier pauses.
    pub(crate) is_last: bool,
}
