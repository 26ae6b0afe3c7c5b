//! Records as lines of text.

use std::fmt::Display;
use std::io::{self, Write};
use std::path::Path;

use super::FileSink;
use super::format::{Encoder, OutputFormat};

/// One line of text for each record.
#[derive(Debug)]
pub struct LineFormat;

impl FileSink<LineFormat> {
    /// The sink of [`write_lines`](crate::stream::Stream::write_lines).
    pub fn lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path, LineFormat)
    }
}

impl<T: Display> OutputFormat<T> for LineFormat {
    const EXTENSION: &str = "txt";
    type Encoder = Self;

    fn encoder(&self) -> io::Result<Self> {
        Ok(LineFormat)
    }
}

impl<T: Display> Encoder<T> for LineFormat {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> io::Result<()> {
        write!(text, "{record}")?;
        text.push(b'\n');
        Ok(())
    }
}
