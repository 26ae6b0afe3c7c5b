//! The files of one source, whatever their format.

use std::path::PathBuf;

use super::checksum::checksums;
use super::claims::FileClaims;
use super::input::{Access, InputFile};
use super::listing::{Listed, list};
use super::paths::{Paths, plain};
use super::splits::{Span, Split};
use super::stamp::{Stamp, settle};
use super::version::{Confirmed, Version};
use crate::connector::files::FileError;
use crate::stream::source::SplitHint;

#[derive(Debug)]
pub(super) struct FileSet {
    paths: Vec<PathBuf>,
    pub(super) versions: Confirmed,
    claimed: FileClaims,
}

/// A file as it was when the job started.
pub(super) struct Found {
    pub(super) file: InputFile,
    pub(super) length: u64,
    pub(super) access: Access,
}

impl FileSet {
    pub(super) fn new(paths: &dyn Paths) -> Self {
        FileSet {
            paths: paths.to_paths(),
            versions: Confirmed::default(),
            claimed: FileClaims::default(),
        }
    }

    pub(super) fn identity(&self) -> Option<String> {
        // Not absolute, so that a job can move to another folder with its input.
        let names = self
            .paths
            .iter()
            .map(|path| format!("`{}`", plain(path).display()));
        Some(Vec::from_iter(names).join(", "))
    }

    /// Lists the files, and takes their versions.
    pub(super) fn find(&self, hint: &SplitHint) -> Result<Vec<Found>, FileError> {
        let mut files = list(&self.paths, hint)?;
        if hint.discovers_splits() {
            files = self.claimed.keep_new(files, hint)?;
        }
        settle(files.iter().map(|file| Stamp::of(&file.metadata)));
        let needs_sum = |file: &&Listed| {
            hint.has_checkpoints() && Access::of(&file.path, &file.metadata) != Access::Pipe
        };
        let summed = files.iter().filter(needs_sum);
        let summed = Vec::from_iter(summed.map(|file| (&*file.path, file.metadata.len())));
        let mut sums = checksums(&summed, hint.parallelism())?.into_iter();
        let found = files.into_iter().map(|Listed { path, metadata }| {
            let (length, access) = (metadata.len(), Access::of(&path, &metadata));
            let version = (access != Access::Pipe)
                .then(|| Version::of(&path, Stamp::of(&metadata), sums.next()));
            let version = version.transpose().map_err(FileError::reading(&path))?;
            let file = InputFile { path, version };
            Ok(Found {
                file,
                length,
                access,
            })
        });
        found.collect()
    }

    /// The spans of a split. Those of a version 1 savepoint get their versions here.
    pub(super) fn spans(&self, split: Split) -> impl Iterator<Item = Span> {
        split.into_iter().map(Span::from).map(|mut span| {
            let file = &mut span.file;
            file.version = file.version.or_else(|| self.versions.adopt(&file.path));
            span
        })
    }
}
