//! Keeps chunks small while their records are slow to process, since a checkpoint waits for a chunk.

use std::time::{Duration, Instant};

use super::chunks::CHUNK_BYTES;

const SLOW: Duration = Duration::from_millis(50);

pub(super) struct ChunkSize(usize);

impl Default for ChunkSize {
    fn default() -> Self {
        ChunkSize(1 << 10)
    }
}

impl ChunkSize {
    /// The next chunk should end with the first record that reaches this size.
    pub(super) fn bytes(&self) -> usize {
        if self.0 > CHUNK_BYTES as usize {
            usize::MAX
        } else {
            self.0
        }
    }

    /// The same for a format that counts records.
    #[cfg(feature = "formats")]
    pub(super) fn records(&self) -> u64 {
        self.0 as u64 / 16
    }

    /// Processes a chunk, and sizes the next by how long that takes.
    pub(super) fn time<T>(&mut self, process: impl FnOnce() -> T) -> T {
        let (start, outcome) = (Instant::now(), process());
        self.0 = match start.elapsed() < SLOW {
            true => (2 * self.0).min(2 * CHUNK_BYTES as usize),
            false => (self.0 / 4).max(16),
        };
        outcome
    }
}
