//! Records as JSON Lines.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use super::FileSink;
use super::json_check::Check;
use super::piece::PieceWriter;
use super::writer::{BUFFER_BYTES, Format};

/// One line of JSON for each record.
#[derive(Debug)]
pub struct JsonFormat;

impl FileSink<JsonFormat> {
    /// The sink of [`write_json_lines`](crate::stream::Stream::write_json_lines).
    pub fn json_lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path.as_ref(), JsonFormat)
    }
}

impl<T: Serialize> Format<T> for JsonFormat {
    const EXTENSION: &str = "jsonl";
    type Encoder = BufWriter<PieceWriter>;

    fn encoder(&self, output: PieceWriter) -> Self::Encoder {
        BufWriter::with_capacity(BUFFER_BYTES, output)
    }

    fn encode(text: &mut Self::Encoder, record: &T) -> io::Result<()> {
        record.serialize(Check::default())?;
        serde_json::to_writer(&mut *text, record)?;
        text.write_all(b"\n")
    }
}
