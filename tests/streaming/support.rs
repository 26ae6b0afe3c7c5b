use std::collections::BTreeMap;
use std::marker::PhantomData;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::{Duration, Instant};

use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::sink::{Commit, Sink, SinkWriter};
use jobgraph::source::{Progress, Reading, Source, SplitHint, SplitReader, read};
use jobgraph::stream::{Emitter, Extent, Record, Stream, Unkeyed};
use jobgraph::{BoxError, Error, JobHandle, Subtask};

/// Whatever takes longer hangs.
pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn often(folder: &Path) -> Checkpoints {
    Checkpoints::new(folder).interval(Duration::from_millis(2))
}

pub fn checkpointing(folder: &Path) -> RunOptions {
    RunOptions::new().checkpoints(often(folder))
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        std::thread::sleep(Duration::from_millis(1));
    }
}

#[track_caller]
pub fn until_report(job: &JobHandle, holds: impl Fn(&Report) -> bool) {
    until(|| {
        let has_ended = job.status().is_some_and(|status| status.is_terminal());
        let holds = job.report().is_some_and(|report| holds(&report));
        assert!(holds || !has_ended, "the job has ended");
        holds
    });
}

/// Waits for a checkpoint that starts after this call.
#[track_caller]
pub fn next_checkpoint(job: &JobHandle) {
    let stats = job.report().map(|report| report.checkpoints().clone());
    let begun = stats.map_or(0, |stats| stats.completed + u64::from(stats.in_flight));
    until_report(job, |report| report.checkpoints().completed > begun);
}

/// Runs a job while `script` acts on it. The script must make it end.
pub fn drive<O: Send>(
    job: Job<'_, O>,
    script: impl FnOnce(&JobHandle),
) -> Result<(O, Report), Error> {
    struct CancelOnDrop(JobHandle);
    impl Drop for CancelOnDrop {
        fn drop(&mut self) {
            self.0.cancel();
        }
    }
    std::thread::scope(|scope| {
        let handle = CancelOnDrop(job.handle());
        let running = scope.spawn(|| {
            job.run_with_report()
                .inspect_err(|error| println!("{error}"))
        });
        script(&handle.0);
        until(|| running.is_finished());
        running.join().unwrap()
    })
}

pub fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}

/// A replayable source of the numbers that the test has released so far.
#[derive(Default)]
pub struct Feed {
    released: AtomicU64,
    is_closed: AtomicBool,
    highest_read: AtomicU64,
}

impl Feed {
    pub fn of(count: u64) -> Self {
        let feed = Feed::default();
        feed.release(count);
        feed
    }

    pub fn release(&self, up_to: u64) {
        self.released.store(up_to, SeqCst);
    }

    pub fn close(&self) -> &Self {
        self.is_closed.store(true, SeqCst);
        self
    }

    pub fn await_reading(&self, number: u64) {
        until(|| self.highest_read.load(SeqCst) >= number);
    }

    pub fn numbers<E: Extent>(&self) -> Stream<Reading<Numbers<'_, E>>, Unkeyed, E> {
        read(Numbers(self, PhantomData))
    }
}

const SPLITS: u64 = 6;

pub struct Numbers<'f, E>(&'f Feed, PhantomData<fn() -> E>);

impl<E: Extent> Source for Numbers<'_, E> {
    type Item = u64;
    type Split = u64;
    type Extent = E;

    fn splits(&self, _: &SplitHint) -> Result<Vec<u64>, BoxError> {
        Ok((0..SPLITS).collect())
    }

    fn open(&self, next: u64, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        Ok(Cursor(self.0, next))
    }
}

struct Cursor<'f>(&'f Feed, u64);

impl<S: Source<Item = u64, Split = u64>> SplitReader<S> for Cursor<'_> {
    fn read(&mut self, out: &mut Emitter<'_, u64>) -> Result<Progress, BoxError> {
        let Cursor(feed, next) = self;
        let is_closed = feed.is_closed.load(SeqCst);
        if *next < feed.released.load(SeqCst) {
            out.emit(*next);
            feed.highest_read.fetch_max(*next, SeqCst);
            *next += SPLITS;
            return Ok(Progress::More);
        }
        Ok(if is_closed {
            Progress::Done
        } else {
            Progress::Idle(Duration::from_millis(1))
        })
    }

    fn position(&self) -> u64 {
        self.1
    }
}

/// A transactional sink in memory, which outlives the jobs that write to it.
pub struct Vault<T> {
    /// By transaction. `None` marks one that was discarded.
    settled: Mutex<BTreeMap<u64, Option<Vec<T>>>>,
    transactions: AtomicU64,
    pub refuses_commits: AtomicBool,
}

impl<T> Default for Vault<T> {
    fn default() -> Self {
        Vault {
            settled: Mutex::default(),
            transactions: 0.into(),
            refuses_commits: false.into(),
        }
    }
}

impl<T: Clone + Ord> Vault<T> {
    pub fn committed(&self) -> Vec<T> {
        let settled = self.settled.lock().unwrap();
        sorted(settled.values().flatten().flatten().cloned().collect())
    }

    pub fn skip_transactions(&self, count: u64) {
        self.transactions.fetch_add(count, SeqCst);
    }

    pub fn has_open_transactions(&self) -> bool {
        (self.settled.lock().unwrap().len() as u64) < self.transactions.load(SeqCst)
    }
}

impl<T: Record> Sink<T> for &Vault<T> {
    type Pending = (u64, Vec<T>);

    fn open(&self, _: &Subtask) -> Result<impl SinkWriter<T, Pending = Self::Pending>, BoxError> {
        Ok(Transaction(&self.transactions, Vec::new()))
    }

    fn commit(&self, pending: Vec<Self::Pending>, _: &Commit) -> Result<(), BoxError> {
        for (id, records) in pending {
            if self.refuses_commits.load(SeqCst) {
                return Err("the vault is shut".into());
            }
            if let Some(None) = self.settled.lock().unwrap().insert(id, Some(records)) {
                return Err("discarded output was committed".into());
            }
        }
        Ok(())
    }

    fn discard(&self, pending: Vec<Self::Pending>) {
        let ids = pending.into_iter().map(|(id, _)| (id, None));
        self.settled.lock().unwrap().extend(ids);
    }
}

struct Transaction<'v, T>(&'v AtomicU64, Vec<T>);

impl<T> SinkWriter<T> for Transaction<'_, T> {
    type Pending = (u64, Vec<T>);

    fn write(&mut self, record: T) -> Result<(), BoxError> {
        self.1.push(record);
        Ok(())
    }

    fn prepare(&mut self) -> Result<Option<Self::Pending>, BoxError> {
        let records = std::mem::take(&mut self.1);
        Ok((!records.is_empty()).then(|| (self.0.fetch_add(1, SeqCst), records)))
    }
}

/// Holds up user code until it is opened, or for [`PATIENCE`].
#[derive(Default)]
pub struct Latch {
    is_reached: AtomicBool,
    is_open: AtomicBool,
}

impl Latch {
    pub fn pass(&self) {
        self.is_reached.store(true, SeqCst);
        until(|| self.is_open.load(SeqCst));
    }

    pub fn await_arrival(&self) {
        until(|| self.is_reached.load(SeqCst));
    }

    pub fn open(&self) {
        self.is_open.store(true, SeqCst);
    }
}

pub const KEYS: u64 = 17;

/// Writes a running count for each key: every `(key, count)` once, whatever the order of the numbers.
pub fn counting<'a>(feed: &'a Feed, vault: &'a Vault<(u64, u64)>, parallelism: u32) -> Job<'a, ()> {
    let job = job_graph! {
        job counting [parallelism = { parallelism }];
        vertex numbers = feed.numbers::<jobgraph::stream::Unbounded>().map(|n| (n % KEYS, 1_u64));
        vertex counts = numbers.running_reduce(|a, b| a + b).write(vault);
        numbers -[hash]-> counts;
    };
    job.map(drop)
}

/// What [`counting`] writes for the first `count` numbers.
pub fn counts_of(count: u64) -> Vec<(u64, u64)> {
    sorted((0..count).map(|n| (n % KEYS, n / KEYS + 1)).collect())
}

/// Fails one call of user code, a set number of calls after it is lit.
#[derive(Default)]
pub struct Fuse(AtomicU64);

impl Fuse {
    pub fn light(&self, calls: u64) {
        self.0.store(calls, SeqCst);
    }

    pub fn burn<T>(&self, _: &T) -> Result<(), &'static str> {
        match self
            .0
            .fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1))
        {
            Ok(1) => Err("injected failure"),
            _ => Ok(()),
        }
    }
}

pub fn retrying(options: RunOptions) -> RunOptions {
    options.restart(RestartPolicy::fixed_delay(
        u32::MAX,
        Duration::from_millis(1),
    ))
}
