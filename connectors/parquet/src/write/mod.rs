//! Writing Parquet: the record's type gives the columns, and records are gathered into row groups.

mod encoder;
mod join;
mod schema;

use std::collections::BTreeMap;
use std::io::{self, Write};
use std::path::Path;
use std::sync::OnceLock;

use jobgraph_engine::BoxError;
use jobgraph_engine::sink::{Ending, FileHandle, FileSink, FolderSink, OutputFormat};
use jobgraph_engine::stream::{Chain, Stream};
use parquet::basic;
use parquet::file::properties::{EnabledStatistics, WriterProperties};
use serde::Serialize;
use serde::de::DeserializeOwned;

use self::encoder::ParquetEncoder;
use self::schema::{Columns, Unfit};

/// Adds `write_parquet` to streams. It is in the prelude.
pub trait WriteParquet<'a>: sealed::IsStream {
    /// Writes each record as a row of Parquet. Needs the `parquet` feature.
    ///
    /// The columns come from the type's `Deserialize`, so even a file without rows has them, and a type
    /// that Parquet cannot hold fails the job before it starts. See [`FileSink`] for when the output
    /// appears, [`ParquetOptions`] for options, and the [module](crate) for an example.
    fn write_parquet(self, path: impl AsRef<Path>) -> Ending<'a, ()>;
}

impl<'a, C, D, E> WriteParquet<'a> for Stream<C, D, E>
where
    C: Chain<Item: Serialize + DeserializeOwned> + 'a,
{
    fn write_parquet(self, path: impl AsRef<Path>) -> Ending<'a, ()> {
        self.write(FileSink::parquet(path))
    }
}

/// Adds `FileSink::parquet`. It is in the prelude.
pub trait NewParquetSink: sealed::Sealed {
    /// The sink of [`write_parquet`](WriteParquet::write_parquet).
    fn parquet(path: impl AsRef<Path>) -> Self;
}

impl NewParquetSink for FileSink<ParquetOutput> {
    fn parquet(path: impl AsRef<Path>) -> Self {
        let format = ParquetOutput {
            compression: Compression::Snappy,
            column_types: BTreeMap::new(),
            columns: OnceLock::new(),
        };
        FileSink::new(path, format)
    }
}

/// Adds Parquet's options to [`FileSink`] and [`FolderSink`]. It is in the prelude.
///
/// ```
/// use jobgraph::parquet::{ColumnType, Compression};
/// use jobgraph::prelude::*;
/// use jobgraph::sink::FileSink;
///
/// #[derive(Clone, serde::Serialize, serde::Deserialize)]
/// struct Click { at: i64 }
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("clicks.parquet");
/// let sink = FileSink::parquet(&path)
///     .compression(Compression::Zstd)
///     .column_type("at", ColumnType::Timestamp);
/// job_graph! { vertex clicks = from_iter([Click { at: 1_500 }]).write(sink); }.run()?;
///
/// let job = job_graph! { vertex times = read_parquet::<String>(&path).collect(); };
/// assert_eq!(job.run()?.times, ["1970-01-01T00:00:01.500Z"]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub trait ParquetOptions: sealed::Sealed {
    /// How the columns are compressed. The default is [`Compression::Snappy`].
    fn compression(self, compression: Compression) -> Self {
        self.map_output(|output| ParquetOutput {
            compression,
            ..output
        })
    }

    /// Gives a field a type that serde has no word for. Name a nested one as in `order.placed`.
    fn column_type(self, field: impl Into<String>, column_type: ColumnType) -> Self {
        self.map_output(|mut output| {
            output.column_types.insert(field.into(), column_type);
            output
        })
    }
}

impl ParquetOptions for FileSink<ParquetOutput> {}
impl<T> ParquetOptions for FolderSink<'_, T, ParquetOutput> {}

mod sealed {
    use super::{FileSink, FolderSink, ParquetOutput};

    pub trait IsStream {}

    impl<C, D, E> IsStream for super::Stream<C, D, E> {}

    pub trait Sealed: Sized {
        fn map_output(self, f: impl FnOnce(ParquetOutput) -> ParquetOutput) -> Self;
    }

    impl Sealed for FileSink<ParquetOutput> {
        fn map_output(self, f: impl FnOnce(ParquetOutput) -> ParquetOutput) -> Self {
            self.map_format(f)
        }
    }

    impl<T> Sealed for FolderSink<'_, T, ParquetOutput> {
        fn map_output(self, f: impl FnOnce(ParquetOutput) -> ParquetOutput) -> Self {
            self.map_format(f)
        }
    }
}

/// How the columns of a Parquet file are compressed.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Compression {
    /// Not at all.
    None,
    /// Fast, and every reader has it.
    Snappy,
    /// Smaller than Snappy, and nearly as fast.
    Zstd,
    /// As small as zstd, but slow.
    Gzip,
    /// The fastest to read. This is Parquet's `LZ4_RAW`.
    Lz4,
    /// Small and slow.
    Brotli,
}

/// A type of column for times.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum ColumnType {
    /// From text such as `2026-01-31`.
    Date,
    /// A point in time, from milliseconds since 1970 in an `i64`, or from text such as
    /// `2026-01-31T12:00:00Z`, to the microsecond.
    Timestamp,
    /// The same without a time zone, as in `2026-01-31T12:00:00`.
    LocalTimestamp,
}

/// The format behind [`write_parquet`](WriteParquet::write_parquet): one row for each record.
#[derive(Debug)]
pub struct ParquetOutput {
    compression: Compression,
    column_types: BTreeMap<String, ColumnType>,
    /// A sink has one type of record, and may write thousands of files.
    columns: OnceLock<Result<Columns, Unfit>>,
}

impl ParquetOutput {
    fn properties(&self) -> WriterProperties {
        let compression = match self.compression {
            Compression::None => basic::Compression::UNCOMPRESSED,
            Compression::Snappy => basic::Compression::SNAPPY,
            Compression::Zstd => basic::Compression::ZSTD(Default::default()),
            Compression::Gzip => basic::Compression::GZIP(Default::default()),
            Compression::Lz4 => basic::Compression::LZ4_RAW,
            Compression::Brotli => basic::Compression::BROTLI(Default::default()),
        };
        // Indexes of pages would stay in memory until the file ends, and a join would drop them.
        WriterProperties::builder()
            .set_compression(compression)
            .set_statistics_enabled(EnabledStatistics::Chunk)
            .set_offset_index_disabled(true)
            .build()
    }
}

impl<T: Serialize + DeserializeOwned> OutputFormat<T> for ParquetOutput {
    type Encoder = ParquetEncoder;

    fn extension(&self) -> &str {
        "parquet"
    }

    fn encoder(&self) -> Result<ParquetEncoder, BoxError> {
        let columns = self
            .columns
            .get_or_init(|| Columns::of::<T>(&self.column_types));
        Ok(ParquetEncoder::new(columns.clone()?, self.properties())?)
    }

    fn has_footer(&self) -> bool {
        true
    }

    fn join(
        &self,
        files: impl Iterator<Item = io::Result<FileHandle>>,
        out: impl Write + Send,
    ) -> Result<(), BoxError> {
        join::join(files, out, self.properties())
    }
}
