//! Cuts large files and groups small ones, so that splits are about equal.

use std::ffi::OsString;
use std::path::PathBuf;

use super::checksum::checksums;
use super::input::{Access, InputFile};
use super::listing::Listed;
use super::stamp::{Stamp, settle};
use super::version::Version;
use crate::connector::files::FileError;
use crate::stream::source::SplitHint;

/// Less than this is not worth another subtask.
const MIN_SPLIT_BYTES: u64 = 64 << 10;
/// Keeps a tiny `bytes_per_task` from filling the memory with splits.
const MAX_SPLITS: u64 = 1 << 16;
/// Opening a file costs about as much as reading this many bytes.
const OPENING_BYTES: u64 = 4 << 10;

/// The end of a span that takes the file for as long as it goes.
pub(super) const WHOLE: u64 = u64::MAX;

/// The records of a file that start in `start..end`. Offsets count bytes of decompressed text.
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

pub(super) fn cut(
    files: Vec<Listed>,
    hint: &SplitHint,
    cuts: Cuts,
) -> Result<Vec<Split>, FileError> {
    let mut builder = SplitBuilder::new(&files, hint);
    settle(files.iter().map(|file| Stamp::of(&file.metadata)));
    let needs_sum = |file: &&Listed| {
        hint.has_checkpoints() && Access::of(&file.path, &file.metadata) != Access::Pipe
    };
    let summed = files.iter().filter(needs_sum);
    let summed = Vec::from_iter(summed.map(|file| (&*file.path, file.metadata.len())));
    let mut sums = checksums(&summed, hint.parallelism())?.into_iter();
    for Listed { path, metadata } in files {
        let (length, access) = (metadata.len(), Access::of(&path, &metadata));
        let version =
            (access != Access::Pipe).then(|| Version::of(&path, Stamp::of(&metadata), sums.next()));
        let version = version.transpose().map_err(FileError::reading(&path))?;
        let file = InputFile { path, version };
        let span = |start, end| {
            let file = file.clone();
            Span { file, start, end }.into()
        };
        // The times of two files may overlap, and a split has one watermark.
        if hint.has_watermarks() {
            builder.end_split();
        }
        builder.filled += OPENING_BYTES;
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
    Ok(builder.finish())
}

struct SplitBuilder {
    split_bytes: u64,
    filled: u64,
    current: Split,
    splits: Vec<Split>,
}

impl SplitBuilder {
    fn new(files: &[Listed], hint: &SplitHint) -> Self {
        let total: u64 = files
            .iter()
            .map(|file| file.metadata.len() + OPENING_BYTES)
            .sum();
        let share = total.div_ceil(hint.parallelism().max(1) as u64);
        let wanted = share.max(MIN_SPLIT_BYTES).min(hint.bytes_per_task());
        SplitBuilder {
            split_bytes: wanted.max(total.div_ceil(MAX_SPLITS)),
            filled: 0,
            current: Vec::new(),
            splits: Vec::new(),
        }
    }

    /// How many bytes the next span may take.
    fn room(&self) -> u64 {
        let room = self.split_bytes.saturating_sub(self.filled);
        room.max(self.split_bytes.min(OPENING_BYTES))
    }

    fn add(&mut self, span: (OsString, u64, u64), bytes: u64) {
        self.current.push(span);
        self.filled += bytes;
        if self.filled >= self.split_bytes {
            self.end_split();
        }
    }

    fn end_split(&mut self) {
        if !self.current.is_empty() {
            self.splits.push(std::mem::take(&mut self.current));
        }
        self.filled = 0;
    }

    fn finish(mut self) -> Vec<Split> {
        self.end_split();
        self.splits
    }
}
