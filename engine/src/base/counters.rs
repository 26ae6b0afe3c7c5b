//! The figures that an attempt counts.

use std::iter::Sum;
use std::time::Duration;

/// What an attempt has done, or several together.
///
/// Bytes are the encoded size where records arrive encoded, and otherwise an estimate of their memory.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
#[non_exhaustive]
pub struct Counters {
    /// Records that arrived over edges, counted as each is processed.
    pub records_in: u64,
    /// Records that left over edges, counted for each edge, or went into a sink.
    pub records_out: u64,
    /// Records that came too late for a window or an interval join, whether dropped or kept. Unlike the
    /// other figures, it goes on from the checkpoint that the attempt started from.
    pub records_late: u64,
    /// The size of `records_in`.
    pub bytes_in: u64,
    /// The size of the records that left over edges or were collected, and what a sink says that it
    /// [has written](crate::sink::SinkWriter::bytes_written).
    pub bytes_out: u64,
    /// What was written to spill files.
    pub bytes_spilled: u64,
    /// Time in the operators.
    pub busy: Duration,
    /// Time spent waiting for input. A restart's delay is in none of the three times.
    pub idle: Duration,
    /// Time spent waiting for a consumer.
    pub back_pressured: Duration,
}

impl Sum for Counters {
    fn sum<I: Iterator<Item = Self>>(all: I) -> Self {
        all.fold(Counters::default(), |a, b| Counters {
            records_in: a.records_in + b.records_in,
            records_out: a.records_out + b.records_out,
            records_late: a.records_late + b.records_late,
            bytes_in: a.bytes_in + b.bytes_in,
            bytes_out: a.bytes_out + b.bytes_out,
            bytes_spilled: a.bytes_spilled + b.bytes_spilled,
            busy: a.busy + b.busy,
            idle: a.idle + b.idle,
            back_pressured: a.back_pressured + b.back_pressured,
        })
    }
}
