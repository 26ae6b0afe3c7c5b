//! One operator's part of the budget.

use std::cell::Cell;
use std::sync::atomic::Ordering::Relaxed;

use super::Memory;

/// Below this size, progress would be too slow to be of use.
const MIN_OPERATOR_BYTES: usize = 16 << 10;
/// A process grows by about this much whatever the job keeps.
const MIN_RESIDENT_GROWTH: usize = 32 << 20;

/// It shrinks and grows as other operators start and end.
pub(crate) struct Share<'m> {
    memory: &'m Memory,
    /// Lower than the equal share once the operator's estimate has proved too low.
    cap: Cell<usize>,
    /// The estimate when the process's size was last read.
    checked_at: Cell<usize>,
    /// The size of the process at which the operator must stop growing.
    resident_limit: Cell<usize>,
}

impl<'m> Share<'m> {
    pub(super) fn new(memory: &'m Memory) -> Self {
        memory.operators.fetch_add(1, Relaxed);
        Share {
            memory,
            cap: usize::MAX.into(),
            checked_at: 0.into(),
            resident_limit: 0.into(),
        }
    }

    pub(crate) fn bytes(&self) -> usize {
        self.equal_share()
            .min(self.cap.get())
            .max(MIN_OPERATOR_BYTES)
    }

    /// Like [`bytes`](Self::bytes), for an operator whose records own about `estimate` bytes.
    ///
    /// Serde shows neither spare capacity nor skipped fields, so estimates can be far too low. If the
    /// process outgrows the budget while the operator grows, its share is cut to what it holds.
    pub(crate) fn bytes_for(&self, estimate: usize) -> usize {
        let (before, share) = (self.checked_at.get(), self.equal_share());
        if estimate.abs_diff(before) >= (share / 512).max(MIN_OPERATOR_BYTES) {
            self.checked_at.set(estimate);
            if let Some(resident) = resident_bytes() {
                self.check_process(resident, estimate, 0 < before && before < estimate);
            }
        }
        self.bytes()
    }

    fn check_process(&self, resident: usize, estimate: usize, has_grown: bool) {
        let growth = self.memory.budget.max(MIN_RESIDENT_GROWTH);
        let job_limit = self
            .memory
            .first_resident
            .get_or_init(|| resident)
            .saturating_add(growth);
        if has_grown {
            if resident <= self.resident_limit.get() {
                return;
            }
            self.cap
                .set((estimate / 8 * 7).max(self.equal_share() / 128));
        }
        // Freed memory stays with the process, so only further growth counts from here.
        self.resident_limit
            .set(job_limit.max(resident + growth / 8));
    }

    fn equal_share(&self) -> usize {
        self.memory.budget / 8 * 5 / self.memory.operators.load(Relaxed)
    }
}

impl Drop for Share<'_> {
    fn drop(&mut self) {
        self.memory.operators.fetch_sub(1, Relaxed);
    }
}

/// Only Linux has this file. Elsewhere, estimates are all there is.
fn resident_bytes() -> Option<usize> {
    let status = std::fs::read_to_string("/proc/self/status").ok()?;
    let (_, rest) = status.split_once("RssAnon:")?;
    Some(rest.split_whitespace().next()?.parse::<usize>().ok()? << 10)
}
