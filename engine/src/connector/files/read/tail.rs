//! A file that keeps growing.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::time::{Duration, SystemTime};

use memchr::{memchr, memrchr};

use super::MAX_RECORD_BYTES;
use super::chunk_size::ChunkSize;
use super::chunks::{CHUNK_BYTES, Chunk, Origin};
use super::framing::Framing;
use super::input::{Access, InputFile};
use super::line_index::LineIndex;
use super::lines::{TextDecoder, lines_of};
use super::reader::Decode;
use super::rotation::{CHECKED_BYTES, Log, LogFile, Next, Position, StoredPosition};
use super::signature::text_start;
use crate::base::{BoxError, Progress, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::source::{LendingSource, Source, SplitHint, SplitReader, lend};
use crate::stream::{Emitter, Lent, Unbounded};

/// The pause between polls grows while the file is quiet, which keeps an idle job cheap.
const MIN_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(25);
const WAY_ON: &str = "unpack the rotated files that were not read, keeping their times, or go on \
    without their lines by `tail_lines(..).skip_lost_lines()`";

/// The lines of a file from its start, and then each line that is appended, without end.
///
/// One subtask reads the file. A line counts once its `\n` is written. A checkpoint stores the
/// offset, so a restored job goes on from there. A log that is rotated is followed, also if that
/// happened while the job was down. If lines may have been lost, the job fails with
/// [`FileErrorKind::Changed`]. Lines are otherwise as in [`read_lines`](super::read_lines).
///
/// ```
/// use jobgraph::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("app.log");
/// std::fs::write(&path, "INFO up\nFATAL disk full\n")?;
/// let job = job_graph! {
///     vertex watch = tail_lines(&path).try_for_each(|line| match line.strip_prefix("FATAL ") {
///         Some(reason) => Err(reason.to_owned()),
///         None => Ok(()),
///     });
/// };
/// assert!(job.run().is_err_and(|error| error.to_string().ends_with("disk full")));
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub fn tail_lines(path: impl AsRef<Path>) -> Lent<Tail, Unbounded> {
    lend(Tail {
        path: path.as_ref().to_owned(),
        decoder: TextDecoder::default(),
        skips_lost_lines: false,
    })
}

/// The source behind [`tail_lines`]. Each of its items holds many whole lines.
#[derive(Debug)]
pub struct Tail {
    path: PathBuf,
    pub(crate) decoder: TextDecoder,
    pub(crate) skips_lost_lines: bool,
}

impl LendingSource for Tail {
    type Borrowed = str;

    #[inline]
    fn records(text: &String) -> impl Iterator<Item = &str> {
        lines_of(text)
    }
}

impl Source for Tail {
    type Item = String;
    type Split = StoredPosition;
    type Extent = Unbounded;

    /// Only the name, so that the file can move. The position's checksum tells namesakes apart.
    fn identity(&self) -> Option<String> {
        Some(format!("`{}`", self.path.file_name()?.display()))
    }

    fn splits(&self, _: &SplitHint) -> Result<Vec<StoredPosition>, BoxError> {
        let metadata = fs::metadata(&self.path).map_err(FileError::reading(&self.path))?;
        if Access::of(&self.path, &metadata) != Access::Seek {
            return Err(FileError::new(&self.path, FileErrorKind::CannotTail).into());
        }
        // With its tag, a restart before the first checkpoint finds this file even after a rotation.
        let file = Log(&self.path)
            .open()
            .map_err(FileError::reading(&self.path))?;
        let tag = file.map_or(0, |file| file.tag());
        Ok(vec![
            Position {
                tag,
                ..Position::START
            }
            .into(),
        ])
    }

    fn open(&self, start: StoredPosition, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(TailReader {
            tail: self,
            current: None,
            position: start.into(),
            unchanged: None,
            pause: MIN_PAUSE,
            chunk_size: ChunkSize::default(),
        })
    }
}

struct TailReader<'t> {
    tail: &'t Tail,
    /// Kept open, so that it can be read to its end whatever becomes of its name.
    current: Option<LogFile>,
    position: Position,
    /// The file's length and time when it last had no new line.
    unchanged: Option<(u64, Option<SystemTime>)>,
    pause: Duration,
    chunk_size: ChunkSize,
}

/// What an attempt to read from a file has found.
#[derive(PartialEq, Eq)]
enum Found {
    Lines,
    Nothing,
    /// The text that was read before is gone.
    OtherText,
}

impl SplitReader<Tail> for TailReader<'_> {
    fn read(&mut self, out: &mut Emitter<'_, String>) -> Result<Progress, BoxError> {
        let has_advanced = match self.current.take() {
            Some(file) => self.follow(file, out)?,
            None => self.find_file()?,
        };
        if has_advanced {
            (self.pause, self.unchanged) = (MIN_PAUSE, None);
            return Ok(Progress::More);
        }
        self.pause = MAX_PAUSE.min(self.pause + self.pause / 64);
        Ok(Progress::Idle(self.pause))
    }

    fn position(&self) -> StoredPosition {
        self.position.into()
    }

    fn name(&self) -> Option<String> {
        Some(self.tail.path.display().to_string())
    }
}

impl TailReader<'_> {
    fn find_file(&mut self) -> Result<bool, FileError> {
        let path = &self.tail.path;
        match Log(path).find(self.position) {
            Ok(Some(file)) => self.switch_to(file, self.position),
            Ok(None) => {
                self.start_file(Log(path).open().map_err(FileError::reading(path))?, true)?
            }
            Err(error) => return Err(FileError::reading(path)(error)),
        }
        Ok(self.current.is_some())
    }

    fn switch_to(&mut self, file: LogFile, position: Position) {
        let tag = file.tag();
        (self.position, self.current) = (Position { tag, ..position }, Some(file));
    }

    /// Emits lines, or goes on to another file. Returns whether it did either.
    fn follow(&mut self, file: LogFile, out: &mut Emitter<'_, String>) -> Result<bool, FileError> {
        let path = &*self.tail.path;
        let metadata = file.file.metadata().map_err(FileError::reading(path))?;
        let state = Some((metadata.len(), metadata.modified().ok()));
        let mut found = Found::Nothing;
        if std::mem::replace(&mut self.unchanged, state) != state {
            found = self.emit_lines(&file, false, out)?;
        }
        if found == Found::Nothing && !fs::metadata(path).is_ok_and(|log| file.is(&log)) {
            let next = Log(path).next(&file).map_err(FileError::reading(path))?;
            let has_gap = matches!(next, Next::AfterGap(_));
            match next {
                Next::Wait => {}
                // The file is complete now, even if its last line has no end.
                Next::File(next) | Next::AfterGap(next) => {
                    found = self.emit_lines(&file, true, out)?;
                    if found == Found::Nothing {
                        return self.start_file(Some(next), has_gap).map(|()| true);
                    }
                }
                Next::Lost => found = Found::OtherText,
            }
        }
        // Without a file, the next read looks for a copy that has the text.
        self.current = Some(file).filter(|_| found != Found::OtherText);
        Ok(found != Found::Nothing)
    }

    /// Goes on from the start of a file, unless lines before it are lost and the user has not allowed that.
    fn start_file(&mut self, file: Option<LogFile>, is_after_loss: bool) -> Result<(), FileError> {
        let loss = FileError::new(&self.tail.path, FileErrorKind::Changed);
        if is_after_loss && !self.tail.skips_lost_lines {
            tracing::warn!("{loss}; {WAY_ON}");
            return Err(match Log(&self.tail.path).has_rotated() {
                true => loss.advise(WAY_ON),
                false => loss,
            });
        }
        if let Some(file) = file {
            if is_after_loss {
                tracing::warn!("{loss}; going on in `{}`", file.path.display());
            }
            self.switch_to(file, Position::START);
        }
        Ok(())
    }

    fn emit_lines(
        &mut self,
        file: &LogFile,
        is_complete: bool,
        out: &mut Emitter<'_, String>,
    ) -> Result<Found, FileError> {
        let (path, offset) = (&file.path, self.position.offset);
        let checked = offset.min(CHECKED_BYTES) as usize;
        let read = read_lines_after(&file.file, offset, checked);
        let (mut bytes, end) = read.map_err(FileError::reading(path))?;
        if bytes.get(..checked).map(crc32fast::hash) != Some(self.position.checksum) {
            return Ok(Found::OtherText);
        }
        let index = LineIndex::default();
        let input = InputFile {
            path: path.clone(),
            version: None,
        };
        let origin = Origin::new(&input, offset, Framing::Lines, &index, None);
        let end = match end {
            Some(end) => end,
            None if bytes.len() - checked > MAX_RECORD_BYTES => {
                return Err(origin.error_in_line(&[], FileErrorKind::TooLong));
            }
            None if is_complete && bytes.len() > checked => bytes.len(),
            None => return Ok(Found::Nothing),
        };
        let enough = checked.saturating_add(self.chunk_size.bytes()).min(end - 1);
        let end = memchr(b'\n', &bytes[enough..]).map_or(end, |at| enough + at + 1);
        bytes.truncate(end);
        let next_checked = &bytes[end.saturating_sub(CHECKED_BYTES as usize)..];
        self.position.offset = offset + (end - checked) as u64;
        self.position.checksum = crc32fast::hash(next_checked);
        let start = match offset {
            0 => text_start(path, &bytes)? as usize,
            _ => checked,
        };
        bytes.drain(..start);
        let (chunk, mut decoder) = (Chunk { bytes, origin }, self.tail.decoder);
        self.chunk_size.time(|| decoder.decode(chunk, out))?;
        Ok(Found::Lines)
    }
}

/// Reads the `checked` bytes before `offset` and then new ones. Also returns where the last new line ends.
fn read_lines_after(
    mut file: &File,
    offset: u64,
    checked: usize,
) -> io::Result<(Vec<u8>, Option<usize>)> {
    file.seek(SeekFrom::Start(offset - checked as u64))?;
    let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize);
    loop {
        let from = bytes.len().max(checked);
        let read = file.take(CHUNK_BYTES).read_to_end(&mut bytes)?;
        let new = bytes.get(from..).unwrap_or_default();
        let end = memrchr(b'\n', new).map(|index| from + index + 1);
        if end.is_some() || read == 0 || bytes.len() > checked + MAX_RECORD_BYTES {
            return Ok((bytes, end));
        }
    }
}
