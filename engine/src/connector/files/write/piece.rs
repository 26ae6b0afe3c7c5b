//! One staged file.

use std::fs::File;
use std::io::{self, Seek, Write};
use std::path::Path;

use super::format::{Encoder, OutputFormat, unfit};
use super::staged_file::StagedFile;
use crate::connector::files::compression::Compression;

/// A finished file in the staging folder.
#[derive(Debug)]
pub(super) struct Piece {
    pub(super) name: String,
    /// The folder that it is for, below the output. Empty unless that is partitioned.
    pub(super) partition: String,
    /// The text before the first record.
    pub(super) header: Vec<u8>,
    /// Where in the file the records start and end.
    pub(super) records: (u64, u64),
}

/// A piece as it is sent and stored, without its partition.
pub(super) type Pending = (String, Vec<u8>, (u64, u64));

impl Piece {
    pub(super) fn from_pending(partition: String, (name, header, records): Pending) -> Self {
        Piece {
            name,
            partition,
            header,
            records,
        }
    }

    pub(super) fn into_pending(self) -> (String, Pending) {
        (self.partition, (self.name, self.header, self.records))
    }

    /// Opens the file, which may have come over a network file system, if it is complete.
    pub(super) fn open(&self, staging: &Path, may_write: bool) -> io::Result<File> {
        let path = staging.join(&self.name);
        let file = File::options().read(true).write(may_write).open(path)?;
        if file.metadata()?.len() != self.records.1 {
            return Err(io::Error::other("a subtask's output is incomplete"));
        }
        Ok(file)
    }
}

/// How the sink compresses the files of a format for the path `output`.
pub(super) fn compression<T>(format: &impl OutputFormat<T>, output: &Path) -> Option<Compression> {
    Compression::of(output).filter(|_| !format.has_footer())
}

/// Adds the rest of `records` to the piece `whole`. Returns by how much that has grown.
pub(super) fn append(whole: &mut File, records: &mut File, output: &Path) -> io::Result<u64> {
    match Compression::of(output) {
        #[cfg(feature = "gzip")]
        Some(Compression::Gzip) => super::member::append(whole, records),
        _ => io::copy(records, whole),
    }
}

/// A piece that is being written.
pub(super) struct OpenPiece<E> {
    piece: Piece,
    encoder: E,
    /// Encoded, but not yet written.
    block: Vec<u8>,
    output: BlockWriter,
}

impl<E> OpenPiece<E> {
    pub(super) fn start<T, F: OutputFormat<T, Encoder = E>>(
        format: &F,
        first: Option<&T>,
        mut piece: Piece,
        staging: &Path,
        compression: Option<Compression>,
    ) -> io::Result<Self> {
        piece.header = format.header(first).map_err(unfit)?;
        let encoder = format.encoder().map_err(unfit)?;
        let file = StagedFile::create(staging.join(&piece.name))?;
        let mut output = BlockWriter::start(file, compression)?;
        output.write(&piece.header)?;
        piece.records.0 = output.file.stream_position()?;
        Ok(OpenPiece {
            piece,
            encoder,
            block: Vec::new(),
            output,
        })
    }

    #[inline]
    pub(super) fn write<T>(&mut self, record: &T) -> io::Result<()>
    where
        E: Encoder<T>,
    {
        self.encoder
            .encode(record, &mut self.block)
            .map_err(unfit)?;
        if self.block.len() >= self.output.block_bytes {
            self.output.write(&self.block)?;
            self.block.clear();
        }
        Ok(())
    }

    /// About how much memory `flush` would free.
    #[inline]
    pub(super) fn buffered_bytes<T>(&self) -> usize
    where
        E: Encoder<T>,
    {
        self.block.capacity() + self.encoder.buffered_bytes()
    }

    /// About how much memory only `finish` would free.
    #[inline]
    pub(super) fn footer_bytes<T>(&self) -> usize
    where
        E: Encoder<T>,
    {
        self.encoder.footer_bytes()
    }

    pub(super) fn bytes_written(&self) -> u64 {
        self.output.file.position()
    }

    pub(super) fn partition(&self) -> &str {
        &self.piece.partition
    }

    pub(super) fn flush<T>(&mut self) -> io::Result<()>
    where
        E: Encoder<T>,
    {
        self.encoder.flush(&mut self.block).map_err(unfit)?;
        self.output.write(&std::mem::take(&mut self.block))
    }

    pub(super) fn finish<T>(mut self) -> io::Result<(Piece, StagedFile)>
    where
        E: Encoder<T>,
    {
        self.encoder.finish(&mut self.block).map_err(unfit)?;
        self.output.write(&self.block)?;
        let mut file = self.output.finish()?;
        self.piece.records.1 = file.stream_position()?;
        Ok((self.piece, file))
    }
}

/// Compresses each block apart, so that a file costs no memory between two blocks.
struct BlockWriter {
    file: StagedFile,
    /// Larger than the window of the compression, so that little is lost at the seams.
    block_bytes: usize,
    codec: Codec,
}

enum Codec {
    Plain,
    #[cfg(feature = "gzip")]
    Gzip(super::member::Member),
    #[cfg(feature = "zstd")]
    Zstd,
}

impl BlockWriter {
    #[allow(unused_mut, reason = "only gzip writes here")]
    fn start(mut file: StagedFile, compression: Option<Compression>) -> io::Result<Self> {
        let (codec, block_bytes) = match compression {
            #[cfg(feature = "gzip")]
            Some(Compression::Gzip) => {
                let member = super::member::Member::start(&mut file)?;
                (Codec::Gzip(member), 480 << 10)
            }
            #[cfg(feature = "zstd")]
            Some(Compression::Zstd) => (Codec::Zstd, 2000 << 10),
            _ => (Codec::Plain, 60 << 10),
        };
        Ok(BlockWriter {
            file,
            block_bytes,
            codec,
        })
    }

    fn write(&mut self, block: &[u8]) -> io::Result<()> {
        match &mut self.codec {
            _ if block.is_empty() => Ok(()),
            Codec::Plain => self.file.write_all(block),
            #[cfg(feature = "gzip")]
            Codec::Gzip(member) => member.write(block, &mut self.file),
            #[cfg(feature = "zstd")]
            Codec::Zstd => self.file.write_all(&zstd_frame(block)?),
        }
    }

    #[allow(unused_mut, reason = "only compressed files have an end to write")]
    fn finish(mut self) -> io::Result<StagedFile> {
        match self.codec {
            Codec::Plain => {}
            #[cfg(feature = "gzip")]
            Codec::Gzip(member) => member.finish(&mut self.file)?,
            // A file needs a frame even without text.
            #[cfg(feature = "zstd")]
            Codec::Zstd if self.file.stream_position()? == 0 => {
                self.file.write_all(&zstd_frame(&[])?)?
            }
            #[cfg(feature = "zstd")]
            Codec::Zstd => {}
        }
        Ok(self.file)
    }
}

#[cfg(feature = "zstd")]
fn zstd_frame(text: &[u8]) -> io::Result<Vec<u8>> {
    let mut compressor = zstd::bulk::Compressor::new(zstd::DEFAULT_COMPRESSION_LEVEL)?;
    compressor.include_checksum(true)?;
    compressor.compress(text)
}

#[cfg(all(test, target_os = "linux"))]
mod tests {
    use super::*;

    #[test]
    fn a_full_disk_keeps_its_kind() {
        let full = std::path::PathBuf::from("/dev/full");
        let mut output = BlockWriter::start(full.into(), None).unwrap();
        let error = output.write(b"text").unwrap_err();
        assert_eq!(error.kind(), io::ErrorKind::StorageFull);
    }
}
