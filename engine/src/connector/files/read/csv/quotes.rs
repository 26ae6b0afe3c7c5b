//! Follows the quotes of CSV exactly as the parser will, but many times faster.

use std::ops::Range;

use memchr::{memchr_iter, memchr2, memrchr2};

use super::Dialect;
use crate::connector::files::read::framing::divide;

/// The state of a scan over a growing buffer that starts with a row.
pub(in crate::connector::files::read) struct Quotes {
    dialect: Dialect,
    scanned: usize,
    is_open: bool,
    /// The index after the last closing quote. Another quote there makes the two an escaped one.
    closed: usize,
}

impl Quotes {
    pub(in crate::connector::files::read) fn new(dialect: Dialect) -> Self {
        Quotes {
            dialect,
            scanned: 0,
            is_open: false,
            closed: 0,
        }
    }

    pub(in crate::connector::files::read) fn is_open(&self) -> bool {
        self.is_open
    }

    /// The first end of a row at or after `wanted`, or else the last one, in the bytes that are new.
    pub(in crate::connector::files::read) fn find_end(
        &mut self,
        bytes: &[u8],
        wanted: usize,
    ) -> Option<usize> {
        // A last `\r` may be half of a line break.
        let limit = bytes.len() - usize::from(bytes.ends_with(b"\r"));
        let mut start = std::mem::replace(&mut self.scanned, limit);
        let mut last = None;
        for quote in self.quotes_in(bytes, start..limit).chain([limit]) {
            if !self.is_open {
                last = line_end(bytes, start..quote, wanted).or(last);
            }
            if quote == limit || last.is_some_and(|end| end >= wanted) {
                break;
            }
            self.pass(bytes, quote);
            start = quote + 1;
        }
        last
    }

    /// Whether a quoted field of `row` goes on after its closing quote. In a row of several lines,
    /// that is the sign of two stray quotes, which have swallowed the rows between them.
    pub(super) fn has_stray(mut self, row: &[u8]) -> bool {
        self.quotes_in(row, 0..row.len()).any(|quote| {
            self.pass(row, quote);
            let goes_on = |&next| next != row[quote] && next != self.dialect.delimiter;
            self.closed == quote + 1 && row.get(quote + 1).is_some_and(goes_on)
        })
    }

    fn quotes_in<'b>(
        &self,
        bytes: &'b [u8],
        range: Range<usize>,
    ) -> impl Iterator<Item = usize> + use<'b> {
        let (quote, searched) = match self.dialect.quote {
            Some(quote) => (quote, &bytes[range.clone()]),
            None => (0, &[][..]),
        };
        memchr_iter(quote, searched).map(move |index| range.start + index)
    }

    /// A quote opens a field only at its start. Elsewhere, as in `5" disk`, it is text.
    fn pass(&mut self, bytes: &[u8], quote: usize) {
        if self.is_open {
            (self.is_open, self.closed) = (false, quote + 1);
        } else {
            let field_ends = [self.dialect.delimiter, b'\n', b'\r'];
            self.is_open = quote == self.closed || field_ends.contains(&bytes[quote - 1]);
        }
    }
}

fn line_end(bytes: &[u8], range: Range<usize>, wanted: usize) -> Option<usize> {
    let (before, after) = divide(range, wanted);
    let last = || Some(before.start + memrchr2(b'\n', b'\r', &bytes[before])?);
    let next = memchr2(b'\n', b'\r', &bytes[after.clone()]).map(|index| after.start + index);
    let at = next.or_else(last)?;
    Some(at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")))
}
