//! The traits of a format that a [`FileSink`](super::FileSink) can write.

use std::fs::File;
use std::io;

/// How records of type `T` become the bytes of a file. A [`FileSink`](super::FileSink) does the rest:
/// staging, commits, partitions and the limit on open files.
///
/// ```
/// use std::io;
///
/// use jobgraph::prelude::*;
/// use jobgraph::sink::{Encoder, FileSink, OutputFormat};
///
/// struct BigEndian;
///
/// impl OutputFormat<u16> for BigEndian {
///     const EXTENSION: &str = "bin";
///     type Encoder = Self;
///
///     fn encoder(&self) -> io::Result<Self> {
///         Ok(BigEndian)
///     }
/// }
///
/// impl Encoder<u16> for BigEndian {
///     fn encode(&mut self, number: &u16, out: &mut Vec<u8>) -> io::Result<()> {
///         out.extend(number.to_be_bytes());
///         Ok(())
///     }
/// }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("numbers.bin");
/// job_graph! { vertex numbers = from_iter([1, 256]).write(FileSink::new(&path, BigEndian)); }.run()?;
/// assert_eq!(std::fs::read(&path)?, [0, 1, 1, 0]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub trait OutputFormat<T>: Send + Sync {
    /// Ends the names of parts.
    const EXTENSION: &str;

    /// `None` if the records of one file can follow those of another as they are. The sink then joins
    /// files itself, and compresses them if the path asks for that. A format with a footer has a function.
    const JOIN: Option<Join<Self>> = None;

    /// Writes one file.
    type Encoder: Encoder<T>;

    /// The bytes before the first record, which a joined file has only once.
    fn header(&self, first: Option<&T>) -> io::Result<Vec<u8>> {
        _ = first;
        Ok(Vec::new())
    }

    /// Starts a file. It is also called before the job starts, so that an error comes early.
    fn encoder(&self) -> io::Result<Self::Encoder>;
}

/// Writes the records of two or more files of the format `F`, in order, to an empty one. Each of them
/// should be closed before the next is taken.
pub type Join<F> = fn(&F, &mut dyn Iterator<Item = io::Result<File>>, &mut File) -> io::Result<()>;

/// Encodes the records of one file. Its methods append to `out`, which the sink empties at any time.
pub trait Encoder<T>: Sized {
    /// Takes one record.
    fn encode(&mut self, record: &T, out: &mut Vec<u8>) -> io::Result<()>;

    /// About how much memory [`flush`](Self::flush) would free.
    fn buffered_bytes(&self) -> usize {
        0
    }

    /// Gives up the records that it holds, because the sink is short of memory. More may follow.
    fn flush(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        _ = out;
        Ok(())
    }

    /// Ends the file.
    fn finish(mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.flush(out)
    }
}
