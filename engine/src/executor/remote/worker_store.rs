//! Where a worker's snapshots go, and where it gets them back. Checkpoints have the executor's numbers here.

use serde::{Deserialize, Serialize};

use super::{Assignment, decode, encode};
use crate::base::{Block, Cause, Stop};
use crate::checkpoint::{
    Layout, Moment, SharedFolder, StoredVertex, WireSnapshot, assign_start, from_wire, to_wire,
};
use crate::job::CheckedJob;
use crate::memory::{Blob, StateStorage};
use crate::state::{Restored, Snapshot, StoredSection};

pub(super) enum WorkerStore {
    /// In the checkpoint folder. The executor keeps only a token.
    Folder {
        folder: SharedFolder,
        /// The vertex's id and the subtask's index.
        subtask: (usize, u32),
        name: String,
        layout: Box<Layout>,
    },
    /// Whole in the executor's own checkpoints, for a client that uses no folder.
    Messages { max_bytes: usize },
}

/// What a subtask has ended with.
#[derive(Default)]
pub(super) struct Ended {
    pub(super) sections: Vec<StoredSection>,
    pub(super) collected: Option<Block>,
}

/// What an attempt starts from.
pub(super) enum Start {
    Running(Option<Restored>),
    Ended { collected: Option<Block> },
}

#[derive(Serialize, Deserialize)]
enum Message {
    Stored,
    Running(WireSnapshot<Vec<u8>>),
    Ended(Option<Block>, Vec<Block>),
}

/// Fails an attempt for good, since the next would pass the same limit.
#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub(super) struct LimitExceeded(pub(super) String);

impl WorkerStore {
    pub(super) fn new(
        job: &CheckedJob<'_>,
        assignment: &Assignment,
        folder: Option<SharedFolder>,
    ) -> Self {
        let (vertex, max_bytes) = (assignment.vertex, assignment.limits.state_bytes);
        folder.map_or(WorkerStore::Messages { max_bytes }, |folder| {
            WorkerStore::Folder {
                folder,
                subtask: (vertex.index(), assignment.index),
                name: job.graph.vertex(vertex).name().to_owned(),
                layout: Box::new(job.vertex(vertex).description.layout()),
            }
        })
    }

    pub(super) fn folder(&self) -> Option<&SharedFolder> {
        match self {
            WorkerStore::Folder { folder, .. } => Some(folder),
            WorkerStore::Messages { .. } => None,
        }
    }

    pub(super) fn storage(&self) -> StateStorage {
        let data = self.folder().map(SharedFolder::data_folder);
        data.map_or(StateStorage::Messages, StateStorage::Folder)
    }

    /// The number that the folder and the sinks know a checkpoint by.
    pub(super) fn id_of(&self, checkpoint: u64) -> u64 {
        checkpoint + self.folder().map_or(0, |folder| folder.last_id_before)
    }

    /// Also returns the output that the attempt must commit again.
    pub(super) fn start(
        &self,
        job: &CheckedJob<'_>,
        assignment: &Assignment,
    ) -> Result<(Start, Vec<Block>), Stop> {
        let (vertex, index) = (assignment.vertex, assignment.index as usize);
        let Some((checkpoint, state)) = &assignment.restored else {
            let start = self.folder().map(SharedFolder::start).transpose();
            let restored = start.map_err(Stop::user)?.flatten().map(|(start, path)| {
                let layouts = job.layouts().map_err(Stop::user)?;
                let state = &job.options.state;
                assign_start(&job.graph, &layouts, state, &start, &path, vertex).map_err(Stop::user)
            });
            return Ok((Start::Running(restored.transpose()?.flatten()), Vec::new()));
        };
        let snapshots = match (decode(state), self.folder()) {
            (Some(Message::Ended(collected, pending)), _) => {
                return Ok((Start::Ended { collected }, pending));
            }
            (Some(Message::Stored), Some(folder)) => {
                let id = self.id_of(*checkpoint);
                let stored = folder.complete(Moment::Checkpoint(id), id);
                let stored = stored
                    .and_then(|()| folder.stored(id))
                    .map_err(Stop::user)?;
                stored
                    .vertices
                    .get(vertex.index())
                    .map(|own| own.snapshots.clone())
            }
            (Some(Message::Running(wire)), _) => {
                let own = from_wire(wire, |bytes| Some(Blob::InMemory(bytes.into())));
                own.map(|own| alone(own, index, assignment.parallelism as usize).into())
            }
            _ => None,
        };
        let snapshots = snapshots.filter(|all| all.len() == assignment.parallelism as usize);
        let other = || Cause::State("the checkpoint is not of this program".to_owned());
        let snapshots = snapshots.ok_or_else(other)?;
        let pending = snapshots[index].pending.clone();
        Ok((Start::Running(Some(Restored::in_place(snapshots))), pending))
    }

    /// Returns what the executor is to keep.
    pub(super) fn store(&self, checkpoint: u64, snapshot: Snapshot) -> Result<Vec<u8>, Stop> {
        if self.store_part(Moment::Checkpoint(self.id_of(checkpoint)), &snapshot)? {
            return Ok(encode(&Message::Stored));
        }
        // Before any of it is read into memory.
        self.check_size(snapshot.blobs().map(Blob::len).sum::<u64>() as usize)?;
        self.encode(&Message::Running(to_wire(&snapshot, Blob::read)?))
    }

    pub(super) fn store_ended(
        &self,
        checkpoint: u64,
        ended: &Ended,
        pending: Vec<Block>,
    ) -> Result<Vec<u8>, Stop> {
        if self.folder().is_none() {
            return self.encode(&Message::Ended(ended.collected.clone(), pending));
        }
        let sections = ended.sections.clone();
        self.store(checkpoint, Snapshot { sections, pending })
    }

    /// Stores a part of the job's last checkpoint, or else returns the output to send to the client.
    pub(super) fn store_end(&self, snapshot: Snapshot) -> Result<Vec<Block>, Stop> {
        Ok(match self.store_part(Moment::End, &snapshot)? {
            true => Vec::new(),
            false => snapshot.pending,
        })
    }

    /// Must precede the commit of a checkpoint's output. The first subtask also cleans up.
    pub(super) fn complete(&self, checkpoint: u64, has_sink: bool) -> Result<(), Stop> {
        let WorkerStore::Folder {
            folder, subtask, ..
        } = self
        else {
            return Ok(());
        };
        let (id, is_first) = (self.id_of(checkpoint), *subtask == (0, 0));
        if has_sink || is_first {
            let completed = folder.complete(Moment::Checkpoint(id), id);
            completed.map_err(Stop::user)?;
        }
        if is_first && let Err(error) = folder.prune(id) {
            tracing::warn!(%error, "cannot remove an old checkpoint");
        }
        Ok(())
    }

    /// Returns whether there is a folder for it.
    fn store_part(&self, moment: Moment, snapshot: &Snapshot) -> Result<bool, Stop> {
        let WorkerStore::Folder {
            folder,
            subtask,
            name,
            layout,
        } = self
        else {
            return Ok(false);
        };
        let part = StoredVertex {
            name: name.clone(),
            layout: Layout::clone(layout),
            snapshots: [snapshot.clone()].into(),
        };
        let stored = folder.store_part(moment, *subtask, part);
        stored.map(|()| true).map_err(Stop::user)
    }

    fn encode(&self, message: &Message) -> Result<Vec<u8>, Stop> {
        let bytes = encode(message);
        self.check_size(bytes.len()).map(|()| bytes)
    }

    fn check_size(&self, bytes: usize) -> Result<(), Stop> {
        match self {
            WorkerStore::Messages { max_bytes } if bytes > *max_bytes => {
                Err(Stop::user(LimitExceeded(format!(
                    "its state takes {bytes} bytes, and a checkpoint on a cluster holds {max_bytes} of a subtask; \
                     raise the parallelism, or keep less state"
                ))))
            }
            _ => Ok(()),
        }
    }
}

/// At an unchanged parallelism, a subtask reads no snapshot but its own.
fn alone(own: Snapshot, index: usize, parallelism: usize) -> Vec<Snapshot> {
    let empty = Snapshot {
        sections: vec![StoredSection::default(); own.sections.len()],
        pending: Vec::new(),
    };
    let mut snapshots = vec![empty; parallelism];
    snapshots[index] = own;
    snapshots
}
