//! The head of a chain that reads an edge.

use std::cell::RefCell;
use std::time::Duration;

use jobgraph_runtime::graph::JobEdgeId;

use super::{Chain, Description, OpenChain, Timeless};
use crate::base::{Codec, Discarding, Emit, Flush, Holder, InputStatus, Progress, Stop, Watermark};
use crate::exchange::{Batch, Buffer, Gate, Received, Valve};
use crate::state::Snapshot;
use crate::task::{Polled, Task};

/// The records that arrive over one edge.
pub struct Input<T> {
    edge: JobEdgeId,
    /// Stands in for the bound `T: Record`, so that a record that lacks it gives one error.
    codec: Codec<T>,
    is_timed: bool,
    timeless: Option<Timeless>,
}

impl<T> Input<T> {
    pub(crate) fn new(
        edge: JobEdgeId,
        codec: Codec<T>,
        is_timed: bool,
        timeless: Option<Timeless>,
    ) -> Self {
        Input {
            edge,
            codec,
            is_timed,
            timeless,
        }
    }
}

impl<T: 'static> Chain for Input<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        Ok(OpenInput {
            task,
            edge: self.edge,
            gate: task.gate(self.edge),
            codec: self.codec,
            records: Vec::new(),
            times: Vec::new(),
            spare: None,
            valve: None,
            has_ended: false,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.inputs.push(self.edge);
        description.has_event_time |= self.is_timed;
        description.timeless = self.timeless;
    }
}

struct OpenInput<'t, T> {
    task: &'t Task,
    edge: JobEdgeId,
    gate: &'t RefCell<Box<dyn Gate>>,
    codec: Codec<T>,
    records: Vec<T>,
    /// The event time of each record, or none.
    times: Vec<i64>,
    spare: Option<Buffer>,
    /// Made when the first watermark comes.
    valve: Option<Valve>,
    has_ended: bool,
}

impl<T: 'static> OpenInput<'_, T> {
    /// Fills `self.records` with the next batch, if there is one.
    fn receive(&mut self) -> Result<Progress, Stop> {
        let received = self.gate.borrow_mut().receive(self.spare.take())?;
        let (batch, skip, step) = match received {
            Received::Batch(batch) => (batch, 0, 1),
            Received::Shared { batch, skip, step } => (batch, skip, step),
            Received::Watermark(sent) => {
                let valve = self.valve.get_or_insert_with(|| Valve::new(sent.channels));
                valve.update(sent.producer % sent.channels, &sent.watermark);
                return Ok(Progress::More);
            }
            Received::Nothing => return Ok(Progress::Idle(Duration::MAX)),
            Received::End => {
                self.has_ended = true;
                return Ok(Progress::Done);
            }
        };
        let bytes = batch.bytes();
        match batch {
            Batch::Encoded(block) => {
                (self.codec.decode)(&block, &mut self.records, &mut self.times)?
            }
            Batch::Records(mut buffer) => {
                std::mem::swap(&mut self.records, buffer.records_mut());
                std::mem::swap(&mut self.times, &mut buffer.times);
                self.spare = Some(buffer);
            }
        }
        if step > 1 {
            keep_every(&mut self.records, skip, step);
            keep_every(&mut self.times, skip, step);
        }
        self.task.env.meter.count_bytes_in(bytes / step);
        Ok(Progress::More)
    }
}

fn keep_every<T>(items: &mut Vec<T>, skip: usize, step: usize) {
    let mut is_ours = (0..).map(|position| position % step == skip);
    items.retain(|_| is_ours.next() == Some(true));
}

impl<T: 'static> OpenChain for OpenInput<'_, T> {
    type Item = T;

    #[inline]
    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        let progress = self.receive()?;
        let (cancellation, meter) = (&*self.task.env.cancellation, &*self.task.env.meter);
        // An iterator over the times would take registers from a loop that has none to read.
        self.times.reverse();
        for record in Discarding(self.records.drain(..)) {
            if let Some(time) = self.times.pop() {
                self.task.time.record.set(time);
            }
            meter.count_record_in();
            // Per record, since the rest of the chain may be slow.
            cancellation.check()?;
            out(record)?;
        }
        Ok(progress.into())
    }

    fn flush(&mut self, _: Flush, _: &mut impl Emit<T>) -> Result<Watermark, Stop> {
        let mut watermark = (self.valve.as_ref()).map_or(Watermark::START, Valve::watermark);
        if self.has_ended {
            watermark.status = InputStatus::Finished;
        }
        Ok(watermark.held_by(Holder::Input(self.edge)))
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}
