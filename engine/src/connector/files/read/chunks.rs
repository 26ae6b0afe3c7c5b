//! Reads a span in chunks of whole records.

use std::cell::Cell;
use std::fs;

use memchr::{memchr, memchr2, memrchr};

use super::MAX_RECORD_BYTES;
use super::framing::{Framing, Scanner};
use super::input::{Access, FileInput, InputFile};
use super::line_index::LineIndex;
use super::splits::{Span, WHOLE};
use crate::connector::files::{FileError, FileErrorKind};

/// Small enough to stay in the processor's cache while its records are processed.
pub(super) const CHUNK_BYTES: u64 = 64 << 10;

/// Whole records, each with its line break unless the file ends without one.
pub(super) struct Chunk<'c> {
    pub(super) bytes: Vec<u8>,
    pub(super) origin: Origin<'c>,
}

/// Where a chunk starts.
#[derive(Clone)]
pub(super) struct Origin<'c> {
    pub(super) file: &'c InputFile,
    pub(super) offset: u64,
    framing: Framing,
    index: &'c LineIndex,
    /// An index into the chunk, and the line there.
    counted: Cell<Option<(usize, u64)>>,
}

impl<'c> Origin<'c> {
    pub(super) fn new(
        file: &'c InputFile,
        offset: u64,
        framing: Framing,
        index: &'c LineIndex,
        line: Option<u64>,
    ) -> Self {
        Origin {
            file,
            offset,
            framing,
            index,
            counted: Cell::new(line.map(|line| (0, line))),
        }
    }

    /// The line that follows `before`, a start of the chunk. It must not get shorter between calls.
    pub(super) fn line_after(&self, before: &[u8]) -> Result<u64, FileError> {
        let (from, line) = match self.counted.get() {
            Some(counted) => counted,
            None => (0, self.index.line_at(self.file, self.framing, self.offset)?),
        };
        let line = line + self.framing.count_lines(&before[from..]);
        self.counted.set(Some((before.len(), line)));
        Ok(line)
    }

    /// An error about the record that follows `before`.
    pub(super) fn error_in_line(&self, before: &[u8], kind: FileErrorKind) -> FileError {
        self.error(before, None, kind)
    }

    /// An error about the character that follows `before`.
    pub(super) fn error_at(&self, before: &[u8], kind: FileErrorKind) -> FileError {
        let line = &before[memrchr(b'\n', before).map_or(0, |index| index + 1)..];
        self.error(before, Some(column_after(line)), kind)
    }

    fn error(&self, before: &[u8], column: Option<u64>, kind: FileErrorKind) -> FileError {
        let error = FileError::new(&self.file.path, kind);
        match self.line_after(before) {
            Ok(line) => error.at(line, column),
            Err(_) => error,
        }
    }
}

/// The column of the character that follows `start`, the start of a line.
pub(super) fn column_after(start: &[u8]) -> u64 {
    String::from_utf8_lossy(start).chars().count() as u64 + 1
}

/// The bytes as text, as far as they are UTF-8.
#[cfg(any(feature = "csv", feature = "json"))]
pub(super) fn valid_start(bytes: &[u8]) -> &str {
    let text = simdutf8::compat::from_utf8(bytes);
    let valid = text.or_else(|error| simdutf8::compat::from_utf8(&bytes[..error.valid_up_to()]));
    valid.unwrap_or_default()
}

pub(super) struct Chunks<'i> {
    /// What is left to hand out.
    span: Span,
    input: FileInput,
    /// What has been read of it.
    ahead: Vec<u8>,
    framing: Framing,
    index: &'i LineIndex,
    can_seek: bool,
    /// The line at the span's start. Tracked only if lines cannot be counted cheaply later.
    line: Option<u64>,
    skipped_lines: u64,
}

impl<'i> Chunks<'i> {
    pub(super) fn open(
        span: Span,
        framing: Framing,
        index: &'i LineIndex,
    ) -> Result<Self, FileError> {
        let (path, start, end) = (&span.file.path, span.start, span.end);
        // If there is no file, opening it says so.
        let can_seek = fs::metadata(path).is_ok_and(|at| Access::of(path, &at) == Access::Seek);
        // Only the byte before a span tells whether a line starts with it.
        let may_be_in_line = can_seek && framing == Framing::Lines && start > 0;
        let offset = if can_seek { start } else { 0 };
        let input = FileInput::open(&span.file, offset - u64::from(may_be_in_line))?;
        let text_start = input.text_start;
        let mut chunks = Chunks {
            span: Span {
                start: input.offset,
                ..span
            },
            input,
            ahead: Vec::new(),
            framing,
            index,
            can_seek,
            line: (!can_seek || start == 0).then_some(1),
            skipped_lines: 0,
        };
        if offset == 0 {
            chunks.skip_title()?;
        }
        if may_be_in_line && start > text_start {
            chunks.skip_line()?;
        } else if !can_seek {
            chunks.span.end = start;
            while chunks.next()?.is_some() {}
            chunks.span.end = end;
        }
        Ok(chunks)
    }

    pub(super) fn rest(&self) -> &Span {
        &self.span
    }

    /// How many lines at the top of the file were passed over on opening.
    pub(super) fn skipped_lines(&self) -> u64 {
        self.skipped_lines
    }

    pub(super) fn next(&mut self) -> Result<Option<Chunk<'_>>, FileError> {
        self.next_of(usize::MAX)
    }

    /// The next chunk, which ends at the latest with the record that reaches `bytes`.
    pub(super) fn next_of(&mut self, bytes: usize) -> Result<Option<Chunk<'_>>, FileError> {
        if self.span.start >= self.span.end {
            return Ok(None);
        }
        let length = self.read_records(bytes)?;
        if length == 0 {
            return Ok(None);
        }
        let mut ahead = Vec::with_capacity(self.ahead.len() - length + CHUNK_BYTES as usize);
        ahead.extend_from_slice(&self.ahead[length..]);
        let mut bytes = std::mem::replace(&mut self.ahead, ahead);
        bytes.truncate(length);

        let (offset, line) = (self.span.start, self.line);
        self.span.start += length as u64;
        self.line = line
            .filter(|_| !self.can_seek)
            .map(|line| line + self.framing.count_lines(&bytes));
        let origin = self.origin(offset, line);
        Ok(Some(Chunk { bytes, origin }))
    }

    /// Reads until a record ends, and returns how many bytes hold whole records of the span.
    fn read_records(&mut self, enough: usize) -> Result<usize, FileError> {
        let wanted = usize::try_from(self.span.end - self.span.start).unwrap_or(usize::MAX);
        let mut scanner = Scanner::new(self.framing);
        // What is left of an earlier read may be enough.
        let mut must_read = self.ahead.is_empty() || enough == usize::MAX;
        let problem = loop {
            let has_ended = std::mem::replace(&mut must_read, true) && self.fill()? == 0;
            if let Some(end) = scanner.find_end(&self.ahead, wanted.min(enough)) {
                return Ok(end);
            }
            if !has_ended && self.ahead.len() <= MAX_RECORD_BYTES {
                continue;
            }
            if has_ended && self.span.end != WHOLE && self.ahead.len() < wanted {
                return Err(FileError::new(&self.span.file.path, FileErrorKind::Changed));
            }
            match (scanner.is_in_quotes(&self.ahead), has_ended) {
                (true, _) => break FileErrorKind::OpenQuote,
                (false, true) => return Ok(self.ahead.len()),
                (false, false) => break FileErrorKind::TooLong,
            }
        };
        let origin = self.origin(self.span.start, self.line);
        let error = origin.error_in_line(&[], problem);
        Err(match self.framing.advice(&self.ahead) {
            Some(advice) => error.advise(advice),
            None => error,
        })
    }

    /// Passes the lines above the records. They may hold any bytes, and a quote means nothing in them.
    fn skip_title(&mut self) -> Result<(), FileError> {
        let (mut start, mut has_ended) = (0, false);
        while self.skipped_lines < self.framing.title_lines() {
            let rest = &self.ahead[start..];
            match memchr2(b'\n', b'\r', rest) {
                // A last `\r` may be half of a line break.
                Some(at) if has_ended || at + 1 < rest.len() => {
                    start += at + 1 + usize::from(rest[at..].starts_with(b"\r\n"));
                    self.skipped_lines += 1;
                }
                _ if has_ended => {
                    start = self.ahead.len();
                    break;
                }
                found => {
                    self.pass(start + found.unwrap_or(rest.len()));
                    (start, has_ended) = (0, self.fill()? == 0);
                }
            }
        }
        self.pass(start);
        self.line = Some(1 + self.skipped_lines);
        Ok(())
    }

    fn pass(&mut self, bytes: usize) {
        self.ahead.drain(..bytes);
        self.span.start += bytes as u64;
    }

    /// Passes the end of a line that belongs to an earlier span, but never looks beyond this one.
    fn skip_line(&mut self) -> Result<(), FileError> {
        while self.span.start < self.span.end && self.fill()? > 0 {
            let found = memchr(b'\n', &self.ahead);
            self.pass(found.map_or(self.ahead.len(), |index| index + 1));
            if found.is_some() {
                break;
            }
        }
        Ok(())
    }

    fn fill(&mut self) -> Result<usize, FileError> {
        let path = &self.span.file.path;
        self.input.read(path, CHUNK_BYTES, &mut self.ahead)
    }

    fn origin(&self, offset: u64, line: Option<u64>) -> Origin<'_> {
        Origin::new(&self.span.file, offset, self.framing, self.index, line)
    }
}
