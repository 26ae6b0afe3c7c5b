//! Opens a file as bytes of text: plain, compressed, or a pipe.

use std::fs::{File, Metadata};
use std::io::{BufReader, Cursor, Read, Seek, SeekFrom};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::signature::{HEAD_BYTES, check_compressed, text_start};
use super::version::{OpenVersion, Version};
use crate::connector::files::compression::Compression;
use crate::connector::files::{FileError, is_descriptor};

/// A file to read.
#[derive(Clone, Debug)]
pub(super) struct InputFile {
    pub(super) path: PathBuf,
    /// Pipes and tailed files have none. A split of a version 1 savepoint gets one when it is opened.
    pub(super) version: Option<Version>,
}

/// How the text of a file can be reached.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Access {
    /// From any offset.
    Seek,
    /// From the start only.
    Rewind,
    /// From the start, and once.
    Pipe,
}

impl Access {
    pub(super) fn of(path: &Path, metadata: &Metadata) -> Self {
        if is_descriptor(path) || !metadata.is_file() {
            Access::Pipe
        } else if Compression::of(path).is_some() {
            Access::Rewind
        } else {
            Access::Seek
        }
    }
}

/// The text of a file from some offset on.
pub(super) struct FileInput {
    bytes: Box<dyn Read>,
    version: Option<OpenVersion>,
    /// The offset that was asked for, or the one after a byte order mark.
    pub(super) offset: u64,
    /// The offset of the first record.
    pub(super) text_start: u64,
}

impl FileInput {
    /// Opens a file. Only with [`Access::Seek`] can `offset` be other than 0.
    pub(super) fn open(file: &InputFile, offset: u64) -> Result<Self, FileError> {
        let (path, failure) = (&*file.path, FileError::reading(&file.path));
        let version = file.version.map(|version| version.open(path)).transpose()?;
        let mut handle = match &version {
            Some(version) => version.file.clone(),
            None => Arc::new(File::open(path).map_err(&failure)?),
        };
        // What has been appended is no part of the version.
        let length = match file.version.map(|version| version.length) {
            // Files such as those in `/proc` have text, but claim a length of zero.
            Some(0) if handle.metadata().map_err(&failure)?.len() == 0 => u64::MAX,
            length => length.unwrap_or(u64::MAX),
        };
        let mut bytes: Box<dyn Read> = Box::new(handle.clone().take(length));
        if let Some(compression) = Compression::of(path) {
            bytes = decompress(path, compression, bytes)?;
        }
        // Every split looks at the start, so that whichever fails first names the true cause.
        let mut head = read_head(path, &mut bytes)?;
        let text_start = text_start(path, head.get_ref())?;
        let start = offset.max(text_start);
        if offset == 0 {
            head.set_position(start);
            bytes = Box::new(head.chain(bytes));
        } else {
            handle.seek(SeekFrom::Start(start)).map_err(&failure)?;
            bytes = Box::new(handle.take(length.saturating_sub(start)));
        }
        Ok(FileInput {
            bytes,
            version,
            offset: start,
            text_start,
        })
    }

    /// Appends up to `limit` bytes, all of the file's version, and returns how many.
    pub(super) fn read(
        &mut self,
        path: &Path,
        limit: u64,
        text: &mut Vec<u8>,
    ) -> Result<usize, FileError> {
        // This reads into spare capacity, which a file need not have zeroed first.
        text.reserve(limit as usize);
        let read = (&mut self.bytes).take(limit).read_to_end(text);
        // A change comes first, since it also makes compressed data look damaged.
        if let Some(version) = &mut self.version {
            version.check(path)?;
        }
        read.map_err(FileError::reading(path))
    }
}

fn read_head(path: &Path, bytes: &mut impl Read) -> Result<Cursor<Vec<u8>>, FileError> {
    let mut head = Vec::with_capacity(HEAD_BYTES as usize);
    let read = bytes.take(HEAD_BYTES).read_to_end(&mut head);
    read.map_err(FileError::reading(path))?;
    Ok(Cursor::new(head))
}

fn decompress(
    path: &Path,
    compression: Compression,
    mut bytes: Box<dyn Read>,
) -> Result<Box<dyn Read>, FileError> {
    let head = read_head(path, &mut bytes)?;
    check_compressed(path, compression, head.get_ref())?;
    match (
        compression,
        BufReader::with_capacity(32 << 10, head.chain(bytes)),
    ) {
        #[cfg(feature = "gzip")]
        (Compression::Gzip, bytes) => Ok(Box::new(super::members::Members::new(bytes))),
        #[cfg(feature = "zstd")]
        (Compression::Zstd, bytes) => {
            let frames = zstd::Decoder::with_buffer(bytes).map_err(FileError::reading(path))?;
            Ok(Box::new(frames))
        }
        // The first bytes then tell whether it is text.
        #[cfg(not(feature = "zstd"))]
        (Compression::Zstd, bytes) => Ok(Box::new(bytes)),
        #[cfg(not(feature = "gzip"))]
        (Compression::Gzip, _) => Err(compression.disabled(path)),
    }
}
