//! An edge whose producers a test plays.

use std::collections::VecDeque;
use std::sync::{Arc, Mutex};
use std::time::Duration;

use crate::base::{Emit, Flush, InputStatus, Progress, Stop, Watermark, lock, opaque_debug};
use crate::exchange::Valve;
use crate::state::Snapshot;
use crate::stream::{Chain, Description, Keyed, OpenChain, Stream, Timed, Unbounded};
use crate::task::{Polled, Task};

/// A keyed stream with event time, as it comes over a `hash` edge, and that edge's producers.
#[expect(
    clippy::type_complexity,
    reason = "an alias would hide the record from readers"
)]
pub fn input<K: Send, V: Send>(
    producers: usize,
) -> (
    Vec<Producer<(K, V)>>,
    Stream<impl Chain<Item = (K, V)>, Keyed, Timed<Unbounded>>,
) {
    let sent = Sent::default();
    let producer = |channel| Producer {
        channel,
        sent: sent.clone(),
    };
    (
        (0..producers).map(producer).collect(),
        Stream::new(TestInput { producers, sent }),
    )
}

type Sent<T> = Arc<Mutex<VecDeque<(usize, Message<T>)>>>;

enum Message<T> {
    Record(i64, T),
    Watermark(i64),
    Status(InputStatus),
}

/// One producer of an [`input`]. What it sends waits for the next [`step`](super::Harness::step).
pub struct Producer<T> {
    channel: usize,
    sent: Sent<T>,
}

opaque_debug!(Producer<T>);

impl<T> Producer<T> {
    /// Sends a record with this event time.
    pub fn send(&self, time: i64, record: T) {
        self.push(Message::Record(time, record));
    }

    /// Promises that no record will follow with this time or an earlier one.
    pub fn watermark(&self, time: i64) {
        self.push(Message::Watermark(time));
    }

    /// Stops holding time back. Its watermarks count for nothing until it is [`active`](Self::active).
    pub fn idle(&self) {
        self.push(Message::Status(InputStatus::Idle));
    }

    /// Ends being [`idle`](Self::idle).
    pub fn active(&self) {
        self.push(Message::Status(InputStatus::Active));
    }

    /// Ends its output. The input ends when all its producers have.
    pub fn finish(&self) {
        self.push(Message::Status(InputStatus::Finished));
    }

    fn push(&self, message: Message<T>) {
        lock(&self.sent).push_back((self.channel, message));
    }
}

struct TestInput<T> {
    producers: usize,
    sent: Sent<T>,
}

impl<T: Send> Chain for TestInput<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl OpenChain<Item = T> + 't, Stop> {
        let (sent, valve) = (&self.sent, Valve::new(self.producers));
        Ok(OpenTestInput { task, sent, valve })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        (description.has_event_time, description.timeless) = (true, None);
    }
}

struct OpenTestInput<'t, T> {
    task: &'t Task,
    sent: &'t Sent<T>,
    valve: Valve,
}

impl<T> OpenChain for OpenTestInput<'_, T> {
    type Item = T;

    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Polled, Stop> {
        if self.valve.watermark().is_finished() {
            return Ok(Progress::Done.into());
        }
        let Some((channel, message)) = lock(self.sent).pop_front() else {
            return Ok(Progress::Idle(Duration::MAX).into());
        };
        match message {
            Message::Record(time, record) => {
                self.task.time.record.set(time);
                out(record)?;
            }
            Message::Watermark(time) => self.valve.advance(channel, time),
            Message::Status(status) => self.valve.set_status(channel, status),
        }
        Ok(Progress::More.into())
    }

    fn flush(&mut self, _: Flush, _: &mut impl Emit<T>) -> Result<Watermark, Stop> {
        Ok(self.valve.watermark())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}
