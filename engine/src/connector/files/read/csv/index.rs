//! Finds the fields of plain rows with vector instructions, 64 bytes at a time.
//!
//! A row is plain if it is UTF-8, ends in a line break, and has quotes only around whole fields or
//! doubled inside them. Every other row is left to [`Rows`](super::rows::Rows).

use std::borrow::Cow;

use fearless_simd::prelude::*;
use fearless_simd::{Level, dispatch, u8x64};

use super::Dialect;
use super::rows::{Field, Row};

/// Bounds the index. A longer row is not plain.
const MAX_BYTES: usize = 256 << 10;
const BLOCK: usize = 64;

#[derive(Default)]
pub(super) struct Index {
    /// Where each field starts, and then room for more.
    starts: Vec<u32>,
    /// For each line break outside quotes, the place in `starts` of what follows it.
    breaks: Vec<u32>,
    has_doubled_quotes: bool,
}

impl Index {
    /// The plain rows from `start` on, up to the first that is not. An empty line is a row too.
    pub(super) fn rows<'i, 'c>(
        &'i mut self,
        text: &'c str,
        start: usize,
        dialect: Dialect,
    ) -> impl Iterator<Item = PlainRow<'i, 'c>> {
        // Other bytes could be part of a character.
        let is_ascii = dialect.delimiter.is_ascii() && dialect.quote.is_none_or(|it| it.is_ascii());
        let rest = text.as_bytes().get(start..).filter(|_| is_ascii);
        let bytes = rest.map_or(&[][..], |rest| &rest[..rest.len().min(MAX_BYTES)]);
        let count = dispatch!(Level::new(), simd => self.scan(simd, bytes, start as u32, dialect));
        let (index, mut first) = (&*self, 0);
        index.breaks[..count].iter().map(move |&next| PlainRow {
            chunk: text,
            starts: &index.starts[std::mem::replace(&mut first, next as usize)..=next as usize],
            quote: dialect.quote,
            has_doubled_quotes: index.has_doubled_quotes,
        })
    }

    /// Returns the number of rows.
    #[inline(always)]
    fn scan<S: Simd>(&mut self, simd: S, bytes: &[u8], start: u32, dialect: Dialect) -> usize {
        for list in [&mut self.starts, &mut self.breaks] {
            list.resize(list.len().max(bytes.len() + 2 * BLOCK), 0);
        }
        let (starts, breaks) = (&mut self.starts[..], &mut self.breaks[..]);
        starts[0] = start;
        let (mut fields, mut rows, mut offset) = (0, 0, start + 1);
        let mut state = State::AT_ROW;
        let (blocks, rest) = bytes.as_chunks::<BLOCK>();
        let mut last = [0; BLOCK];
        last[..rest.len()].copy_from_slice(rest);
        let blocks = blocks.iter().map(|block| (block, u64::MAX));
        for (block, present) in blocks.chain([(&last, (1 << rest.len()) - 1)]) {
            let (ends, mut row_ends, is_plain) = state.pass(simd, block, present, dialect);
            let row_count = row_ends.count_ones() as usize;
            write_bits(&mut breaks[rows..], row_count, 2, || {
                let through = row_ends ^ row_ends.wrapping_sub(1);
                row_ends &= !through;
                fields as u32 + (ends & through).count_ones()
            });
            let (field_count, mut left) = (ends.count_ones() as usize, ends);
            write_bits(&mut starts[fields + 1..], field_count, 12, || {
                let next = offset + left.trailing_zeros();
                left &= left.wrapping_sub(1);
                next
            });
            (fields, rows, offset) = (fields + field_count, rows + row_count, offset + 64);
            if !is_plain {
                break;
            }
        }
        self.has_doubled_quotes = state.doubled != 0;
        rows
    }
}

/// Writes `count` values. The first `usual` are written even if there are fewer, since a branch that
/// depends on the text is dearer.
#[inline(always)]
fn write_bits(list: &mut [u32], count: usize, usual: usize, mut next: impl FnMut() -> u32) {
    for slot in &mut list[..usual] {
        *slot = next();
    }
    if count > usual {
        for slot in &mut list[usual..count] {
            *slot = next();
        }
    }
}

/// What a block must know of those before it.
struct State {
    /// All ones inside quotes.
    inside: u64,
    /// 1 after a byte that a quote may follow.
    may_open: u64,
    /// 1 after a closing quote.
    has_closed: u64,
    /// Other than 0 after any doubled quote.
    doubled: u64,
}

impl State {
    const AT_ROW: State = State {
        inside: 0,
        may_open: 1,
        has_closed: 0,
        doubled: 0,
    };

    /// A bit for each byte that ends a field, and for each that ends a row. If the block is not
    /// plain, they stop where that shows.
    #[inline(always)]
    fn pass<S: Simd>(
        &mut self,
        simd: S,
        block: &[u8; BLOCK],
        present: u64,
        dialect: Dialect,
    ) -> (u64, u64, bool) {
        let block = u8x64::from_slice(simd, block);
        let quotes = find(simd, block, dialect.quote) & present;
        // An opening quote is inside, and a closing one is not.
        let mut inside = quotes;
        for shift in [1, 2, 4, 8, 16, 32] {
            inside ^= inside << shift;
        }
        inside ^= self.inside;
        let (opening, closing) = (quotes & inside, quotes & !inside);
        let breaks = (find(simd, block, Some(b'\n')) | find(simd, block, Some(b'\r'))) & !inside;
        let ends = breaks | (find(simd, block, Some(dialect.delimiter)) & present & !inside);

        let may_open = (ends | closing) << 1 | self.may_open;
        let has_closed = closing << 1 | self.has_closed;
        let faults = (opening & !may_open)
            | (has_closed & !(ends | opening))
            | (find(simd, block, dialect.escape()) & inside);
        *self = State {
            inside: ((inside as i64) >> 63) as u64,
            may_open: (ends | closing) >> 63,
            has_closed: closing >> 63,
            doubled: self.doubled | (opening & has_closed),
        };
        let before_fault = faults.wrapping_sub(1) & !faults;
        (ends & before_fault, breaks & before_fault, faults == 0)
    }
}

#[inline(always)]
fn find<S: Simd>(simd: S, block: u8x64<S>, byte: Option<u8>) -> u64 {
    match byte {
        Some(byte) => block.simd_eq(u8x64::splat(simd, byte)).to_bitmask(),
        None => 0,
    }
}

/// A row whose fields are found, but not looked at.
pub(super) struct PlainRow<'i, 'c> {
    chunk: &'c str,
    /// Where each field starts, and then the next row.
    starts: &'i [u32],
    quote: Option<u8>,
    /// Whether this row may have any.
    pub(super) has_doubled_quotes: bool,
}

impl<'c> PlainRow<'_, 'c> {
    #[inline]
    pub(super) fn field_count(&self) -> usize {
        self.starts.len() - 1
    }

    /// The index after the row's line break.
    #[inline]
    pub(super) fn end(&self) -> usize {
        self.starts[self.field_count()] as usize
    }

    /// The row without its line break.
    #[inline]
    pub(super) fn text(&self) -> &'c [u8] {
        &self.chunk.as_bytes()[self.starts[0] as usize..self.end() - 1]
    }

    /// A field without the quotes around it, and whether it has any. Those inside stay doubled.
    #[inline(always)]
    pub(super) fn raw_field(&self, index: usize) -> (&'c str, bool) {
        let (start, end) = (
            self.starts[index] as usize,
            self.starts[index + 1] as usize - 1,
        );
        match Some(self.chunk.as_bytes()[start]) == self.quote {
            true => (&self.chunk[start + 1..end - 1], true),
            false => (&self.chunk[start..end], false),
        }
    }

    pub(super) fn field(&self, index: usize) -> Field<'c> {
        let (text, is_quoted) = self.raw_field(index);
        let text = match self.quote {
            Some(quote) if is_quoted && self.has_doubled_quotes => undouble(text, quote),
            _ => Cow::Borrowed(text),
        };
        Field { text, is_quoted }
    }

    /// The row as [`Rows`](super::rows::Rows) would give it.
    pub(super) fn split(&self, fields: &mut Vec<Field<'c>>) -> Row<'c> {
        fields.clear();
        fields.extend((0..self.field_count()).map(|index| self.field(index)));
        let before = &self.chunk.as_bytes()[..self.starts[0] as usize];
        Row::new(before, self.text())
    }
}

fn undouble(text: &str, quote: u8) -> Cow<'_, str> {
    let quote = char::from(quote);
    match text.contains(quote) {
        true => Cow::Owned(text.split_inclusive(quote).step_by(2).collect()),
        false => Cow::Borrowed(text),
    }
}
