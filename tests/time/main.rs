//! Event time and processing time. `examples/event_time_cases` holds the operators to Flink's answers.

mod batch;
mod clock;
mod fixture;
mod held_records;
mod random;
mod refusals;
mod restores;
mod splits;
#[expect(dead_code, reason = "the streaming tests use the rest")]
#[path = "../streaming/support.rs"]
mod support;
mod timers;
mod watermarks;

use std::time::Duration;

const fn ms(millis: i64) -> Duration {
    Duration::from_millis(millis.unsigned_abs())
}
