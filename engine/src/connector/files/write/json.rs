//! Records as JSON Lines.

use std::io;
use std::path::Path;

use serde::Serialize;

use super::FileSink;
use super::format::{Encoder, OutputFormat};
use super::json_check::Check;

/// One line of JSON for each record.
#[derive(Debug)]
pub struct JsonFormat;

impl FileSink<JsonFormat> {
    /// The sink of [`write_json_lines`](crate::stream::Stream::write_json_lines).
    pub fn json_lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path, JsonFormat)
    }
}

impl<T: Serialize> OutputFormat<T> for JsonFormat {
    const EXTENSION: &str = "jsonl";
    type Encoder = Self;

    fn encoder(&self) -> io::Result<Self> {
        Ok(JsonFormat)
    }
}

impl<T: Serialize> Encoder<T> for JsonFormat {
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> io::Result<()> {
        record.serialize(Check::default())?;
        serde_json::to_writer(&mut *text, record)?;
        text.push(b'\n');
        Ok(())
    }
}
