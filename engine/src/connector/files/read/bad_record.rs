//! A row or line that does not fit its type.

use std::fmt;
use std::path::Path;

use serde::{Deserialize, Serialize};

#[cfg(any(feature = "csv", feature = "json"))]
use super::chunks::Origin;
use crate::connector::files::error::{Location, Unit};
use crate::connector::files::{FileError, FileErrorKind};

/// A row of CSV or Parquet, or a line of JSON, that does not fit the record's type.
///
/// It is a record itself, so a job can route it aside and write it anywhere.
///
/// ```
/// use jobgraph::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("stock.csv");
/// std::fs::write(&path, "tea,12\npots,many\n")?;
/// let job = job_graph! {
///     vertex rows = read_csv::<(String, u32)>(&path).keep_bad_records();
///     vertex stock = rows.collect();
///     vertex rejected = rows.collect();
///     rows -[select(|row| row.as_ref().ok().cloned())]-> stock;
///     rows -[select(|row| row.as_ref().err().cloned())]-> rejected;
/// };
/// let output = job.run()?;
/// assert_eq!(output.stock, [("tea".to_owned(), 12)]);
/// assert_eq!((output.rejected[0].line(), output.rejected[0].text()), (2, "pots,many"));
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct BadRecord {
    /// As text, which every format can hold.
    path: String,
    line: u64,
    column: Option<u64>,
    field: Option<String>,
    reason: String,
    text: String,
}

impl BadRecord {
    /// The file.
    pub fn path(&self) -> &Path {
        self.path.as_ref()
    }

    /// The line that the record starts on, from 1. In Parquet, its row.
    pub fn line(&self) -> u64 {
        self.line
    }

    /// In JSON, the character of the line at which reading stopped, from 1.
    pub fn column(&self) -> Option<u64> {
        self.column
    }

    /// The field at fault, if it is one: a CSV column's name or number, or a path such as `items[2].id`.
    pub fn field(&self) -> Option<&str> {
        self.field.as_deref()
    }

    /// What is wrong.
    pub fn reason(&self) -> &str {
        &self.reason
    }

    /// The record as it stands in the file, with `�` for bytes that are not UTF-8. In Parquet, the
    /// columns that were read.
    pub fn text(&self) -> &str {
        &self.text
    }

    /// The message without the place in the file.
    pub(in crate::connector::files) fn fault(&self) -> String {
        match &self.field {
            Some(field) => format!("field `{field}`: {}", self.reason),
            None => self.reason.clone(),
        }
    }

    pub(super) fn into_error(self, path: &Path) -> FileError {
        let (line, column) = (self.line, self.column);
        FileError::new(path, FileErrorKind::Record(Box::new(self))).at(line, column)
    }
}

impl fmt::Display for BadRecord {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let place = Location(self.path(), Some((Unit::Line, self.line)), self.column);
        write!(formatter, "{place}{}", self.fault())
    }
}

impl std::error::Error for BadRecord {}

/// What a format knows of a bad record.
pub(super) struct Fault {
    pub(super) field: Option<String>,
    pub(super) column: Option<u64>,
    pub(super) reason: String,
}

impl Fault {
    /// `before` is the chunk up to the record's `text`.
    #[cfg(any(feature = "csv", feature = "json"))]
    pub(super) fn locate(
        self,
        origin: &Origin<'_>,
        before: &[u8],
        text: &[u8],
    ) -> Result<BadRecord, FileError> {
        let text = String::from_utf8_lossy(text).into_owned();
        Ok(self.at(&origin.file.path, origin.line_after(before)?, text))
    }

    pub(super) fn at(self, path: &Path, line: u64, text: String) -> BadRecord {
        BadRecord {
            path: path.display().to_string(),
            line,
            column: self.column,
            field: self.field,
            // A type's own message may quote a value of any length.
            reason: shorten(&self.reason, 600),
            text,
        }
    }
}

/// Text from a file, cut short and with control characters escaped, as a message can quote it.
pub(super) fn excerpt(text: &str) -> String {
    shorten(text, 200)
}

fn shorten(text: &str, max_characters: usize) -> String {
    let mut excerpt = String::new();
    for (count, character) in text.chars().enumerate() {
        match character {
            _ if count == max_characters => return excerpt + "…",
            _ if character.is_control() => excerpt.extend(character.escape_default()),
            _ => excerpt.push(character),
        }
    }
    excerpt
}
