//! From the chunks of one span to records.

use serde::de::DeserializeOwned;

use super::Csv;
use super::columns::{Columns, is_blank, trim};
use super::rows::Rows;
use super::table::{Refusal, Table};
use crate::connector::files::read::chunks::Chunk;
use crate::connector::files::read::reader::Decode;
use crate::connector::files::read::splits::{Span, WHOLE};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::Emitter;

pub(super) struct CsvDecoder<'s, T, R> {
    source: &'s Csv<T, R>,
    columns: Option<Columns>,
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
        Ok(CsvDecoder { source, columns })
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
        while let Some(row) = rows.next(&mut fields) {
            if origin.offset + (row.before.len() as u64) < columns.records_start {
                continue;
            }
            if columns.trims {
                trim(&mut fields);
            }
            let record = match is_blank(&row, options) {
                true => table.blank_record(&fields).map(Ok),
                false => Some(table.record(&row, &mut fields)),
            };
            let record = match record {
                None => continue,
                Some(Ok(record)) => Ok(record),
                Some(Err(Refusal::Row(fault))) => Err(fault.locate(origin, row.before, row.text)?),
                Some(Err(Refusal::Header(reason))) => {
                    let error = FileError::new(&origin.file.path, FileErrorKind::Header(reason));
                    return Err(error.at(columns.line, None));
                }
            };
            out.emit((self.source.outcome)(record).map_err(|bad| bad.into_error(origin))?);
        }
        Ok(())
    }
}
