//! The options of the built-in sources, as methods of their streams.

use std::time::Duration;

use super::*;
use crate::stream::source::Reading;
use crate::stream::{Lent, Stream, Unbounded, Unkeyed};

impl<F> Stream<Reading<Generator<F>>> {
    /// Declares that the iterators of [`generate`] may never end. While an iterator waits for an item,
    /// its subtask can neither flush nor take a checkpoint: for such input, use a [`channel()`].
    pub fn unbounded(self) -> Stream<Reading<Generator<F, Unbounded>>, Unkeyed, Unbounded> {
        self.with_source(Generator::unbounded)
    }
}

impl Lent<Lines> {
    /// Makes [`read_lines`] replace bytes that are not UTF-8 with `�`, where it would fail.
    pub fn lossy(self) -> Self {
        self.map_source(|mut lines| {
            lines.decoder.is_lossy = true;
            lines
        })
    }

    /// Makes the stream unbounded: the paths are listed again at this interval, and each new file is
    /// read once, also across restores. It comes after the source's other options.
    ///
    /// A file must be complete when it gets its name, so write it under one that starts with `.`, and
    /// rename it. If a file changes its length after it was found, the job fails.
    ///
    /// ```
    /// use std::time::Duration;
    ///
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let inbox = folder.path();
    /// std::fs::write(inbox.join("monday.txt"), "rain\n")?;
    /// let job = job_graph! { vertex first = read_lines(inbox).watch(Duration::from_secs(1)).take(1).collect(); };
    /// assert_eq!(job.run()?.first, ["rain"]);
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn watch(self, interval: Duration) -> Lent<Watched<Lines>, Unbounded> {
        self.map_source(|lines| Watched::new(lines, interval))
    }
}

impl Lent<Stdin> {
    /// Makes [`read_stdin`] replace bytes that are not UTF-8 with `�`, where it would fail.
    pub fn lossy(self) -> Self {
        self.map_source(|mut stdin| {
            stdin.decoder.is_lossy = true;
            stdin
        })
    }
}

impl Lent<Tail, Unbounded> {
    /// Makes [`tail_lines`] replace bytes that are not UTF-8 with `�`, where it would fail.
    pub fn lossy(self) -> Self {
        self.map_source(|mut tail| {
            tail.decoder.is_lossy = true;
            tail
        })
    }

    /// Makes [`tail_lines`] go on from the start of the next file that is there when the one that it
    /// was reading is gone, where it would fail. It logs a warning then. All other state is kept.
    pub fn skip_lost_lines(self) -> Self {
        self.map_source(|mut tail| {
            tail.skips_lost_lines = true;
            tail
        })
    }
}

#[cfg(feature = "formats")]
impl<F: InputFormat> Stream<Reading<FileSource<F>>> {
    /// Makes a [`FileSource`], such as `read_parquet`, emit an `Err` for a record that does not fit,
    /// where it would fail; see [`BadRecord`].
    #[allow(
        clippy::type_complexity,
        reason = "an alias would hide the records' type"
    )]
    pub fn keep_bad_records(self) -> Stream<Reading<FileSource<F, Result<F::Item, BadRecord>>>> {
        self.with_source(FileSource::keep_bad_records)
    }
}

#[cfg(feature = "json")]
impl<T> Stream<Reading<JsonLines<T>>> {
    /// Makes [`read_json_lines`] emit an `Err` for a line that does not fit, where it would fail;
    /// see [`BadRecord`].
    pub fn keep_bad_records(self) -> Stream<Reading<JsonLines<T, Result<T, BadRecord>>>> {
        self.with_source(JsonLines::keep_bad_records)
    }
}

/// The options of [`read_csv`].
#[cfg(feature = "csv")]
impl<T, R> Stream<Reading<Csv<T, R>>> {
    /// What separates the fields. The default is `b','`.
    pub fn delimiter(self, delimiter: u8) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.dialect.delimiter = delimiter))
    }

    /// What encloses a field that holds delimiters or line breaks. The default is `b'"'`. With
    /// `None`, quotes are text like any other.
    pub fn quote(self, quote: impl Into<Option<u8>>) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.dialect.quote = quote.into()))
    }

    /// What makes the next quote, or itself, plain text inside quotes. By default only a second quote
    /// does that. Spark writes a backslash.
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// # let folder = tempfile::tempdir()?;
    /// # let path = folder.path().join("items.csv");
    /// std::fs::write(&path, r#"1,"Lamp \"XL\"""#)?;
    /// let job = job_graph! { vertex items = read_csv::<(u32, String)>(&path).escape(b'\\').collect(); };
    /// assert_eq!(job.run()?.items[0].1, r#"Lamp "XL""#);
    /// # Ok::<(), jobgraph::BoxError>(())
    /// ```
    pub fn escape(self, escape: impl Into<Option<u8>>) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.dialect.escape = escape.into()))
    }

    /// Whether each file starts with a header. The default is `true` for structs and maps, and
    /// `false` for other types. Without one, a struct takes its fields in order.
    pub fn header(self, has_header: bool) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.has_header = Some(has_header)))
    }

    /// Passes over the first lines of each file, such as a title above the header. They may hold
    /// any bytes, and a quote means nothing in them.
    pub fn skip_lines(self, lines: u64) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.dialect.skip_lines = lines))
    }

    /// Whether to remove white space around fields, but never inside their quotes. By default that is
    /// done in files whose header has some, as in `id, name`.
    pub fn trim(self, trim: bool) -> Self {
        self.with_source(|csv| csv.with_options(|options| options.dialect.trim = Some(trim)))
    }
}

#[cfg(feature = "csv")]
impl<T> Stream<Reading<Csv<T>>> {
    /// Makes [`read_csv`] emit an `Err` for a row that does not fit, where it would fail; see
    /// [`BadRecord`]. A header that does not fit still fails the job.
    pub fn keep_bad_records(self) -> Stream<Reading<Csv<T, Result<T, BadRecord>>>> {
        self.with_source(Csv::keep_bad_records)
    }
}

/// The stream of a source of files after `watch`.
#[cfg(feature = "formats")]
type Watching<S> = Stream<Reading<Watched<S>>, Unkeyed, Unbounded>;

#[cfg(feature = "csv")]
impl<T, R> Stream<Reading<Csv<T, R>>> {
    /// Goes on to read the files that appear later; see [`Lent::watch`].
    pub fn watch(self, interval: Duration) -> Watching<Csv<T, R>> {
        self.with_source(|files| Watched::new(files, interval))
    }
}

#[cfg(feature = "json")]
impl<T, R> Stream<Reading<JsonLines<T, R>>> {
    /// Goes on to read the files that appear later; see [`Lent::watch`].
    pub fn watch(self, interval: Duration) -> Watching<JsonLines<T, R>> {
        self.with_source(|files| Watched::new(files, interval))
    }
}

#[cfg(feature = "formats")]
impl<F: InputFormat, R> Stream<Reading<FileSource<F, R>>> {
    /// Goes on to read the files that appear later; see [`Lent::watch`].
    pub fn watch(self, interval: Duration) -> Watching<FileSource<F, R>> {
        self.with_source(|files| Watched::new(files, interval))
    }
}
