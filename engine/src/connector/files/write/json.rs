//! Records as JSON Lines.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;
use serde_json::Serializer;
use serde_json::ser::Formatter;

use super::FileSink;
use super::finite::Finite;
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
        let mut has_null = false;
        record.serialize(&mut Serializer::with_formatter(
            &mut *text,
            NullWatch(&mut has_null),
        ))?;
        if has_null {
            record.serialize(Finite)?;
        }
        text.write_all(b"\n")
    }
}

/// Notes a `null`. Only a record that has one needs to be searched for NaN.
struct NullWatch<'w>(&'w mut bool);

impl Formatter for NullWatch<'_> {
    fn write_null<W: Write + ?Sized>(&mut self, text: &mut W) -> io::Result<()> {
        *self.0 = true;
        text.write_all(b"null")
    }
}
