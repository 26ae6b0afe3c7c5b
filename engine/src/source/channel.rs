//! A source that the program feeds.

use std::sync::mpsc::{Receiver, SendError, SyncSender, TryRecvError, TrySendError, sync_channel};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, Instant};

use super::Progress;
use crate::error::Stop;
use crate::stream::{Chain, Description, Emit, Running, Stream, Unbounded, Unkeyed};
use crate::sync::lock;
use crate::task::{Snapshot, Task};

/// The room of a channel is allocated at once.
const MAX_CAPACITY: usize = 1 << 20;
const READ_TIME: Duration = Duration::from_micros(500);

/// A stream of what the program sends, from the vertex's first subtask. It ends when every
/// [`Sender`] is dropped. The channel holds `capacity` records, within 1 and 1,048,576.
///
/// **It cannot be replayed.** A checkpoint covers the records that were sent before it started. After
/// a failure, those that were read since the last checkpoint are lost.
///
/// ```
/// use jobgraph::prelude::*;
///
/// let (sender, numbers) = jobgraph::source::channel(1024);
/// std::thread::spawn(move || (1..=3).try_for_each(|n| sender.send(n)));
/// let job = job_graph! { vertex doubled = numbers.map(|n| n * 2).collect(); };
/// assert_eq!(job.run()?.doubled, [2, 4, 6]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub fn channel<T: Send>(capacity: usize) -> (Sender<T>, Stream<Channel<T>, Unkeyed, Unbounded>) {
    let capacity = capacity.clamp(1, MAX_CAPACITY);
    let (records, receiver) = sync_channel(capacity);
    let bell = Bell::default();
    let channel = Channel {
        records: Mutex::new(receiver),
        capacity,
        reader: bell.0.clone(),
    };
    (Sender { records, bell }, Stream::new(channel))
}

/// Feeds a [`channel`]. Clone it to send from several threads.
pub struct Sender<T> {
    records: SyncSender<T>,
    /// After `records`, so that it is dropped last and the reader wakes to find the channel closed.
    bell: Bell,
}

impl<T> Sender<T> {
    /// Sends a record, and waits while the channel is full.
    ///
    /// # Errors
    /// Hands the record back if the job has ended.
    pub fn send(&self, record: T) -> Result<(), SendError<T>> {
        self.records.send(record).inspect(|()| self.bell.ring())
    }

    /// Sends a record without waiting.
    ///
    /// # Errors
    /// Hands the record back if the channel is full or the job has ended.
    pub fn try_send(&self, record: T) -> Result<(), TrySendError<T>> {
        self.records.try_send(record).inspect(|()| self.bell.ring())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Sender {
            records: self.records.clone(),
            bell: self.bell.clone(),
        }
    }
}

impl<T> std::fmt::Debug for Sender<T> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter.debug_struct("Sender").finish_non_exhaustive()
    }
}

/// Wakes the reader, if it is waiting.
#[derive(Clone, Default)]
struct Bell(Arc<Mutex<Option<Waker>>>);

impl Bell {
    fn ring(&self) {
        let reader = lock(&self.0).take();
        reader.into_iter().for_each(Waker::wake);
    }
}

impl Drop for Bell {
    fn drop(&mut self) {
        self.ring();
    }
}

/// A chain that is just a [`channel`].
///
/// It is no [`Source`](super::Source), since it has no position: a job that is restored reads its new
/// channel, even if the old one had ended.
pub struct Channel<T> {
    records: Mutex<Receiver<T>>,
    capacity: usize,
    reader: Arc<Mutex<Option<Waker>>>,
}

impl<T: Send> Chain for Channel<T> {
    type Item = T;

    fn open<'t>(&'t self, task: &'t Task) -> Result<impl Running<Item = T> + 't, Stop> {
        Ok(Receiving {
            channel: self,
            task,
        })
    }

    fn describe<'c>(&'c self, description: &mut Description<'c>) {
        description.has_unbounded_source = true;
        description.needs_this_process = true;
    }
}

struct Receiving<'t, T> {
    channel: &'t Channel<T>,
    task: &'t Task,
}

impl<T> Receiving<'_, T> {
    fn receive(&self) -> Result<T, TryRecvError> {
        if self.task.subtask().index() > 0 {
            return Err(TryRecvError::Disconnected);
        }
        let records = lock(&self.channel.records);
        records.try_recv().or_else(|_| {
            // A record that came before the waker was in place has rung no bell.
            *lock(&self.channel.reader) = Some(self.task.subtask().waker().clone());
            records.try_recv()
        })
    }
}

impl<T> Running for Receiving<'_, T> {
    type Item = T;

    fn poll(&mut self, out: &mut impl Emit<T>) -> Result<Progress, Stop> {
        let (start, mut progress) = (Instant::now(), Progress::Idle(Duration::MAX));
        loop {
            self.task.check_cancelled()?;
            match self.receive() {
                Ok(record) => out(record)?,
                Err(TryRecvError::Empty) => return Ok(progress),
                Err(TryRecvError::Disconnected) => return Ok(Progress::Done),
            }
            progress = Progress::More;
            if start.elapsed() >= READ_TIME {
                return Ok(progress);
            }
        }
    }

    /// No position could account for the records that wait in the channel, so a barrier takes them along.
    fn flush(&mut self, out: &mut impl Emit<T>) -> Result<(), Stop> {
        if self.task.is_at_barrier() {
            for record in std::iter::from_fn(|| self.receive().ok()).take(self.channel.capacity) {
                self.task.check_cancelled()?;
                out(record)?;
            }
        }
        Ok(())
    }

    fn snapshot(&mut self, _: &mut Snapshot) -> Result<(), Stop> {
        Ok(())
    }
}
