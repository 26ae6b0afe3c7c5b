//! Opens a file as bytes of text: plain, compressed, or a pipe.

use std::fs::{File, Metadata};
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;

use crate::connector::files::{FileError, FileErrorKind, gzip, is_descriptor};

const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";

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
        } else if gzip::is_named(path) {
            Access::Rewind
        } else {
            Access::Seek
        }
    }
}

/// The text of a file from some offset on.
pub(super) struct Input {
    pub(super) bytes: Box<dyn Read>,
    /// The offset that was asked for, or the one after a byte order mark.
    pub(super) offset: u64,
    /// The offset of the first record.
    pub(super) text_start: u64,
}

impl Input {
    /// Opens a file. Only with [`Access::Seek`] can `offset` be other than 0.
    pub(super) fn open(path: &Path, offset: u64) -> Result<Self, FileError> {
        let mut file = File::open(path).map_err(FileError::reading(path))?;
        if offset == 0 {
            let bytes = if gzip::is_named(path) {
                decompress(path, file)?
            } else {
                Box::new(file)
            };
            return Input::from_start(path, bytes);
        }
        // Every split looks at the start, so that whichever fails first names the true cause.
        let text_start = text_start(path, &read_head(path, &mut file)?)?;
        let offset = file
            .seek(SeekFrom::Start(offset.max(text_start)))
            .map_err(FileError::reading(path))?;
        Ok(Input {
            bytes: Box::new(file),
            offset,
            text_start,
        })
    }

    fn from_start(path: &Path, mut bytes: Box<dyn Read>) -> Result<Self, FileError> {
        let head = read_head(path, &mut bytes)?;
        let text_start = text_start(path, &head)?;
        let mut head = io::Cursor::new(head);
        head.set_position(text_start);
        Ok(Input {
            bytes: Box::new(head.chain(bytes)),
            offset: text_start,
            text_start,
        })
    }
}

fn read_head(path: &Path, bytes: &mut impl Read) -> Result<Vec<u8>, FileError> {
    let mut head = Vec::new();
    bytes
        .take(UTF8_MARK.len() as u64)
        .read_to_end(&mut head)
        .map_err(FileError::reading(path))?;
    Ok(head)
}

/// The length of the byte order mark in `head`, the first bytes of a file.
pub(super) fn text_start(path: &Path, head: &[u8]) -> Result<u64, FileError> {
    let kind = match head {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => FileErrorKind::Utf16,
        [0x1F, 0x8B, ..] => FileErrorKind::Compressed("its name must end in `.gz`"),
        _ if head.starts_with(UTF8_MARK) => return Ok(UTF8_MARK.len() as u64),
        _ => return Ok(0),
    };
    Err(FileError::new(path, kind))
}

#[cfg(feature = "gzip")]
fn decompress(_: &Path, file: File) -> Result<Box<dyn Read>, FileError> {
    Ok(Box::new(flate2::read::MultiGzDecoder::new(file)))
}

#[cfg(not(feature = "gzip"))]
fn decompress(path: &Path, _: File) -> Result<Box<dyn Read>, FileError> {
    Err(gzip::disabled(path))
}
