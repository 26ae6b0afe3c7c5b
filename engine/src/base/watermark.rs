//! How far event time has come at some point of a job.

use std::sync::Arc;

use jobgraph_runtime::graph::JobEdgeId;

/// How far event time has come, and what keeps it from coming further.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Watermark {
    /// No later record should have this time or an earlier one.
    pub(crate) time: i64,
    pub(crate) status: InputStatus,
    pub(crate) holder: Option<Holder>,
}

/// Whether an input holds event time back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) enum InputStatus {
    Active,
    Idle,
    /// Like `Idle`, but for good. The watermark stays the last one that its records gave.
    Finished,
}

/// What a subtask's watermark waits for.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Holder {
    /// A producer on this edge.
    Input(JobEdgeId),
    /// The split that has this [name](crate::source::SplitReader::name), or else this number.
    Split(Arc<str>),
    /// Splits that the subtask has not begun to read.
    UnreadSplits,
    /// Splits that the subtask may yet find, as in a watched folder.
    FutureSplits,
}

impl Watermark {
    /// Of an input that has promised nothing, as one without event time never does.
    pub(crate) const START: Self = Watermark::new(i64::MIN, InputStatus::Active);
    /// Changes nothing in [`and`](Self::and).
    pub(crate) const FINISHED: Self = Watermark::new(i64::MIN, InputStatus::Finished);

    pub(crate) const fn new(time: i64, status: InputStatus) -> Self {
        let holder = None;
        Watermark {
            time,
            status,
            holder,
        }
    }

    /// In milliseconds, or `None` while nothing is known.
    pub fn time(&self) -> Option<i64> {
        (self.time > i64::MIN).then_some(self.time)
    }

    /// Whether every input that has not ended has passed its idle timeout.
    pub fn is_idle(&self) -> bool {
        self.status == InputStatus::Idle
    }

    /// Whether every input has ended.
    pub fn is_finished(&self) -> bool {
        self.status == InputStatus::Finished
    }

    /// The input or split that is furthest behind, of those that are neither idle nor finished.
    pub fn holder(&self) -> Option<&Holder> {
        self.holder.as_ref()
    }

    /// The least time that a record behind it can have without being late.
    pub(crate) fn next_time(&self) -> i64 {
        self.time().map_or(i64::MIN, |time| time.saturating_add(1))
    }

    pub(crate) fn held_by(self, holder: Holder) -> Self {
        let holder = (self.status == InputStatus::Active).then_some(holder);
        Watermark { holder, ..self }
    }

    /// Of two inputs together: the least of the active ones or, if there is none, the greatest. It
    /// falls when an input wakes, so whoever uses it keeps the greatest so far.
    pub(crate) fn and(self, other: Self) -> Self {
        use InputStatus::{Active, Finished, Idle};
        match (self.status, other.status) {
            (Active, Active) => std::cmp::min_by_key(self, other, |each| each.time),
            (Active, _) => self,
            (_, Active) => other,
            (Finished, Finished) => Watermark::new(self.time.max(other.time), Finished),
            _ => Watermark::new(self.time.max(other.time), Idle),
        }
    }

    pub(crate) fn at_least(self, time: i64) -> Self {
        let time = self.time.max(time);
        Watermark { time, ..self }
    }
}
