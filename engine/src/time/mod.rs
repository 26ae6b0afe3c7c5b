//! Event time and processing time: windows, timers, expiry, and joins of endless streams.
//!
//! [`event_time`](crate::stream::Stream::event_time) gives records a time. After a `hash` edge,
//! [`window`](crate::stream::Stream::window), [`interval_join`](crate::stream::Stream::interval_join),
//! [`process_with_timers`](crate::stream::Stream::process_with_timers) and
//! [`expire_after`](crate::stream::Stream::expire_after) use it. Times are milliseconds since 1970.
//!
//! ```
//! use std::time::Duration;
//!
//! use jobgraph::prelude::*;
//!
//! let minute = Duration::from_secs(60);
//! let job = job_graph! {
//!     vertex views = from_iter([('a', 1_000), ('a', 61_000), ('a', 59_000)])
//!         .event_time(|(_, time)| *time, Duration::from_secs(5));
//!     vertex counts = views
//!         .window(EventTime, tumbling(minute))
//!         .count()
//!         .map(|(page, (window, count))| (page, window.start, count))
//!         .collect();
//!     views -[hash]-> counts;
//! };
//! assert_eq!(job.run()?.counts, [('a', 0, 2), ('a', 60_000, 1)]);
//! # Ok::<(), jobgraph::Error>(())
//! ```

mod domain;
mod event_time;
mod expiry;
mod interval_join;
mod late;
mod process;
mod sides;
mod timer_function;
mod timer_step;
mod window;

pub use domain::{EventTime, ProcessingTime, TimeDomain, TimeOf};
pub use event_time::{Timestamp, WithEventTime};
pub use expiry::Expiring;
pub use interval_join::{RelativeTime, earlier, later};
pub use late::OnTime;
pub use process::{Timer, Timers};
pub use sides::Side;
pub use window::{Aligned, Sessions, Window, Windowed, Windows, sessions, sliding, tumbling};
