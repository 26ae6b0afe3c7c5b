//! Records as lines of text.

use std::fmt::Display;
use std::io::{self, BufWriter, Write};
use std::path::Path;

use super::FileSink;
use super::piece::PieceWriter;
use super::writer::{BUFFER_BYTES, Format};

/// One line of text for each record.
#[derive(Debug)]
pub struct LineFormat;

impl FileSink<LineFormat> {
    /// The sink of [`write_lines`](crate::stream::Stream::write_lines).
    pub fn lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path.as_ref(), LineFormat)
    }
}

impl<T: Display> Format<T> for LineFormat {
    const EXTENSION: &str = "txt";
    type Encoder = BufWriter<PieceWriter>;

    fn encoder(&self, output: PieceWriter) -> Self::Encoder {
        BufWriter::with_capacity(BUFFER_BYTES, output)
    }

    #[inline]
    fn encode(text: &mut Self::Encoder, record: &T) -> io::Result<()> {
        write!(text, "{record}")?;
        text.write_all(b"\n")
    }
}
