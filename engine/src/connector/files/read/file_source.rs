//! The source of any format that keeps its records in blocks.

use std::collections::VecDeque;
use std::fmt;
use std::io;
use std::path::{Path, PathBuf};
use std::sync::Mutex;

use super::bad_record::{BadRecord, Fault};
use super::chunk_size::ChunkSize;
use super::file_set::{FileSet, Found};
use super::format::{FormatError, InputFormat, Problem};
use super::input::InputFile;
use super::markers::is_summary;
use super::outcome::Outcome;
use super::paths::Paths;
use super::splits::{Span, Split, SplitBuilder, name_of};
use super::version::{OpenVersion, Version};
use crate::base::{BoxError, Progress, Subtask};
use crate::connector::files::{FileError, FileErrorKind, FileHandle};
use crate::connector::lock;
use crate::stream::source::{Source, SplitHint, SplitReader};
use crate::stream::{Bounded, Emitter};

/// Reads files in the [`InputFormat`] `F`, and emits an `R` for each record. Needs the `formats` feature.
///
/// Files are found and checked for changes as for [`read_lines`](super::read_lines).
pub struct FileSource<F: InputFormat, R = <F as InputFormat>::Item> {
    files: FileSet,
    /// A path that spells out a name reads it, whatever it is.
    paths: Vec<PathBuf>,
    format: F,
    outcome: Outcome<F::Item, R>,
    /// Of the file that was opened last.
    metadata: Mutex<Option<(Version, F::Metadata)>>,
}

impl<F: InputFormat> FileSource<F> {
    /// A source for [`read`](crate::stream::source::read).
    pub fn new(paths: impl Paths, format: F) -> Self {
        FileSource {
            files: FileSet::new(&paths),
            paths: paths.to_paths(),
            format,
            outcome: Outcome::FAIL,
            metadata: Mutex::new(None),
        }
    }

    pub(crate) fn keep_bad_records(self) -> FileSource<F, Result<F::Item, BadRecord>> {
        FileSource {
            files: self.files,
            paths: self.paths,
            format: self.format,
            outcome: Outcome::KEEP,
            metadata: self.metadata,
        }
    }
}

impl<F: InputFormat, R> fmt::Debug for FileSource<F, R> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut source = formatter.debug_struct("FileSource");
        source.field("files", &self.files).finish_non_exhaustive()
    }
}

impl<F: InputFormat, R> FileSource<F, R> {
    fn open_file(&self, file: &InputFile) -> Result<(OpenVersion, F::Metadata), FileError> {
        let path = &*file.path;
        let Some(version) = file.version else {
            let reason = "this format needs a file, not a pipe; save its contents to one";
            let error = io::Error::new(io::ErrorKind::NotSeekable, reason);
            return Err(FileError::reading(path)(error));
        };
        let mut open = self.files.versions.confirm(path, version)?.open(path)?;
        let known = lock(&self.metadata).clone();
        if let Some((_, metadata)) = known.filter(|(known, _)| *known == version) {
            return Ok((open, metadata));
        }
        let metadata = self.format.metadata(open.handle());
        open.check(path)?;
        let metadata = metadata.map_err(|error| damaged(path, error))?;
        *lock(&self.metadata) = Some((version, metadata.clone()));
        Ok((open, metadata))
    }
}

fn damaged(path: &Path, error: BoxError) -> FileError {
    FileError::new(path, FileErrorKind::Format(error))
}

/// Its spans count records, not bytes.
impl<F: InputFormat, R> Source for FileSource<F, R> {
    type Item = R;
    type Split = Split;
    type Extent = Bounded;

    fn identity(&self) -> Option<String> {
        self.files.identity()
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        let mut files = self.files.find(hint)?;
        files.retain(|found| {
            let path = &found.file.path;
            let is_passed = is_summary(path) && !self.paths.contains(path);
            if is_passed {
                hint.note(format!(
                    "passed over a summary of other files: `{}`",
                    path.display()
                ));
            }
            !is_passed
        });
        let mut builder = SplitBuilder::new(&files, hint);
        for Found { file, length, .. } in files {
            let blocks = self.format.blocks(&self.open_file(&file)?.1);
            let total: f64 = blocks.iter().map(|&records| records as f64).sum();
            builder.start_file();
            let mut start = 0_u64;
            for records in blocks.into_iter().filter(|&records| records > 0) {
                let (file, end) = (file.clone(), start.saturating_add(records));
                let bytes = length as f64 * records as f64 / total;
                builder.add(Span { file, start, end }, bytes as u64);
                start = end;
            }
        }
        Ok(builder.finish())
    }

    fn open(&self, split: Split, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(BlockReader {
            source: self,
            open: |file, metadata, span: &Span| {
                self.format.open(file, metadata, span.start..span.end)
            },
            spans: self.files.spans(split).collect(),
            current: None,
            chunk_size: ChunkSize::default(),
        })
    }
}

struct BlockReader<'s, F: InputFormat, R, O, I> {
    source: &'s FileSource<F, R>,
    open: O,
    /// What is left to emit.
    spans: VecDeque<Span>,
    /// The file and the records of the first span.
    current: Option<(OpenVersion, I)>,
    chunk_size: ChunkSize,
}

impl<F: InputFormat, R, O, I> SplitReader<FileSource<F, R>> for BlockReader<'_, F, R, O, I>
where
    O: Fn(FileHandle, F::Metadata, &Span) -> Result<I, BoxError>,
    I: Iterator<Item = Result<F::Item, FormatError>>,
{
    fn read(&mut self, out: &mut Emitter<'_, R>) -> Result<Progress, BoxError> {
        let Some(span) = self.spans.front_mut() else {
            return Ok(Progress::Done);
        };
        let path = &*span.file.path;
        let (version, records) = match &mut self.current {
            Some(current) => current,
            None => {
                let (version, metadata) = self.source.open_file(&span.file)?;
                let records = (self.open)(version.handle(), metadata, span)
                    .map_err(|error| damaged(path, error))?;
                self.current.insert((version, records))
            }
        };
        let end = span.end.min(span.start + self.chunk_size.records());
        let emitted = self.chunk_size.time(|| {
            self.source.outcome.scope(out, |out| {
                for row in span.start + 1..end + 1 {
                    match records.next() {
                        Some(Ok(record)) => out.good(record),
                        Some(Err(error)) => out
                            .bad(bad_record(error, path, row)?, path)
                            .map_err(FileError::in_rows)?,
                        None => {
                            return Err(damaged(
                                path,
                                "the file has fewer records than it says".into(),
                            ));
                        }
                    }
                }
                Ok(())
            })
        });
        // A change comes first, since it also makes a file look damaged.
        version.check(path)?;
        emitted?;
        span.start = end;
        if span.start >= span.end {
            self.spans.pop_front();
            self.current = None;
        }
        Ok(Progress::More)
    }

    fn position(&self) -> Split {
        self.spans.iter().map(|span| span.clone().into()).collect()
    }

    fn name(&self) -> Option<String> {
        self.spans.front().map(name_of)
    }
}

#[cold]
fn bad_record(error: FormatError, path: &Path, row: u64) -> Result<BadRecord, FileError> {
    match *error.0 {
        Problem::Record {
            field,
            reason,
            text,
        } => {
            let column = None;
            Ok(Fault {
                field,
                column,
                reason,
            }
            .at(path, row, text))
        }
        Problem::File(error) => Err(damaged(path, error)),
    }
}
