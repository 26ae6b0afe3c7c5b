//! One staged file.

use std::io::{self, Seek, Write};
use std::path::Path;

use super::staged_file::StagedFile as File;
use crate::connector::files::{FileError, gzip};

/// A finished file in the staging folder.
#[derive(Debug)]
pub(super) struct Piece {
    pub(super) name: String,
    /// The text before the first record.
    pub(super) header: Vec<u8>,
    /// Where in the file the records start and end.
    pub(super) records: (u64, u64),
}

/// A piece as it is sent and stored.
pub(super) type Pending = (String, Vec<u8>, (u64, u64));

impl Piece {
    pub(super) fn from_pending(pending: Vec<Pending>) -> Vec<Piece> {
        let piece = |(name, header, records)| Piece {
            name,
            header,
            records,
        };
        pending.into_iter().map(piece).collect()
    }

    pub(super) fn into_pending(self) -> Pending {
        (self.name, self.header, self.records)
    }
}

pub(super) fn check_compression(output: &Path) -> Result<(), FileError> {
    if gzip::is_named(output) && !cfg!(feature = "gzip") {
        return Err(gzip::disabled(output));
    }
    Ok(())
}

/// Adds the rest of `records` to the piece `whole`. Returns by how much that has grown.
pub(super) fn append(
    whole: &mut std::fs::File,
    records: &mut std::fs::File,
    output: &Path,
) -> io::Result<u64> {
    match gzip::is_named(output) {
        #[cfg(feature = "gzip")]
        true => super::member::append(whole, records),
        _ => io::copy(records, whole),
    }
}

/// A file that is being written.
pub enum PieceWriter {
    Plain(File),
    #[cfg(feature = "gzip")]
    Compressed(Box<super::member::Member<File>>),
}

impl PieceWriter {
    /// Writes a header to `file`, for the path `output`. Also returns where the records will start.
    pub(super) fn start(mut file: File, output: &Path, header: &[u8]) -> io::Result<(Self, u64)> {
        match gzip::is_named(output) {
            #[cfg(feature = "gzip")]
            true => {
                let mut member = super::member::Member::start(file, header)?;
                let start = member.file.stream_position()?;
                Ok((PieceWriter::Compressed(Box::new(member)), start))
            }
            _ => {
                file.write_all(header)?;
                let start = file.stream_position()?;
                Ok((PieceWriter::Plain(file), start))
            }
        }
    }

    pub(super) fn finish(self) -> io::Result<File> {
        match self {
            PieceWriter::Plain(file) => Ok(file),
            #[cfg(feature = "gzip")]
            PieceWriter::Compressed(member) => member.finish(),
        }
    }
}

impl Write for PieceWriter {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            PieceWriter::Plain(file) => file.write(bytes),
            #[cfg(feature = "gzip")]
            PieceWriter::Compressed(member) => {
                member.write(bytes, flate2::FlushCompress::None)?;
                Ok(bytes.len())
            }
        }
    }

    /// Nothing reads the file before [`finish`](PieceWriter::finish).
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
