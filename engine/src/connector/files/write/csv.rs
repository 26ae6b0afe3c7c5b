//! Records as CSV.

use std::io;
use std::path::Path;

use serde::Serialize;

use super::FileSink;
use super::piece::Output;
use super::writer::{BUFFER_BYTES, Encoder, Format};

/// One row of CSV for each record.
#[derive(Debug)]
pub struct CsvFormat {
    delimiter: u8,
    has_header: bool,
}

impl FileSink<CsvFormat> {
    /// The sink of [`write_csv`](crate::stream::Stream::write_csv).
    ///
    /// ```
    /// use jobgraph::prelude::*;
    /// use jobgraph::sink::FileSink;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("pairs.tsv");
    /// let sink = FileSink::csv(&path).delimiter(b'\t');
    /// job_graph! { vertex pairs = from_iter([("a", 1)]).write(sink); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "a\t1\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn csv(path: impl AsRef<Path>) -> Self {
        let format = CsvFormat {
            delimiter: b',',
            has_header: true,
        };
        FileSink::new(path.as_ref(), format)
    }

    /// What separates the fields. The default is `b','`.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.format.delimiter = delimiter;
        self
    }

    /// Whether structs get a header. The default is `true`.
    pub fn header(mut self, has_header: bool) -> Self {
        self.format.has_header = has_header;
        self
    }
}

impl CsvFormat {
    fn writer<W: io::Write>(&self, has_header: bool, output: W) -> csv::Writer<W> {
        csv::WriterBuilder::new()
            .delimiter(self.delimiter)
            .has_headers(has_header)
            .buffer_capacity(BUFFER_BYTES)
            .from_writer(output)
    }

    fn text_of(&self, has_header: bool, record: &impl Serialize) -> io::Result<Vec<u8>> {
        let mut writer = self.writer(has_header, Vec::new());
        writer.serialize(record).map_err(into_io)?;
        writer.into_inner().map_err(|error| error.into_error())
    }
}

impl<T: Serialize> Format<T> for CsvFormat {
    const EXTENSION: &str = "csv";
    type Encoder = csv::Writer<Output>;

    /// The `csv` crate writes a header only together with a record.
    fn header(&self, first: &T) -> io::Result<Vec<u8>> {
        let mut text = self.text_of(self.has_header, first)?;
        text.truncate(text.len().saturating_sub(self.text_of(false, first)?.len()));
        Ok(text)
    }

    fn encoder(&self, output: Output) -> Self::Encoder {
        self.writer(false, output)
    }

    fn encode(writer: &mut Self::Encoder, record: &T) -> io::Result<()> {
        writer.serialize(record).map_err(into_io)
    }
}

impl Encoder for csv::Writer<Output> {
    fn into_output(self) -> io::Result<Output> {
        self.into_inner().map_err(|error| error.into_error())
    }
}

/// Keeps the kind of a system error, such as a full disk.
fn into_io(error: csv::Error) -> io::Error {
    let message = error.to_string();
    match error.into_kind() {
        csv::ErrorKind::Io(error) => error,
        csv::ErrorKind::Serialize(reason) => io::Error::new(io::ErrorKind::InvalidData, reason),
        _ => io::Error::new(io::ErrorKind::InvalidData, message),
    }
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_keeps_its_kind() {
        let full = std::path::PathBuf::from("/dev/full");
        let format = FileSink::csv("").format;
        let mut writer = format.writer(false, Output::Plain(full.into()));
        let error = CsvFormat::encode(&mut writer, &"x".repeat(2 * BUFFER_BYTES)).unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }
}
