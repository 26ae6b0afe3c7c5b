//! Records as lines of text.

use std::fmt::Display;
use std::io::Write;
use std::path::Path;

use super::FileSink;
use super::format::{Encoder, OutputFormat};
use crate::base::BoxError;

/// One line of text for each record.
#[derive(Debug)]
pub struct LineFormat;

impl FileSink<LineFormat> {
    /// The sink of [`write_lines`](crate::stream::Stream::write_lines).
    pub fn lines(path: impl AsRef<Path>) -> Self {
        FileSink::with_format(path, LineFormat)
    }
}

impl<T: Display> OutputFormat<T> for LineFormat {
    type Encoder = Self;

    fn extension(&self) -> &str {
        "txt"
    }

    fn encoder(&self) -> Result<Self, BoxError> {
        Ok(LineFormat)
    }
}

impl<T: Display> Encoder<T> for LineFormat {
    #[inline]
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), BoxError> {
        write!(text, "{record}")?;
        text.push(b'\n');
        Ok(())
    }
}
