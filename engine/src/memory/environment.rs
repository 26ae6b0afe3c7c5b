//! One attempt's access to the budget and the disk.

use std::sync::Arc;

use super::{Blob, Memory, SpillFile};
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

    pub(crate) fn spill(&self, file: &SpillFile, block: &Block) -> Result<Blob, Stop> {
        self.meter.count_spill(block.as_bytes().len());
        Ok(file.append(block.as_bytes())?)
    }
}
