//! Which files of a watched folder are new.

use std::collections::HashMap;
use std::fs::File;
use std::io::{self, Read};
use std::path::PathBuf;
use std::sync::Mutex;

use super::listing::Listed;
use super::paths::plain;
use super::stamp::Stamp;
use crate::connector::files::{FileError, FileErrorKind};
use crate::connector::lock;
use crate::stream::source::{Claim, SplitHint};

/// A file's version covers its length and this much of its start. Times would differ in a copy.
const CHECKED_BYTES: u64 = 4 << 10;

/// The versions in the last listing, so that the next need not open every file.
#[derive(Debug, Default)]
pub(super) struct FileClaims(Mutex<HashMap<PathBuf, (Stamp, u64)>>);

impl FileClaims {
    /// The files that no listing has taken before. An empty one may not have been written yet, so it waits.
    pub(super) fn keep_new(
        &self,
        files: Vec<Listed>,
        hint: &SplitHint,
    ) -> Result<Vec<Listed>, FileError> {
        let mut versions = lock(&self.0);
        let (earlier, mut new) = (std::mem::take(&mut *versions), Vec::new());
        for file in files.into_iter().filter(|file| file.metadata.len() > 0) {
            let stamp = Stamp::of(&file.metadata);
            let known = earlier.get(&file.path).filter(|(known, _)| *known == stamp);
            let version = match known.map_or_else(|| version_of(&file), |known| Ok(known.1)) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => continue,
                version => version.map_err(FileError::reading(&file.path))?,
            };
            versions.insert(file.path.clone(), (stamp, version));
            let claim = hint.claim(plain(&file.path).as_os_str().as_encoded_bytes(), version);
            if claim == Claim::Changed {
                return Err(FileError::new(&file.path, FileErrorKind::Changed).advise(
                    "a watched file must be complete when it gets its name, and have a new one; remove \
                     it, or rename it to have it read from its start",
                ));
            }
            new.extend((claim == Claim::New).then_some(file));
        }
        Ok(new)
    }
}

fn version_of(file: &Listed) -> io::Result<u64> {
    let (length, mut start) = (file.metadata.len(), Vec::new());
    File::open(&file.path)?
        .take(length.min(CHECKED_BYTES))
        .read_to_end(&mut start)?;
    Ok(length ^ u64::from(crc32fast::hash(&start)) << 32)
}
