//! The memory budget of a job, and the disk behind it.
//!
//! The budget has three fixed parts, so that none can starve the others: an eighth for the buffers
//! of exchanges, a quarter for blocking results, inputs that wait and caches, and the rest in equal shares
//! for the operators that are running.

mod blob;
mod environment;
mod file;
mod merge;
mod run;
mod share;

use std::path::PathBuf;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;
use std::sync::{Arc, OnceLock};

pub(crate) use blob::{Blob, BlobWriter, FileRange, SpillFile};
pub(crate) use environment::Environment;
pub(crate) use file::{DataFile, FileKind};
pub(crate) use merge::merge_runs;
pub(crate) use run::{HashPartitions, Run, RunReader, RunWriter};
pub(crate) use share::Share;

/// Below this size, progress would be too slow to be of use.
const MIN_BUFFER_BYTES: usize = 4 << 10;
/// Larger buffers fall out of the processor's cache.
const MAX_BUFFER_BYTES: usize = 1 << 20;

/// What the caches of this process hold. They outlive their jobs, so they count against every budget.
static CACHED_BYTES: AtomicUsize = AtomicUsize::new(0);

/// Where the state that snapshots refer to is written.
pub(crate) enum StateStorage {
    /// Into the checkpoint folder, so that a checkpoint need not copy it.
    Folder(PathBuf),
    /// Into spill files, from which a savepoint copies it.
    SpillFiles,
    /// The same, but every snapshot is sent whole, so files are of use only beyond the budget.
    #[cfg(feature = "remote")]
    Messages,
}

pub(crate) struct Memory {
    budget: usize,
    spill_folder: PathBuf,
    state_storage: StateStorage,
    stored_bytes: AtomicUsize,
    operators: AtomicUsize,
    /// The size of the process when an operator first asked.
    first_resident: OnceLock<usize>,
}

impl Memory {
    pub(crate) fn new(
        budget: usize,
        spill_folder: PathBuf,
        state_storage: StateStorage,
    ) -> Arc<Self> {
        Arc::new(Memory {
            budget,
            spill_folder,
            stored_bytes: AtomicUsize::new(0),
            operators: AtomicUsize::new(0),
            state_storage,
            first_resident: OnceLock::new(),
        })
    }

    /// What each end of an edge may buffer, when `ends` of them are open at once.
    pub(crate) fn buffer_bytes(&self, ends: usize) -> usize {
        (self.budget / 8 / ends.max(1)).clamp(MIN_BUFFER_BYTES, MAX_BUFFER_BYTES)
    }

    /// Room for stored records, or `None` if they must go to disk.
    pub(crate) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let has_room = self.add_stored(&self.stored_bytes, &CACHED_BYTES, bytes);
        has_room.then(|| Reservation {
            memory: self.clone(),
            bytes,
        })
    }

    /// Like [`reserve`](Self::reserve), for records that outlive the job.
    pub(crate) fn reserve_for_cache(&self, bytes: usize) -> Option<CacheReservation> {
        let has_room = self.add_stored(&CACHED_BYTES, &self.stored_bytes, bytes);
        has_room.then(|| CacheReservation(bytes))
    }

    fn add_stored(&self, own: &AtomicUsize, other: &AtomicUsize, bytes: usize) -> bool {
        let room = (self.budget / 4).saturating_sub(other.load(Relaxed));
        let fits = |stored: usize| Some(stored + bytes).filter(|&sum| sum <= room);
        own.fetch_update(Relaxed, Relaxed, fits).is_ok()
    }

    pub(crate) fn share(&self) -> Share<'_> {
        Share::new(self)
    }

    pub(crate) fn spill_file(&self) -> SpillFile {
        SpillFile::new(self.spill_folder.clone(), false)
    }

    /// A file for what snapshots refer to.
    pub(crate) fn state_file(&self) -> SpillFile {
        match &self.state_storage {
            StateStorage::Folder(folder) => SpillFile::named(folder.clone()),
            _ => self.spill_file(),
        }
    }

    /// Up to this size, an operator's state goes into each snapshot itself rather than into files.
    pub(crate) fn inline_state_bytes(&self) -> usize {
        match self.state_storage {
            #[cfg(feature = "remote")]
            StateStorage::Messages => usize::MAX,
            _ => 64 << 10,
        }
    }
}

/// Room for stored records, until it is dropped.
pub(crate) struct Reservation {
    memory: Arc<Memory>,
    bytes: usize,
}

impl Drop for Reservation {
    fn drop(&mut self) {
        self.memory.stored_bytes.fetch_sub(self.bytes, Relaxed);
    }
}

/// Room for a block of a cache, until it is dropped.
pub(crate) struct CacheReservation(usize);

impl Drop for CacheReservation {
    fn drop(&mut self) {
        CACHED_BYTES.fetch_sub(self.0, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_gives_memory_back() {
        let memory = Memory::new(8 << 20, PathBuf::new(), StateStorage::SpillFiles);
        let all = memory.reserve(2 << 20);
        assert!(all.is_some() && memory.reserve(1).is_none());
        drop(all);
        assert!(memory.reserve(1).is_some());

        let (first, second) = (memory.share(), memory.share());
        assert_eq!(first.bytes(), 5 << 19);
        drop(second);
        assert_eq!(first.bytes(), 5 << 20);
    }
}
