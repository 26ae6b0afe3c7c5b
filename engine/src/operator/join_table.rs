//! The build side of a join, within the memory budget.
//!
//! When it outgrows its share, both sides are split over files by key, and each pair of parts is
//! joined in the same way. A part that splitting cannot shrink is joined a piece at a time.

use super::MAX_SPILL_DEPTH;
use super::table::{Stage, Table};
use crate::error::Stop;
use crate::memory::{Partitions, Run, Share};
use crate::record::heap_bytes;
use crate::stream::{Emit, Key, Record};
use crate::task::Task;

/// A probe record with one of its matches, or with `None` if it has none.
pub(super) type Match<K, V, B> = (K, V, Option<B>);

pub(super) struct JoinTable<'t, K, V, B> {
    task: &'t Task,
    /// `None` if the table stays in memory.
    share: Option<Share<'t>>,
    depth: u32,
    rows: Rows<K, B>,
    build_stage: Stage<K, B>,
    probe_stage: Stage<K, V>,
    spilled: Option<Spilled<'t, K, V, B>>,
}

struct Spilled<'t, K, V, B> {
    build: Partitions<'t, K, B>,
    probe: Partitions<'t, K, V>,
    /// All rows had one key, so another split would not help.
    is_one_key: bool,
}

/// Most keys have one row, which sits in the table. Further rows of a key form a list.
struct Rows<K, B> {
    first: Table<K, Row<B>>,
    further: Vec<Row<B>>,
    heap_bytes: usize,
}

struct Row<B> {
    value: B,
    /// An index into the further rows. Any past their end stands for none.
    next: usize,
}

impl<K: Key + Clone, B: Record + Clone> Rows<K, B> {
    fn new() -> Self {
        Rows {
            first: Table::new(),
            further: Vec::new(),
            heap_bytes: 0,
        }
    }

    #[inline]
    fn insert(&mut self, hash: u64, key: K, value: B) {
        self.heap_bytes += heap_bytes(&value);
        if let Some(first) = self.first.get_mut(hash, &key) {
            let next = std::mem::replace(&mut first.next, self.further.len());
            self.further.push(Row { value, next });
        } else {
            self.heap_bytes += heap_bytes(&key);
            self.first.insert(
                hash,
                key,
                Row {
                    value,
                    next: usize::MAX,
                },
            );
        }
    }

    fn peak_bytes(&self) -> usize {
        self.first.peak_bytes() + self.further.capacity() * size_of::<Row<B>>() + self.heap_bytes
    }

    fn iter(&self) -> impl Iterator<Item = (&K, &B)> {
        self.first.iter().flat_map(|(key, first)| {
            std::iter::successors(Some(first), |row| self.further.get(row.next))
                .map(move |row| (key, &row.value))
        })
    }

    /// Emits the matches of a record, given the first row of its key. The last needs no clone.
    #[inline]
    fn emit<'r, V: Clone>(
        &'r self,
        mut row: &'r Row<B>,
        key: K,
        value: V,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        while let Some(next) = self.further.get(row.next) {
            out((key.clone(), value.clone(), Some(row.value.clone())))?;
            row = next;
        }
        out((key, value, Some(row.value.clone())))
    }
}

impl<'t, K: Key + Clone, V: Record + Clone, B: Record + Clone> JoinTable<'t, K, V, B> {
    pub(super) fn new(task: &'t Task) -> Self {
        JoinTable {
            task,
            share: (!task.is_streaming()).then(|| task.memory().share()),
            depth: 0,
            rows: Rows::new(),
            build_stage: Stage::new(),
            probe_stage: Stage::new(),
            spilled: None,
        }
    }

    pub(super) fn load(&mut self, key: K, value: B) {
        self.rows.insert(self.rows.first.hash(&key), key, value);
    }

    pub(super) fn rows(&self) -> impl Iterator<Item = (&K, &B)> {
        self.rows.iter()
    }

    fn memory(&self) -> usize {
        self.share.as_ref().map_or(usize::MAX, Share::bytes)
    }

    #[inline]
    pub(super) fn build(&mut self, record: (K, B)) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.build.push(&record);
        }
        if self
            .rows
            .first
            .stage(&mut self.build_stage, record.0, record.1)
        {
            self.insert_stage()?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn insert_stage(&mut self) -> Result<(), Stop> {
        for (hash, key, value) in self.rows.first.unstage(&mut self.build_stage) {
            self.rows.insert(hash, key, value);
        }
        if self.rows.peak_bytes() <= self.memory() {
            return Ok(());
        }
        tracing::debug!(
            keys = self.rows.first.len(),
            depth = self.depth,
            "a join spills"
        );
        let rows = std::mem::replace(&mut self.rows, Rows::new());
        let mut build = Partitions::new(self.task, self.memory());
        rows.iter()
            .try_for_each(|(key, value)| build.push(&(key.clone(), value.clone())))?;
        let is_one_key = self.depth > 0 && rows.first.len() == 1;
        self.spilled = Some(Spilled {
            probe: build.matching(),
            build,
            is_one_key,
        });
        Ok(())
    }

    #[inline]
    pub(super) fn probe(
        &mut self,
        record: (K, V),
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        if let Some(spilled) = &mut self.spilled {
            return spilled.probe.push(&record);
        }
        if self
            .rows
            .first
            .stage(&mut self.probe_stage, record.0, record.1)
        {
            self.probe_stage(out)?;
        }
        Ok(())
    }

    #[inline(never)]
    pub(super) fn probe_stage(&mut self, out: &mut impl Emit<Match<K, V, B>>) -> Result<(), Stop> {
        let mailbox = self.task.mailbox();
        for (hash, key, value) in self.rows.first.unstage(&mut self.probe_stage) {
            mailbox.check_cancelled()?;
            match self.rows.first.get(hash, &key) {
                Some(row) => self.rows.emit(row, key, value, out)?,
                None => out((key, value, None))?,
            }
        }
        Ok(())
    }

    pub(super) fn finish_probe(&mut self, out: &mut impl Emit<Match<K, V, B>>) -> Result<(), Stop> {
        self.probe_stage(out)?;
        // A streaming job keeps the table: subtasks that still run may be restored from this one.
        if self.share.is_some() {
            self.rows = Rows::new();
        }
        let Some(Spilled {
            mut build,
            mut probe,
            is_one_key,
        }) = self.spilled.take()
        else {
            return Ok(());
        };
        self.depth += 1;
        let parts = build.finish()?.into_iter().zip(probe.finish()?);
        for (build, probe) in parts.filter(|(_, probe)| !probe.is_empty()) {
            if is_one_key || self.depth == MAX_SPILL_DEPTH {
                self.join_in_pieces(&build, &probe, out)?;
            } else {
                self.join_part(&build, &probe, out)?;
            }
        }
        self.depth -= 1;
        Ok(())
    }

    fn join_part(
        &mut self,
        build: &Run<(K, B)>,
        probe: &Run<(K, V)>,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let (mut build, mut probe) = (build.read(self.task), probe.read(self.task));
        while let Some(record) = build.next()? {
            self.build(record)?;
        }
        self.insert_stage()?;
        while let Some(record) = probe.next()? {
            self.probe(record, out)?;
        }
        self.finish_probe(out)
    }

    /// Loads as much of the build side as fits, and reads the whole probe side for each such piece.
    fn join_in_pieces(
        &self,
        build: &Run<(K, B)>,
        probe: &Run<(K, V)>,
        out: &mut impl Emit<Match<K, V, B>>,
    ) -> Result<(), Stop> {
        let mut build = build.read(self.task);
        let mut next_row = build.next()?;
        let mut has_matched = Vec::new();
        loop {
            let mut rows = Rows::new();
            while let Some((key, value)) = next_row.take_if(|_| rows.peak_bytes() <= self.memory())
            {
                rows.insert(rows.first.hash(&key), key, value);
                next_row = build.next()?;
            }
            let (mut probe, mut position) = (probe.read(self.task), 0);
            while let Some((key, value)) = probe.next()? {
                has_matched.resize(has_matched.len().max(position + 1), false);
                if let Some(row) = rows.first.get(rows.first.hash(&key), &key) {
                    has_matched[position] = true;
                    rows.emit(row, key, value, out)?;
                } else if next_row.is_none() && !has_matched[position] {
                    out((key, value, None))?;
                }
                position += 1;
            }
            if next_row.is_none() {
                return Ok(());
            }
        }
    }
}
