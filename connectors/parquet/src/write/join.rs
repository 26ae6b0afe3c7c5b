//! Joins Parquet files without decoding them.

use std::io::{self, Write};

use jobgraph_engine::BoxError;
use jobgraph_engine::source::FileHandle;
use parquet::column::writer::ColumnCloseResult;
use parquet::file::metadata::ParquetMetaDataReader;
use parquet::file::properties::WriterProperties;
use parquet::file::writer::SerializedFileWriter;

use crate::chunks::Chunks;

/// Copies the row groups of `files`, which all have the same columns.
pub(super) fn join(
    files: impl Iterator<Item = io::Result<FileHandle>>,
    whole: impl Write + Send,
    properties: WriterProperties,
) -> Result<(), BoxError> {
    let with_footer = |file: io::Result<FileHandle>| {
        let file = Chunks(file?);
        io::Result::Ok((ParquetMetaDataReader::new().parse_and_finish(&file)?, file))
    };
    let mut files = files.map(with_footer);
    let Some(first) = files.next().transpose()? else {
        return Ok(());
    };
    let schema = first.0.file_metadata().schema_descr().root_schema_ptr();
    let mut writer = SerializedFileWriter::new(whole, schema, properties.into())?;
    for next in std::iter::once(Ok(first)).chain(files) {
        let (footer, file) = next?;
        for group in footer.row_groups() {
            let mut copy = writer.next_row_group()?;
            for column in group.columns() {
                let written = ColumnCloseResult {
                    bytes_written: column.compressed_size() as u64,
                    rows_written: group.num_rows() as u64,
                    metadata: column.clone(),
                    bloom_filter: None,
                    column_index: None,
                    offset_index: None,
                };
                copy.append_column(&file, written)?;
            }
            copy.close()?;
        }
    }
    writer.close()?;
    Ok(())
}
