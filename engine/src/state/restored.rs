//! Stored state as an attempt reads it, and the ways to redistribute it at another parallelism.

use std::ops::Range;
use std::sync::Arc;

use super::{Snapshot, StoredSection};
use crate::base::{Cause, Cursor, Record, Stop, Subtask, Values};

/// The snapshots that a vertex starts from.
#[derive(Clone)]
pub(crate) struct Restored {
    /// One for each subtask that the vertex had.
    pub(crate) snapshots: Arc<[Snapshot]>,
    /// For each stateful part of the chain, the stored section that it starts from, if any.
    pub(crate) positions: Arc<[Option<usize>]>,
    /// They were taken by this binary at this parallelism, so each key is still where it belongs,
    /// and a subtask reads only its own snapshot.
    pub(crate) keys_are_in_place: bool,
}

impl Restored {
    /// Snapshots that this run has taken.
    pub(crate) fn in_place(snapshots: Arc<[Snapshot]>) -> Self {
        let sections = snapshots.first().map_or(0, |first| first.sections.len());
        Restored {
            positions: (0..sections).map(Some).collect(),
            snapshots,
            keys_are_in_place: true,
        }
    }

    pub(crate) fn section<'r>(&self, part: usize, subtask: &'r Subtask) -> Option<Section<'r>> {
        let (restored, position) = (self.clone(), self.positions[part]?);
        Some(Section {
            restored,
            position,
            subtask,
        })
    }
}

/// Which subtasks hold a key of a keyed store.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Redistribution {
    /// The one that a `hash` edge sends it to.
    ByKey,
    /// All of them.
    Replicated,
}

/// What one part of the chain stored in all subtasks, ready to be redistributed.
pub(crate) struct Section<'r> {
    restored: Restored,
    position: usize,
    pub(super) subtask: &'r Subtask,
}

impl Section<'_> {
    pub(crate) fn is_rescaled(&self) -> bool {
        self.all().len() != self.subtask.parallelism
    }

    pub(crate) fn is_empty(&self) -> bool {
        self.all().all(StoredSection::is_empty)
    }

    /// What each old subtask stored.
    fn all(&self) -> impl ExactSizeIterator<Item = &StoredSection> {
        let snapshots = self.restored.snapshots.iter();
        snapshots.map(|snapshot| &snapshot.sections[self.position])
    }

    fn of(&self, subtask: usize) -> &StoredSection {
        &self.restored.snapshots[subtask % self.all().len()].sections[self.position]
    }

    /// The sections in which this subtask's keys may be, and whether they hold other keys too.
    pub(super) fn keyed(&self, redistribution: Redistribution) -> (Vec<&StoredSection>, bool) {
        match self.restored.keys_are_in_place || redistribution == Redistribution::Replicated {
            true => (vec![self.of(self.subtask.index)], false),
            false => (self.all().collect(), true),
        }
    }

    /// The sections in which this subtask's keys may be, among others.
    pub(crate) fn with_own_keys(&self) -> Vec<&StoredSection> {
        self.keyed(Redistribution::ByKey).0
    }

    /// Which of everyone's entries are this subtask's: its own or, after rescaling, an even slice.
    fn slice(&self) -> Range<u64> {
        let index = self.subtask.index;
        let total: u64 = self.all().map(|section| section.entry_count).sum();
        let boundary =
            |index: usize| (total * index as u64).div_ceil(self.subtask.parallelism as u64);
        let before: u64 = self
            .all()
            .take(index)
            .map(|section| section.entry_count)
            .sum();
        match self.is_rescaled() {
            true => boundary(index)..boundary(index + 1),
            false => before..before + self.of(index).entry_count,
        }
    }

    /// This subtask's [slice](Self::slice) of the entries, in order.
    pub(crate) fn list<T: Record>(&self) -> Result<Vec<T>, Stop> {
        let (slice, mut entries, mut end) = (self.slice(), Vec::new(), 0);
        for section in self.all() {
            let mut position = end;
            end += section.entry_count;
            if position < slice.end && slice.start < end {
                section.for_each_entry(|entry| {
                    entries.extend(slice.contains(&position).then_some(entry));
                    position += 1;
                    Ok(())
                })?;
            }
        }
        Ok(entries)
    }

    /// The times that each old subtask has stored.
    pub(crate) fn times(&self) -> Result<Vec<Vec<i64>>, Stop> {
        self.all().map(StoredSection::times).collect()
    }

    /// The time that was stored with each entry of the [`list`](Self::list), or the least.
    pub(crate) fn times_of_list(&self) -> Result<Vec<i64>, Stop> {
        let (slice, mut all) = (self.slice(), Vec::new());
        for (section, mut times) in self.all().zip(self.times()?) {
            times.resize(section.entry_count as usize, i64::MIN);
            all.append(&mut times);
        }
        Ok(all[slice.start as usize..slice.end as usize].to_vec())
    }

    /// This subtask's own section, for state that means nothing to another subtask.
    pub(crate) fn own(&self, operator: &str) -> Result<&StoredSection, Stop> {
        if self.is_rescaled() && !self.is_empty() {
            let parallelism = self.all().len();
            return Err(Stop::from(Cause::State(format!(
                "{operator} keeps state per subtask, so the vertex needs its old parallelism of {parallelism}"
            ))));
        }
        Ok(self.of(self.subtask.index))
    }
}

impl StoredSection {
    fn times(&self) -> Result<Vec<i64>, Stop> {
        let mut times = Vec::new();
        for blob in self.runs.iter().flatten() {
            blob.read_block()?.decode_into(&mut times)?;
        }
        Ok(times)
    }

    pub(crate) fn for_each_entry<T: Record>(
        &self,
        mut each: impl FnMut(T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        for blob in &self.entries {
            let block = blob.read_block()?;
            let mut cursor = Cursor::new(&block);
            while let Some(entry) = cursor.next(&block, Values)? {
                each(entry)?;
            }
        }
        Ok(())
    }
}
