//! The memory budget of a job, and the disk behind it.
//!
//! The budget has three fixed parts, so that no use can starve another: an eighth for the buffers
//! of exchanges, a quarter for blocking results and inputs that wait, and the rest in equal shares
//! for the operators that are running.

mod environment;
mod merge;
mod run;
mod spill_file;

use std::path::PathBuf;
use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::Relaxed;

pub(crate) use environment::Environment;
pub(crate) use merge::merge_runs;
pub(crate) use run::{HashPartitions, Run, RunReader, RunWriter};
pub(crate) use spill_file::{SpillFile, SpilledBlock};

/// Below these sizes, progress would be too slow to be of use.
const MIN_OPERATOR_BYTES: usize = 16 << 10;
const MIN_BUFFER_BYTES: usize = 4 << 10;
/// Larger buffers fall out of the processor's cache.
const MAX_BUFFER_BYTES: usize = 1 << 20;

pub(crate) struct Memory {
    budget: usize,
    spill_folder: PathBuf,
    stored_bytes: AtomicUsize,
    operators: AtomicUsize,
}

impl Memory {
    pub(crate) fn new(budget: usize, spill_folder: PathBuf) -> Arc<Self> {
        Arc::new(Memory {
            budget,
            spill_folder,
            stored_bytes: AtomicUsize::new(0),
            operators: AtomicUsize::new(0),
        })
    }

    /// What each end of an edge may buffer, when `ends` of them are open at once.
    pub(crate) fn buffer_bytes(&self, ends: usize) -> usize {
        (self.budget / 8 / ends.max(1)).clamp(MIN_BUFFER_BYTES, MAX_BUFFER_BYTES)
    }

    /// Room for stored records, or `None` if they must go to disk.
    pub(crate) fn reserve(self: &Arc<Self>, bytes: usize) -> Option<Reservation> {
        let fits = |stored: usize| Some(stored + bytes).filter(|&sum| sum <= self.budget / 4);
        self.stored_bytes
            .fetch_update(Relaxed, Relaxed, fits)
            .ok()?;
        Some(Reservation {
            memory: self.clone(),
            bytes,
        })
    }

    pub(crate) fn share(&self) -> Share<'_> {
        self.operators.fetch_add(1, Relaxed);
        Share(self)
    }

    pub(crate) fn spill_file(&self) -> SpillFile {
        SpillFile::new(self.spill_folder.clone())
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

/// One running operator's part of the budget. It shrinks and grows as others start and end.
pub(crate) struct Share<'m>(&'m Memory);

impl Share<'_> {
    pub(crate) fn bytes(&self) -> usize {
        (self.0.budget / 8 * 5 / self.0.operators.load(Relaxed)).max(MIN_OPERATOR_BYTES)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.0.operators.fetch_sub(1, Relaxed);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn dropping_gives_memory_back() {
        let memory = Memory::new(8 << 20, PathBuf::new());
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
