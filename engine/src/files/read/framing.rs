//! Where records end, found without parsing them.

use memchr::{memchr, memchr_iter, memrchr};

/// What separates the records of a file.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Framing {
    /// Every `\n`.
    Lines,
}

impl Framing {
    pub(super) fn count_lines(self, bytes: &[u8]) -> u64 {
        memchr_iter(b'\n', bytes).count() as u64
    }
}

/// Looks for the ends of records in a growing buffer that starts with a record.
pub(super) struct Scanner {
    scanned: usize,
}

impl Scanner {
    pub(super) fn new(_: Framing) -> Self {
        Scanner { scanned: 0 }
    }

    /// The first end at or after `wanted`, or else the last one, in the bytes that are new.
    pub(super) fn find_end(&mut self, bytes: &[u8], wanted: usize) -> Option<usize> {
        let from = std::mem::replace(&mut self.scanned, bytes.len());
        let middle = wanted.saturating_sub(1).clamp(from, bytes.len());
        let after = memchr(b'\n', &bytes[middle..]).map(|index| middle + index + 1);
        after.or_else(|| memrchr(b'\n', &bytes[from..middle]).map(|index| from + index + 1))
    }

    pub(super) fn is_in_quotes(&self) -> bool {
        false
    }
}
