//! Finds the line at an offset, which only an error needs.

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;
use std::sync::Mutex;

use super::chunks::Chunks;
use super::framing::Framing;
use super::input::InputFile;
use super::splits::Span;
use crate::connector::files::FileError;
use crate::connector::lock;

/// Counts lines, and remembers the counts: a file with bad records in every split is not read from
/// its start for each.
#[derive(Debug, Default)]
pub(super) struct LineIndex(Mutex<HashMap<PathBuf, BTreeMap<u64, u64>>>);

impl LineIndex {
    /// The number of the line that starts at `offset`.
    pub(super) fn line_at(
        &self,
        file: &InputFile,
        framing: Framing,
        offset: u64,
    ) -> Result<u64, FileError> {
        let (start, mut line) = lock(&self.0)
            .get(&file.path)
            .and_then(|known| known.range(..=offset).next_back())
            .map_or((0, 1), |(&start, &line)| (start, line));
        let span = Span {
            file: file.clone(),
            start,
            end: offset,
        };
        let mut chunks = Chunks::open(span, framing, self)?;
        line += chunks.skipped_lines();
        while let Some(chunk) = chunks.next()? {
            line += framing.count_lines(&chunk.bytes);
        }
        let mut files = lock(&self.0);
        files
            .entry(file.path.clone())
            .or_default()
            .insert(offset, line);
        Ok(line)
    }
}
