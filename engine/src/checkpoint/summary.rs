//! What a stored checkpoint holds, for people to read.

use std::path::{Path, PathBuf};

use super::file::DATA_FOLDER;
use super::{Checkpoint, StoredVertex, folder};
use crate::base::CheckpointError;
use crate::memory::{Blob, DataFile, FileKind};
use crate::state::StateKind;

/// The contents of a checkpoint or a savepoint, without its values. It needs no job.
///
/// ```
/// use jobgraph::checkpoint::Summary;
/// use jobgraph::prelude::*;
///
/// # let folder = tempfile::tempdir()?;
/// job_graph! { vertex numbers = from_iter(1..=3_u8).collect(); }
///     .options(RunOptions::new().checkpoints(Checkpoints::new(folder.path())))
///     .run()?;
/// assert_eq!(Summary::read(folder.path())?.vertices[0].name, "numbers");
/// # Ok::<(), jobgraph::BoxError>(())
/// ```
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct Summary {
    /// The file that was read.
    pub path: PathBuf,
    /// The checkpoint's number.
    pub id: u64,
    /// In the order of the job.
    pub vertices: Vec<VertexSummary>,
}

/// What a checkpoint holds of one vertex.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct VertexSummary {
    /// The name by which it is restored.
    pub name: String,
    /// How many subtasks it had.
    pub parallelism: usize,
    /// Upstream first. A sink's pending output is last.
    pub states: Vec<StateSummary>,
}

/// The state of one source, operator or sink, in all subtasks.
#[derive(Clone, Debug)]
#[non_exhaustive]
pub struct StateSummary {
    /// Such as `source`, `keyed` or `sink`.
    pub role: String,
    /// What `name_state` has called it.
    pub name: Option<String>,
    /// The type of its entries.
    pub schema: String,
    /// The input of a source, or the output of a sink.
    pub identity: Option<String>,
    /// Its encoded size. Large keyed state counts with values that newer ones have replaced.
    pub bytes: u64,
}

impl Summary {
    /// Reads a savepoint, a checkpoint, or the newest checkpoint of a folder, which may be in use.
    pub fn read(path: impl AsRef<Path>) -> Result<Self, CheckpointError> {
        let mut path = path.as_ref().to_owned();
        if path.is_dir() {
            let ids = folder::complete_ids(&path).map_err(CheckpointError::io("list", &path))?;
            let none = || CheckpointError::io("read", &path)(std::io::Error::other(NO_CHECKPOINT));
            let newest = folder::name_of(*ids.last().ok_or_else(none)?);
            path.push(newest);
        }
        let data = path.with_file_name(DATA_FOLDER);
        let open = &mut |name: &str| DataFile::stored(data.join(name), FileKind::Foreign, None);
        let (checkpoint, _) = Checkpoint::read(&path, open)?;
        checkpoint.check_data_files(&path)?;
        Ok(Summary {
            path,
            id: checkpoint.id,
            vertices: checkpoint.vertices.iter().map(summarize).collect(),
        })
    }
}

const NO_CHECKPOINT: &str = "the folder holds no checkpoint";

fn summarize(vertex: &StoredVertex) -> VertexSummary {
    let state = |kind: &StateKind, bytes| StateSummary {
        role: kind.role.clone(),
        name: kind.name.clone(),
        schema: kind.schema.clone(),
        identity: kind.identity.clone(),
        bytes,
    };
    let kinds = vertex.layout.sections.iter().enumerate();
    let sections = kinds.map(|(index, kind)| {
        let sections = vertex.snapshots.iter().map(|each| &each.sections[index]);
        state(
            kind,
            sections.flat_map(|each| each.blobs()).map(Blob::len).sum(),
        )
    });
    let pending = vertex.snapshots.iter().flat_map(|each| &each.pending);
    let pending: usize = pending.map(|block| block.as_bytes().len()).sum();
    let sink = vertex.layout.pending.iter();
    VertexSummary {
        name: vertex.name.clone(),
        parallelism: vertex.snapshots.len(),
        states: (sections.chain(sink.map(|kind| state(kind, pending as u64)))).collect(),
    }
}
