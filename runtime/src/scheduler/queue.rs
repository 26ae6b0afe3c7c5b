use crate::plan::{RegionId, RegionState};
use std::collections::VecDeque;

/// Holds regions back until their input is written, and then lines them up for slots.
///
/// It moves regions between the two waiting states, in the `states` that its methods take.
#[derive(Clone, Debug, Default)]
pub(super) struct RegionQueue {
    /// By region: how many pairs of a subtask and an unwritten group hold it back.
    holds: Vec<u32>,
    /// The regions that wait for slots, and some that have stopped doing so.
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

    /// Lines up a region that has not started, if nothing holds it back.
    #[inline]
    pub fn offer(&mut self, region: RegionId, states: &mut [RegionState]) {
        if self.holds[region.index()] == 0 && states[region.index()] == RegionState::WaitingForInput
        {
            states[region.index()] = RegionState::WaitingForSlots;
            self.ready.push_back(region);
        }
    }

    /// Takes the first region in line, if it `fits`. None overtakes it, so none can starve.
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
