//! How much heap memory a store's keys and states own.

/// Measuring all states takes long. In between, they are assumed to grow as fast as their input, or
/// as fast as they did between the last two measurements.
#[derive(Default)]
pub(super) struct HeapEstimate {
    measured: usize,
    assumed_growth: usize,
    growth_per_update: usize,
    updates_before: usize,
    updates_since: usize,
}

impl HeapEstimate {
    pub(super) fn bytes(&self) -> usize {
        let observed_growth = self.growth_per_update * self.updates_since;
        self.measured + self.assumed_growth.max(observed_growth)
    }

    #[inline]
    pub(super) fn grow(&mut self, bytes: usize) {
        self.assumed_growth += bytes;
    }

    /// Notes that a state was changed by a value of this size.
    #[inline]
    pub(super) fn count_update(&mut self, value_bytes: usize) {
        self.assumed_growth += 2 * value_bytes;
        self.updates_since += 1;
    }

    /// Measuring whenever the input has doubled costs little, and finds states that grow faster.
    pub(super) fn is_stale(&self) -> bool {
        self.updates_since > self.updates_before
    }

    pub(super) fn set(&mut self, measured: usize) {
        let growth = measured.saturating_sub(self.measured);
        *self = HeapEstimate {
            measured,
            growth_per_update: growth / self.updates_since.max(1),
            updates_before: self.updates_before + self.updates_since,
            ..HeapEstimate::default()
        };
    }
}
