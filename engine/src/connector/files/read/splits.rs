//! Cuts large files and groups small ones, so that splits are about equal.

use std::ffi::OsString;
use std::path::PathBuf;

use super::file_set::Found;
use super::input::{Access, InputFile};
use super::version::Version;
use crate::stream::source::SplitHint;

/// Less than this is not worth another subtask.
const MIN_SPLIT_BYTES: u64 = 64 << 10;
/// Keeps a tiny `bytes_per_task` from filling the memory with splits.
const MAX_SPLITS: u64 = 1 << 16;
/// Opening a file costs about as much as reading this many bytes.
const OPENING_BYTES: u64 = 4 << 10;

/// The end of a span that takes the file for as long as it goes.
pub(super) const WHOLE: u64 = u64::MAX;

/// The records of a file that start in `start..end`. Offsets count bytes of decompressed text or,
/// in other formats, records.
#[derive(Clone, Debug)]
pub(super) struct Span {
    pub(super) file: InputFile,
    pub(super) start: u64,
    pub(super) end: u64,
}

/// Spans as they are sent and stored. A `PathBuf` would encode only if it were UTF-8.
///
/// Savepoints hold this type, so it cannot gain a field. The file's version follows the path as
/// one more name, which starts with a NUL as no real name can.
pub(super) type Split = Vec<(OsString, u64, u64)>;

impl From<(OsString, u64, u64)> for Span {
    fn from((path, start, end): (OsString, u64, u64)) -> Self {
        let mut path = PathBuf::from(path);
        let last = path.file_name().and_then(|name| name.to_str());
        let version = last.and_then(|name| Version::from_text(name.strip_prefix('\0')?));
        if version.is_some() {
            path.pop();
        }
        let file = InputFile { path, version };
        Span { file, start, end }
    }
}

impl From<Span> for (OsString, u64, u64) {
    fn from(span: Span) -> Self {
        let InputFile { mut path, version } = span.file;
        path.extend(version.map(|version| format!("\0{}", version.to_text())));
        (path.into(), span.start, span.end)
    }
}

/// Whether a file may be shared between splits.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Cuts {
    Allowed,
    None,
}

/// Cuts files of text.
pub(super) fn cut(files: Vec<Found>, hint: &SplitHint, cuts: Cuts) -> Vec<Split> {
    let mut builder = SplitBuilder::new(&files, hint);
    for Found {
        file,
        length,
        access,
    } in files
    {
        let span = |start, end| {
            let file = file.clone();
            Span { file, start, end }
        };
        builder.start_file();
        // Files such as those in `/proc` have text, but claim a length of zero.
        if length == 0 || access != Access::Seek {
            builder.add(span(0, WHOLE), length);
            continue;
        }
        let mut start = 0;
        while start < length {
            let end = match cuts {
                Cuts::Allowed => length.min(start + builder.room()),
                Cuts::None => length,
            };
            builder.add(span(start, end), end - start);
            start = end;
        }
    }
    builder.finish()
}

/// What a report calls the split that starts with this span.
pub(super) fn name_of(span: &Span) -> String {
    span.file.path.display().to_string()
}

pub(super) struct SplitBuilder {
    split_bytes: u64,
    /// The times of two files may overlap, and a split has one watermark.
    keeps_files_apart: bool,
    filled: u64,
    current: Vec<Span>,
    splits: Vec<Split>,
}

impl SplitBuilder {
    pub(super) fn new(files: &[Found], hint: &SplitHint) -> Self {
        let total: u64 = files.iter().map(|file| file.length + OPENING_BYTES).sum();
        let share = total.div_ceil(hint.parallelism().max(1) as u64);
        let wanted = share.max(MIN_SPLIT_BYTES).min(hint.bytes_per_task());
        SplitBuilder {
            split_bytes: wanted.max(total.div_ceil(MAX_SPLITS)),
            keeps_files_apart: hint.has_watermarks(),
            filled: 0,
            current: Vec::new(),
            splits: Vec::new(),
        }
    }

    pub(super) fn start_file(&mut self) {
        if self.keeps_files_apart {
            self.end_split();
        }
        self.filled += OPENING_BYTES;
    }

    /// How many bytes the next span may take.
    fn room(&self) -> u64 {
        let room = self.split_bytes.saturating_sub(self.filled);
        room.max(self.split_bytes.min(OPENING_BYTES))
    }

    /// Spans of one file must come in order, without a gap.
    pub(super) fn add(&mut self, span: Span, bytes: u64) {
        match self.current.last_mut() {
            Some(last) if span.start > 0 => last.end = span.end,
            _ => self.current.push(span),
        }
        self.filled += bytes;
        if self.filled >= self.split_bytes {
            self.end_split();
        }
    }

    fn end_split(&mut self) {
        if !self.current.is_empty() {
            self.splits
                .push(self.current.drain(..).map(Into::into).collect());
        }
        self.filled = 0;
    }

    pub(super) fn finish(mut self) -> Vec<Split> {
        self.end_split();
        self.splits
    }
}
