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
/// A table of this many keys still fits the processor's cache.
const CACHED_KEYS: usize = 1 << 14;

impl<C: Chain, D: Distribution, E: Extent> Stream<C, D, E> {
    /// Combines values of the same key within this subtask, so that fewer records cross the next edge.
    ///
    /// It emits what it holds when more memory would not pay, so a key may come out several times. Follow it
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
            growth: Growth::default(),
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
    growth: Growth,
}

/// How a table has filled up to [`CACHED_KEYS`].
#[derive(Default)]
struct Growth {
    records: usize,
    /// The keys and the records when it was half full.
    at_half: Option<(usize, usize)>,
    is_judged: bool,
}

impl Growth {
    /// Whether keys repeat, but only for a while, as in sorted input. New ones then come as often in a
    /// full table as in an empty one, and a larger one would only miss the cache.
    fn has_passing_keys(&mut self, keys: usize) -> bool {
        if keys < CACHED_KEYS / 2 || self.is_judged {
            return false;
        }
        let (early_keys, early_records) = *self.at_half.get_or_insert((keys, self.records));
        self.is_judged = keys >= CACHED_KEYS;
        let early = early_records as f64 / early_keys as f64;
        let late = (self.records - early_records) as f64 / (keys - early_keys) as f64;
        self.is_judged && early >= 2.0 && late <= early * 1.1
    }
}

impl<K: Key, V: Record, F: Fn(V, V) -> V> OpenCombine<'_, K, V, F> {
    #[inline(never)]
    fn apply(&mut self) -> Result<(), Stop> {
        self.table
            .apply(&mut self.buffer, 0, usize::MAX, |found, value| {
                self.growth.records += 1;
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
            if self.table.peak_bytes() + self.heap_bytes > limit(&self.share, self.heap_bytes)
                || self.growth.has_passing_keys(self.table.len())
            {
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
        (self.heap_bytes, self.growth) = Default::default();
        self.table.take().try_for_each(out)
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashSet;

    use super::*;

    fn has_passing_keys(keys: impl Iterator<Item = u64>) -> bool {
        let (mut growth, mut table) = (Growth::default(), HashSet::new());
        keys.take(200_000).any(|key| {
            growth.records += 1;
            table.insert(key);
            growth.has_passing_keys(table.len())
        })
    }

    #[test]
    fn only_keys_that_do_not_come_back_keep_the_table_small() {
        let mut random = fastrand::Rng::with_seed(1);
        assert!(has_passing_keys((0..).map(|n| n / 4)));
        assert!(!has_passing_keys((0..).map(|_| random.u64(..1_000_000))));
        assert!(!has_passing_keys(
            (0..).map(|_| 1e6_f64.powf(random.f64()) as u64)
        ));
    }
}
