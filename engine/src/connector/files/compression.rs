//! Which files are compressed.

use std::io;
use std::path::Path;

use super::{FileError, FileErrorKind};

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(super) enum Compression {
    Gzip,
    Zstd,
}

impl Compression {
    /// The one that the path is named for.
    pub(super) fn of(path: &Path) -> Option<Self> {
        let extension = path.extension()?;
        let is_named = |it: &Self| extension.eq_ignore_ascii_case(it.extension());
        [Self::Gzip, Self::Zstd].into_iter().find(is_named)
    }

    pub(super) fn extension(self) -> &'static str {
        match self {
            Self::Gzip => "gz",
            Self::Zstd => "zst",
        }
    }

    pub(super) fn is_enabled(self) -> bool {
        match self {
            Self::Gzip => cfg!(feature = "gzip"),
            Self::Zstd => cfg!(feature = "zstd"),
        }
    }

    /// The error if it is not enabled.
    pub(super) fn disabled(self, path: &Path) -> FileError {
        let kind = match self {
            Self::Gzip => FileErrorKind::Compressed("turn on the `gzip` feature of `jobgraph`"),
            Self::Zstd => FileErrorKind::Write(io::Error::new(
                io::ErrorKind::Unsupported,
                "this is a zstd file; turn on the `zstd` feature of `jobgraph`",
            )),
        };
        FileError::new(path, kind)
    }
}
