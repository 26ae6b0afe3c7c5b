//! The state of a subtask, as it is written at a barrier.

use std::ops::RangeInclusive;

use serde::Serialize;

use super::schema_of;
use crate::base::{Block, BlockWriter, Record, Stop};
use crate::memory::{Blob, Environment, SpillFile};

/// Large enough to make a block's overhead vanish, and small enough to decode in the cache.
const BLOCK_BYTES: usize = 256 << 10;

/// The role of a user's counter. No result depends on one, so a restored job may drop it unasked.
pub(crate) const COUNTER_ROLE: &str = "counter";

/// What one stateful part of a chain stores. Stored state is restored only into the same kind.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub(crate) struct StateKind {
    /// Such as `source`, `keyed` or `join`. Checkpoints store it, so it must not change.
    pub(crate) role: String,
    /// Describes the type of the entries.
    pub(crate) schema: String,
    /// The name that the user gave it.
    pub(crate) name: Option<String>,
    /// Which input a source reads, or which output a sink writes.
    pub(crate) identity: Option<String>,
}

impl StateKind {
    pub(crate) fn new(role: &str, schema: String) -> Self {
        let role = role.to_owned();
        StateKind {
            role,
            schema,
            ..Self::default()
        }
    }

    pub(crate) fn of<T: Record>(role: &str) -> Self {
        Self::new(role, schema_of::<T>())
    }

    /// For `(K, S)` entries. Each type is described by itself: if no sample value makes a valid
    /// `K`, a description of the pair would not reach `S`.
    pub(crate) fn of_pairs<K: Record, S: Record>(role: &str) -> Self {
        Self::new(
            role,
            format!("({}, {})", schema_of::<K>(), schema_of::<S>()),
        )
    }

    pub(crate) fn has_type_of(&self, other: &StateKind) -> bool {
        (&self.role, &self.schema) == (&other.role, &other.schema)
    }
}

/// The state of one subtask at one barrier, or at its end.
#[derive(Clone, Default)]
pub struct Snapshot {
    /// One for each stateful part of the chain, upstream first.
    pub(crate) sections: Vec<StoredSection>,
    /// What the sink has prepared since the last snapshot, for the coordinator to commit.
    pub(crate) pending: Vec<Block>,
}

/// The state of one stateful part. What is in files is shared with earlier snapshots.
#[derive(Clone, Default)]
pub(crate) struct StoredSection {
    /// Blocks of entries.
    pub(crate) entries: Vec<Blob>,
    pub(crate) entry_count: u64,
    /// Sequences of blocks: the runs of a sort, or one with the [times](Snapshot::add_times) of a part.
    pub(crate) runs: Vec<Vec<Blob>>,
    /// Large keyed state, oldest first.
    pub(crate) segments: Vec<StoredSegment>,
}

/// Keyed entries, sorted by the hash of their keys.
#[derive(Clone)]
pub(crate) struct StoredSegment {
    pub(crate) data: Blob,
    pub(crate) index: Blob,
    /// Entries of other hashes belong to other subtasks, and may be out of date.
    pub(crate) hashes: RangeInclusive<u64>,
    /// If the entries are not states but records that wait for the end of the input, their schema.
    pub(crate) deferred: Option<String>,
}

impl Snapshot {
    pub(crate) fn add_section<'e, T: Record>(
        &mut self,
        entries: impl IntoIterator<Item = &'e T>,
    ) -> Result<(), Stop> {
        let mut section = SectionWriter::<T>::default();
        entries
            .into_iter()
            .try_for_each(|entry| section.push(entry))?;
        self.sections.push(section.finish());
        Ok(())
    }

    /// Adds to the last section how far time has come.
    pub(crate) fn add_times(&mut self, times: impl IntoIterator<Item = i64>) -> Result<(), Stop> {
        let times = Vec::from_iter(times);
        if let Some(section) = self.sections.last_mut().filter(|_| !times.is_empty()) {
            section.runs = vec![vec![Block::of(times)?.into()]];
        }
        Ok(())
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        self.sections.iter().flat_map(StoredSection::blobs)
    }
}

impl StoredSection {
    pub(crate) fn is_empty(&self) -> bool {
        self.blobs().next().is_none()
    }

    pub(crate) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let segments = self
            .segments
            .iter()
            .flat_map(|each| [&each.data, &each.index]);
        self.entries
            .iter()
            .chain(self.runs.iter().flatten())
            .chain(segments)
    }
}

/// Encodes entries, and reads each back, so that no checkpoint holds what cannot be restored.
pub(super) struct SectionWriter<T> {
    section: StoredSection,
    writer: BlockWriter<T>,
}

impl<T: Record> Default for SectionWriter<T> {
    fn default() -> Self {
        let (section, writer) = Default::default();
        SectionWriter { section, writer }
    }
}

impl<T: Record> SectionWriter<T> {
    /// `entry` must serialize as a `T` does.
    pub(super) fn push(&mut self, entry: &impl Serialize) -> Result<(), Stop> {
        self.writer.push_checked(entry)?;
        self.section.entry_count += 1;
        if self.writer.size() >= BLOCK_BYTES {
            self.section.entries.push(self.writer.take().into());
        }
        Ok(())
    }

    /// The size so far. It is exact while the entries fill no block.
    pub(super) fn size(&self) -> usize {
        self.section.entries.len() * BLOCK_BYTES + self.writer.size()
    }

    pub(super) fn finish(mut self) -> StoredSection {
        if self.writer.size() > 0 {
            self.section.entries.push(self.writer.take().into());
        }
        self.section
    }
}

/// Takes snapshots of a list that only grows. Each writes just the entries that are new.
pub(crate) struct ListSnapshots<'t> {
    env: &'t Environment,
    file: SpillFile,
    written: StoredSection,
}

impl<'t> ListSnapshots<'t> {
    pub(crate) fn new(env: &'t Environment) -> Self {
        let (file, written) = (env.memory.state_file(), StoredSection::default());
        ListSnapshots { env, file, written }
    }

    pub(crate) fn take<T: Record>(&mut self, list: &[T]) -> Result<StoredSection, Stop> {
        let mut rest = SectionWriter::<T>::default();
        for entry in &list[self.written.entry_count as usize..] {
            rest.push(entry)?;
            if rest.size() >= self.env.memory.inline_state_bytes() {
                let full = std::mem::take(&mut rest).finish();
                for block in full.entries {
                    self.written.entries.push(self.file.append(&block.read()?)?);
                }
                self.written.entry_count += full.entry_count;
            }
        }
        let (mut section, mut rest) = (self.written.clone(), rest.finish());
        section.entries.append(&mut rest.entries);
        section.entry_count += rest.entry_count;
        Ok(section)
    }
}
