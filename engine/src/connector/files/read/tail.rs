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
use super::signature::text_start;
use crate::base::{BoxError, Progress, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::source::{LendingSource, Source, SplitHint, SplitReader, lend};
use crate::stream::{Emitter, Lent, Unbounded};

/// The pause between polls grows while the file is quiet, which keeps an idle job cheap.
const MIN_PAUSE: Duration = Duration::from_millis(2);
const MAX_PAUSE: Duration = Duration::from_millis(25);
/// How much of the text that was read last must still be there, for the file to count as the same.
const CHECKED_BYTES: u64 = 1 << 10;

/// The lines of a file from its start, and then each line that is appended, without end.
///
/// One subtask reads the file. A line counts once its `\n` is written. A checkpoint stores the
/// offset, so a restored job goes on from there. If the file is truncated, removed or replaced by
/// other text, the job fails with [`FileErrorKind::Changed`]. Lines are otherwise as in
/// [`read_lines`](super::read_lines).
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
    })
}

/// The source behind [`tail_lines`]. Each of its items holds many whole lines.
#[derive(Debug)]
pub struct Tail {
    path: PathBuf,
    pub(crate) decoder: TextDecoder,
}

impl LendingSource for Tail {
    type Borrowed = str;

    #[inline]
    fn records(text: &String) -> impl Iterator<Item = &str> {
        lines_of(text)
    }
}

/// The offset of the next line, and the checksum of the bytes just before it.
type Position = (u64, u32);

impl Source for Tail {
    type Item = String;
    type Split = Position;
    type Extent = Unbounded;

    /// Only the name, so that the file can move. The position's checksum tells namesakes apart.
    fn identity(&self) -> Option<String> {
        Some(format!("`{}`", self.path.file_name()?.display()))
    }

    fn splits(&self, _: &SplitHint) -> Result<Vec<Position>, BoxError> {
        let metadata = fs::metadata(&self.path).map_err(FileError::reading(&self.path))?;
        if Access::of(&self.path, &metadata) != Access::Seek {
            return Err(FileError::new(&self.path, FileErrorKind::CannotTail).into());
        }
        Ok(vec![(0, crc32fast::hash(&[]))])
    }

    fn open(&self, position: Position, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(TailReader {
            path: &self.path,
            decoder: self.decoder,
            position,
            unchanged: None,
            pause: MIN_PAUSE,
            chunk_size: ChunkSize::default(),
        })
    }
}

/// Opens the file by name for every read, and so notices when another takes its place.
struct TailReader<'t> {
    path: &'t Path,
    decoder: TextDecoder,
    position: Position,
    /// The file's length and time when it last had no new line.
    unchanged: Option<(u64, Option<SystemTime>)>,
    pause: Duration,
    chunk_size: ChunkSize,
}

impl SplitReader<Tail> for TailReader<'_> {
    fn read(&mut self, out: &mut Emitter<'_, String>) -> Result<Progress, BoxError> {
        let metadata = fs::metadata(self.path).map_err(|error| self.failure(error))?;
        let state = Some((metadata.len(), metadata.modified().ok()));
        if state != self.unchanged && self.emit_lines(out)? {
            self.pause = MIN_PAUSE;
            return Ok(Progress::More);
        }
        self.unchanged = state;
        self.pause = MAX_PAUSE.min(self.pause + self.pause / 64);
        Ok(Progress::Idle(self.pause))
    }

    fn position(&self) -> Position {
        self.position
    }

    fn name(&self) -> Option<String> {
        Some(self.path.display().to_string())
    }
}

impl TailReader<'_> {
    /// Returns whether there was a new line.
    fn emit_lines(&mut self, out: &mut Emitter<'_, String>) -> Result<bool, FileError> {
        let (offset, checksum) = self.position;
        let checked = offset.min(CHECKED_BYTES) as usize;
        let (mut bytes, end) = self
            .read_lines_after(checked)
            .map_err(|error| self.failure(error))?;
        if bytes.get(..checked).map(crc32fast::hash) != Some(checksum) {
            return Err(FileError::new(self.path, FileErrorKind::Changed));
        }
        let index = LineIndex::default();
        let (path, version) = (self.path.to_owned(), None);
        let file = InputFile { path, version };
        let origin = Origin::new(&file, offset, Framing::Lines, &index, None);
        let Some(end) = end else {
            if bytes.len() - checked > MAX_RECORD_BYTES {
                return Err(origin.error_in_line(&[], FileErrorKind::TooLong));
            }
            return Ok(false);
        };
        let enough = checked.saturating_add(self.chunk_size.bytes()).min(end - 1);
        let end = memchr(b'\n', &bytes[enough..]).map_or(end, |at| enough + at + 1);
        bytes.truncate(end);
        let next_checked = &bytes[end.saturating_sub(CHECKED_BYTES as usize)..];
        self.position = (
            offset + (end - checked) as u64,
            crc32fast::hash(next_checked),
        );
        let start = match offset {
            0 => text_start(self.path, &bytes)? as usize,
            _ => checked,
        };
        bytes.drain(..start);
        let chunk = Chunk { bytes, origin };
        self.chunk_size.time(|| self.decoder.decode(chunk, out))?;
        Ok(true)
    }

    /// Reads `checked` old bytes and then new ones. Also returns where the last new line ends.
    fn read_lines_after(&self, checked: usize) -> io::Result<(Vec<u8>, Option<usize>)> {
        let mut file = File::open(self.path)?;
        file.seek(SeekFrom::Start(self.position.0 - checked as u64))?;
        let mut bytes = Vec::with_capacity(CHUNK_BYTES as usize);
        loop {
            let from = bytes.len().max(checked);
            let read = (&mut file).take(CHUNK_BYTES).read_to_end(&mut bytes)?;
            let new = bytes.get(from..).unwrap_or_default();
            let end = memrchr(b'\n', new).map(|index| from + index + 1);
            if end.is_some() || read == 0 || bytes.len() > checked + MAX_RECORD_BYTES {
                return Ok((bytes, end));
            }
        }
    }

    fn failure(&self, error: io::Error) -> FileError {
        match error.kind() {
            io::ErrorKind::NotFound => FileError::new(self.path, FileErrorKind::Changed),
            _ => FileError::reading(self.path)(error),
        }
    }
}
