//! Pre-aggregation: fewer records to send, in bounded memory.

use crate::base::{Emit, Flush, Key, Record, Stop, footprint, heap_bytes};
use crate::memory::Share;
use crate::state::{InputBuffer, Table};
use crate::stream::{
    Boxed, Chain, Description, Distribution, Extent, OpenStep, Pair, Step, Stream, Timeless,
    Unkeyed,
};
use crate::task::Task;

/// If keys repeat so little that this much fills up, more memory would not pay.
const MAX_BYTES: usize = 64 << 20;

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Combines values of the same key within this subtask, so that fewer records cross the next edge.
    ///
    /// It emits what it holds when its memory is full, so a key may come out several times. Follow it
    /// with a `hash` edge and [`reduce`](Self::reduce).
    ///
    /// ```
    /// use jobgraph::prelude::*;
    ///
    /// let job = job_graph! {
    ///     vertex partial = from_iter(0..1000).map(|n| (n % 2, n)).combine(i32::max);
    ///     vertex largest = partial.reduce(i32::max).sort().collect();
    ///     partial -[hash]-> largest;
    /// };
    /// assert_eq!(job.run()?.largest, [(0, 998), (1, 999)]);
    /// # Ok::<(), jobgraph::Error>(())
    /// ```
    pub fn combine<'a, K: Key, V: Record>(
        self,
        f: impl Fn(V, V) -> V + Send + Sync + 'a,
    ) -> Stream<Boxed<'a, (K, V)>, Unkeyed, E>
    where
        C: Chain<Item: Pair<Key = K, Value = V>> + 'a,
    {
        Boxed::stream(Combine(f).after(self.map(Pair::into_pair).chain))
    }

    /// Counts equal records within this subtask, as [`combine`](Self::combine) does, and emits
    /// `(record, partial count)`.
    pub fn tally<'a>(self) -> Stream<Boxed<'a, (C::Item, u64)>, Unkeyed, E>
    where
        C: Chain<Item: Key> + 'a,
    {
        self.map(|record| (record, 1)).combine(|a, b| a + b)
    }
}

/// What a pre-aggregation may hold, if its records own about `heap_bytes`.
pub(super) fn limit(share: &Share<'_>, heap_bytes: usize) -> usize {
    share.bytes_for(heap_bytes).min(MAX_BYTES)
}

struct Combine<F>(F);

impl<K: Key, V: Record, F: Fn(V, V) -> V + Send + Sync> Step<(K, V)> for Combine<F> {
    type Out = (K, V);

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenStep<(K, V), Out = (K, V)> + 't, Stop> {
        Ok(OpenCombine {
            flushes_early: task.env.mode.flushes_early,
            f: &self.0,
            share: task.env.memory.share(),
            table: Table::default(),
            buffer: InputBuffer::default(),
            heap_bytes: 0,
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.timeless = Some(Timeless::After("`combine` or `tally`"));
    }
}

struct OpenCombine<'t, K, V, F> {
    flushes_early: bool,
    f: &'t F,
    share: Share<'t>,
    table: Table<K, V>,
    buffer: InputBuffer<K, V>,
    /// An upper estimate: a combined value is taken to be as large as its parts together.
    heap_bytes: usize,
}

impl<K: Key, V: Record, F: Fn(V, V) -> V> OpenCombine<'_, K, V, F> {
    #[inline(never)]
    fn apply(&mut self) -> Result<(), Stop> {
        self.table
            .apply(&mut self.buffer, 0, usize::MAX, |found, value| {
                if std::mem::needs_drop::<V>() {
                    self.heap_bytes += footprint(&value);
                }
                found.fold(|key, old| match old {
                    Some(old) => (self.f)(old, value),
                    None => {
                        self.heap_bytes += heap_bytes(key);
                        value
                    }
                });
                Ok(())
            })
    }
}

impl<K: Key, V: Record, F: Fn(V, V) -> V> OpenStep<(K, V)> for OpenCombine<'_, K, V, F> {
    type Out = (K, V);

    #[inline]
    fn process(&mut self, record: (K, V), out: &mut impl Emit<(K, V)>) -> Result<(), Stop> {
        if self.table.buffer(&mut self.buffer, record).is_some() {
            self.apply()?;
            if self.table.peak_bytes() + self.heap_bytes > limit(&self.share, self.heap_bytes) {
                self.finish(out)?;
            }
        }
        Ok(())
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<(K, V)>) -> Result<(), Stop> {
        if flush == Flush::Barrier || self.flushes_early {
            self.finish(out)
        } else {
            Ok(())
        }
    }

    #[inline(never)]
    fn finish(&mut self, out: &mut impl Emit<(K, V)>) -> Result<(), Stop> {
        self.apply()?;
        self.heap_bytes = 0;
        self.table.take().try_for_each(out)
    }
}
