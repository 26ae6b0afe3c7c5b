//! One attempt's access to the budget and the disk.

use std::sync::Arc;

use super::{Memory, Share, SpillFile, SpilledBlock};
use crate::base::{Block, Cancellation, Meter, Mode, Stop};

/// What code below the task layer may use of the attempt that it works for.
#[derive(Clone)]
pub(crate) struct Environment {
    pub(crate) mode: Mode,
    pub(crate) memory: Arc<Memory>,
    pub(crate) meter: Arc<Meter>,
    pub(crate) cancellation: Arc<Cancellation>,
}

impl Environment {
    pub(crate) fn new(mode: Mode, memory: Arc<Memory>, cancellation: Arc<Cancellation>) -> Self {
        Environment {
            mode,
            memory,
            meter: Arc::default(),
            cancellation,
        }
    }

    /// A share of the budget for an operator's state, or `None` if state stays in memory.
    pub(crate) fn state_share(&self) -> Option<Share<'_>> {
        self.mode.spills_state.then(|| self.memory.share())
    }

    pub(crate) fn spill(&self, file: &SpillFile, block: &Block) -> Result<SpilledBlock, Stop> {
        let spilled = file.append(block)?;
        self.meter.count_spill(block.as_bytes().len());
        Ok(spilled)
    }
}
