//! Sources made from iterators.

use std::marker::PhantomData;
use std::mem::needs_drop;
use std::time::{Duration, Instant};

use crate::base::{BoxError, Progress, Subtask};
use crate::stream::source::{Reading, Source, SplitHint, SplitReader, read};
use crate::stream::{Bounded, Chain, Emitter, Extent, Stream, Unbounded};

/// The items of a collection or an iterator, each once, from the vertex's first subtask.
///
/// Every attempt iterates over a clone, so pass a reference to a large collection. To produce
/// records in parallel, use [`generate`].
///
/// ```
/// use jobgraph::prelude::*;
///
/// let names = vec!["Ada", "Grace"];
/// let job = job_graph! { vertex lengths = from_iter(&names).map(|name| name.len()).collect(); };
/// assert_eq!(job.run()?.lengths, [3, 5]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub fn from_iter<I>(items: I) -> Stream<impl Chain<Item = I::Item>>
where
    I: IntoIterator + Clone + Send + Sync,
{
    read(Generator::<_, Bounded> {
        make: move |_, _| items.clone(),
        parts: Some(1),
        extent: PhantomData,
    })
}

/// The items of `make(index, count)` for each of the vertex's `count` subtasks.
///
/// A checkpoint stores how many items were emitted, and a restored job skips as many. So `make` must
/// give the same items each time. After rescaling, `count` stays what it was.
///
/// ```
/// use jobgraph::prelude::*;
///
/// let job = job_graph! {
///     vertex numbers [parallelism = 2] = generate(|index, count| (index..6).step_by(count)).collect();
/// };
/// assert_eq!(job.run()?.numbers, [0, 2, 4, 1, 3, 5]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub fn generate<I, F>(make: F) -> Stream<Reading<Generator<F>>>
where
    I: IntoIterator,
    F: Fn(usize, usize) -> I + Send + Sync,
{
    read(Generator {
        make,
        parts: None,
        extent: PhantomData,
    })
}

/// The source behind [`generate`].
pub struct Generator<F, E = Bounded> {
    make: F,
    /// How many iterators there are, if not one for each subtask.
    parts: Option<usize>,
    extent: PhantomData<fn() -> E>,
}

impl<F> Generator<F> {
    pub(crate) fn unbounded(self) -> Generator<F, Unbounded> {
        Generator {
            make: self.make,
            parts: self.parts,
            extent: PhantomData,
        }
    }
}

/// Which iterator, of how many, and how many of its items are done.
type Position = (usize, usize, usize);

impl<I: IntoIterator, F: Fn(usize, usize) -> I + Send + Sync, E: Extent> Source
    for Generator<F, E>
{
    type Item = I::Item;
    type Split = Position;
    type Extent = E;

    const PINS_SPLITS: bool = true;

    fn splits(&self, hint: &SplitHint) -> Result<Vec<Position>, BoxError> {
        let count = self.parts.unwrap_or(hint.parallelism());
        Ok((0..count).map(|index| (index, count, 0)).collect())
    }

    fn open(&self, position: Position, _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        let (index, count, emitted) = position;
        let mut items = (self.make)(index, count).into_iter().fuse();
        if emitted > 0 {
            items.nth(emitted - 1);
        }
        Ok(ItemReader {
            items,
            bundle: Vec::new(),
            position,
            items_per_read: 1,
            fast_reads: 0,
            needs_flush: false,
        })
    }
}

/// How long one read may take. After a longer one, reads start again from a single item.
const READ_TIME: Duration = Duration::from_millis(1);
const ITEMS_PER_CLOCK_READING: usize = 16;
/// After this many quick reads, an endless iterator is taken not to block.
const TRUSTED_READS: u32 = 1000;
/// A read of many items also waits for consumers and for a core. Such a delay is not the iterator's.
const BRIEF_DELAY: Duration = Duration::from_millis(20);
const MAX_ITEMS_PER_READ: usize = 1 << 14;

struct ItemReader<I: Iterator> {
    items: I,
    bundle: Vec<I::Item>,
    position: Position,
    items_per_read: usize,
    /// How many reads in a row have been quick.
    fast_reads: u32,
    /// An item was emitted, and the iterator may block before the next.
    needs_flush: bool,
}

impl<S: Source<Split = Position>, I: Iterator<Item = S::Item>> SplitReader<S> for ItemReader<I> {
    fn read(&mut self, out: &mut Emitter<'_, I::Item>) -> Result<Progress, BoxError> {
        // The subtask flushes when its source is idle.
        if std::mem::take(&mut self.needs_flush) {
            return Ok(Progress::Idle(Duration::ZERO));
        }
        // An endless iterator may wait for its items, and a bundle must not wait with it for long.
        let is_small = !needs_drop::<I::Item>() && size_of::<I::Item>() <= 64;
        let bundle_records = match (is_small, S::Extent::IS_BOUNDED) {
            (false, _) => 1,
            (true, false) => ITEMS_PER_CLOCK_READING,
            (true, true) => 128,
        };
        let (start, mut count) = (Instant::now(), 0);
        while count < self.items_per_read {
            let wanted = bundle_records.min(self.items_per_read - count);
            self.bundle.extend(self.items.by_ref().take(wanted));
            if self.bundle.is_empty() {
                return Ok(Progress::Done);
            }
            count += self.bundle.len();
            self.position.2 += self.bundle.len();
            out.emit_all(&mut self.bundle);
            let is_late = count % ITEMS_PER_CLOCK_READING == 0 && start.elapsed() > READ_TIME;
            if is_late || out.is_closed() {
                break;
            }
        }
        let elapsed = start.elapsed();
        let is_fast = elapsed <= READ_TIME;
        let may_be_delayed = self.items_per_read > 1 && elapsed <= BRIEF_DELAY;
        self.fast_reads = match is_fast || may_be_delayed {
            true => self.fast_reads.saturating_add(1),
            false => 0,
        };
        // An iterator that promises no further item, or has lately been slow, may be waiting for input.
        let may_block = self.items.size_hint().0 == 0 || self.fast_reads < TRUSTED_READS;
        self.needs_flush = may_block && !S::Extent::IS_BOUNDED;
        self.items_per_read = match is_fast && !self.needs_flush {
            true => (self.items_per_read * 2).min(MAX_ITEMS_PER_READ),
            false => 1,
        };
        Ok(Progress::More)
    }

    fn position(&self) -> Position {
        self.position
    }
}
