//! Records as lines of text.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::FileSink;
use super::piece::Output;
use super::writer::{BUFFER_BYTES, Format};
use crate::sink::Ending;
use crate::stream::{Chain, Lend, Lent, Stream};

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Writes each record as `println!` would. See [`FileSink`] for when the output appears.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("squares.txt");
    /// job_graph! { vertex squares = from_iter(1..=3).map(|n| n * n).write_lines(&path); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "1\n4\n9\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn write_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        C: Chain<Item: Display> + 'a,
    {
        self.write(FileSink::lines(path))
    }
}

impl<L: Lend, E> Lent<L, E> {
    /// Writes each record as `println!` would; see [`Stream::write_lines`].
    pub fn write_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        L: Lend<Item: Display> + 'a,
        E: 'a,
    {
        self.map(|record| record.to_string()).write_lines(path)
    }
}

/// One line of text for each record.
#[derive(Debug)]
pub struct LineFormat;

impl FileSink<LineFormat> {
    /// The sink of [`Stream::write_lines`].
    pub fn lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path.as_ref(), LineFormat)
    }
}

impl<T: Display> Format<T> for LineFormat {
    const EXTENSION: &str = "txt";
    type Encoder = BufWriter<Output>;

    fn encoder(&self, output: Output) -> Self::Encoder {
        BufWriter::with_capacity(BUFFER_BYTES, output)
    }

    #[inline]
    fn encode(text: &mut Self::Encoder, record: &T) -> io::Result<()> {
        write!(text, "{record}")?;
        text.write_all(b"\n")
    }
}
