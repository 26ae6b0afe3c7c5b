//! What can go wrong with a file.

use std::fmt;
use std::io;
use std::path::{Path, PathBuf};

use super::read::MAX_RECORD_BYTES;
use crate::base::BoxError;

/// Why a file could not be read or written, and where in it.
///
/// ```
/// use jobgraph::prelude::*;
/// use jobgraph::source::{FileError, FileErrorKind};
///
/// let job = job_graph! { vertex lines = read_lines("missing/*.log").collect(); };
/// let failure = job.run().err().unwrap();
/// let error: &FileError = failure.cause().and_then(|cause| cause.downcast_ref()).unwrap();
/// assert!(matches!(error.kind(), FileErrorKind::NoFiles));
/// assert_eq!(error.to_string(), "`missing/*.log`: no file found");
/// ```
#[derive(thiserror::Error)]
#[error("{}{kind}{advice}", Location(path, line.map(|line| (*unit, line)), *column))]
pub struct FileError {
    path: PathBuf,
    line: Option<u64>,
    unit: Unit,
    column: Option<u64>,
    kind: FileErrorKind,
    /// Empty, or what follows the message, with its separator.
    advice: Box<str>,
}

/// What is wrong with a file.
#[derive(Debug, thiserror::Error)]
#[non_exhaustive]
pub enum FileErrorKind {
    /// Listing, opening, reading or decompressing failed.
    #[error("cannot read: {0}")]
    Read(io::Error),
    /// A folder is empty, a pattern matches nothing, or no path was given.
    #[error("no file found")]
    NoFiles,
    /// The path does not exist, and is not a valid pattern either.
    #[error("invalid pattern: {0}")]
    #[non_exhaustive]
    Pattern(String),
    /// Some bytes are not UTF-8.
    #[error("the text is not UTF-8")]
    NotUtf8,
    /// The file starts with the byte order mark of UTF-16.
    #[error("the text is UTF-16; save it as UTF-8")]
    Utf16,
    /// The file is compressed but not named `*.gz`, or the `gzip` feature is off.
    #[error("this is a gzip file; {0}")]
    #[non_exhaustive]
    Compressed(&'static str),
    /// The file is an archive, compressed other than its name says, or in a binary format.
    #[error("this is {0}; unpack or convert it to text, plain or gzip")]
    #[non_exhaustive]
    NotText(&'static str),
    /// A line or a CSV row is longer than 64 MiB.
    #[error("the line is longer than the limit of {} MiB", MAX_RECORD_BYTES >> 20)]
    TooLong,
    /// The quotes of a CSV field do not end, with the file or within 64 MiB.
    #[error("a quote in this row is never closed")]
    OpenQuote,
    /// The header of a CSV file does not fit the record's type, or is not where it was expected.
    #[error("{0}")]
    #[non_exhaustive]
    Header(String),
    /// A row of CSV or Parquet, or a line of JSON, does not fit the record's type.
    #[cfg(feature = "formats")]
    #[error("{}", .0.fault())]
    Record(Box<super::BadRecord>),
    /// The file no longer holds what was listed or read before.
    #[error("the file was truncated, replaced or removed while the job was reading it")]
    Changed,
    /// The input is a pipe or a device, and would have to be read a second time.
    #[error("a pipe cannot be read again, as after a restart; save its contents to a file")]
    Pipe,
    /// The path given to `tail_lines` is a folder, a pipe or a compressed file.
    #[error("only a plain, uncompressed file can be tailed")]
    CannotTail,
    /// Writing failed, for instance because the disk is full, or a record does not fit the format.
    #[error("cannot write: {0}")]
    Write(io::Error),
    /// The output of a batch job is a folder, a device or a pipe.
    #[error("a batch job writes one file, so this cannot be a folder, a device or a pipe")]
    NotAFile,
    /// The output of a streaming job exists and is no folder.
    #[error("a streaming job writes a folder of parts, but this is a file")]
    NotAFolder,
    /// Two sinks have the same output.
    #[error("another sink or another running job is writing here")]
    Busy,
    /// A streaming job that starts afresh would add to the output of an earlier one.
    #[error(
        "the folder holds the parts of another run; resume that run from its checkpoints, \
         or write to an empty folder"
    )]
    OtherRun,
    /// The output lacks parts that the restored checkpoint counts on.
    #[error(
        "this checkpoint's parts were set aside when an earlier one was restored; \
         write to another folder"
    )]
    Undone,
    /// Output that a checkpoint counts on was removed or damaged before its commit.
    #[error(
        "output that waited in `.staging` for its commit is missing or incomplete; put it back, \
         or start over without the checkpoints and the output"
    )]
    Lost,
    /// A job is restored with another output folder, and this one has output that was never committed.
    #[error(
        "the checkpoint's output in this folder was never committed; resume with this folder \
         before changing to another"
    )]
    LeftBehind,
    /// A batch job would replace a folder that holds this file or folder, which is none of its parts.
    #[error(
        "the job would replace this folder, but `{}` in it is no part of a batch job; \
         remove it, or write to another folder",
        .0.display()
    )]
    #[non_exhaustive]
    OtherFiles(PathBuf),
    /// A file that is not text, such as Parquet, is damaged or does not fit the record's type.
    #[error("{0}")]
    #[non_exhaustive]
    Format(BoxError),
}

impl FileError {
    pub(super) fn new(path: &Path, kind: FileErrorKind) -> Self {
        FileError {
            path: path.to_owned(),
            line: None,
            unit: Unit::Line,
            column: None,
            kind,
            advice: Box::default(),
        }
    }

    /// Adds the way on, where the kind alone does not tell it.
    pub(super) fn advise(self, advice: &str) -> Self {
        let advice = format!("; {advice}").into();
        FileError { advice, ..self }
    }

    /// For `map_err` on a read of `path`.
    pub(super) fn reading(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| FileError::new(path, FileErrorKind::Read(error))
    }

    /// For `map_err` on a write to `path`.
    pub(super) fn writing(path: &Path) -> impl Fn(io::Error) -> Self {
        move |error| FileError::new(path, FileErrorKind::Write(error))
    }

    pub(super) fn at(self, line: u64, column: Option<u64>) -> Self {
        FileError {
            line: Some(line),
            column,
            ..self
        }
    }

    /// Says that the file has no lines, so that its place is a row.
    #[cfg(feature = "formats")]
    pub(super) fn in_rows(self) -> Self {
        let unit = Unit::Row;
        FileError { unit, ..self }
    }

    /// The file, folder or pattern. Empty if no path was given.
    pub fn path(&self) -> &Path {
        &self.path
    }

    /// The line, from 1. In a compressed file, the line of its text. In Parquet, the row.
    pub fn line(&self) -> Option<u64> {
        self.line
    }

    /// The character in the line, from 1.
    pub fn column(&self) -> Option<u64> {
        self.column
    }

    /// What is wrong.
    pub fn kind(&self) -> &FileErrorKind {
        &self.kind
    }
}

impl fmt::Debug for FileError {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, formatter)
    }
}

/// What the places in a file count.
#[derive(Clone, Copy)]
pub(super) enum Unit {
    Line,
    #[cfg(feature = "formats")]
    Row,
}

/// The start of a message: a path, and perhaps a line and a column.
pub(super) struct Location<'p>(
    pub(super) &'p Path,
    pub(super) Option<(Unit, u64)>,
    pub(super) Option<u64>,
);

impl fmt::Display for Location<'_> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let Location(path, line, column) = self;
        if path.as_os_str().is_empty() {
            return formatter.write_str("no path was given: ");
        }
        write!(formatter, "`{}`", path.display())?;
        match line {
            Some((Unit::Line, line)) => write!(formatter, ", line {line}")?,
            #[cfg(feature = "formats")]
            Some((Unit::Row, row)) => write!(formatter, ", row {row}")?,
            None => {}
        }
        if let Some(column) = column {
            write!(formatter, ", column {column}")?;
        }
        formatter.write_str(": ")
    }
}
