//! Files as rows of CSV.

mod columns;
mod cuts;
mod decoder;
mod dialect;
mod digits;
mod header;
mod index;
mod projection;
mod quotes;
mod record;
mod rows;
mod table;
mod value;

use serde::de::DeserializeOwned;

pub(super) use self::cuts::RowStarts;
use self::decoder::CsvDecoder;
pub(super) use self::dialect::Dialect;
pub(super) use self::quotes::Quotes;
use self::rows::Field;
use super::aliases;
use super::bad_record::BadRecord;
use super::framing::Framing;
use super::outcome::Outcome;
use super::paths::Paths;
use super::reader::Files;
use super::shape::Shape;
use super::splits::Split;
use crate::base::{BoxError, Subtask};
use crate::connector::files::quoting::{check_delimiter, looks_typed, needs_quotes};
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
    let dialect = Dialect::default();
    read(Csv {
        files: Files::new(&paths, Framing::Rows(dialect)),
        options: Options {
            dialect,
            shape: Shape::of::<T>(),
            leading_fields: aliases::leading_fields::<T>(),
            has_header: None,
        },
        outcome: Outcome::FAIL,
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
    /// The names of each field of the struct that the type starts with.
    leading_fields: Vec<Vec<&'static str>>,
    /// Without a choice, the type decides.
    pub(crate) has_header: Option<bool>,
}

impl Options {
    fn has_header(&self, first_row: &[Field<'_>]) -> bool {
        self.has_header.unwrap_or(match self.shape {
            Shape::Struct(_) | Shape::Flattened | Shape::Map => true,
            // The sink gives a header to whatever starts with a struct.
            Shape::List | Shape::Other => {
                let start = || first_row.iter().take(self.leading_fields.len());
                let is_named = |names: &Vec<_>| start().any(|it| names.contains(&&*it.text));
                !self.leading_fields.is_empty() && self.leading_fields.iter().all(is_named)
            }
        })
    }

    /// Whether a field is quoted although nothing in it calls for that.
    fn quotes_freely(&self, fields: &[Field<'_>]) -> bool {
        let (delimiter, quote) = (self.dialect.delimiter, self.dialect.quote.unwrap_or(b'"'));
        let has_reason = |text: &str| {
            text.is_empty()
                || text != text.trim()
                || needs_quotes(text.as_bytes(), delimiter, quote)
                || looks_typed(text)
        };
        fields
            .iter()
            .any(|field| field.is_quoted && !has_reason(&field.text))
    }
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
            outcome: Outcome::KEEP,
        }
    }
}

impl<T: DeserializeOwned, R> Source for Csv<T, R> {
    type Item = R;
    type Split = Split;
    type Extent = Bounded;

    fn identity(&self) -> Option<String> {
        self.files.identity()
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        check_delimiter(self.options.dialect.delimiter, self.options.dialect.quote)?;
        self.files.splits(hint)
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(self.files.reader(split, |span| CsvDecoder::new(self, span)))
    }
}
