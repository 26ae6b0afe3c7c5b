//! The two kinds of time.

use crate::stream::HasEventTime;

/// The time that [`event_time`](crate::stream::Stream::event_time) finds in each record. The watermark
/// says how far it has come.
#[derive(Clone, Copy, Debug)]
pub struct EventTime;

/// The time on the clock when a record is processed. Results in it differ from run to run.
#[derive(Clone, Copy, Debug)]
pub struct ProcessingTime;

/// A time that a stream of the extent `E` has: [`ProcessingTime`] always, and [`EventTime`] after
/// [`event_time`](crate::stream::Stream::event_time).
#[diagnostic::on_unimplemented(
    message = "`{Self}` is not a kind of time",
    label = "expected `EventTime` or `ProcessingTime`"
)]
pub trait TimeOf<E>: sealed::Sealed {
    #[doc(hidden)]
    const DOMAIN: TimeDomain;
}

impl<E: HasEventTime> TimeOf<E> for EventTime {
    const DOMAIN: TimeDomain = TimeDomain::Event;
}

impl<E> TimeOf<E> for ProcessingTime {
    const DOMAIN: TimeDomain = TimeDomain::Processing;
}

mod sealed {
    pub trait Sealed {}

    impl Sealed for super::EventTime {}
    impl Sealed for super::ProcessingTime {}
}

/// Which of the two kinds a time is.
// Also an index, into arrays with an element for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum TimeDomain {
    /// [`EventTime`].
    Event,
    /// [`ProcessingTime`].
    Processing,
}

pub(super) const DOMAINS: [TimeDomain; 2] = [TimeDomain::Event, TimeDomain::Processing];
