//! Files as lines of text.

use memchr::memchr_iter;

use super::chunks::Chunk;
use super::framing::Framing;
use super::paths::Paths;
use super::reader::{Decode, Files};
use super::splits::Split;
use crate::error::{BoxError, Stop};
use crate::files::{FileError, FileErrorKind};
use crate::source::{Reading, Source, SplitHint, SplitReader};
use crate::stream::{Bounded, Emitter, Lend, Lender, Lent};
use crate::task::Subtask;

/// The lines of UTF-8 files, lent as `&str` without their `\n` or `\r\n`.
///
/// `paths` are files, folders or patterns; see [`Paths`]. Subtasks share large files, and one
/// subtask alone reads everything in order. A byte order mark is dropped. A line may take 64 MiB.
/// With the `gzip` feature, files named `*.gz` are decompressed.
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
    Lent::new(Lines(Text {
        files: Files::new(&paths, Framing::Lines),
        decoder: TextDecoder::default(),
    }))
}

/// The source behind [`read_lines`].
#[derive(Debug)]
pub struct Lines(Text);

impl Lent<Lines> {
    /// Makes [`read_lines`] replace bytes that are not UTF-8 with `�`, where it would fail.
    pub fn lossy(mut self) -> Self {
        self.lender.0.decoder.is_lossy = true;
        self
    }
}

impl Lend for Lines {
    type Item = str;
    type Owners = Reading<Text>;

    fn into_parts(self) -> (Reading<Text>, impl Lender<String, Item = str>) {
        (Reading(self.0), EachLine)
    }
}

/// A source of strings that each hold many whole lines.
#[derive(Debug)]
pub struct Text {
    files: Files,
    decoder: TextDecoder,
}

impl Source for Text {
    type Item = String;
    type Split = Split;
    type Extent = Bounded;

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        self.files.splits(hint)
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(self.files.reader(split, |_| Ok(self.decoder)))
    }
}

#[derive(Clone, Copy, Debug, Default)]
pub(super) struct TextDecoder {
    pub(super) is_lossy: bool,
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

pub(super) struct EachLine;

impl Lender<String> for EachLine {
    type Item = str;

    #[inline]
    fn lend(
        &self,
        text: &String,
        out: &mut impl FnMut(&str) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut breaks = memchr_iter(b'\n', text.as_bytes());
        let mut start = 0;
        // One call of `out`, so that the rest of the chain is inlined once.
        while start < text.len() {
            let end = breaks.next().unwrap_or(text.len());
            let line = &text[start..end];
            out(line.strip_suffix('\r').unwrap_or(line))?;
            start = end + 1;
        }
        Ok(())
    }
}
