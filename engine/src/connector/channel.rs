//! A source that the program feeds.

use std::sync::mpsc::{Receiver, SendError, SyncSender, TryRecvError, TrySendError, sync_channel};
use std::sync::{Arc, Mutex};
use std::task::Waker;
use std::time::{Duration, Instant};

use crate::base::{BoxError, Progress, Subtask};
use crate::connector::lock;
use crate::stream::source::{Reading, Source, SplitHint, SplitReader, read};
use crate::stream::{Emitter, Stream, Unbounded, Unkeyed};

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
    let waker = ReaderWaker::default();
    let source = ChannelSource {
        records: Mutex::new(receiver),
        capacity,
        waker: waker.0.clone(),
    };
    (Sender { records, waker }, read(source))
}

/// Feeds a [`channel`]. Clone it to send from several threads.
pub struct Sender<T> {
    records: SyncSender<T>,
    /// After `records`, so that it is dropped last and the reader wakes to find the channel closed.
    waker: ReaderWaker,
}

impl<T> Sender<T> {
    /// Sends a record, and waits while the channel is full.
    ///
    /// # Errors
    /// Hands the record back if the job has ended.
    pub fn send(&self, record: T) -> Result<(), SendError<T>> {
        self.records.send(record).inspect(|()| self.waker.wake())
    }

    /// Sends a record without waiting.
    ///
    /// # Errors
    /// Hands the record back if the channel is full or the job has ended.
    pub fn try_send(&self, record: T) -> Result<(), TrySendError<T>> {
        self.records
            .try_send(record)
            .inspect(|()| self.waker.wake())
    }
}

impl<T> Clone for Sender<T> {
    fn clone(&self) -> Self {
        Sender {
            records: self.records.clone(),
            waker: self.waker.clone(),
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
struct ReaderWaker(Arc<Mutex<Option<Waker>>>);

impl ReaderWaker {
    fn wake(&self) {
        let reader = lock(&self.0).take();
        reader.into_iter().for_each(Waker::wake);
    }
}

impl Drop for ReaderWaker {
    fn drop(&mut self) {
        self.wake();
    }
}

/// A chain that is just a [`channel`].
pub type Channel<T> = Reading<ChannelSource<T>>;

/// The source behind [`channel`].
pub struct ChannelSource<T> {
    records: Mutex<Receiver<T>>,
    capacity: usize,
    waker: Arc<Mutex<Option<Waker>>>,
}

impl<T: Send> Source for ChannelSource<T> {
    type Item = T;
    type Split = ();
    type Extent = Unbounded;

    const IS_REPLAYABLE: bool = false;
    const LOCAL_INPUT: Option<&'static str> = Some("a `channel`");

    fn splits(&self, _: &SplitHint) -> Result<Vec<()>, BoxError> {
        Ok(vec![()])
    }

    fn open(&self, (): (), subtask: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(ChannelReader(self, subtask.waker().clone()))
    }
}

struct ChannelReader<'s, T>(&'s ChannelSource<T>, Waker);

impl<T> ChannelReader<'_, T> {
    fn receive(&self) -> Result<T, TryRecvError> {
        let records = lock(&self.0.records);
        records.try_recv().or_else(|_| {
            *lock(&self.0.waker) = Some(self.1.clone());
            // A record that came before the waker was in place has woken nobody.
            records.try_recv()
        })
    }
}

impl<T: Send> SplitReader<ChannelSource<T>> for ChannelReader<'_, T> {
    fn read(&mut self, out: &mut Emitter<'_, T>) -> Result<Progress, BoxError> {
        let start = Instant::now();
        while !out.is_closed() && start.elapsed() < READ_TIME {
            match self.receive() {
                Ok(record) => out.emit(record),
                Err(TryRecvError::Empty) => return Ok(Progress::Idle(Duration::MAX)),
                Err(TryRecvError::Disconnected) => return Ok(Progress::Done),
            }
        }
        Ok(Progress::More)
    }

    fn position(&self) {}

    /// A checkpoint covers all that was sent before it, so it takes the waiting records along.
    fn before_checkpoint(&mut self, out: &mut Emitter<'_, T>) -> Result<(), BoxError> {
        out.extend(std::iter::from_fn(|| self.receive().ok()).take(self.0.capacity));
        Ok(())
    }
}
