//! Splits a chunk into rows and fields. It reports what it finds, and judges none of it.

use std::borrow::Cow;
use std::ops::Range;

use memchr::memchr2;

use super::Dialect;
use crate::connector::files::read::chunks::valid_start;

#[derive(Clone, Debug, Default)]
pub(super) struct Field<'c> {
    /// Without quotes and escapes.
    pub(super) text: Cow<'c, str>,
    pub(super) is_quoted: bool,
}

pub(super) struct Row<'c> {
    /// The chunk up to the row.
    pub(super) before: &'c [u8],
    /// The row without its line break.
    pub(super) text: &'c [u8],
    /// The first field that is not UTF-8.
    pub(super) invalid_field: Option<usize>,
    /// The first field with text after its closing quote.
    pub(super) stray_field: Option<usize>,
    /// The first field whose opening quote is not closed.
    pub(super) open_field: Option<usize>,
    /// The first field with white space around its quotes.
    pub(super) padded_field: Option<usize>,
}

impl<'c> Row<'c> {
    /// A row with nothing to report.
    pub(super) fn new(before: &'c [u8], text: &'c [u8]) -> Self {
        Row {
            before,
            text,
            invalid_field: None,
            stray_field: None,
            open_field: None,
            padded_field: None,
        }
    }
}

pub(super) struct Rows<'c> {
    bytes: &'c [u8],
    /// The same as text, as far as it is valid, which saves a check for each field.
    pub(super) valid: &'c str,
    dialect: Dialect,
    /// Where the next row is looked for.
    pub(super) at: usize,
}

impl<'c> Rows<'c> {
    pub(super) fn new(bytes: &'c [u8], dialect: Dialect) -> Self {
        Rows {
            bytes,
            valid: valid_start(bytes),
            dialect,
            at: 0,
        }
    }

    /// The next row that is not an empty line.
    pub(super) fn next(&mut self, fields: &mut Vec<Field<'c>>) -> Option<Row<'c>> {
        let start = self.find(self.at, |byte| !matches!(byte, b'\n' | b'\r'));
        if start == self.bytes.len() {
            return None;
        }
        let mut row = Row::new(&self.bytes[..start], &[]);
        fields.clear();
        self.at = start;
        loop {
            let (text, is_quoted) = self.field(&mut row, fields.len());
            if text.is_none() {
                row.invalid_field.get_or_insert(fields.len());
            }
            let text = text.unwrap_or_default();
            fields.push(Field { text, is_quoted });
            if self.bytes.get(self.at) != Some(&self.dialect.delimiter) {
                row.text = &self.bytes[start..self.at];
                return Some(row);
            }
            self.at += 1;
        }
    }

    /// Moves to the end of a field. Returns its text if that is UTF-8, and whether it is quoted.
    fn field(&mut self, row: &mut Row<'c>, index: usize) -> (Option<Cow<'c, str>>, bool) {
        let (start, dialect) = (self.at, self.dialect);
        let is_end = |byte| byte == dialect.delimiter || byte == b'\n' || byte == b'\r';
        let open = self.find(start, |byte| !dialect.is_padding(byte));
        let quote = dialect
            .quote
            .filter(|quote| self.bytes.get(open) == Some(quote));
        let Some((text, closed)) = quote.and_then(|quote| self.quoted(open + 1, quote)) else {
            row.open_field = row.open_field.or(quote.map(|_| index));
            self.at = self.find(open, is_end);
            return (self.text(start..self.at).map(Cow::Borrowed), false);
        };
        self.at = self.find(closed, is_end);
        let after = &self.bytes[closed..self.at];
        if !after.iter().all(|byte| matches!(byte, b' ' | b'\t')) {
            row.stray_field.get_or_insert(index);
        } else if open > start || !after.is_empty() {
            row.padded_field.get_or_insert(index);
        }
        (text, true)
    }

    /// The text from `start` to the closing quote, and the index after that, if there is one.
    fn quoted(&self, mut start: usize, quote: u8) -> Option<(Option<Cow<'c, str>>, usize)> {
        let escape = self.dialect.escape().unwrap_or(quote);
        let (mut unescaped, mut at) = (Vec::new(), start);
        loop {
            at += memchr2(quote, escape, &self.bytes[at..])?;
            let (byte, next) = (self.bytes[at], self.bytes.get(at + 1));
            if next == Some(&quote) || next == Some(&byte) {
                unescaped.extend_from_slice(&self.bytes[start..at]);
                unescaped.extend(next);
                at += 2;
                start = at;
            } else if byte != quote {
                at += 1;
            } else if unescaped.is_empty() {
                return Some((self.text(start..at).map(Cow::Borrowed), at + 1));
            } else {
                unescaped.extend_from_slice(&self.bytes[start..at]);
                return Some((String::from_utf8(unescaped).ok().map(Cow::Owned), at + 1));
            }
        }
    }

    fn find(&self, from: usize, is_wanted: impl Fn(u8) -> bool) -> usize {
        let found = self.bytes[from..].iter().position(|&byte| is_wanted(byte));
        found.map_or(self.bytes.len(), |index| from + index)
    }

    fn text(&self, range: Range<usize>) -> Option<&'c str> {
        let known = self.valid.get(range.clone());
        known.or_else(|| str::from_utf8(&self.bytes[range]).ok())
    }
}
