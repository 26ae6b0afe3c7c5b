//! From rows to records, or to the reason why not.

use std::borrow::Cow;
use std::ops::Range;

use csv::{DeserializeErrorKind, StringRecord};
use memchr::memchr2;
use serde::de::DeserializeOwned;

use super::columns::{Columns, delimiter_advice};
use super::rows::{Row, Rows};
use super::shape::Shape;
use super::{Csv, Options, Quotes};
use crate::connector::files::read::bad_record::{Fault, excerpt};
use crate::connector::files::read::chunks::Chunk;
use crate::connector::files::read::reader::Decode;
use crate::connector::files::read::splits::{Span, WHOLE};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::Emitter;

pub(super) struct CsvDecoder<'s, T, R> {
    source: &'s Csv<T, R>,
    columns: Option<Columns>,
}

impl<'s, T, R> CsvDecoder<'s, T, R> {
    pub(super) fn new(source: &'s Csv<T, R>, span: &Span) -> Result<Self, FileError> {
        let mut columns = None;
        if span.start > 0 {
            let mut chunks = source.files.open(Span {
                path: span.path.clone(),
                start: 0,
                end: WHOLE,
            })?;
            while columns.is_none()
                && let Some(chunk) = chunks.next()?
            {
                columns = Columns::find(&chunk, &source.options)?;
            }
        }
        Ok(CsvDecoder { source, columns })
    }
}

impl<T: DeserializeOwned, R> Decode<R> for CsvDecoder<'_, T, R> {
    fn decode(&mut self, chunk: Chunk<'_>, out: &mut Emitter<'_, R>) -> Result<(), FileError> {
        let options = &self.source.options;
        if self.columns.is_none() {
            self.columns = Columns::find(&chunk, options)?;
        }
        let Some(columns) = &self.columns else {
            return Ok(());
        };
        let table = Table { options, columns };
        // Where every field is optional, a row of empty ones is a record.
        let keeps_blank = matches!(options.shape, Shape::Struct(_))
            && table
                .deserialize_part::<T>(&columns.first_row, 0..0)
                .is_ok();
        let (mut rows, mut fields) = (
            Rows::new(&chunk.bytes, options.dialect),
            StringRecord::new(),
        );
        while let Some(row) = rows.next(&mut fields) {
            let is_filler = row.is_blank && !(keeps_blank && table.has_right_length(&fields));
            if is_filler || chunk.origin.offset + (row.before.len() as u64) < columns.records_start
            {
                continue;
            }
            if columns.trims {
                fields.trim();
            }
            let record = match table.record(&row, &fields) {
                Ok(record) => Ok(record),
                Err(DecodeError::Row(fault)) => {
                    Err(fault.locate(&chunk.origin, row.before, row.text)?)
                }
                Err(DecodeError::Header(reason)) => {
                    let error = FileError::new(chunk.origin.path, FileErrorKind::Header(reason));
                    return Err(error.at(columns.line, None));
                }
            };
            out.emit((self.source.outcome)(record).map_err(|bad| bad.into_error(&chunk.origin))?);
        }
        Ok(())
    }
}

enum DecodeError {
    Row(Fault),
    /// No row can fit.
    Header(String),
}

struct Table<'d> {
    options: &'d Options,
    columns: &'d Columns,
}

impl Table<'_> {
    fn record<T: DeserializeOwned>(
        &self,
        row: &Row<'_>,
        fields: &StringRecord,
    ) -> Result<T, DecodeError> {
        self.check(row, fields).map_err(DecodeError::Row)?;
        let mut fields = Cow::Borrowed(fields);
        loop {
            let error = match fields.deserialize(self.columns.names.as_ref()) {
                Ok(record) => return Ok(record),
                Err(error) => error,
            };
            match respell_bool(&error, &fields) {
                Some(respelled) => fields = Cow::Owned(respelled),
                None => return Err(self.explain::<T>(&error, &fields)),
            }
        }
    }

    fn has_right_length(&self, fields: &StringRecord) -> bool {
        fields.len() == self.columns.first_row.len() || self.options.shape == Shape::List
    }

    /// Finds what the type would not notice.
    fn check(&self, row: &Row<'_>, fields: &StringRecord) -> Result<(), Fault> {
        let Columns {
            first_row, line, ..
        } = self.columns;
        if let Some(index) = row.invalid_field {
            return Err(self.fault(Some(index), FileErrorKind::NotUtf8.to_string()));
        }
        let has_break = memchr2(b'\n', b'\r', row.text).is_some();
        let reason = if has_break && Quotes::new(self.options.dialect).has_stray(row.text) {
            "a quote in this row is not closed, and takes in the next lines".to_owned()
        } else if !self.has_right_length(fields) {
            let (found, expected) = (fields.len(), first_row.len());
            let plural = if found == 1 { "" } else { "s" };
            let advice = match expected {
                1 => format!("; if that is a title, set `.skip_lines({line})`"),
                _ => String::new(),
            };
            format!("the row has {found} field{plural}, but line {line} has {expected}{advice}")
        } else if self.options.has_header && fields.len() > 1 && fields == first_row {
            "the row repeats the header".to_owned()
        } else {
            return Ok(());
        };
        Err(self.fault(None, reason))
    }

    #[cold]
    fn explain<T: DeserializeOwned>(
        &self,
        error: &csv::Error,
        fields: &StringRecord,
    ) -> DecodeError {
        let (index, reason) = describe(error);
        let header_faults = ["missing field `", "duplicate field `", "unknown field `"];
        if self.options.has_header && header_faults.iter().any(|start| reason.starts_with(start)) {
            let header = Vec::from_iter(&self.columns.first_row).join(", ");
            let reason = reason.replacen("field", "column", 1);
            return DecodeError::Header(format!(
                "{reason}; the header reads `{}`",
                excerpt(&header)
            ));
        }
        if let Some(advice) = delimiter_advice(fields, self.options) {
            return DecodeError::Row(self.fault(None, advice));
        }
        let index = index.or_else(|| self.find_field::<T>(fields, &reason));
        let mut reason = match index.and_then(|index| fields.get(index)) {
            Some("") => "the field is empty; to allow that, make it an `Option`".to_owned(),
            Some(value) if value != value.trim() => {
                format!(
                    "cannot read `{}`: {reason}; to drop the spaces, set `.trim(true)`",
                    excerpt(value)
                )
            }
            Some(value) => format!("cannot read `{}`: {reason}", excerpt(value)),
            None => reason,
        };
        if !self.options.has_header && *fields == self.columns.first_row {
            reason += "; if this row is a header, set `.header(true)`";
        }
        DecodeError::Row(self.fault(index, reason))
    }

    /// The `csv` crate does not say which field a type such as an enum has refused. It is the first
    /// that brings the same error about.
    fn find_field<T: DeserializeOwned>(
        &self,
        fields: &StringRecord,
        reason: &str,
    ) -> Option<usize> {
        let is_named = self.options.has_header && self.options.shape.has_names();
        let fails = |part| {
            let outcome = self.deserialize_part::<T>(fields, part);
            outcome.is_err_and(|error| describe(&error).1 == reason)
        };
        let part = |index| {
            if is_named {
                index..index + 1
            } else {
                0..index + 1
            }
        };
        let is_short = reason.starts_with("invalid length");
        (0..fields.len()).find(|&index| !is_short && fails(part(index)))
    }

    fn deserialize_part<T: DeserializeOwned>(
        &self,
        fields: &StringRecord,
        part: Range<usize>,
    ) -> csv::Result<T> {
        let cut = |row: &StringRecord| part.clone().filter_map(|index| row.get(index)).collect();
        let (fields, names): (StringRecord, _) =
            (cut(fields), self.columns.names.as_ref().map(cut));
        fields.deserialize(names.as_ref())
    }

    fn fault(&self, index: Option<usize>, reason: String) -> Fault {
        Fault {
            field: index.map(|index| self.columns.label(index)),
            column: None,
            reason,
        }
    }
}

/// Spreadsheets write `TRUE`, and Python `True`. Only an error tells that the field is a `bool`.
fn respell_bool(error: &csv::Error, fields: &StringRecord) -> Option<StringRecord> {
    let csv::ErrorKind::Deserialize { err, .. } = error.kind() else {
        return None;
    };
    let is_bool = matches!(err.kind(), DeserializeErrorKind::ParseBool(_));
    let index = err.field().filter(|_| is_bool)? as usize;
    let value = fields.get(index)?;
    let mut spellings = ["true", "false"].into_iter();
    let spelling = spellings.find(|spelling| spelling.eq_ignore_ascii_case(value))?;
    let respell = |(at, field)| if at == index { spelling } else { field };
    Some(fields.iter().enumerate().map(respell).collect())
}

/// The index of the field at fault if it is known, and the reason without a place.
fn describe(error: &csv::Error) -> (Option<usize>, String) {
    let csv::ErrorKind::Deserialize { err, .. } = error.kind() else {
        return (None, error.to_string());
    };
    let reason = match err.kind() {
        DeserializeErrorKind::ParseBool(_) => "expected `true` or `false`".to_owned(),
        DeserializeErrorKind::ParseFloat(_) => "expected a number such as `-1234.5`".to_owned(),
        kind => kind.to_string(),
    };
    (err.field().map(|index| index as usize), reason)
}
