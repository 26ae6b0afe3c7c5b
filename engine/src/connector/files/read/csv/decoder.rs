//! From the chunks of one span to records.

use serde::de::DeserializeOwned;

use super::Csv;
use super::columns::{Columns, is_blank, trim};
use super::index::Index;
use super::projection::Projection;
use super::rows::{Field, Row, Rows};
use super::table::{Refusal, Table};
use crate::connector::files::read::chunks::{Chunk, Origin};
use crate::connector::files::read::outcome::Records;
use crate::connector::files::read::reader::Decode;
use crate::connector::files::read::splits::{Span, WHOLE};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::Emitter;

pub(super) struct CsvDecoder<'s, T, R> {
    source: &'s Csv<T, R>,
    columns: Option<Columns>,
    index: Index,
    /// Set by the first good record.
    projection: Option<Option<Projection>>,
}

impl<'s, T: DeserializeOwned, R> CsvDecoder<'s, T, R> {
    pub(super) fn new(source: &'s Csv<T, R>, span: &Span) -> Result<Self, FileError> {
        let mut columns = None;
        if span.start > 0 {
            let mut chunks = source.files.open(Span {
                file: span.file.clone(),
                start: 0,
                end: WHOLE,
            })?;
            while columns.is_none()
                && let Some(chunk) = chunks.next()?
            {
                columns = Columns::find::<T>(&chunk, &source.options)?;
            }
        }
        Ok(CsvDecoder {
            source,
            columns,
            index: Index::default(),
            projection: None,
        })
    }
}

impl<T: DeserializeOwned, R> Decode<R> for CsvDecoder<'_, T, R> {
    fn decode(&mut self, chunk: Chunk<'_>, out: &mut Emitter<'_, R>) -> Result<(), FileError> {
        let (options, origin) = (&self.source.options, &chunk.origin);
        if self.columns.is_none() {
            self.columns = Columns::find::<T>(&chunk, options)?;
        }
        let Some(columns) = &self.columns else {
            return Ok(());
        };
        let table = Table { options, columns };
        let (mut rows, mut fields) = (Rows::new(&chunk.bytes, options.dialect), Vec::new());
        self.source.outcome.scope(out, |records| {
            loop {
                for row in self.index.rows(rows.valid, rows.at, options.dialect) {
                    rows.at = row.end();
                    let emit = |record| records.good(record);
                    let projection = self.projection.as_ref().and_then(Option::as_ref);
                    if projection
                        .and_then(|short| short.read(&row, options, columns, emit))
                        .is_none()
                        && !row.text().is_empty()
                        && read(
                            &table,
                            &row.split(&mut fields),
                            &mut fields,
                            origin,
                            records,
                        )?
                        && self.projection.is_none()
                    {
                        self.projection = Some(Projection::new(options, columns));
                    }
                }
                let Some(row) = rows.next(&mut fields) else {
                    return Ok(());
                };
                read(&table, &row, &mut fields, origin, records)?;
            }
        })
    }
}

/// Reads a row by the full rules. Returns whether it was a good record, and not blank.
#[inline(never)]
fn read<T: DeserializeOwned, R>(
    table: &Table<'_>,
    row: &Row<'_>,
    fields: &mut [Field<'_>],
    origin: &Origin<'_>,
    records: &mut Records<'_, '_, T, R>,
) -> Result<bool, FileError> {
    let (Table { options, columns }, path) = (table, &origin.file.path);
    if origin.offset + (row.before.len() as u64) < columns.records_start {
        return Ok(false);
    }
    if columns.trims {
        trim(fields);
    }
    if is_blank(row.text, options) {
        if let Some(record) = table.blank_record(fields) {
            records.good(record);
        }
        return Ok(false);
    }
    match table.record(row, fields) {
        Ok(record) => {
            records.good(record);
            Ok(true)
        }
        Err(Refusal::Row(fault)) => {
            records.bad(fault.locate(origin, row.before, row.text)?, path)?;
            Ok(false)
        }
        Err(Refusal::Header(reason)) => {
            Err(FileError::new(path, FileErrorKind::Header(reason)).at(columns.line, None))
        }
    }
}
