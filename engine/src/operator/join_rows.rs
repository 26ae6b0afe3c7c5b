//! The build side of a join, in memory.

use super::table::{Part, Stage, Table};
use crate::error::Stop;
use crate::record::heap_bytes;
use crate::stream::{Emit, Key, Record};

/// A probe record with one of its matches, or with `None` if it has none.
pub(super) type Match<K, V, B> = (K, V, Option<B>);

/// Most keys have one row, which sits in the table. Further rows of a key form a list.
pub(super) struct Rows<K, B> {
    pub(super) first: Table<K, Row<B>>,
    further: Further<B>,
}

pub(super) struct Row<B> {
    value: B,
    /// An index into the further rows. Any past their end stands for none.
    next: usize,
}

struct Further<B> {
    rows: Vec<Row<B>>,
    /// Of all rows and keys.
    heap_bytes: usize,
}

impl<K: Key + Clone, B: Record + Clone> Rows<K, B> {
    pub(super) fn new() -> Self {
        Rows {
            first: Table::new(),
            further: Further {
                rows: Vec::new(),
                heap_bytes: 0,
            },
        }
    }

    pub(super) fn peak_bytes(&self) -> usize {
        let Further { rows, heap_bytes } = &self.further;
        self.first.peak_bytes() + rows.capacity() * size_of::<Row<B>>() + heap_bytes
    }

    pub(super) fn iter(&self) -> impl Iterator<Item = (&K, &B)> {
        self.first.iter().flat_map(|(key, first)| {
            let rows = std::iter::successors(Some(first), |row| self.further.rows.get(row.next));
            rows.map(move |row| (key, &row.value))
        })
    }

    pub(super) fn insert(&mut self, key: K, value: B) {
        let (hash, part) = self.first.locate(&key);
        self.further.insert(part, hash, key, value);
    }

    #[inline(never)]
    pub(super) fn insert_lane(&mut self, stage: &mut Stage<K, B>, lane: usize) -> Result<(), Stop> {
        self.first.apply(stage, lane, |part, hash, key, value| {
            self.further.insert(part, hash, key, value);
            Ok(())
        })
    }

    pub(super) fn probe<V: Clone>(
        &mut self,
        key: K,
        value: V,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let (hash, part) = self.first.locate(&key);
        self.further.probe(part, hash, key, value, out)
    }

    #[inline(never)]
    pub(super) fn probe_lane<V: Clone>(
        &mut self,
        stage: &mut Stage<K, V>,
        lane: usize,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        self.first.apply(stage, lane, |part, hash, key, value| {
            self.further.probe(part, hash, key, value, out)
        })
    }
}

impl<B: Record + Clone> Further<B> {
    #[inline]
    fn insert<K: Key>(&mut self, part: &mut Part<K, Row<B>>, hash: u64, key: K, value: B) {
        self.heap_bytes += heap_bytes(&value);
        if let Some(first) = part.get_mut(hash, &key) {
            let next = std::mem::replace(&mut first.next, self.rows.len());
            self.rows.push(Row { value, next });
        } else {
            self.heap_bytes += heap_bytes(&key);
            part.insert(
                hash,
                key,
                Row {
                    value,
                    next: usize::MAX,
                },
            );
        }
    }

    /// Emits the matches of a record. The last one needs no clone of it.
    #[inline]
    fn probe<K: Key + Clone, V: Clone>(
        &self,
        part: &mut Part<K, Row<B>>,
        hash: u64,
        key: K,
        value: V,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let Some(mut row) = part.get_mut(hash, &key).map(|row| &*row) else {
            return out((key, value, None));
        };
        while let Some(next) = self.rows.get(row.next) {
            out((key.clone(), value.clone(), Some(row.value.clone())))?;
            row = next;
        }
        out((key, value, Some(row.value.clone())))
    }
}
