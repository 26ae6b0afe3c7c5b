use crate::plan::{RegionId, RegionState};
use std::collections::VecDeque;

/// Holds regions until their input is written, and then queues them for slots.
///
/// It moves regions between the two waiting states, in the `states` that its methods take.
#[derive(Clone, Debug, Default)]
pub(super) struct RegionQueue {
    /// By region: one hold for each subtask and each unwritten group that the subtask waits for.
    holds: Vec<u32>,
    /// The regions that wait for slots. `pop_if` skips entries that no longer do.
    ready: VecDeque<RegionId>,
}

impl RegionQueue {
    pub fn grow_to(&mut self, regions: usize) {
        self.ready.reserve(regions - self.holds.len());
        self.holds.resize(regions, 0);
    }

    #[inline]
    pub fn hold(&mut self, region: RegionId, states: &mut [RegionState]) {
        self.holds[region.index()] += 1;
        if states[region.index()] == RegionState::WaitingForSlots {
            states[region.index()] = RegionState::WaitingForInput;
        }
    }

    #[inline]
    pub fn lift_hold(&mut self, region: RegionId, states: &mut [RegionState]) {
        self.holds[region.index()] -= 1;
        self.offer(region, states);
    }

    /// Queues a region that is waiting for input, if it has no holds.
    #[inline]
    pub fn offer(&mut self, region: RegionId, states: &mut [RegionState]) {
        if self.holds[region.index()] == 0 && states[region.index()] == RegionState::WaitingForInput
        {
            states[region.index()] = RegionState::WaitingForSlots;
            self.ready.push_back(region);
        }
    }

    /// Pops the first region if it `fits`. The order is strictly FIFO, so no region starves.
    #[inline]
    pub fn pop_if(
        &mut self,
        states: &[RegionState],
        fits: impl Fn(RegionId) -> bool,
    ) -> Option<RegionId> {
        loop {
            let &region = self.ready.front()?;
            let is_waiting = states[region.index()] == RegionState::WaitingForSlots;
            if is_waiting && !fits(region) {
                return None;
            }
            self.ready.pop_front();
            if is_waiting {
                return Some(region);
            }
        }
    }
}
