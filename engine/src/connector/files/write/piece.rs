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

/// A file that is being written. Compressed, it is one gzip member, and members can be joined as they are.
pub enum Output {
    Plain(File),
    #[cfg(feature = "gzip")]
    Compressed(Box<flate2::write::GzEncoder<File>>),
}

impl Output {
    /// Writes a header to `file`, for the path `output`. Also returns where the records will start.
    pub(super) fn start(mut file: File, output: &Path, header: &[u8]) -> io::Result<(Self, u64)> {
        if !header.is_empty() {
            let mut member = Output::member(file, output);
            member.write_all(header)?;
            file = member.finish()?;
        }
        let start = file.stream_position()?;
        Ok((Output::member(file, output), start))
    }

    fn member(file: File, output: &Path) -> Self {
        match gzip::is_named(output) {
            #[cfg(feature = "gzip")]
            true => {
                let encoder = flate2::write::GzEncoder::new(file, Default::default());
                Output::Compressed(Box::new(encoder))
            }
            _ => Output::Plain(file),
        }
    }

    pub(super) fn finish(self) -> io::Result<File> {
        match self {
            Output::Plain(file) => Ok(file),
            #[cfg(feature = "gzip")]
            Output::Compressed(encoder) => encoder.finish(),
        }
    }
}

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        match self {
            Output::Plain(file) => file.write(bytes),
            #[cfg(feature = "gzip")]
            Output::Compressed(encoder) => encoder.write(bytes),
        }
    }

    /// Nothing reads the file before [`finish`](Output::finish).
    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
