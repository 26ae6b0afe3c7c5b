//! The version of a file that a split was cut from, and the check that the file still holds it.

use std::collections::HashMap;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use super::checksum::{checksum, checksums};
use super::input::Access;
use super::stamp::{CLOCK_TICK, Stamp, settle};
use crate::connector::files::{FileError, FileErrorKind};
use crate::connector::lock;

/// How much of each end must be as it was, for a longer file to count as appended to.
const END_BYTES: u64 = 4 << 10;

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub(super) struct Version {
    pub(super) length: u64,
    /// The checksum of the first and the last bytes.
    ends: u32,
    /// The checksum of all bytes, in a job with checkpoints. By it, a copy is known as the same version.
    contents: Option<u32>,
    /// The metadata with which the file last held this version.
    stamp: Stamp,
}

impl Version {
    pub(super) fn of(path: &Path, stamp: Stamp, contents: Option<u32>) -> io::Result<Self> {
        let (file, length) = (File::open(path)?, stamp.length);
        Ok(Version {
            length,
            ends: checksum_of_ends(&file, length)?,
            contents,
            stamp,
        })
    }

    pub(super) fn to_text(self) -> String {
        let numbers = [self.length, self.ends.into()].into_iter();
        let numbers = numbers
            .chain(self.stamp.to_numbers())
            .chain(self.contents.map(u64::from));
        Vec::from_iter(numbers.map(|number| format!("{number:x}"))).join(" ")
    }

    pub(super) fn from_text(text: &str) -> Option<Self> {
        let mut numbers = text.split(' ');
        let mut next = || u64::from_str_radix(numbers.next()?, 16).ok();
        Some(Version {
            length: next()?,
            ends: next()? as u32,
            stamp: Stamp::from_numbers(&mut next)?,
            contents: next().map(|contents| contents as u32),
        })
    }

    /// Opens the file, if it holds this version.
    pub(super) fn open(self, path: &Path) -> Result<OpenVersion, FileError> {
        let mut open = self.open_unchecked(path)?;
        open.check(path)?;
        Ok(open)
    }

    fn open_unchecked(self, path: &Path) -> Result<OpenVersion, FileError> {
        // Opening a pipe that has taken the file's place would wait for its writer.
        match fs::metadata(path) {
            Ok(metadata) if metadata.is_file() => Ok(OpenVersion {
                file: Arc::new(File::open(path).map_err(FileError::reading(path))?),
                version: self,
            }),
            Err(error) if error.kind() != io::ErrorKind::NotFound => {
                Err(FileError::reading(path)(error))
            }
            _ => Err(self.changed(path, 0)),
        }
    }

    fn changed(&self, path: &Path, length: u64) -> FileError {
        let error = FileError::new(path, FileErrorKind::Changed);
        match self.contents {
            Some(_) => error.advise(
                "to resume, put the file back as it was; to read it as it is now, start afresh, \
                 without the job's checkpoints, savepoint and output",
            ),
            None if length < self.length => error,
            None => error.advise("run the job again when nothing changes the file"),
        }
    }
}

/// A file that held its version at the last check.
pub(super) struct OpenVersion {
    pub(super) file: Arc<File>,
    version: Version,
}

impl OpenVersion {
    #[cfg(feature = "formats")]
    pub(super) fn handle(&self) -> crate::connector::files::FileHandle {
        crate::connector::files::FileHandle::new(self.file.clone(), self.version.length)
    }

    /// Call this after a read: a write changes the metadata before it changes the bytes.
    pub(super) fn check(&mut self, path: &Path) -> Result<(), FileError> {
        let mut holds = self.holds(path);
        if let Ok(false) = holds {
            // An append sets the time before the length, and may be halfway.
            std::thread::sleep(CLOCK_TICK);
            holds = self.holds(path);
        }
        self.verdict(path, holds)
    }

    fn verdict(&self, path: &Path, holds: io::Result<bool>) -> Result<(), FileError> {
        if holds.map_err(FileError::reading(path))? {
            return Ok(());
        }
        let length = self.file.metadata().map_or(0, |metadata| metadata.len());
        Err(self.version.changed(path, length))
    }

    fn holds(&mut self, path: &Path) -> io::Result<bool> {
        let (now, known) = (Stamp::of(&self.file.metadata()?), self.version.stamp);
        if now == known {
            return Ok(true);
        }
        let length = self.version.length;
        let is_plausible =
            length <= 2 * END_BYTES || now.has_grown_from(&known) || now.has_moved(&known, path);
        if !is_plausible {
            return self.has_same_contents();
        }
        let holds =
            now.length >= length && checksum_of_ends(&self.file, length)? == self.version.ends;
        if holds {
            self.version.stamp = now;
        }
        Ok(holds)
    }

    fn has_same_contents(&mut self) -> io::Result<bool> {
        let (now, length) = (Stamp::of(&self.file.metadata()?), self.version.length);
        let is_same = match self.version.contents {
            _ if now == self.version.stamp => true,
            Some(contents) if now.length >= length => {
                checksum(&self.file, &[(0, length)])?.finalize() == contents
            }
            _ => false,
        };
        if is_same {
            self.version.stamp = now;
        }
        Ok(is_same)
    }
}

/// The versions that this run has compared in full, so that a copied file costs one pass and not
/// one for each split.
#[derive(Debug, Default)]
pub(super) struct Confirmed(Mutex<HashMap<(PathBuf, Option<Version>), Outcome>>);

/// It has a lock of its own, so that the pass over one file does not hold up another.
type Outcome = Arc<Mutex<Option<Version>>>;

impl Confirmed {
    /// One version for all splits of a file that were stored without any. If the file cannot be read,
    /// opening it says so.
    pub(super) fn adopt(&self, path: &Path) -> Option<Version> {
        let outcome = self.outcome(path, None);
        let mut adopted = lock(&outcome);
        if adopted.is_none() {
            let metadata = fs::metadata(path).ok();
            let stamp = Stamp::of(&metadata.filter(|it| Access::of(path, it) != Access::Pipe)?);
            settle([stamp].into_iter());
            let contents = checksums(&[(path, stamp.length)], 1).ok()?.pop();
            *adopted = Version::of(path, stamp, contents).ok();
        }
        *adopted
    }

    fn outcome(&self, path: &Path, stored: Option<Version>) -> Outcome {
        let key = (path.to_owned(), stored);
        lock(&self.0).entry(key).or_default().clone()
    }

    /// The version with the file's present metadata. Anything may have happened since a checkpoint,
    /// so the ends alone do not count here.
    pub(super) fn confirm(&self, path: &Path, version: Version) -> Result<Version, FileError> {
        if version.contents.is_none() {
            return Ok(version);
        }
        let outcome = self.outcome(path, Some(version));
        let mut confirmed = lock(&outcome);
        if let Some(version) = *confirmed {
            return Ok(version);
        }
        let mut open = version.open_unchecked(path)?;
        let holds = open.has_same_contents();
        open.verdict(path, holds)?;
        *confirmed = Some(open.version);
        Ok(open.version)
    }
}

fn checksum_of_ends(file: &File, length: u64) -> io::Result<u32> {
    let head = length.min(END_BYTES);
    let tail = head.max(length.saturating_sub(END_BYTES));
    checksum(file, &[(0, head), (tail, length)]).map(crc32fast::Hasher::finalize)
}
