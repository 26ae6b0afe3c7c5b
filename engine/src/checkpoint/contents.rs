//! What a checkpoint holds.

use std::sync::Arc;

use crate::base::{Block, routing_hash};
use crate::memory::Blob;
use crate::state::{Snapshot, StateKind};

/// The state of a whole job at one barrier.
pub(crate) struct Checkpoint {
    pub(crate) id: u64,
    /// The savepoint that this line of checkpoints descends from.
    pub(crate) origin: Option<Fingerprint>,
    /// The [`routing_sample`] of the build that took it.
    pub(crate) routing: u64,
    pub(crate) vertices: Vec<StoredVertex>,
}

/// Tells stored checkpoints apart: the id, and the file's checksum.
pub(crate) type Fingerprint = (u64, u32);

pub(crate) struct StoredVertex {
    pub(crate) name: String,
    pub(crate) layout: Layout,
    /// One for each subtask, with all of its output that was not committed yet.
    pub(crate) snapshots: Arc<[Snapshot]>,
}

/// What a vertex keeps.
#[derive(Clone)]
pub(crate) struct Layout {
    pub(crate) sections: Vec<StateKind>,
    pub(crate) pending: Option<StateKind>,
}

impl StoredVertex {
    pub(crate) fn pending(&self) -> Vec<Block> {
        let subtasks = self.snapshots.iter();
        subtasks
            .flat_map(|snapshot| snapshot.pending.clone())
            .collect()
    }

    pub(super) fn has_entries(&self) -> bool {
        let mut sections = self
            .snapshots
            .iter()
            .flat_map(|snapshot| &snapshot.sections);
        sections.any(|section| !section.is_empty())
    }
}

impl Checkpoint {
    pub(super) fn blobs(&self) -> impl Iterator<Item = &Blob> {
        let snapshots = self.vertices.iter().flat_map(|vertex| &*vertex.snapshots);
        snapshots.flat_map(Snapshot::blobs)
    }
}

/// Shows whether two builds route alike. Rust does not promise what its own types feed to a hasher.
pub(super) fn routing_sample() -> u64 {
    routing_hash(&("key", 1_u64, Some('c'), &[true][..]))
}
