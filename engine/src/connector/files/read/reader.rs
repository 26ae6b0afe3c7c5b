//! What the sources of all text formats share.

use std::collections::{HashSet, VecDeque};
use std::fs;
use std::path::PathBuf;
use std::sync::Mutex;

use super::chunk_size::ChunkSize;
use super::chunks::{Chunk, Chunks};
use super::file_set::FileSet;
use super::framing::Framing;
use super::input::Access;
use super::line_index::LineIndex;
use super::paths::Paths;
use super::splits::{Cuts, Span, Split, WHOLE, cut, name_of};
use crate::base::{BoxError, Progress};
use crate::connector::files::{FileError, FileErrorKind};
use crate::connector::lock;
use crate::stream::Emitter;
use crate::stream::source::{Source, SplitHint, SplitReader};

/// Turns the chunks of one span into items.
pub(super) trait Decode<T> {
    fn decode(&mut self, chunk: Chunk<'_>, out: &mut Emitter<'_, T>) -> Result<(), FileError>;
}

/// The text files of one source.
#[derive(Debug)]
pub(super) struct Files {
    set: FileSet,
    pub(super) framing: Framing,
    index: LineIndex,
    #[cfg(feature = "csv")]
    row_starts: super::csv::RowStarts,
    opened_pipes: Mutex<HashSet<PathBuf>>,
}

impl Files {
    pub(super) fn new(paths: &dyn Paths, framing: Framing) -> Self {
        Files {
            set: FileSet::new(paths),
            framing,
            index: LineIndex::default(),
            #[cfg(feature = "csv")]
            row_starts: Default::default(),
            opened_pipes: Mutex::default(),
        }
    }

    pub(super) fn identity(&self) -> Option<String> {
        self.set.identity()
    }

    pub(super) fn splits(&self, hint: &SplitHint) -> Result<Vec<Split>, BoxError> {
        let files = self.set.find(hint)?;
        // A reader of rows may have to look back from a cut, which a lone subtask gains nothing by.
        let cuts = match self.framing == Framing::Lines || hint.parallelism() > 1 {
            true => Cuts::Allowed,
            false => Cuts::None,
        };
        Ok(cut(files, hint, cuts))
    }

    /// Reads the spans of `split` one after another, each with a new decoder.
    pub(super) fn reader<D, F>(&self, split: Split, decoder: F) -> Reader<'_, D, F>
    where
        F: Fn(&Span) -> Result<D, FileError>,
    {
        Reader {
            files: self,
            decoder,
            current: None,
            chunk_size: ChunkSize::default(),
            waiting: self.set.spans(split).collect(),
        }
    }

    pub(super) fn open(&self, mut span: Span) -> Result<Chunks<'_>, FileError> {
        let path = &span.file.path;
        if let Some(version) = &mut span.file.version {
            *version = self.set.versions.confirm(path, *version)?;
        } else if span.end == WHOLE {
            let metadata = fs::metadata(path).map_err(FileError::reading(path))?;
            if Access::of(path, &metadata) == Access::Pipe
                && (span.start > 0 || !lock(&self.opened_pipes).insert(path.clone()))
            {
                return Err(FileError::new(path, FileErrorKind::Pipe));
            }
        }
        #[cfg(feature = "csv")]
        if let Framing::Rows(dialect) = self.framing
            && span.start > 0
            && span.end != WHOLE
        {
            span.start = (self.row_starts).after(&span.file, span.start, dialect, &self.index)?;
        }
        Chunks::open(span, self.framing, &self.index)
    }
}

pub(super) struct Reader<'f, D, F> {
    files: &'f Files,
    decoder: F,
    current: Option<(Chunks<'f>, D)>,
    waiting: VecDeque<Span>,
    chunk_size: ChunkSize,
}

impl<S, D, F> SplitReader<S> for Reader<'_, D, F>
where
    S: Source<Split = Split>,
    D: Decode<S::Item>,
    F: Fn(&Span) -> Result<D, FileError>,
{
    fn read(&mut self, out: &mut Emitter<'_, S::Item>) -> Result<Progress, BoxError> {
        let (chunks, decoder) = match &mut self.current {
            Some(current) => current,
            None => {
                let Some(span) = self.waiting.pop_front() else {
                    return Ok(Progress::Done);
                };
                let chunks = self.files.open(span.clone())?;
                self.current.insert((chunks, (self.decoder)(&span)?))
            }
        };
        let Some(chunk) = chunks.next_of(self.chunk_size.bytes())? else {
            self.current = None;
            return Ok(Progress::More);
        };
        #[cfg(feature = "csv")]
        let start = chunk.origin.offset;
        self.chunk_size.time(|| decoder.decode(chunk, out))?;
        #[cfg(feature = "csv")]
        if self.files.framing != Framing::Lines {
            self.files.row_starts.advance(start, chunks.rest());
        }
        Ok(Progress::More)
    }

    fn position(&self) -> Split {
        let current = self.current.iter().map(|(chunks, _)| chunks.rest());
        let spans = current.chain(&self.waiting);
        // A file that has been read to its end is free to change.
        let unread = spans.filter(|span| span.start < span.end);
        unread.map(|span| span.clone().into()).collect()
    }

    fn name(&self) -> Option<String> {
        let current = self.current.as_ref().map(|(chunks, _)| chunks.rest());
        current.or(self.waiting.front()).map(name_of)
    }
}
