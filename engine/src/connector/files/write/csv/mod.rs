//! Records as CSV.

mod cells;
mod layout;
mod row;

use std::io;
use std::path::Path;

use serde::Serialize;

use self::cells::Unfit;
use self::layout::Layout;
use self::row::Row;
use super::format::{Encoder, OutputFormat};
use super::{FileSink, FolderSink};
use crate::base::BoxError;
use crate::connector::files::quoting::check_delimiter;

/// One row of CSV for each record.
#[derive(Clone, Debug)]
pub struct CsvFormat {
    delimiter: u8,
    has_header: bool,
    columns: Option<Vec<String>>,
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
            columns: None,
        };
        FileSink::new(path, format)
    }

    /// What separates the fields. The default is `b','`.
    pub fn delimiter(mut self, delimiter: u8) -> Self {
        self.format.delimiter = delimiter;
        self
    }

    /// Whether structs, maps and named columns get a header. The default is `true`.
    pub fn header(mut self, has_header: bool) -> Self {
        self.format.has_header = has_header;
        self
    }

    /// Names the columns. Then even tuples get a header, and so does a batch job's output without
    /// records. The field of a struct or a map goes into the column of its name, which stays
    /// empty if `skip_serializing_if` leaves a struct's field out.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    /// use jobgraph::sink::FileSink;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("stock.csv");
    /// let sink = FileSink::csv(&path).columns(["item", "count"]);
    /// job_graph! { vertex stock = from_iter([("tea", 0)]).filter(|row| row.1 > 0).write(sink); }.run()?;
    /// assert_eq!(std::fs::read_to_string(&path)?, "item,count\n");
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn columns(mut self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        self.format.columns = Some(names.into_iter().map(Into::into).collect());
        self
    }
}

impl<T> FolderSink<'_, T, CsvFormat> {
    /// See [`FileSink::delimiter`].
    pub fn delimiter(self, delimiter: u8) -> Self {
        self.map_format(|format| CsvFormat {
            delimiter,
            ..format
        })
    }

    /// See [`FileSink::header`].
    pub fn header(self, has_header: bool) -> Self {
        self.map_format(|format| CsvFormat {
            has_header,
            ..format
        })
    }

    /// See [`FileSink::columns`].
    pub fn columns(self, names: impl IntoIterator<Item: Into<String>>) -> Self {
        let columns = Some(names.into_iter().map(Into::into).collect());
        self.map_format(|format| CsvFormat { columns, ..format })
    }
}

impl CsvFormat {
    fn row(&self) -> Row {
        Row {
            fills_gaps: self.columns.is_some(),
            ..Row::default()
        }
    }

    fn header_for(&self, first: &Row) -> Result<Vec<u8>, BoxError> {
        check_delimiter(self.delimiter, Some(b'"')).map_err(|reason| Unfit(reason.to_owned()))?;
        let mut text = Vec::new();
        if let Some(header) = Layout::new(self, first)?.header {
            header.write(self.delimiter, &mut text)?;
        }
        Ok(text)
    }
}

impl<T: Serialize> OutputFormat<T> for CsvFormat {
    type Encoder = CsvEncoder;

    fn extension(&self) -> &str {
        "csv"
    }

    fn header(&self, first: Option<&T>) -> Result<Vec<u8>, BoxError> {
        match (first, &self.columns) {
            (Some(first), _) => {
                let mut row = self.row();
                row.fill(first)?;
                self.header_for(&row)
            }
            (None, Some(_)) => self.header_for(&Row::default()),
            // `Serialize` tells the names of a type only with a value.
            (None, None) => Ok(Vec::new()),
        }
    }

    fn encoder(&self) -> Result<CsvEncoder, BoxError> {
        Ok(CsvEncoder {
            format: self.clone(),
            layout: None,
            row: self.row(),
        })
    }
}

pub struct CsvEncoder {
    format: CsvFormat,
    /// Set by the first record.
    layout: Option<Layout>,
    row: Row,
}

impl<T: Serialize> Encoder<T> for CsvEncoder {
    fn encode(&mut self, record: &T, text: &mut Vec<u8>) -> Result<(), BoxError> {
        self.row.fill(record)?;
        Ok(self.write_row(text)?)
    }
}

impl CsvEncoder {
    fn write_row(&mut self, text: &mut Vec<u8>) -> io::Result<()> {
        let (row, delimiter) = (&mut self.row, self.format.delimiter);
        let layout = match &mut self.layout {
            Some(layout) => layout,
            none => none.insert(Layout::new(&self.format, row)?),
        };
        layout.check(&self.format, row)?;
        layout.arrange(row)?;
        row.keep_if_blank();
        if let Some(header) = &layout.header {
            row.set_apart(header, delimiter)?;
        }
        row.write(delimiter, text)
    }
}

impl From<Unfit> for io::Error {
    fn from(unfit: Unfit) -> Self {
        io::Error::new(io::ErrorKind::InvalidData, unfit)
    }
}
