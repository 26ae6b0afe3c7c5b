//! Gathers the records of one file into row groups.

use std::io;

use arrow_array::RecordBatch;
use jobgraph_engine::BoxError;
use jobgraph_engine::sink::Encoder;
use parquet::arrow::ArrowWriter;
use parquet::arrow::arrow_writer::ArrowWriterOptions;
use parquet::file::properties::WriterProperties;
use serde::Serialize;
use serde_arrow::ArrayBuilder;

use super::schema::Columns;

/// A row group ends at either limit. Readers share a file by its row groups.
const GROUP_ROWS: usize = 128 << 10;
const GROUP_BYTES: usize = 24 << 20;
/// Only a finished batch tells its size. Batches start small, and grow up to either limit.
const BATCH_ROWS: usize = 4 << 10;
const BATCH_BYTES: usize = 1 << 20;
/// About what the writer keeps of each column of each row group, until the file ends.
const CHUNK_FOOTER_BYTES: usize = 1 << 10;

/// It encodes a row group all at once, since Parquet's writer holds much memory for an unfinished one.
pub struct ParquetEncoder {
    columns: Columns,
    writer: ArrowWriter<Vec<u8>>,
    builder: ArrayBuilder,
    /// How many rows the builder has, and how many it takes.
    rows: usize,
    batch_rows: usize,
    /// As in the last batch.
    row_bytes: usize,
    group: Vec<RecordBatch>,
    group_rows: usize,
    group_bytes: usize,
}

fn invalid(error: serde_arrow::Error) -> io::Error {
    io::Error::new(io::ErrorKind::InvalidData, error.to_string())
}

impl ParquetEncoder {
    pub(super) fn new(columns: Columns, properties: WriterProperties) -> io::Result<Self> {
        let options = ArrowWriterOptions::new()
            .with_properties(properties)
            .with_skip_arrow_metadata(true);
        Ok(ParquetEncoder {
            writer: ArrowWriter::try_new_with_options(Vec::new(), columns.schema.clone(), options)?,
            builder: ArrayBuilder::from_arrow(columns.schema.fields()).map_err(invalid)?,
            columns,
            rows: 0,
            batch_rows: 1,
            row_bytes: 0,
            group: Vec::new(),
            group_rows: 0,
            group_bytes: 0,
        })
    }

    fn end_batch(&mut self) -> io::Result<()> {
        if self.rows == 0 {
            return Ok(());
        }
        let batch = self.builder.to_record_batch().map_err(invalid)?;
        let (rows, bytes) = (
            std::mem::take(&mut self.rows),
            batch.get_array_memory_size(),
        );
        self.group.push(batch);
        self.group_rows += rows;
        self.group_bytes += bytes;
        self.row_bytes = bytes.div_ceil(rows).max(1);
        self.batch_rows =
            (BATCH_BYTES / self.row_bytes).clamp(1, BATCH_ROWS.min(8 * self.batch_rows));
        Ok(())
    }

    fn end_group(&mut self, out: &mut Vec<u8>) -> io::Result<()> {
        self.end_batch()?;
        (self.group_rows, self.group_bytes) = (0, 0);
        (self.group.drain(..)).try_for_each(|batch| self.writer.write(&batch))?;
        self.writer.flush()?;
        self.writer.sync()?;
        out.extend(std::mem::take(self.writer.inner_mut()));
        Ok(())
    }
}

impl<T: Serialize> Encoder<T> for ParquetEncoder {
    fn encode(&mut self, record: &T, out: &mut Vec<u8>) -> Result<(), BoxError> {
        if self.columns.is_one_value {
            self.push(&(record,))
        } else {
            self.push(record)
        }?;
        if self.rows >= self.batch_rows {
            self.end_batch()?;
            if self.group_rows >= GROUP_ROWS || self.group_bytes >= GROUP_BYTES {
                self.end_group(out)?;
            }
        }
        Ok(())
    }

    fn buffered_bytes(&self) -> usize {
        self.group_bytes + self.rows * self.row_bytes
    }

    fn footer_bytes(&self) -> usize {
        let groups = self.writer.flushed_row_groups();
        groups.first().map_or(0, |first| {
            groups.len() * first.num_columns() * CHUNK_FOOTER_BYTES
        })
    }

    fn flush(&mut self, out: &mut Vec<u8>) -> Result<(), BoxError> {
        Ok(self.end_group(out)?)
    }

    fn finish(mut self, out: &mut Vec<u8>) -> Result<(), BoxError> {
        self.end_group(out)?;
        out.extend(self.writer.into_inner()?);
        Ok(())
    }
}

impl ParquetEncoder {
    fn push(&mut self, row: &impl Serialize) -> io::Result<()> {
        if self.rows == 0 {
            self.columns.check_has_fields_of(row)?;
        }
        self.rows += 1;
        self.builder.push(row).map_err(invalid)
    }
}
