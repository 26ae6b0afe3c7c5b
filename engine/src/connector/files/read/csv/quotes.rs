//! Follows the quotes of CSV exactly as the parser will, but many times faster.

use std::ops::Range;

use memchr::{memchr_iter, memchr2, memrchr2};

use super::Dialect;
use crate::connector::files::read::framing::divide;

/// How much of a buffer's end is searched for a certain row, to pass over all the quotes before it.
const SHORTCUT_BYTES: usize = 2 << 10;

/// The state of a scan over a growing buffer that starts with a row.
pub(in crate::connector::files::read) struct Quotes {
    dialect: Dialect,
    scanned: usize,
    is_open: bool,
    /// The index after the last closing quote. Another quote there makes the two an escaped one.
    closed: usize,
    /// The index after the last opening quote, and whether white space came before that quote.
    opened: usize,
    is_padded: bool,
}

impl Quotes {
    pub(in crate::connector::files::read) fn new(dialect: Dialect) -> Self {
        Quotes {
            dialect,
            scanned: 0,
            is_open: false,
            closed: 0,
            opened: 0,
            is_padded: false,
        }
    }

    /// Whether `bytes` end inside quotes. A lone quote after white space in the last line can swallow
    /// no row, so it spoils only its own.
    pub(in crate::connector::files::read) fn is_open(&self, bytes: &[u8]) -> bool {
        let rest = bytes[self.opened..].trim_ascii_end();
        let is_lone = (self.closed == 0 || self.opened != self.closed + 1)
            && memchr2(b'\n', b'\r', rest).is_none();
        self.is_open && !(self.is_padded && is_lone)
    }

    /// The first end of a row at or after `wanted`, or else the last one, in the bytes that are new.
    pub(in crate::connector::files::read) fn find_end(
        &mut self,
        bytes: &[u8],
        wanted: usize,
    ) -> Option<usize> {
        let end = wanted.min(bytes.len());
        if let Some(near) = end
            .checked_sub(SHORTCUT_BYTES)
            .filter(|&near| near > self.scanned)
            && let Some(line) = second_line(&bytes[near..end]).map(|line| near + line)
            && let Evidence::RowStart(row) = evidence(&bytes[line..end], self.dialect)
        {
            let row = line + row;
            let rest =
                (row < wanted).then(|| Quotes::new(self.dialect).scan(&bytes[row..], wanted - row));
            return Some(row + rest.flatten().unwrap_or(0));
        }
        self.scan(bytes, wanted)
    }

    fn scan(&mut self, bytes: &[u8], wanted: usize) -> Option<usize> {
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
        let (dialect, before) = (self.dialect, bytes[..quote].iter().rev());
        if self.is_open {
            let escapes = before
                .take(quote - self.opened)
                .take_while(|&&byte| Some(byte) == dialect.escape());
            if escapes.count() % 2 == 0 {
                (self.is_open, self.closed) = (false, quote + 1);
            }
        } else if quote == self.closed {
            (self.is_open, self.opened) = (true, quote + 1);
        } else {
            let padding = before.take_while(|&&byte| dialect.is_padding(byte)).count();
            let previous = bytes[..quote - padding].last();
            self.is_open =
                previous.is_none_or(|byte| [dialect.delimiter, b'\n', b'\r'].contains(byte));
            (self.opened, self.is_padded) = (quote + 1, padding > 0);
        }
    }
}

/// What some lines show, if it is not known whether the first starts inside quotes.
pub(super) enum Evidence {
    /// A row starts at this index either way.
    RowStart(usize),
    /// Open quotes would stay open throughout. Otherwise the lines end outside quotes.
    Neutral,
    None,
}

pub(super) fn evidence(lines: &[u8], dialect: Dialect) -> Evidence {
    let (mut outside, mut inside) = (Quotes::new(dialect), Quotes::new(dialect));
    inside.is_open = true;
    let Some(mut ahead) = inside.scan(lines, 1) else {
        outside.scan(lines, usize::MAX);
        return match inside.is_open && !outside.is_open {
            true => Evidence::Neutral,
            false => Evidence::None,
        };
    };
    // Each reading is at the start of a row. The one behind catches up, until both are at the same.
    let mut behind = 0;
    while behind < ahead {
        match Quotes::new(dialect).scan(&lines[behind..], ahead - behind) {
            Some(end) if behind + end >= ahead => (behind, ahead) = (ahead, behind + end),
            _ => return Evidence::None,
        }
    }
    Evidence::RowStart(ahead)
}

/// The index after the first line break, unless that may be half of one.
pub(super) fn second_line(bytes: &[u8]) -> Option<usize> {
    line_end(
        bytes,
        0..bytes.len() - usize::from(bytes.ends_with(b"\r")),
        0,
    )
}

fn line_end(bytes: &[u8], range: Range<usize>, wanted: usize) -> Option<usize> {
    let (before, after) = divide(range, wanted);
    let last = || Some(before.start + memrchr2(b'\n', b'\r', &bytes[before])?);
    let next = memchr2(b'\n', b'\r', &bytes[after.clone()]).map(|index| after.start + index);
    let at = next.or_else(last)?;
    Some(at + 1 + usize::from(bytes[at..].starts_with(b"\r\n")))
}
