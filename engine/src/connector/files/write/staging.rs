//! The hidden folder where output waits to be committed.

use std::ffi::OsString;
use std::fs::{self, File, TryLockError};
use std::io::{self, ErrorKind};
use std::path::{Path, PathBuf};

use super::folders;
use super::markers::Markers;
use crate::connector::files::{FileError, FileErrorKind};

const LOCK: &str = "lock";
/// An attempt to lock is in vain only if another run has ended during it.
const LOCK_ATTEMPTS: usize = 100;

#[derive(Debug)]
pub(super) struct Staging {
    pub(super) folder: PathBuf,
    /// The path that the user named, for errors.
    pub(super) output: PathBuf,
    /// Only a streaming job has one.
    pub(super) markers: Option<Markers>,
}

impl Staging {
    /// That of a batch job, for the path `real` without links. A rename works only within a file system.
    pub(super) fn beside(real: &Path, output: &Path) -> Self {
        let name = real.file_name().unwrap_or_default();
        let name = OsString::from_iter([".".as_ref(), name, ".staging".as_ref()]);
        Staging {
            folder: real.with_file_name(name),
            output: output.to_owned(),
            markers: None,
        }
    }

    /// Creates and locks the folder. The system unlocks it even if the process is killed.
    pub(super) fn lock(&self) -> Result<File, FileError> {
        let parent = self.folder.parent();
        (parent.map_or(Ok(()), folders::create)).map_err(self.failure())?;
        let path = self.folder.join(LOCK);
        for _ in 0..LOCK_ATTEMPTS {
            let created = fs::create_dir(&self.folder).or_else(|error| match error.kind() {
                ErrorKind::AlreadyExists => Ok(()),
                _ => Err(self.failure()(error)),
            });
            let lock = match created.map(|()| File::create(&path))? {
                // A run that ends removes the lock file and the folder.
                Err(error) if error.kind() == ErrorKind::NotFound && !self.folder.is_symlink() => {
                    continue;
                }
                lock => lock.map_err(self.failure())?,
            };
            match lock.try_lock() {
                Err(TryLockError::WouldBlock) => break,
                Ok(()) if !is_at(&lock, &path) => {}
                // Some network file systems have no locks.
                Ok(()) | Err(TryLockError::Error(_)) => return Ok(lock),
            }
        }
        Err(FileError::new(&self.output, FileErrorKind::Busy))
    }

    /// Unlocks the folder, and removes it if it holds no pieces.
    pub(super) fn unlock(&self, lock_file: File) {
        _ = fs::remove_file(self.folder.join(LOCK));
        // A process that another thread is starting holds a copy of the handle for a moment.
        _ = lock_file.unlock();
        drop(lock_file);
        _ = fs::remove_dir(&self.folder);
    }

    /// Removes all pieces, including those of a run that was killed.
    pub(super) fn clear(&self) -> Result<(), FileError> {
        let names = folders::names_in(&self.folder).map_err(self.failure())?;
        let pieces = names.iter().filter(|name| *name != LOCK);
        pieces.for_each(|name| self.remove(name));
        let markers = self.markers.as_ref();
        markers
            .map_or(Ok(()), Markers::reset)
            .map_err(self.failure())
    }

    /// A piece that cannot be removed does no harm, and the next run tries again.
    pub(super) fn remove(&self, name: &str) {
        let path = self.folder.join(name);
        _ = fs::remove_file(&path).or_else(|_| fs::remove_dir_all(&path));
        if let Some(markers) = &self.markers {
            _ = markers.remove(name);
        }
    }

    pub(super) fn failure(&self) -> impl Fn(io::Error) -> FileError {
        FileError::writing(&self.output)
    }
}

/// Whether `path` still names the open file. The lock of a removed file keeps nobody away.
#[cfg(unix)]
fn is_at(file: &File, path: &Path) -> bool {
    use std::os::unix::fs::MetadataExt;

    let identity = |metadata: fs::Metadata| (metadata.dev(), metadata.ino());
    let named = fs::metadata(path).map(identity);
    named.is_ok_and(|named| file.metadata().is_ok_and(|open| identity(open) == named))
}

#[cfg(not(unix))]
fn is_at(_: &File, path: &Path) -> bool {
    path.exists()
}
