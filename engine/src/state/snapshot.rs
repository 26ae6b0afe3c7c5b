//! The state of a subtask, as it is written at a barrier.

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::schema_of;
use crate::base::{Block, BlockWriter, Record, Stop};

/// Large enough to make a block's overhead vanish, and small enough to decode in the cache.
const BLOCK_BYTES: usize = 256 << 10;

/// What one stateful part of a chain stores. Stored state is restored only into the same kind.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(crate) struct StateKind {
    /// Such as `source`, `keyed` or `join`. Checkpoints store it, so it must not change.
    pub(crate) role: String,
    /// Describes the type of the entries.
    pub(crate) schema: String,
}

impl StateKind {
    pub(crate) fn of<T: Record>(role: &str) -> Self {
        StateKind {
            role: role.to_owned(),
            schema: schema_of::<T>(),
        }
    }

    /// For `(K, S)` entries. Each type is described by itself: if no sample value makes a valid
    /// `K`, a description of the pair would not reach `S`.
    pub(crate) fn of_pairs<K: Record, S: Record>(role: &str) -> Self {
        StateKind {
            role: role.to_owned(),
            schema: format!("({}, {})", schema_of::<K>(), schema_of::<S>()),
        }
    }
}

/// The state of one subtask at one barrier, or at its end.
#[derive(Clone, Debug, Default)]
pub struct Snapshot {
    /// The entries of each stateful part of the chain, upstream first.
    pub(crate) sections: Vec<Vec<Block>>,
    /// What the sink has prepared since the last snapshot, for the coordinator to commit.
    pub(crate) pending: Vec<Block>,
}

impl Snapshot {
    pub(crate) fn add_section<T: Serialize>(
        &mut self,
        entries: impl IntoIterator<Item = T>,
    ) -> Result<(), Stop> {
        self.write_section(|section| {
            entries
                .into_iter()
                .try_for_each(|entry| section.push(&entry))
        })
    }

    pub(super) fn write_section(
        &mut self,
        write: impl FnOnce(&mut SectionWriter) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        let mut section = SectionWriter::default();
        write(&mut section)?;
        if section.writer.size() > 0 {
            section.blocks.push(section.writer.take());
        }
        self.sections.push(section.blocks);
        Ok(())
    }
}

#[derive(Default)]
pub(super) struct SectionWriter {
    blocks: Vec<Block>,
    writer: BlockWriter,
}

impl SectionWriter {
    pub(super) fn push(&mut self, entry: &impl Serialize) -> Result<(), Stop> {
        self.writer.push(entry)?;
        if self.writer.size() >= BLOCK_BYTES {
            self.blocks.push(self.writer.take());
        }
        Ok(())
    }
}

/// Checkpoints store this form, so it must not change.
impl Serialize for Snapshot {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (&self.sections, &self.pending).serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Snapshot {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (sections, pending) = Deserialize::deserialize(deserializer)?;
        Ok(Snapshot { sections, pending })
    }
}
