//! The hidden folder where output waits to be committed.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use crate::connector::files::{FileError, FileErrorKind};

const LOCK: &str = "lock";

#[derive(Debug)]
pub(super) struct Staging {
    pub(super) folder: PathBuf,
    /// The path that the user named, for errors.
    pub(super) output: PathBuf,
}

impl Staging {
    /// Creates and locks the folder. The system unlocks it even if the process is killed.
    pub(super) fn lock(&self) -> Result<File, FileError> {
        let lock = fs::create_dir_all(&self.folder)
            .and_then(|()| File::create(self.folder.join(LOCK)))
            .map_err(self.failure())?;
        match lock.try_lock() {
            Err(TryLockError::WouldBlock) => Err(FileError::new(&self.output, FileErrorKind::Busy)),
            // Some network file systems have no locks.
            Ok(()) | Err(TryLockError::Error(_)) => Ok(lock),
        }
    }

    /// Unlocks the folder, and removes it if it holds no pieces.
    pub(super) fn unlock(&self, lock_file: File) {
        self.remove(LOCK);
        // A process that another thread is starting holds a copy of the handle for a moment.
        _ = lock_file.unlock();
        drop(lock_file);
        _ = fs::remove_dir(&self.folder);
    }

    /// Removes all pieces, including those of a run that was killed.
    pub(super) fn clear(&self) -> Result<(), FileError> {
        let names = names_in(&self.folder).map_err(self.failure())?;
        let pieces = names.iter().filter(|name| *name != LOCK);
        pieces.for_each(|name| self.remove(name));
        Ok(())
    }

    /// A piece that cannot be removed does no harm, and the next run tries again.
    pub(super) fn remove(&self, name: &str) {
        _ = fs::remove_file(self.folder.join(name));
    }

    pub(super) fn failure(&self) -> impl Fn(io::Error) -> FileError {
        FileError::writing(&self.output)
    }
}

/// The names in a folder that a sink may have made, which are all UTF-8.
pub(super) fn names_in(folder: &Path) -> io::Result<Vec<String>> {
    let mut names = Vec::new();
    for entry in fs::read_dir(folder)? {
        names.extend(entry?.file_name().into_string());
    }
    Ok(names)
}

/// Makes the names in a folder survive a power cut. Only Unix needs and allows this.
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        File::open(folder)?.sync_all()?;
    }
    Ok(())
}
