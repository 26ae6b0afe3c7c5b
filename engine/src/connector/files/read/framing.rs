//! Where records end, found without parsing them.

use std::ops::Range;

use memchr::{memchr, memchr_iter, memrchr};

#[cfg(feature = "csv")]
use super::csv::{Dialect, Quotes};

/// What separates the records of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// Every `\n`.
    Lines,
    /// Every `\n`, `\r\n` or `\r` outside quotes.
    #[cfg(feature = "csv")]
    Rows(Dialect),
}

impl Framing {
    /// How many lines at the top of a file hold no records.
    pub(super) fn title_lines(self) -> u64 {
        match self {
            Framing::Lines => 0,
            #[cfg(feature = "csv")]
            Framing::Rows(dialect) => dialect.skip_lines,
        }
    }

    /// The option that may be missing, if the record at the start of some bytes does not end.
    pub(super) fn advice(self, _bytes: &[u8]) -> Option<&'static str> {
        match self {
            Framing::Lines => None,
            #[cfg(feature = "csv")]
            Framing::Rows(dialect) => dialect.escape_advice(_bytes),
        }
    }

    pub(super) fn count_lines(self, bytes: &[u8]) -> u64 {
        let mut count = memchr_iter(b'\n', bytes).count();
        if self != Framing::Lines {
            let returns = memchr_iter(b'\r', bytes);
            count += returns
                .filter(|at| bytes.get(at + 1) != Some(&b'\n'))
                .count();
        }
        count as u64
    }
}

/// Looks for the ends of records in a growing buffer that starts with a record.
pub(super) enum Scanner {
    Lines {
        scanned: usize,
    },
    #[cfg(feature = "csv")]
    Rows(Quotes),
}

impl Scanner {
    pub(super) fn new(framing: Framing) -> Self {
        match framing {
            Framing::Lines => Scanner::Lines { scanned: 0 },
            #[cfg(feature = "csv")]
            Framing::Rows(dialect) => Scanner::Rows(Quotes::new(dialect)),
        }
    }

    /// The first end at or after `wanted`, or else the last one, in the bytes that are new.
    pub(super) fn find_end(&mut self, bytes: &[u8], wanted: usize) -> Option<usize> {
        match self {
            Scanner::Lines { scanned } => {
                let new = std::mem::replace(scanned, bytes.len())..bytes.len();
                let (before, after) = divide(new, wanted);
                let last = || Some(before.start + memrchr(b'\n', &bytes[before])?);
                let next = memchr(b'\n', &bytes[after.clone()]).map(|index| after.start + index);
                next.or_else(last).map(|at| at + 1)
            }
            #[cfg(feature = "csv")]
            Scanner::Rows(quotes) => quotes.find_end(bytes, wanted),
        }
    }

    pub(super) fn is_in_quotes(&self, _bytes: &[u8]) -> bool {
        match self {
            Scanner::Lines { .. } => false,
            #[cfg(feature = "csv")]
            Scanner::Rows(quotes) => quotes.is_open(_bytes),
        }
    }
}

/// The parts of `range` in which a line break would end a record before `wanted`, and not before it.
pub(super) fn divide(range: Range<usize>, wanted: usize) -> (Range<usize>, Range<usize>) {
    let middle = wanted.saturating_sub(1).clamp(range.start, range.end);
    (range.start..middle, middle..range.end)
}
