//! Reading files.
//!
//! Paths are listed, and the files cut into spans and grouped into splits. A span is read in chunks
//! of whole records, which a format turns into items. For formats that are not text, a span is a
//! range of records.

#[cfg(feature = "formats")]
mod aliases;
#[cfg(feature = "formats")]
mod bad_record;
mod checksum;
mod chunk_size;
mod chunks;
mod claims;
#[cfg(feature = "csv")]
mod csv;
#[cfg(feature = "json")]
mod duplicate_keys;
mod file_set;
#[cfg(feature = "formats")]
mod file_source;
#[cfg(feature = "formats")]
mod format;
mod framing;
mod input;
#[cfg(feature = "json")]
mod json;
mod line_index;
mod lines;
mod listing;
mod markers;
#[cfg(feature = "gzip")]
mod members;
#[cfg(feature = "formats")]
mod names;
#[cfg(feature = "formats")]
mod outcome;
mod paths;
mod pattern;
mod reader;
mod rotation;
#[cfg(feature = "formats")]
mod shape;
mod signature;
mod splits;
mod stamp;
mod stdin;
mod tail;
mod version;
mod watch;

#[cfg(feature = "formats")]
pub use bad_record::BadRecord;
#[cfg(feature = "csv")]
pub use csv::{Csv, read_csv};
#[cfg(feature = "formats")]
pub use file_source::FileSource;
#[cfg(feature = "formats")]
pub use format::{FormatError, InputFormat};
#[cfg(feature = "json")]
pub use json::{JsonLines, read_json_lines};
pub use lines::{Lines, read_lines};
#[cfg(feature = "formats")]
pub use names::match_columns;
pub use paths::Paths;
pub use stdin::{Stdin, read_stdin};
pub use tail::{Tail, tail_lines};
pub use watch::Watched;

/// The longest line or CSV row.
pub(super) const MAX_RECORD_BYTES: usize = 64 << 20;
