//! Reading Parquet: row groups are decoded to Arrow's arrays, and each row of those to a record.

mod bulk;
mod column;
mod int96;
mod misfit;
mod row;
mod scalar;
mod value;

use std::marker::PhantomData;
use std::ops::Range;
use std::panic::{AssertUnwindSafe, catch_unwind};

use jobgraph_engine::BoxError;
use jobgraph_engine::source::{
    FileHandle, FileSource, FormatError, InputFormat, Paths, Reading, match_columns, read,
};
use jobgraph_engine::stream::Stream;
use parquet::arrow::ProjectionMask;
use parquet::arrow::arrow_reader::{
    ArrowReaderMetadata, ArrowReaderOptions, ParquetRecordBatchReader,
    ParquetRecordBatchReaderBuilder,
};
use serde::de::DeserializeOwned;

use self::column::{Column, Fields};
use crate::chunks::Chunks;

/// About how much of a row group is decoded at once. It should stay in the processor's cache.
const BATCH_BYTES: u64 = 1 << 20;
const MAX_BATCH_ROWS: u64 = 2048;

/// The rows of Parquet files, each read into a `T`. Needs the `parquet` feature.
///
/// A struct takes its fields from the columns that it names, matched as in CSV, and no other column is
/// read. Subtasks share a file by its row groups. A row that does not fit fails the job, unless you
/// keep it with `keep_bad_records`. Files are found as for `read_lines`.
///
/// The [module](crate) has an example, and the manual's page on files lists the types.
pub fn read_parquet<T: DeserializeOwned>(
    paths: impl Paths,
) -> Stream<Reading<FileSource<ParquetInput<T>>>> {
    read(FileSource::new(paths, ParquetInput(PhantomData)))
}

/// The format behind [`read_parquet`].
#[derive(Debug)]
pub struct ParquetInput<T>(PhantomData<fn() -> T>);

/// A file's footer, and what `T` needs of it.
#[derive(Clone, Debug)]
pub struct Footer {
    arrow: ArrowReaderMetadata,
    /// The index of each column to read, and what `T` calls it, in the order of `T`.
    columns: Vec<(usize, String)>,
}

/// Why a file cannot be read.
#[derive(Debug, thiserror::Error)]
enum Unreadable {
    #[error("this is no Parquet file, or it is truncated or damaged: {0}")]
    Footer(BoxError),
    #[error("the Parquet file is damaged: {0}")]
    Data(BoxError),
    #[error("this is a summary of other Parquet files, such as `{0}`; read those")]
    Summary(String),
}

/// Calls the Parquet library, which panics on some damaged files.
fn guarded<T, E: Into<BoxError>>(work: impl FnOnce() -> Result<T, E>) -> Result<T, BoxError> {
    let outcome = catch_unwind(AssertUnwindSafe(work)).map_err(|_| "its data is inconsistent")?;
    outcome.map_err(Into::into)
}

impl<T: DeserializeOwned> InputFormat for ParquetInput<T> {
    type Item = T;
    type Metadata = Footer;

    fn metadata(&self, file: FileHandle) -> Result<Footer, BoxError> {
        // Arrow's own schema would add other layouts of the same values, such as dictionaries.
        let options = ArrowReaderOptions::new().with_skip_arrow_metadata(true);
        let load = || int96::in_microseconds(ArrowReaderMetadata::load(&Chunks(file), options)?);
        let arrow = guarded(load).map_err(Unreadable::Footer)?;
        let groups = arrow.metadata().row_groups();
        if groups.iter().any(|group| group.num_rows() < 0) {
            return Err(Unreadable::Footer("a row group has a negative length".into()).into());
        }
        let chunks = groups.iter().flat_map(|group| group.columns());
        if let Some(other) = chunks
            .filter_map(|chunk| chunk.file_path())
            .find(|path| !path.is_empty())
        {
            return Err(Unreadable::Summary(other.to_owned()).into());
        }
        let names = Vec::from_iter(arrow.schema().fields().iter().map(|field| &**field.name()));
        let columns = match match_columns::<T>(&names)? {
            Some(matches) => matches,
            None => names.into_iter().enumerate().collect(),
        };
        let columns = Vec::from_iter(
            columns
                .into_iter()
                .map(|(index, name)| (index, name.to_owned())),
        );
        Ok(Footer { arrow, columns })
    }

    fn blocks(&self, footer: &Footer) -> Vec<u64> {
        let groups = footer.arrow.metadata().row_groups().iter();
        groups.map(|group| group.num_rows() as u64).collect()
    }

    fn open(
        &self,
        file: FileHandle,
        footer: Footer,
        records: Range<u64>,
    ) -> Result<impl Iterator<Item = Result<T, FormatError>>, BoxError> {
        let (mut groups, mut skipped, mut start) = (Vec::new(), 0, 0_u64);
        for (index, rows) in self.blocks(&footer).into_iter().enumerate() {
            let end = start.saturating_add(rows);
            if start < records.end && records.start < end {
                groups.push(index);
                skipped += records.start.saturating_sub(start);
            }
            start = end;
        }
        let Footer { arrow, mut columns } = footer;
        // A batch has its columns in the order of the file.
        let mut roots = Vec::from_iter(columns.iter().map(|(index, _)| *index));
        roots.sort_unstable();
        for (index, _) in &mut columns {
            *index = roots.partition_point(|root| root < index);
        }
        let mask = ProjectionMask::roots(arrow.parquet_schema(), roots);
        let batch_rows = batch_rows(&arrow, &groups, &mask);
        let mut builder = ParquetRecordBatchReaderBuilder::new_with_metadata(Chunks(file), arrow)
            .with_projection(mask)
            .with_row_groups(groups)
            .with_batch_size(batch_rows);
        if skipped > 0 {
            builder = builder.with_offset(skipped as usize);
        }
        Ok(Records {
            batches: guarded(|| builder.build()).map_err(Unreadable::Data)?,
            columns,
            batch: Fields::new(),
            rows: 0..0,
            record: PhantomData,
        })
    }
}

fn batch_rows(arrow: &ArrowReaderMetadata, groups: &[usize], mask: &ProjectionMask) -> usize {
    let fitting = groups.iter().map(|&index| {
        let group = arrow.metadata().row_group(index);
        let read = (0..group.num_columns()).filter(|&leaf| mask.leaf_included(leaf));
        let bytes: f64 = read
            .map(|leaf| group.column(leaf).uncompressed_size() as f64)
            .sum();
        (BATCH_BYTES as f64 * group.num_rows() as f64 / bytes) as u64
    });
    fitting.fold(MAX_BATCH_ROWS, u64::min).max(1) as usize
}

struct Records<T> {
    batches: ParquetRecordBatchReader,
    columns: Vec<(usize, String)>,
    batch: Fields,
    /// What is left of the batch.
    rows: Range<usize>,
    record: PhantomData<T>,
}

impl<T> Records<T> {
    #[inline(never)]
    fn next_batch(&mut self) -> Result<(), BoxError> {
        self.batch.clear();
        let batch = guarded(|| self.batches.next().transpose()).map_err(Unreadable::Data)?;
        if let Some(batch) = batch {
            for (index, name) in &self.columns {
                self.batch
                    .push((name.clone(), Column::new(batch.column(*index))));
            }
            self.rows = 0..batch.num_rows();
        }
        Ok(())
    }
}

impl<T: DeserializeOwned> Iterator for Records<T> {
    type Item = Result<T, FormatError>;

    #[inline(always)]
    fn next(&mut self) -> Option<Self::Item> {
        if self.rows.is_empty()
            && let Err(error) = self.next_batch()
        {
            return Some(Err(FormatError::file(error)));
        }
        Some(row::read(&self.batch, self.rows.next()?))
    }
}
