//! How much heap memory a store's keys and states own.

/// Measuring all states takes long. In between, they are taken to grow as fast as their input or as
/// some sampled updates, whichever is more.
#[derive(Default)]
pub(super) struct HeapEstimate {
    measured: usize,
    input_growth: usize,
    sampled_growth: isize,
    updates_before: usize,
    updates_since: usize,
    /// How many updates the next sample stands for, and how many of those are still to come.
    sample_weight: usize,
    until_sample: usize,
}

impl HeapEstimate {
    pub(super) fn bytes(&self) -> usize {
        let sampled_growth = self.sampled_growth.max(0) as usize;
        self.measured + self.input_growth.max(sampled_growth)
    }

    #[inline]
    pub(super) fn grow(&mut self, bytes: usize) {
        self.measured += bytes;
    }

    /// Notes an update by a value of this size, and says whether to [`sample`](Self::sample) it.
    #[inline]
    pub(super) fn count_update(&mut self, value_bytes: usize) -> bool {
        self.input_growth += 2 * value_bytes;
        self.updates_since += 1;
        self.until_sample = self.until_sample.saturating_sub(1);
        self.until_sample == 0
    }

    /// Takes the size of a state before and after an update.
    pub(super) fn sample(&mut self, before: usize, after: usize) {
        let growth = after as isize - before as isize;
        self.sampled_growth += growth * self.sample_weight.max(1) as isize;
        // A large state takes long to measure. The varying gap keeps out of step with the input.
        self.sample_weight = 29 + self.updates_since % 7 + (after / 64).min(1 << 12);
        self.until_sample = self.sample_weight;
    }

    /// Measuring whenever the input has doubled costs little, and finds what the samples miss.
    pub(super) fn is_stale(&self) -> bool {
        self.updates_since > self.updates_before
    }

    pub(super) fn set(&mut self, measured: usize) {
        *self = HeapEstimate {
            measured,
            updates_before: self.updates_before + self.updates_since,
            ..HeapEstimate::default()
        };
    }
}
