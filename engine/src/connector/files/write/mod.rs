//! Writing files.
//!
//! Each attempt writes pieces into a hidden staging folder. A batch job joins them into one file,
//! and a streaming job moves them into a folder of parts. The steps may run in different processes,
//! so they learn of each other only from the file system.

#[cfg(feature = "csv")]
mod csv;
mod folders;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "json")]
mod json_check;
mod lines;
mod markers;
#[cfg(feature = "gzip")]
mod member;
mod parts;
mod piece;
#[cfg(unix)]
mod sharing;
mod single;
mod staged_file;
mod staging;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use self::parts::{Occasion, Parts};
use self::piece::{Pending, Piece};
use self::single::SingleFile;
use self::staging::Staging;
use self::writer::{Format, Writer};
use super::FileError;
use crate::base::{BoxError, Subtask};
use crate::connector::lock;
use crate::stream::sink::{Begin, Commit, Sink, SinkWriter};

/// How deep a record may nest, as everywhere in the engine. A deeper one could overflow the stack.
#[cfg(any(feature = "csv", feature = "json"))]
const MAX_DEPTH: u32 = 10_000;
#[cfg(any(feature = "csv", feature = "json"))]
const TOO_DEEP: &str = "the record is nested more than 10,000 levels deep";

/// Writes records to a path, each once, in the format `F`.
///
/// - **A batch job** writes one file, in subtask order. It replaces an earlier one in a single step
///   when the job has succeeded, and not at all if the job fails.
/// - **A streaming job** writes a folder. Each checkpoint adds a part for every subtask that had
///   records, and the names of the parts sort in that order.
///
/// Missing folders are created. With the `gzip` feature, a path named `*.gz` is compressed.
/// [`Stream::write_lines`](crate::stream::Stream::write_lines) and its like are short for
/// [`Stream::write`](crate::stream::Stream::write) with one of these.
#[derive(Debug)]
pub struct FileSink<F> {
    path: PathBuf,
    format: F,
    /// Keeps other writers away from `begin` to `end`.
    locked: Mutex<Option<(Staging, File)>>,
}

impl<F> FileSink<F> {
    fn new(path: &Path, format: F) -> Self {
        FileSink {
            path: path.to_owned(),
            format,
            locked: Mutex::new(None),
        }
    }

    /// `begin` leaves a folder at the path of a streaming job, and refuses one in a batch job.
    fn writes_parts(&self) -> bool {
        self.path.is_dir()
    }

    fn staging(&self) -> Result<Staging, FileError> {
        if self.writes_parts() {
            Ok(Parts(&self.path).staging())
        } else {
            Ok(SingleFile::at(&self.path)?.staging())
        }
    }
}

impl<T, F: Format<T>> Sink<T> for FileSink<F> {
    type Pending = Pending;

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        piece::check_compression(&self.path)?;
        let parts = begin.has_checkpoints().then_some(Parts(&self.path));
        let staging = match &parts {
            Some(parts) => parts.check_is_folder().map(|()| parts.staging())?,
            None => SingleFile::at(&self.path)?.staging(),
        };
        let lock_file = staging.lock()?;
        let ready = parts.map_or(Ok(()), |parts| parts.rewind(begin.restored_checkpoint()));
        if let Err(error) = ready.and_then(|()| staging.clear()) {
            staging.unlock(lock_file);
            return Err(error.into());
        }
        // Where this fails, only a subtask of another user is affected, and it says so.
        #[cfg(unix)]
        if begin.is_remote() {
            let markers = staging.markers.as_ref().map(|markers| &markers.0);
            for folder in markers.into_iter().chain([&staging.folder]) {
                _ = sharing::admit_writers(folder);
            }
        }
        *lock(&self.locked) = Some((staging, lock_file));
        Ok(())
    }

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<T, Pending = Pending>, BoxError> {
        Ok(Writer::new(&self.format, self.staging()?, subtask))
    }

    fn precommit(&self, pending: Vec<Pending>) -> Result<Vec<Pending>, BoxError> {
        let header = self.format.header_without_records();
        let header = header.map_err(FileError::writing(&self.path))?;
        let whole = SingleFile::at(&self.path)?.join(Piece::from_pending(pending), &header)?;
        Ok(vec![whole.into_pending()])
    }

    fn commit(&self, pending: Vec<Pending>, commit: &Commit) -> Result<(), BoxError> {
        let pieces = Piece::from_pending(pending);
        let occasion = match lock(&self.locked).is_some() {
            true => Occasion::Running,
            false if commit.is_from_savepoint() => Occasion::Savepoint,
            false => Occasion::Resuming,
        };
        Ok(match commit.checkpoint() {
            Some(checkpoint) => Parts(&self.path).publish(&pieces, checkpoint, occasion),
            None => SingleFile::at(&self.path)?.publish(&pieces),
        }?)
    }

    fn discard(&self, pending: Vec<Pending>) {
        if let Ok(staging) = self.staging() {
            for piece in Piece::from_pending(pending) {
                staging.remove(parts::split_origin(&piece.name).1);
            }
        }
    }

    fn output_path(&self) -> Option<&Path> {
        Some(&self.path)
    }

    fn end(&self) {
        if let Some((staging, lock_file)) = lock(&self.locked).take() {
            // What a streaming job leaves may belong to a checkpoint, which the next run commits.
            if staging.markers.is_none() {
                _ = staging.clear();
            }
            staging.unlock(lock_file);
        }
    }
}
