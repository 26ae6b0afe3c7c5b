//! The first row of a file, which sets the columns.

use std::borrow::Cow;

use serde::de::DeserializeOwned;

use super::rows::{Field, Row, Rows};
use super::table::{Table, misplaced_quote};
use super::{Options, header};
use crate::connector::files::read::chunks::Chunk;
use crate::connector::files::read::shape::Shape;
use crate::connector::files::{FileError, FileErrorKind};

#[derive(Clone)]
pub(super) struct Columns {
    pub(super) first_row: Vec<Field<'static>>,
    /// The same as it stands in the file.
    pub(super) first_text: Vec<u8>,
    pub(super) line: u64,
    /// The header, with each name spelled as its field is.
    pub(super) names: Option<Vec<Field<'static>>>,
    /// The columns that would share a map's empty key.
    pub(super) unnamed: Vec<usize>,
    /// Rows that start before this offset are no records.
    pub(super) records_start: u64,
    pub(super) trims: bool,
    /// Whether the header shows a writer that quotes without need.
    pub(super) quotes_freely: bool,
}

impl Columns {
    /// Looks for the first row in `chunk`. No earlier chunk of the file has it.
    pub(super) fn find<T: DeserializeOwned>(
        chunk: &Chunk<'_>,
        options: &Options,
    ) -> Result<Option<Self>, FileError> {
        let (mut rows, mut fields) = (Rows::new(&chunk.bytes, options.dialect), Vec::new());
        // The caller counts the chunk's lines from its start again.
        let origin = chunk.origin.clone();
        while let Some(row) = rows.next(&mut fields) {
            let is_blank = is_blank(row.text, options);
            if is_blank && options.has_header(&fields) {
                continue;
            }
            let line = origin.line_after(row.before)?;
            let columns = &Columns::new::<T>(fields.clone(), &row, line, chunk, options)
                .map_err(|kind| origin.error_in_line(row.before, kind))?;
            let table = Table { options, columns };
            if !is_blank || table.blank_record::<T>(&columns.first_row).is_some() {
                return Ok(Some(columns.clone()));
            }
        }
        Ok(None)
    }

    fn new<T: DeserializeOwned>(
        mut fields: Vec<Field<'_>>,
        row: &Row<'_>,
        line: u64,
        chunk: &Chunk<'_>,
        options: &Options,
    ) -> Result<Self, FileErrorKind> {
        let has_header = options.has_header(&fields);
        let is_padded = |name: &Field<'_>| !name.is_quoted && name.text != name.text.trim();
        let is_padded = row.padded_field.is_some() || fields.iter().any(is_padded);
        let trims = options.dialect.trim.unwrap_or(has_header && is_padded);
        if trims {
            trim(&mut fields);
        }
        let (mut names, mut unnamed) = (None, Vec::new());
        if has_header {
            if row.invalid_field.is_some() {
                return Err(FileErrorKind::NotUtf8);
            }
            let from_header = &chunk.bytes[row.before.len()..];
            let spelled = header::names::<T>(&fields, from_header, line, options);
            // Another delimiter or a title explains misplaced quotes better than they do themselves.
            let spelled = spelled.map_err(FileErrorKind::Header)?;
            if let Some((_, reason)) = misplaced_quote(row, trims, options) {
                return Err(FileErrorKind::Header(reason));
            }
            unnamed.extend((0..fields.len()).filter(|&index| fields[index].text.is_empty()));
            if options.shape != Shape::Map || unnamed.len() == 1 {
                unnamed.clear();
            }
            // As if quoted, since a name is text even if it looks like a number.
            names = Some(Vec::from_iter(spelled.iter().map(|name| owned(name, true))));
        }
        Ok(Columns {
            first_row: Vec::from_iter(
                fields
                    .iter()
                    .map(|field| owned(&field.text, field.is_quoted)),
            ),
            first_text: row.text.to_owned(),
            line,
            names,
            unnamed,
            records_start: chunk.origin.offset + row.before.len() as u64 + u64::from(has_header),
            trims,
            quotes_freely: has_header && options.quotes_freely(&fields),
        })
    }

    /// How a message refers to a field: by its column's name, or else by its number from 1.
    pub(super) fn label(&self, index: usize) -> String {
        match self.first_row.get(index).map(|name| name.text.trim()) {
            Some(name) if self.names.is_some() && !name.is_empty() => name.to_owned(),
            _ => (index + 1).to_string(),
        }
    }
}

fn owned(text: &str, is_quoted: bool) -> Field<'static> {
    let text = text.to_owned().into();
    Field { text, is_quoted }
}

/// Whether the row has only delimiters and white space, as a spreadsheet writes an empty one.
#[inline]
pub(super) fn is_blank(row: &[u8], options: &Options) -> bool {
    let is_filler = |byte: &u8| *byte == options.dialect.delimiter || byte.is_ascii_whitespace();
    row.iter().all(is_filler)
}

/// What is inside quotes stays as it is.
pub(super) fn trim(fields: &mut [Field<'_>]) {
    for field in fields.iter_mut().filter(|field| !field.is_quoted) {
        if let Cow::Borrowed(text) = field.text {
            field.text = text.trim().into();
        }
    }
}
