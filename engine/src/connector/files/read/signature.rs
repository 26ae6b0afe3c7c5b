//! What the first bytes of a file say about it.

use std::path::Path;

use crate::connector::files::compression::Compression;
use crate::connector::files::{FileError, FileErrorKind};

pub(super) const UTF8_MARK: &[u8] = b"\xEF\xBB\xBF";
/// Enough for every signature.
pub(super) const HEAD_BYTES: u64 = 265;

const ZSTD: &str = "a zstd file";
const PARQUET: &str = "a Parquet file";

/// Formats that are no text, each with the offset and the bytes by which it shows.
const FORMATS: [(&str, usize, &[u8]); 14] = [
    ("a bzip2 file", 4, b"1AY&SY"),
    ("a bzip2 file", 4, b"\x17\x72\x45\x38\x50\x90"),
    ("an xz file", 0, b"\xFD7zXZ\0"),
    ("a zip archive or an Excel workbook", 0, b"PK\x03\x04"),
    ("a zip archive", 0, b"PK\x05\x06"),
    (ZSTD, 0, b"\x28\xB5\x2F\xFD"),
    ("an lz4 file", 0, b"\x04\x22\x4D\x18"),
    ("a 7z archive", 0, b"7z\xBC\xAF\x27\x1C"),
    ("a `compress` file", 0, b"\x1F\x9D"),
    ("a tar archive", 257, b"ustar\0"),
    ("a tar archive", 257, b"ustar  \0"),
    (
        "an Excel workbook or another Office file",
        0,
        b"\xD0\xCF\x11\xE0",
    ),
    (PARQUET, 0, b"PAR1\x15"),
    ("an Avro file", 0, b"Obj\x01"),
];

/// The length of the byte order mark in `head`, the first bytes of a file.
pub(super) fn text_start(path: &Path, head: &[u8]) -> Result<u64, FileError> {
    refuse_other_formats(path, head)?;
    let kind = match head {
        [0xFF, 0xFE, ..] | [0xFE, 0xFF, ..] => FileErrorKind::Utf16,
        [0x1F, 0x8B, ..] => FileErrorKind::Compressed("its name must end in `.gz`"),
        _ if head.starts_with(UTF8_MARK) => return Ok(UTF8_MARK.len() as u64),
        _ => return Ok(0),
    };
    Err(FileError::new(path, kind))
}

/// Refuses a file that shows another format than it is named for.
pub(super) fn check_compressed(
    path: &Path,
    named: Compression,
    head: &[u8],
) -> Result<(), FileError> {
    match (named, head) {
        (Compression::Gzip, [0x1F, 0x8B, ..])
        | (Compression::Zstd, [0x28, 0xB5, 0x2F, 0xFD, ..]) => Ok(()),
        (_, [0x1F, 0x8B, ..]) => text_start(path, head).map(drop),
        _ => refuse_other_formats(path, head),
    }
}

fn refuse_other_formats(path: &Path, head: &[u8]) -> Result<(), FileError> {
    for (format, offset, signature) in FORMATS {
        if head.get(offset..offset + signature.len()) == Some(signature) {
            let error = FileError::new(path, FileErrorKind::NotText(format));
            return Err(match format {
                ZSTD if Compression::Zstd.is_enabled() => error.advise("or name it `*.zst`"),
                ZSTD => error.advise("or turn on the `zstd` feature of `jobgraph`"),
                PARQUET => error.advise("or read it with `read_parquet`"),
                _ => error,
            });
        }
    }
    Ok(())
}
