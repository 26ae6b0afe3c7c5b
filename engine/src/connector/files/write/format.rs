//! The traits of a format that a [`FileSink`](super::FileSink) can write.

use std::io::{self, Write};

use crate::base::BoxError;
use crate::connector::files::handle::FileHandle;

/// How records of type `T` become the bytes of a file. A [`FileSink`](super::FileSink) does the rest:
/// staging, commits, partitions and the limit on open files. Needs the `formats` feature.
///
/// ```
/// use jobgraph::BoxError;
/// use jobgraph::prelude::*;
/// use jobgraph::sink::{Encoder, FileSink, OutputFormat};
///
/// struct BigEndian;
///
/// impl OutputFormat<u16> for BigEndian {
///     type Encoder = Self;
///
///     fn extension(&self) -> &str {
///         "bin"
///     }
///
///     fn encoder(&self) -> Result<Self, BoxError> {
///         Ok(BigEndian)
///     }
/// }
///
/// impl Encoder<u16> for BigEndian {
///     fn encode(&mut self, number: &u16, out: &mut Vec<u8>) -> Result<(), BoxError> {
///         out.extend(number.to_be_bytes());
///         Ok(())
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("numbers.bin");
/// job_graph! { vertex numbers = from_iter([1, 256]).write(FileSink::new(&path, BigEndian)); }.run()?;
/// assert_eq!(std::fs::read(&path)?, [0, 1, 1, 0]);
/// # Ok::<(), BoxError>(())
/// ```
pub trait OutputFormat<T>: Send + Sync {
    /// Writes one file.
    type Encoder: Encoder<T>;

    /// Ends the names of parts, as `csv` does.
    fn extension(&self) -> &str;

    /// Starts a file. It is also called before the job starts, so that an error comes early.
    fn encoder(&self) -> Result<Self::Encoder, BoxError>;

    /// The bytes before the first record of each file.
    fn header(&self, first: Option<&T>) -> Result<Vec<u8>, BoxError> {
        _ = first;
        Ok(Vec::new())
    }

    /// Whether a file ends in a way that no records can follow. Such files are never compressed as a
    /// whole, and only [`join`](Self::join) makes one of several. Otherwise the sink appends the
    /// records of each to the first.
    fn has_footer(&self) -> bool {
        false
    }

    /// Writes the records of two or more files with footers, in order, as one. All of them are whole,
    /// with their headers. Drop each before taking the next, so that few are open.
    fn join(
        &self,
        files: impl Iterator<Item = io::Result<FileHandle>>,
        out: impl Write + Send,
    ) -> Result<(), BoxError> {
        _ = (files, out);
        Err("this format cannot join the files of several subtasks; use `.in_parts()`".into())
    }
}

/// Encodes the records of one file. Its methods append to `out`, which the sink empties at any time.
pub trait Encoder<T>: Sized {
    /// Takes one record.
    fn encode(&mut self, record: &T, out: &mut Vec<u8>) -> Result<(), BoxError>;

    /// About how much memory [`flush`](Self::flush) would free.
    fn buffered_bytes(&self) -> usize {
        0
    }

    /// About how much memory only [`finish`](Self::finish) would free. When a subtask's partitions
    /// hold too much of it, the sink ends some of their parts and starts others.
    fn footer_bytes(&self) -> usize {
        0
    }

    /// Gives up the records that it holds, because the sink is short of memory. More may follow.
    fn flush(&mut self, out: &mut Vec<u8>) -> Result<(), BoxError> {
        _ = out;
        Ok(())
    }

    /// Ends the file.
    fn finish(mut self, out: &mut Vec<u8>) -> Result<(), BoxError> {
        self.flush(out)
    }
}

/// A format's error as the cause of a failed write.
#[cold]
pub(super) fn unfit(error: BoxError) -> io::Error {
    match error.downcast() {
        Ok(error) => *error,
        Err(error) => io::Error::new(io::ErrorKind::InvalidData, error),
    }
}
