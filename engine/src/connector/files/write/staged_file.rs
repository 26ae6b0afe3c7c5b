//! A file that is being written, within a limit on the descriptors of all sinks in the process.

use std::fs::File;
use std::io::{self, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Condvar, Mutex, PoisonError};

use super::folders;
use crate::connector::lock;

/// For files that stay open between writes.
static KEPT: Descriptors = Descriptors::new(16);
/// For the others, which are opened for each buffer. Who holds one waits for nothing but the disk.
static BRIEF: Descriptors = Descriptors::new(8);

/// Stands in for a [`File`].
pub struct StagedFile {
    path: PathBuf,
    position: u64,
    kept: Option<(File, Permit)>,
}

impl StagedFile {
    pub(super) fn create(path: PathBuf) -> io::Result<Self> {
        let _permit = BRIEF.take();
        let file = File::create_new(&path)?;
        Ok(StagedFile {
            path,
            position: 0,
            kept: KEPT.try_take().map(|permit| (file, permit)),
        })
    }

    pub(super) fn position(&self) -> u64 {
        self.position
    }

    /// Makes the contents and the name survive a power cut.
    pub(super) fn sync(&mut self) -> io::Result<()> {
        self.with_file(|file| file.sync_data())?;
        let _permit = BRIEF.take();
        self.path.parent().map_or(Ok(()), folders::sync)
    }

    fn with_file<T>(&mut self, work: impl FnOnce(&mut File) -> io::Result<T>) -> io::Result<T> {
        if let Some((file, _)) = &mut self.kept {
            return work(file);
        }
        let _permit = BRIEF.take();
        let mut file = File::options().write(true).open(&self.path)?;
        if file.metadata()?.len() < self.position {
            return Err(io::Error::other("a subtask's output is incomplete"));
        }
        file.seek(SeekFrom::Start(self.position))?;
        let outcome = work(&mut file);
        self.kept = KEPT.try_take().map(|permit| (file, permit));
        outcome
    }
}

impl Write for StagedFile {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        let written = self.with_file(|file| file.write(bytes))?;
        self.position += written as u64;
        Ok(written)
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}

impl Seek for StagedFile {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        self.position = self.with_file(|file| file.seek(to))?;
        Ok(self.position)
    }

    fn stream_position(&mut self) -> io::Result<u64> {
        Ok(self.position)
    }
}

#[cfg(test)]
impl From<PathBuf> for StagedFile {
    /// Writes to a file that exists.
    fn from(path: PathBuf) -> Self {
        StagedFile {
            path,
            position: 0,
            kept: None,
        }
    }
}

/// Runs `work`, which may have one file open at a time, within the limit.
pub(super) fn with_descriptor<T>(work: impl FnOnce() -> T) -> T {
    let _permit = BRIEF.take();
    work()
}

struct Descriptors {
    free: Mutex<usize>,
    returned: Condvar,
}

/// The right to have one file open.
struct Permit(&'static Descriptors);

impl Descriptors {
    const fn new(count: usize) -> Self {
        Descriptors {
            free: Mutex::new(count),
            returned: Condvar::new(),
        }
    }

    fn take(&'static self) -> Permit {
        let free = self
            .returned
            .wait_while(lock(&self.free), |free| *free == 0);
        *free.unwrap_or_else(PoisonError::into_inner) -= 1;
        Permit(self)
    }

    fn try_take(&'static self) -> Option<Permit> {
        let mut free = lock(&self.free);
        *free = free.checked_sub(1)?;
        Some(Permit(self))
    }
}

impl Drop for Permit {
    fn drop(&mut self) {
        *lock(&self.0.free) += 1;
        self.0.returned.notify_one();
    }
}
