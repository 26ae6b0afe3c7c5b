//! Files as rows of CSV.

mod columns;
mod decoder;
mod quotes;
mod rows;
mod shape;

use serde::de::DeserializeOwned;

use self::decoder::CsvDecoder;
pub(super) use self::quotes::Quotes;
use self::shape::Shape;
use super::bad_record::{BadRecord, Outcome};
use super::framing::Framing;
use super::paths::Paths;
use super::reader::Files;
use super::splits::Split;
use crate::base::{BoxError, Subtask};
use crate::stream::source::{Reading, Source, SplitHint, SplitReader, read};
use crate::stream::{Bounded, Stream};

/// The rows of CSV files, each read into a `T`. Needs the `csv` feature.
///
/// A struct takes its fields from the columns that the header names, whatever their order, letter
/// case, spaces and punctuation. A tuple takes them by position, and expects no header. Blank rows
/// are skipped. A row that does not fit fails the job, unless you
/// [keep it](Stream::keep_bad_records). Files are found, shared and decompressed as for
/// [`read_lines`](super::read_lines).
///
/// ```
/// use jobgraph::prelude::*;
///
/// #[derive(serde::Deserialize)]
/// struct Sale { item: String, unit_price: u32 }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("sales.csv");
/// std::fs::write(&path, "Unit Price;Item\n3;tea\n40;\"pot; large\"\n")?;
/// let job = job_graph! {
///     vertex dear = read_csv::<Sale>(&path)
///         .delimiter(b';')
///         .filter_map(|sale| (sale.unit_price > 10).then_some(sale.item))
///         .collect();
/// };
/// assert_eq!(job.run()?.dear, ["pot; large"]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub fn read_csv<T: DeserializeOwned>(paths: impl Paths) -> Stream<Reading<Csv<T>>> {
    let shape = Shape::of::<T>();
    let dialect = Dialect {
        delimiter: b',',
        quote: Some(b'"'),
    };
    read(Csv {
        files: Files::new(&paths, Framing::Rows(dialect)),
        options: Options {
            dialect,
            shape,
            has_header: shape.has_names(),
            skip_lines: 0,
            trim: None,
        },
        outcome: |row| row,
    })
}

/// The source behind [`read_csv`]. It reads rows into a `T`, and emits an `R` for each.
#[derive(Debug)]
pub struct Csv<T, R = T> {
    files: Files,
    options: Options,
    outcome: Outcome<T, R>,
}

#[derive(Debug)]
pub(crate) struct Options {
    pub(crate) dialect: Dialect,
    shape: Shape,
    pub(crate) has_header: bool,
    pub(crate) skip_lines: u64,
    pub(crate) trim: Option<bool>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Dialect {
    pub(crate) delimiter: u8,
    pub(crate) quote: Option<u8>,
}

impl<T, R> Csv<T, R> {
    pub(crate) fn with_options(mut self, change: impl FnOnce(&mut Options)) -> Self {
        change(&mut self.options);
        self.files.framing = Framing::Rows(self.options.dialect);
        self
    }
}

impl<T> Csv<T> {
    pub(crate) fn keep_bad_records(self) -> Csv<T, Result<T, BadRecord>> {
        Csv {
            files: self.files,
            options: self.options,
            outcome: Ok,
        }
    }
}

impl<T: DeserializeOwned, R> Source for Csv<T, R> {
    type Item = R;
    type Split = Split;
    type Extent = Bounded;

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        self.files.splits(hint)
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(self.files.reader(split, |span| CsvDecoder::new(self, span)))
    }
}
