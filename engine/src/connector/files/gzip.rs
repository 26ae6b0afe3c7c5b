//! Which files are compressed.

use std::path::Path;

use super::{FileError, FileErrorKind};

pub(super) fn is_named(path: &Path) -> bool {
    path.extension()
        .is_some_and(|extension| extension.eq_ignore_ascii_case("gz"))
}

pub(super) fn disabled(path: &Path) -> FileError {
    let advice = "turn on the `gzip` feature of `jobgraph`";
    FileError::new(path, FileErrorKind::Compressed(advice))
}
