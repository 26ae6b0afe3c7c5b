//! From a row to a record, or to the reason why not.

use std::marker::PhantomData;

use memchr::memchr2;
use serde::de::DeserializeOwned;

use super::Options;
use super::columns::Columns;
use super::header::{USUAL_DELIMITERS, delimiter_advice, separated_by};
use super::record::Cursor;
use super::rows::{Field, Row};
use super::value::Misfit;
use crate::connector::files::FileErrorKind;
use crate::connector::files::read::bad_record::{Fault, excerpt};
use crate::connector::files::read::shape::Shape;
use crate::connector::files::read::signature::UTF8_MARK;

pub(super) enum Refusal {
    Row(Fault),
    /// No row can fit.
    Header(String),
}

pub(super) struct Table<'d> {
    pub(super) options: &'d Options,
    pub(super) columns: &'d Columns,
}

impl Table<'_> {
    /// The record of a blank row. It has one only if the type needs no value at all.
    pub(super) fn blank_record<T: DeserializeOwned>(&self, fields: &[Field<'_>]) -> Option<T> {
        let is_record = self.has_right_length(fields) && self.needs_no_value::<T>(fields);
        is_record.then(|| self.deserialize(fields).ok())?
    }

    fn needs_no_value<T: DeserializeOwned>(&self, fields: &[Field<'_>]) -> bool {
        let mut absent = self.cursor(fields);
        absent.is_absent = true;
        // A struct may have defaults for its fields.
        let no_columns = || T::deserialize(&mut Cursor::new(&[], Some(&[]))).is_ok();
        T::deserialize(&mut absent).is_ok()
            || (matches!(self.options.shape, Shape::Struct(_)) && no_columns())
    }

    pub(super) fn record<T: DeserializeOwned>(
        &self,
        row: &Row<'_>,
        fields: &mut [Field<'_>],
    ) -> Result<T, Refusal> {
        self.check(row, fields).map_err(Refusal::Row)?;
        // `""` is an empty string, and not `None`, only from a writer that quotes for a reason.
        let is_quoted_empty = |field: &Field<'_>| field.is_quoted && field.text.is_empty();
        if fields.iter().any(is_quoted_empty)
            && (fields.len() == 1
                || self.columns.quotes_freely
                || self.options.quotes_freely(fields))
        {
            let empty = fields.iter_mut().filter(|field| field.text.is_empty());
            empty.for_each(|field| field.is_quoted = false);
        }
        loop {
            let misfit = match self.deserialize(fields) {
                Ok(record) => return Ok(record),
                Err(misfit) => misfit,
            };
            // And it is `None` for any type that cannot be empty, such as a number.
            match misfit.index.map(|index| &mut fields[index]) {
                Some(field) if is_quoted_empty(field) => field.is_quoted = false,
                _ => return Err(self.explain(misfit, fields)),
            }
        }
    }

    fn cursor<'r>(&'r self, fields: &'r [Field<'r>]) -> Cursor<'r> {
        let mut cursor = Cursor::new(fields, self.columns.names.as_deref());
        cursor.trims = self.columns.trims;
        cursor.quotes_mean_text = !self.columns.quotes_freely;
        cursor
    }

    fn deserialize<T: DeserializeOwned>(&self, fields: &[Field<'_>]) -> Result<T, Misfit> {
        let mut cursor = self.cursor(fields);
        let record = cursor.value(PhantomData);
        if record.is_ok() || !cursor.quotes_mean_text {
            return record;
        }
        // The file's writer may have quoted a number, or left an empty string bare.
        let mut cursor = self.cursor(fields);
        cursor.quotes_mean_text = false;
        cursor.value(PhantomData)
    }

    fn has_right_length(&self, fields: &[Field<'_>]) -> bool {
        fields.len() == self.columns.first_row.len() || self.options.shape == Shape::List
    }

    /// Finds what the type would not notice.
    fn check(&self, row: &Row<'_>, fields: &[Field<'_>]) -> Result<(), Fault> {
        let Columns {
            first_row, line, ..
        } = self.columns;
        if let Some(index) = row.invalid_field {
            return Err(self.fault(Some(index), FileErrorKind::NotUtf8.to_string()));
        }
        if let Some((index, reason)) = misplaced_quote(row, self.columns.trims, self.options) {
            return Err(self.fault(index, reason));
        }
        let is_filled = |index: &&usize| fields.get(**index).is_some_and(|it| !it.text.is_empty());
        let reason = if self.repeats_header(row, fields) {
            "the row repeats the header".to_owned()
        } else if !self.has_right_length(fields) {
            let (found, expected) = (fields.len(), first_row.len());
            let plural = if found == 1 { "" } else { "s" };
            let advice = match self.options.dialect.escape_advice(row.text) {
                Some(advice) => format!("; {advice}"),
                None if expected == 1 => format!("; if that is a title, set `.skip_lines({line})`"),
                None => String::new(),
            };
            format!("the row has {found} field{plural}, but line {line} has {expected}{advice}")
        } else if let Some(&index) = self.columns.unnamed.iter().find(is_filled) {
            let reason = "several columns have no name, so a map cannot hold this value";
            return Err(self.fault(Some(index), reason.to_owned()));
        } else {
            return Ok(());
        };
        Err(self.fault(None, reason))
    }

    /// As in files that were joined with `cat`, which keeps their byte order marks too. The sink
    /// marks a record that equals its header by quoting one field more.
    fn repeats_header(&self, row: &Row<'_>, fields: &[Field<'_>]) -> bool {
        let Columns {
            first_row: header,
            first_text,
            names,
            ..
        } = self.columns;
        let pairs = || fields.iter().zip(header);
        let added = || pairs().filter(|(field, name)| field.is_quoted && !name.is_quoted);
        let is_equal = fields.len() == header.len() && pairs().all(|(a, b)| a.text == b.text);
        names.is_some()
            && ((is_equal && fields.len() > 1 && added().count() != 1)
                || row.text.strip_prefix(UTF8_MARK) == Some(first_text))
    }

    #[cold]
    fn explain(&self, misfit: Misfit, fields: &[Field<'_>]) -> Refusal {
        let Misfit { index, reason, .. } = &misfit;
        let has_header = self.columns.names.is_some();
        if has_header && misfit.is_about_names {
            let header = super::header::show(&self.columns.first_row);
            return Refusal::Header(format!("{reason}; the header reads `{header}`"));
        }
        if let Some(advice) = delimiter_advice(fields, self.options) {
            return Refusal::Row(self.fault(None, advice));
        }
        let mut reason = match index.map(|index| &*fields[index].text) {
            Some("") => "the field is empty; to allow that, make it an `Option`".to_owned(),
            Some(value) if value != value.trim() && !self.columns.trims => format!(
                "cannot read `{}`: {reason}; to drop the spaces, set `.trim(true)`",
                excerpt(value)
            ),
            Some(value) => format!("cannot read `{}`: {reason}", excerpt(value)),
            None => reason.clone(),
        };
        let first_row = self.columns.first_row.iter().map(|field| &field.text);
        if !has_header && first_row.eq(fields.iter().map(|field| &field.text)) {
            reason += "; if this row is a header, set `.header(true)`";
        }
        Refusal::Row(self.fault(*index, reason))
    }

    fn fault(&self, index: Option<usize>, reason: String) -> Fault {
        Fault {
            field: index.map(|index| self.columns.label(index)),
            column: None,
            reason,
        }
    }
}

/// The field and the reason, if the row's quotes can be read in more than one way.
pub(super) fn misplaced_quote(
    row: &Row<'_>,
    trims: bool,
    options: &Options,
) -> Option<(Option<usize>, String)> {
    if row.open_field.is_some() {
        return Some((row.open_field, FileErrorKind::OpenQuote.to_string()));
    }
    if row.stray_field.is_none() {
        let reason = "white space stands outside the quotes; to drop it, set `.trim(true)`";
        let index = row.padded_field.filter(|_| !trims)?;
        return Some((Some(index), reason.to_owned()));
    }
    let advice = match options.dialect.escape_advice(row.text) {
        Some(advice) => advice,
        None if let Some(other) = other_delimiter(row, options) => {
            return Some((None, separated_by(other)));
        }
        // Two stray quotes have swallowed the rows between them.
        None if memchr2(b'\n', b'\r', row.text).is_some() => {
            let reason = "a quote in this row is not closed, and takes in the next lines";
            return Some((None, reason.to_owned()));
        }
        None => "double a quote inside quotes or, if quotes are plain text, set `.quote(None)`",
    };
    Some((
        row.stray_field,
        format!("text follows the closing quote; {advice}"),
    ))
}

/// A usual delimiter that follows the quotes of the row's first field.
fn other_delimiter(row: &Row<'_>, options: &Options) -> Option<u8> {
    let after = row
        .text
        .split(|&byte| Some(byte) == options.dialect.quote)
        .nth(2)?;
    let next = after.first().filter(|_| row.stray_field == Some(0))?;
    USUAL_DELIMITERS.contains(next).then_some(*next)
}
