//! The rows of one chunk, with their text.

use std::ops::Range;

use csv::StringRecord;

use super::Dialect;

pub(super) struct Rows<'c> {
    bytes: &'c [u8],
    dialect: Dialect,
    reader: csv::Reader<&'c [u8]>,
}

pub(super) struct Row<'c> {
    /// The chunk up to the row.
    pub(super) before: &'c [u8],
    /// The row without its line break.
    pub(super) text: &'c [u8],
    /// The index of a field that is not UTF-8. If there is one, no field was read.
    pub(super) invalid_field: Option<usize>,
    /// It has only delimiters and white space, as a spreadsheet writes an empty row.
    pub(super) is_blank: bool,
}

impl<'c> Rows<'c> {
    pub(super) fn new(bytes: &'c [u8], dialect: Dialect) -> Self {
        let reader = csv::ReaderBuilder::new()
            .has_headers(false)
            .flexible(true)
            .delimiter(dialect.delimiter)
            .quoting(dialect.quote.is_some())
            .quote(dialect.quote.unwrap_or(b'"'))
            .from_reader(bytes);
        Rows {
            bytes,
            dialect,
            reader,
        }
    }

    pub(super) fn next(&mut self, fields: &mut StringRecord) -> Option<Row<'c>> {
        let start = self.reader.position().byte() as usize;
        let invalid_field = match self.reader.read_record(fields) {
            Ok(false) => return None,
            Ok(true) => None,
            // A flexible reader of memory has no other error.
            Err(error) => Some(match error.kind() {
                csv::ErrorKind::Utf8 { err, .. } => err.field(),
                _ => 0,
            }),
        };
        let range = self.without_breaks(start..self.reader.position().byte() as usize);
        let is_filler = |byte: &u8| *byte == self.dialect.delimiter || byte.is_ascii_whitespace();
        Some(Row {
            before: &self.bytes[..range.start],
            is_blank: self.bytes[range.clone()].iter().all(is_filler),
            text: &self.bytes[range],
            invalid_field,
        })
    }

    fn without_breaks(&self, range: Range<usize>) -> Range<usize> {
        let is_text = |index: &usize| !matches!(self.bytes[*index], b'\r' | b'\n');
        let start = range.clone().find(is_text).unwrap_or(range.end);
        let last = range.rev().find(is_text);
        start..last.map_or(start, |last| last + 1)
    }
}
