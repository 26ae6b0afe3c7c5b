//! Records as JSON Lines.

use std::io::{self, BufWriter, Write};
use std::path::Path;

use serde::Serialize;

use super::FileSink;
use super::piece::Output;
use super::writer::{BUFFER_BYTES, Format};
use crate::sink::Ending;
use crate::stream::{Chain, Stream};

impl<C: Chain, D, E> Stream<C, D, E> {
    /// Writes each record as a line of JSON. See [`FileSink`] for when the output appears.
    /// Needs the `json` feature.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("pairs.jsonl");
    /// job_graph! { vertex pairs = from_iter([("a", 1)]).write_json_lines(&path); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "[\"a\",1]\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn write_json_lines<'a>(self, path: impl AsRef<Path>) -> Ending<'a, ()>
    where
        C: Chain<Item: Serialize> + 'a,
    {
        self.write(FileSink::json_lines(path))
    }
}

/// One line of JSON for each record.
#[derive(Debug)]
pub struct JsonFormat;

impl FileSink<JsonFormat> {
    /// The sink of [`Stream::write_json_lines`].
    pub fn json_lines(path: impl AsRef<Path>) -> Self {
        FileSink::new(path.as_ref(), JsonFormat)
    }
}

impl<T: Serialize> Format<T> for JsonFormat {
    const EXTENSION: &str = "jsonl";
    type Encoder = BufWriter<Output>;

    fn encoder(&self, output: Output) -> Self::Encoder {
        BufWriter::with_capacity(BUFFER_BYTES, output)
    }

    fn encode(text: &mut Self::Encoder, record: &T) -> io::Result<()> {
        serde_json::to_writer(&mut *text, record)?;
        text.write_all(b"\n")
    }
}
