//! Finds the row that follows a cut, without reading the file from its start.
//!
//! A line starts either a row, or inside quotes. So the lines before a cut are read in both ways.
//! Where both end a row, a row ends whatever came before.

use std::collections::{BTreeMap, BTreeSet, HashMap};
use std::ops::Range;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use memchr::{memchr, memrchr2};

use super::Dialect;
use super::quotes::{Evidence, evidence, second_line};
use crate::connector::files::FileError;
use crate::connector::files::read::MAX_RECORD_BYTES;
use crate::connector::files::read::chunks::Chunks;
use crate::connector::files::read::framing::Framing;
use crate::connector::files::read::input::{FileInput, InputFile};
use crate::connector::files::read::line_index::LineIndex;
use crate::connector::files::read::splits::{Span, WHOLE};
use crate::connector::lock;

const FIRST_STEP: u64 = 4 << 10;
const USUAL_STEP: u64 = 256 << 10;

/// What the readers of each file have learned, so that their searches together read it once at most.
#[derive(Debug, Default)]
pub(in crate::connector::files::read) struct RowStarts(Mutex<HashMap<PathBuf, Known>>);

#[derive(Debug, Default)]
struct Known {
    /// The starts of rows. No search goes back beyond one.
    rows: BTreeSet<u64>,
    /// The start and the end of whole lines without any quote. They do not touch each other.
    unquoted: BTreeMap<u64, u64>,
}

impl Known {
    fn add_unquoted(&mut self, Range { mut start, mut end }: Range<u64>) {
        while let Some((&from, &to)) = self.unquoted.range(..=end).next_back()
            && to >= start
        {
            self.unquoted.remove(&from);
            (start, end) = (start.min(from), end.max(to));
        }
        self.unquoted.insert(start, end);
    }

    /// The earliest line from which there is no quote before `line`.
    fn unquoted_before(&self, line: u64) -> u64 {
        let lines = self.unquoted.range(..line).next_back();
        lines
            .filter(|(_, end)| **end >= line)
            .map_or(line, |(start, _)| *start)
    }
}

impl RowStarts {
    /// The start of the first row at or after `cut`, or else the end of the file.
    pub(in crate::connector::files::read) fn after(
        &self,
        file: &InputFile,
        cut: u64,
        dialect: Dialect,
        index: &LineIndex,
    ) -> Result<u64, FileError> {
        let pass_rows = |start, end| {
            let file = file.clone();
            let mut chunks =
                Chunks::open(Span { file, start, end }, Framing::Rows(dialect), index)?;
            while chunks.next()?.is_some() {}
            Ok::<_, FileError>(chunks.rest().start)
        };
        let known = self.with(&file.path, |known| {
            known.rows.range(..=cut).next_back().copied()
        });
        // Opening a file passes its title, where quotes mean nothing.
        let known = known.map_or_else(|| pass_rows(0, 0), Ok)?;
        let start = match known < cut {
            true => pass_rows(self.row_before(file, known, cut, dialect)?, cut)?,
            false => known,
        };
        self.with(&file.path, |known| known.rows.insert(start));
        Ok(start)
    }

    /// Notes that a reader has come from the row at `from` to the start of `rest`.
    pub(in crate::connector::files::read) fn advance(&self, from: u64, rest: &Span) {
        // Beyond its end, the start is of no use to the next cut.
        if rest.start < rest.end && rest.end != WHOLE {
            self.with(&rest.file.path, |known| {
                known.rows.remove(&from);
                known.rows.insert(rest.start);
            });
        }
    }

    fn with<T>(&self, path: &Path, work: impl FnOnce(&mut Known) -> T) -> T {
        work(lock(&self.0).entry(path.to_owned()).or_default())
    }

    /// The start of a row between `known`, which is one, and `cut`.
    fn row_before(
        &self,
        file: &InputFile,
        known: u64,
        cut: u64,
        dialect: Dialect,
    ) -> Result<u64, FileError> {
        let (mut bytes, mut step, mut end) = (Vec::new(), FIRST_STEP, cut);
        // The start of a line. If one starts a row at `end`, so does this one.
        let mut candidate = None;
        while end > known && step <= 4 * MAX_RECORD_BYTES as u64 {
            let start = end.saturating_sub(step).max(known);
            bytes.clear();
            FileInput::open(file, start)?.read(&file.path, end - start, &mut bytes)?;
            let first = if start == known {
                Some(0)
            } else {
                second_line(&bytes)
            };
            let last = candidate.map_or_else(|| last_line(&bytes), |_| Some(bytes.len()));
            let Some((first, last)) = first.zip(last).filter(|(first, last)| first < last) else {
                if start == known {
                    break;
                }
                step *= 2;
                continue;
            };
            end = start + first as u64;
            let (lines, after) = (&bytes[first..last], start + last as u64);
            let Some(quote) = dialect.quote else {
                return Ok(after);
            };
            let is_unquoted = memchr(quote, lines).is_none();
            let evidence = match is_unquoted {
                true => Evidence::Neutral,
                false => evidence(lines, dialect),
            };
            let line = match evidence {
                Evidence::RowStart(index) => return Ok(end + index as u64),
                Evidence::Neutral => candidate.unwrap_or(after),
                Evidence::None => end,
            };
            let unquoted = self.with(&file.path, |known| {
                if is_unquoted {
                    known.add_unquoted(end..after);
                }
                known.unquoted_before(end)
            });
            end = unquoted.max(known);
            // Quotes that were open for so long would fail the job.
            if end == known || line - end > MAX_RECORD_BYTES as u64 {
                return Ok(line);
            }
            (candidate, step) = (Some(line), (2 * step).min(USUAL_STEP));
        }
        Ok(known)
    }
}

fn last_line(bytes: &[u8]) -> Option<usize> {
    // A last `\r` may be half of a line break.
    let bytes = bytes.strip_suffix(b"\r").unwrap_or(bytes);
    Some(memrchr2(b'\n', b'\r', bytes)? + 1)
}
