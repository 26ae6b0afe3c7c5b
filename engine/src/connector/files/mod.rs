//! Sources and sinks of files. The `source` and `sink` modules export them.

mod compression;
mod error;
mod handle;
#[cfg(feature = "csv")]
mod quoting;
mod read;
mod write;

use std::path::Path;

pub use error::{FileError, FileErrorKind};
#[cfg(feature = "formats")]
pub use handle::FileHandle;
pub use read::*;
#[cfg(all(unix, feature = "remote"))]
pub(crate) use write::sharing::admit_writers;
#[cfg(feature = "formats")]
pub use write::{Encoder, OutputFormat};
pub use write::{FileSink, FolderSink};

/// Whether the path names something that the process has open. That may look like a file, but it
/// cannot be replaced, and on some systems all who open it share one offset.
fn is_descriptor(path: &Path) -> bool {
    let roots = ["/dev/stdin", "/dev/stdout", "/dev/stderr", "/dev/fd"];
    roots.iter().any(|root| path.starts_with(root))
}
