//! Records as JSON Lines.

use std::path::Path;

use serde::Serialize;

use super::FileSink;
use super::format::{Encoder, OutputFormat};
use super::json_check::Check;
use crate::base::BoxError;

/// One line of JSON for each record.
#[derive(Debug)]
pub struct JsonFormat;

impl FileSink<JsonFormat> {
    /// The sink of [`write_json_lines`](crate::stream::Stream::write_json_lines).
    pub fn json_lines(path: impl AsRef<Path>) -> Self {
        FileSink::with_format(path, JsonFormat)
    }
}

impl<T: Serialize> OutputFormat<T> for JsonFormat {
    type Encoder = Self;

    fn extension(&self) -> &str {
        "jsonl"
    }

    fn encoder(&self) -> Result<Self, BoxError> {
        Ok(JsonFormat)
    }
}

impl<T: Serialize> Encoder<T> for JsonFormat {
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), BoxError> {
        record.serialize(Check::default())?;
        serde_json::to_writer(&mut *text, record)?;
        text.push(b'\n');
        Ok(())
    }
}
