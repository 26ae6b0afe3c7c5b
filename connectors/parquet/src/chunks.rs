//! A file as the Parquet library reads it.

use std::io::{BufReader, Read, Seek, SeekFrom};

use bytes::Bytes;
use jobgraph_engine::source::FileHandle;
use parquet::errors::{ParquetError, Result};
use parquet::file::reader::{ChunkReader, Length};

pub(crate) struct Chunks(pub(crate) FileHandle);

impl Chunks {
    fn at(&self, start: u64) -> Result<FileHandle> {
        let mut file = self.0.clone();
        file.seek(SeekFrom::Start(start))?;
        Ok(file)
    }
}

impl Length for Chunks {
    fn len(&self) -> u64 {
        self.0.size()
    }
}

impl ChunkReader for Chunks {
    type T = BufReader<FileHandle>;

    fn get_read(&self, start: u64) -> Result<Self::T> {
        self.at(start).map(BufReader::new)
    }

    fn get_bytes(&self, start: u64, length: usize) -> Result<Bytes> {
        // A damaged length must not be allocated.
        if length as u64 > self.len().saturating_sub(start) {
            return Err(ParquetError::EOF(format!(
                "no {length} bytes follow offset {start}"
            )));
        }
        let mut bytes = vec![0; length];
        self.at(start)?.read_exact(&mut bytes)?;
        Ok(bytes.into())
    }
}
