//! Writing files.
//!
//! Each attempt writes pieces into a hidden staging folder. A batch job joins them into one file
//! or arranges them in a folder, and a streaming job moves them into a folder of parts. The steps may
//! run in different processes, so they learn of each other only from the file system.

#[cfg(feature = "csv")]
mod csv;
mod folder_sink;
mod folders;
mod format;
#[cfg(feature = "json")]
mod json;
#[cfg(feature = "json")]
mod json_check;
mod lines;
mod markers;
#[cfg(feature = "gzip")]
mod member;
mod partition;
mod parts;
mod piece;
#[cfg(unix)]
pub(super) mod sharing;
mod single;
mod staged_file;
mod staging;
mod tree;
mod writer;

use std::fs::File;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

pub use self::folder_sink::FolderSink;
#[cfg(feature = "formats")]
pub use self::format::Encoder;
pub use self::format::OutputFormat;
use self::parts::{Layout, Occasion, Parts};
use self::piece::{Pending, Piece};
use self::single::SingleFile;
use self::staging::Staging;
use self::writer::Writer;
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
/// Missing folders are created. With the `gzip` or the `zstd` feature, text is compressed if the path is
/// named `*.gz` or `*.zst`.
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
    /// A sink in a format of your own; see [`OutputFormat`].
    #[cfg(feature = "formats")]
    pub fn new(path: impl AsRef<Path>, format: F) -> Self {
        FileSink::with_format(path, format)
    }

    fn with_format(path: impl AsRef<Path>, format: F) -> Self {
        FileSink {
            path: path.as_ref().to_owned(),
            format,
            locked: Mutex::new(None),
        }
    }

    /// Replaces the format. This lets it offer its options as methods of the sink, in an extension trait.
    #[cfg(feature = "formats")]
    pub fn map_format<G>(self, f: impl FnOnce(F) -> G) -> FileSink<G> {
        FileSink::new(self.path, f(self.format))
    }

    /// `begin` leaves a folder at the path of a streaming job, and refuses one in a batch job.
    fn staging(&self) -> Result<Staging, FileError> {
        if self.path.is_dir() {
            Ok(Parts(&self.path).staging())
        } else {
            Ok(SingleFile::at(&self.path)?.staging())
        }
    }

    /// Checks the format, and locks and empties `staging`. Before that is emptied, `recover` undoes
    /// what an earlier run has done to the output.
    fn begin_in<T>(
        &self,
        staging: Staging,
        begin: &Begin,
        recover: impl FnOnce() -> Result<(), FileError>,
    ) -> Result<(), FileError>
    where
        F: OutputFormat<T>,
    {
        if let Some(compression) = piece::compression(&self.format, &self.path)
            && !compression.is_enabled()
        {
            return Err(compression.disabled(&self.path));
        }
        self.format
            .encoder()
            .map_err(format::unfit)
            .map_err(staging.failure())?;
        if begin.has_checkpoints() {
            Parts(&self.path).check_is_folder()?;
        }
        let lock_file = staging.lock()?;
        if let Err(error) = recover().and_then(|()| staging.clear()) {
            staging.unlock(lock_file);
            return Err(error);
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

    fn publish_parts(
        &self,
        pieces: &[Piece],
        checkpoint: u64,
        commit: &Commit,
    ) -> Result<(), FileError> {
        let occasion = match lock(&self.locked).is_some() {
            true => Occasion::Running,
            false if commit.is_from_savepoint() => Occasion::Savepoint,
            false => Occasion::Resuming,
        };
        Parts(&self.path).publish(pieces, checkpoint, occasion)
    }
}

fn pieces(pending: Vec<Pending>) -> Vec<Piece> {
    let piece = |pending| Piece::from_pending(String::new(), pending);
    pending.into_iter().map(piece).collect()
}

fn discard(staging: &Staging, pieces: &[Piece]) {
    for piece in pieces {
        staging.remove(parts::split_origin(&piece.name).1);
    }
}

impl<T, F: OutputFormat<T>> Sink<T> for FileSink<F> {
    type Pending = Pending;

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        let parts = Parts(&self.path);
        let rewind = || parts.rewind(begin.restored_checkpoint(), Layout::Flat);
        Ok(match begin.has_checkpoints() {
            true => self.begin_in(parts.staging(), begin, rewind),
            false => self.begin_in(SingleFile::at(&self.path)?.staging(), begin, || Ok(())),
        }?)
    }

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<T, Pending = Pending>, BoxError> {
        Ok(Writer::new(&self.format, self.staging()?, subtask.index()))
    }

    fn precommit(&self, pending: Vec<Pending>) -> Result<Vec<Pending>, BoxError> {
        let (file, mut pieces) = (SingleFile::at(&self.path)?, pieces(pending));
        if pieces.is_empty() {
            pieces = Writer::empty(&self.format, file.staging())?;
        }
        Ok(vec![file.join(&self.format, pieces)?.into_pending().1])
    }

    fn commit(&self, pending: Vec<Pending>, commit: &Commit) -> Result<(), BoxError> {
        Ok(match commit.checkpoint() {
            Some(checkpoint) => self.publish_parts(&pieces(pending), checkpoint, commit),
            None => SingleFile::at(&self.path)?.publish(&pieces(pending)),
        }?)
    }

    fn discard(&self, pending: Vec<Pending>) {
        if let Ok(staging) = self.staging() {
            discard(&staging, &pieces(pending));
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
