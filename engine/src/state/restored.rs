//! Stored state as an attempt reads it, and the ways to redistribute it at another parallelism.

use std::sync::Arc;

use super::Snapshot;
use crate::base::{Block, Cause, Key, Record, Stop, Subtask, subpartition_of};

/// The snapshots that a vertex starts from.
#[derive(Clone)]
pub(crate) struct Restored {
    /// One for each subtask that the vertex had.
    pub(crate) snapshots: Arc<[Snapshot]>,
    /// They were taken by this binary at this parallelism, so each key is still where it belongs,
    /// and a subtask reads only its own snapshot.
    pub(crate) keys_are_in_place: bool,
}

impl Restored {
    pub(crate) fn section(self, position: usize, subtask: &Subtask) -> Section<'_> {
        Section {
            restored: self,
            position,
            subtask,
        }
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
    subtask: &'r Subtask,
}

impl Section<'_> {
    pub(crate) fn old_parallelism(&self) -> usize {
        self.restored.snapshots.len()
    }

    pub(crate) fn is_rescaled(&self) -> bool {
        self.old_parallelism() != self.subtask.parallelism
    }

    fn blocks(&self, subtask: usize) -> &[Block] {
        &self.restored.snapshots[subtask].sections[self.position]
    }

    fn for_each<T: Record>(
        &self,
        subtasks: impl IntoIterator<Item = usize>,
        mut each: impl FnMut(T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut blocks = subtasks.into_iter().flat_map(|index| self.blocks(index));
        blocks.try_for_each(|block| block.decode()?.into_iter().try_for_each(&mut each))
    }

    /// The entries that this subtask needs of a keyed store.
    pub(super) fn keyed<K: Key, E: Record>(
        &self,
        redistribution: Redistribution,
        mut each: impl FnMut((K, E)) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let (index, parallelism) = (self.subtask.index, self.subtask.parallelism);
        if self.restored.keys_are_in_place || redistribution == Redistribution::Replicated {
            return self.for_each([index % self.old_parallelism()], each);
        }
        self.for_each(0..self.old_parallelism(), |entry: (K, E)| {
            match subpartition_of(&entry.0, parallelism) == index {
                true => each(entry),
                false => Ok(()),
            }
        })
    }

    /// This subtask's own entries or, after rescaling, an even slice of everyone's, in order.
    pub(crate) fn list<T: Record>(&self) -> Result<Vec<T>, Stop> {
        let (index, parallelism) = (self.subtask.index, self.subtask.parallelism);
        let boundary = |index: usize| (self.total_entries() * index).div_ceil(parallelism);
        let (subtasks, slice) = match self.is_rescaled() {
            true => (
                0..self.old_parallelism(),
                boundary(index)..boundary(index + 1),
            ),
            false => (index..index + 1, 0..usize::MAX),
        };
        let (mut entries, mut position) = (Vec::new(), 0);
        self.for_each(subtasks, |entry| {
            entries.extend(slice.contains(&position).then_some(entry));
            position += 1;
            Ok(())
        })?;
        Ok(entries)
    }

    /// This subtask's own entries, for state that means nothing to another subtask.
    pub(crate) fn own<T: Record>(&self, operator: &str) -> Result<Vec<T>, Stop> {
        if self.is_rescaled() && self.total_entries() > 0 {
            let parallelism = self.old_parallelism();
            return Err(Stop::from(Cause::State(format!(
                "{operator} keeps state per subtask, so the vertex needs its old parallelism of {parallelism}"
            ))));
        }
        self.list()
    }

    pub(crate) fn total_entries(&self) -> usize {
        (0..self.old_parallelism())
            .flat_map(|subtask| self.blocks(subtask))
            .map(Block::len)
            .sum()
    }
}
