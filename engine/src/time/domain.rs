//! The two kinds of time.

use crate::stream::Timed;

/// The time that [`event_time`](crate::stream::Stream::event_time) finds in each record. The watermark
/// says how far it has come.
#[derive(Clone, Copy, Debug)]
pub struct EventTime;

/// The time on the clock when a record is processed. Results in it differ from run to run.
#[derive(Clone, Copy, Debug)]
pub struct ProcessingTime;

/// Holds if a stream of this extent has the time `T`: [`EventTime`] or [`ProcessingTime`].
#[diagnostic::on_unimplemented(
    message = "this needs `{T}`, which the stream does not have",
    label = "the stream has no event time",
    note = "add `.event_time(|record| .., max_disorder)` in the vertex that reads the source, or use `ProcessingTime`"
)]
pub trait HasTime<T> {
    #[doc(hidden)]
    const DOMAIN: Domain;
}

#[diagnostic::do_not_recommend]
impl<E> HasTime<EventTime> for Timed<E> {
    const DOMAIN: Domain = Domain::Event;
}

#[diagnostic::do_not_recommend]
impl<E> HasTime<ProcessingTime> for E {
    const DOMAIN: Domain = Domain::Processing;
}

/// Also an index, into arrays with an element for each.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Domain {
    Event,
    Processing,
}

pub(super) const DOMAINS: [Domain; 2] = [Domain::Event, Domain::Processing];
