//! Tells the producers of a pipelined edge when no consumer reads it any more.

use std::sync::Arc;
use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::AcqRel;

use super::Mailbox;
use crate::base::Mode;

/// A group of producers, and how many consumers still read them.
pub(crate) struct Demand {
    producers: Vec<Arc<Mailbox>>,
    consumers: AtomicUsize,
    mode: Mode,
}

impl Demand {
    pub(crate) fn new(producers: Vec<Arc<Mailbox>>, mode: Mode) -> Arc<Self> {
        Arc::new(Demand {
            producers,
            consumers: 0.into(),
            mode,
        })
    }

    pub(super) fn add_consumer(&self) {
        self.consumers.fetch_add(1, AcqRel);
    }

    pub(super) fn remove_consumer(&self) {
        if self.consumers.fetch_sub(1, AcqRel) == 1 {
            for producer in &self.producers {
                producer.remove_output(self.mode);
            }
        }
    }
}
