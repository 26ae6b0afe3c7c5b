//! Files as lines of text.

use memchr::memchr_iter;

use super::chunks::Chunk;
use super::framing::Framing;
use super::paths::Paths;
use super::reader::{Decode, Files};
use super::splits::Split;
use crate::base::{BoxError, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::source::{LendingSource, Source, SplitHint, SplitReader, lend};
use crate::stream::{Bounded, Emitter, Lent};

/// The lines of UTF-8 files, lent as `&str` without their `\n` or `\r\n`.
///
/// `paths` are files, folders or patterns; see [`Paths`]. Subtasks share large files, and one
/// subtask alone reads everything in order. A byte order mark is dropped. A line may take 64 MiB.
/// With the `gzip` or the `zstd` feature, files named `*.gz` or `*.zst` are decompressed.
///
/// ```
/// use jobgraph::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// # let path = folder.path().join("app.log");
/// std::fs::write(&path, "INFO up\nERROR disk full\nINFO down\n")?;
/// let job = job_graph! {
///     vertex errors = read_lines(&path).filter(|line| line.starts_with("ERROR")).collect();
/// };
/// assert_eq!(job.run()?.errors, ["ERROR disk full"]);
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
pub fn read_lines(paths: impl Paths) -> Lent<Lines> {
    lend(Lines {
        files: Files::new(&paths, Framing::Lines),
        decoder: TextDecoder::default(),
    })
}

/// The source behind [`read_lines`]. Each of its items holds many whole lines.
#[derive(Debug)]
pub struct Lines {
    files: Files,
    pub(crate) decoder: TextDecoder,
}

impl LendingSource for Lines {
    type Borrowed = str;

    #[inline]
    fn records(text: &String) -> impl Iterator<Item = &str> {
        lines_of(text)
    }
}

impl Source for Lines {
    type Item = String;
    type Split = Split;
    type Extent = Bounded;

    fn identity(&self) -> Option<String> {
        self.files.identity()
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        self.files.splits(hint)
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(self.files.reader(split, |_| Ok(self.decoder)))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(crate) struct TextDecoder {
    pub(crate) is_lossy: bool,
}

impl Decode<String> for TextDecoder {
    fn decode(&mut self, chunk: Chunk<'_>, out: &mut Emitter<'_, String>) -> Result<(), FileError> {
        out.emit(match String::from_utf8(chunk.bytes) {
            Ok(text) => text,
            Err(error) if self.is_lossy => String::from_utf8_lossy(error.as_bytes()).into_owned(),
            Err(error) => {
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                return Err(chunk.origin.error_at(valid, FileErrorKind::NotUtf8));
            }
        });
        Ok(())
    }
}

/// Like `str::lines`, but faster.
#[inline]
pub(super) fn lines_of(text: &str) -> impl Iterator<Item = &str> {
    let (mut breaks, mut start) = (memchr_iter(b'\n', text.as_bytes()), 0);
    std::iter::from_fn(move || {
        (start < text.len()).then(|| {
            let end = breaks.next().unwrap_or(text.len());
            let line = &text[std::mem::replace(&mut start, end + 1)..end];
            line.strip_suffix('\r').unwrap_or(line)
        })
    })
}
