//! The stored state of one run: where it starts from, and where its checkpoints go.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use jobgraph_runtime::graph::{JobGraph, JobVertexId};

use super::assignment::{AssignedState, StateAssigner};
use super::contents::routing_sample;
use super::file::DATA_FOLDER;
use super::folder::{Folder, is_checkpoint};
use super::{Checkpoint, Fingerprint, Layout, StateOptions, StoredVertex};
use crate::base::{Block, CheckpointError, Run};
use crate::memory::{DataFile, FileKind, StateStorage};
use crate::state::{Restored, Snapshot};

pub(crate) struct CheckpointStore {
    pub(crate) run: Run,
    graph: JobGraph,
    /// By vertex id.
    layouts: Vec<Layout>,
    folder: Option<Folder>,
    origin: Option<Fingerprint>,
    restored_id: Option<u64>,
    is_from_savepoint: bool,
    /// From the last complete checkpoint, or the one that the run started from.
    latest: AssignedState,
    /// What the run starts from, until it has a checkpoint of its own or has shared this.
    start: Option<Checkpoint>,
}

impl CheckpointStore {
    /// Locks the folder, and finds the state to start from. `notes` gets what the user should know.
    pub(crate) fn open(
        graph: &JobGraph,
        layouts: Vec<Layout>,
        options: &StateOptions,
        notes: &mut Vec<String>,
    ) -> Result<Self, CheckpointError> {
        let mut store = CheckpointStore {
            run: Run::new(),
            graph: graph.clone(),
            layouts,
            folder: options.checkpoints.as_ref().map(Folder::open).transpose()?,
            origin: None,
            restored_id: None,
            is_from_savepoint: false,
            latest: AssignedState::default(),
            start: None,
        };
        let mut is_resuming = false;
        if let Some((start, path)) = store.find_start(options.restore.as_deref(), notes)? {
            tracing::info!(checkpoint = start.id, path = %path.display(), "restoring");
            is_resuming = options.restore.as_ref() != Some(&path);
            store.is_from_savepoint = !is_resuming && !is_checkpoint(&path);
            let assigner = StateAssigner {
                graph,
                layouts: &store.layouts,
                may_lose_state: &options.may_lose_state,
                checkpoint: &start,
                path: &path,
                is_resuming,
            };
            store.latest = assigner.assign(notes)?;
            (store.origin, store.restored_id) = (start.origin, Some(start.id));
            store.start = Some(start);
        }
        if let Some(folder) = &store.folder {
            store.run.first_id = folder.first_run(store.run.id, is_resuming)?;
        }
        Ok(store)
    }

    fn find_start(
        &mut self,
        savepoint: Option<&Path>,
        notes: &mut Vec<String>,
    ) -> Result<Option<(Checkpoint, PathBuf)>, CheckpointError> {
        let folder = self.folder.as_mut();
        let newest = folder.map_or(Ok(None), |folder| folder.newest(notes));
        let Some(path) = savepoint else {
            return newest;
        };
        let beside = path.with_file_name(DATA_FOLDER);
        let open = &mut |name: &str| DataFile::stored(beside.join(name), FileKind::Foreign, None);
        let (mut savepoint, fingerprint) = Checkpoint::read(path, open)?;
        let origin = Some(fingerprint);
        match newest {
            Ok(Some(later)) if later.0.origin == origin => {
                let (id, path) = (later.0.id, path.display());
                notes.push(format!(
                    "resumed from checkpoint {id}, which has gone on from `{path}`"
                ));
                Ok(Some(later))
            }
            Ok(_) | Err(CheckpointError::NoneIntact { .. }) => {
                savepoint.check_data_files(path)?;
                savepoint.origin = origin;
                Ok(Some((savepoint, path.to_owned())))
            }
            Err(error) => Err(error),
        }
    }

    /// The checkpoint that the run started from.
    pub(crate) fn restored_id(&self) -> Option<u64> {
        self.restored_id
    }

    /// Whether the run started from a savepoint, rather than from a file of a checkpoint folder.
    pub(crate) fn is_from_savepoint(&self) -> bool {
        self.is_from_savepoint
    }

    /// No checkpoint so far has a higher id.
    pub(crate) fn last_id(&self) -> u64 {
        let in_folder = self.folder.as_ref().map(Folder::last_id);
        in_folder.max(self.restored_id).unwrap_or(0)
    }

    /// What a new attempt of the vertex starts from.
    pub(crate) fn state_of(&self, vertex: JobVertexId) -> Option<&Restored> {
        self.latest.states.get(&vertex)
    }

    /// Of the latest checkpoint.
    pub(crate) fn snapshots_of(&self, vertex: JobVertexId) -> &[Snapshot] {
        self.state_of(vertex).map_or(&[], |state| &state.snapshots)
    }

    /// The restored output that a sink must commit again.
    pub(crate) fn restored_output(&self, vertex: JobVertexId) -> Option<&[Block]> {
        self.latest.pending.get(&vertex).map(Vec::as_slice)
    }

    /// `snapshots` are by vertex id and subtask.
    pub(crate) fn assemble(&self, id: u64, snapshots: Vec<Arc<[Snapshot]>>) -> Checkpoint {
        let vertices = self.graph.vertices().zip(&self.layouts).zip(snapshots);
        let vertices = vertices.map(|((vertex, layout), snapshots)| StoredVertex {
            name: vertex.name().to_owned(),
            layout: layout.clone(),
            snapshots,
        });
        Checkpoint {
            id,
            origin: self.origin,
            routing: routing_sample(),
            vertices: vertices.collect(),
        }
    }

    /// Makes a checkpoint the one to restart from. Returns what it adds to the folder, if there is one.
    pub(crate) fn keep(&mut self, checkpoint: &Checkpoint) -> Result<Option<u64>, CheckpointError> {
        self.start = None;
        for (vertex, stored) in self.graph.vertices().zip(&checkpoint.vertices) {
            let restored = Restored::in_place(stored.snapshots.clone());
            self.latest.states.insert(vertex.id(), restored);
        }
        let folder = self.folder.as_mut();
        folder.map(|folder| folder.store(checkpoint)).transpose()
    }

    pub(crate) fn state_storage(&self) -> StateStorage {
        let folder = self.folder.as_ref().map(Folder::data_folder);
        folder.map_or(StateStorage::SpillFiles, StateStorage::Folder)
    }
}

#[cfg(feature = "remote")]
impl CheckpointStore {
    /// Makes the folder ready for the subtasks of a run on a cluster. `create` makes a folder for them.
    pub(crate) fn share(
        &mut self,
        parallelisms: Vec<u32>,
        create: impl Fn(&Path) -> std::io::Result<()>,
    ) -> Result<Option<super::SharedFolder>, CheckpointError> {
        let Some(folder) = &self.folder else {
            return Ok(None);
        };
        let shared = super::SharedFolder {
            path: folder.path.clone(),
            run: (self.run.id, self.run.first_id),
            last_id_before: self.last_id(),
            origin: self.origin,
            has_start: self.start.is_some(),
            retain: folder.retain,
            parallelisms,
        };
        shared.create(create)?;
        let start = self.start.take();
        start.map(|start| shared.store_start(&start)).transpose()?;
        Ok(Some(shared))
    }
}

/// What one vertex gets of the checkpoint that a run starts from, which [`CheckpointStore::open`] has accepted.
#[cfg(feature = "remote")]
pub(crate) fn assign_start(
    graph: &JobGraph,
    layouts: &[Layout],
    options: &StateOptions,
    checkpoint: &Checkpoint,
    path: &Path,
    vertex: JobVertexId,
) -> Result<Option<Restored>, CheckpointError> {
    let assigner = StateAssigner {
        graph,
        layouts,
        may_lose_state: &options.may_lose_state,
        checkpoint,
        path,
        is_resuming: false,
    };
    Ok(assigner.assign(&mut Vec::new())?.states.remove(&vertex))
}
