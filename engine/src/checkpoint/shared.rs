//! A checkpoint folder as the processes of one run on a cluster share it.
//!
//! Each subtask stores its snapshot as a *part*: a checkpoint of one vertex with one subtask. When the
//! cluster says that a checkpoint is complete, whoever needs it first joins the parts into the file that
//! a local run would have written. No output is committed before that, so the folder is always enough
//! to go on from, whether or not the client is there.

use std::collections::HashSet;
use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use serde::{Deserialize, Serialize};

use super::contents::routing_sample;
use super::file::DATA_FOLDER;
use super::folder::{self, CLUSTER_FOLDER, WORKERS_LOCK};
use super::format::Contents;
use super::{Checkpoint, Fingerprint, StoredVertex};
use crate::base::CheckpointError;
use crate::memory::{Blob, DataFile, FileKind};

/// What the run starts from, if anything.
const START: &str = "start";

#[derive(Clone, Debug, Serialize, Deserialize)]
pub(crate) struct SharedFolder {
    /// As the job's options have it, which may be relative. Each process sets it.
    #[serde(skip)]
    pub(crate) path: PathBuf,
    /// The two ids of the run.
    pub(crate) run: (u64, u64),
    /// The cluster counts its checkpoints from 1, and the folder goes on from this.
    pub(crate) last_id_before: u64,
    pub(super) origin: Option<Fingerprint>,
    pub(super) has_start: bool,
    pub(super) retain: usize,
    /// By vertex id.
    pub(crate) parallelisms: Vec<u32>,
}

/// When a part was taken.
#[derive(Clone, Copy)]
pub(crate) enum Moment {
    Checkpoint(u64),
    End,
}

impl SharedFolder {
    pub(crate) fn data_folder(&self) -> PathBuf {
        self.path.join(DATA_FOLDER)
    }

    /// Holds the parts.
    pub(crate) fn run_folder(&self) -> PathBuf {
        let name = format!("{:016x}", self.run.0);
        self.path.join(CLUSTER_FOLDER).join(name)
    }

    /// Holds what a client needs to come back to the run that uses `folder`.
    pub(crate) fn record_in(folder: &Path) -> PathBuf {
        folder.join(CLUSTER_FOLDER).join("job")
    }

    pub(super) fn create(
        &self,
        create_folder: impl Fn(&Path) -> io::Result<()>,
    ) -> Result<(), CheckpointError> {
        let folders = [
            self.data_folder(),
            self.path.join(CLUSTER_FOLDER),
            self.run_folder(),
        ];
        let created = folders.iter().try_for_each(|folder| create_folder(folder));
        let created = created.and_then(|()| File::create(self.path.join(WORKERS_LOCK)));
        created
            .map(drop)
            .map_err(CheckpointError::io("write", &self.path))
    }

    /// Keeps other runs away for as long as the result lives.
    pub(crate) fn join(&self) -> Result<File, CheckpointError> {
        let lock = File::open(self.path.join(WORKERS_LOCK)).and_then(|lock| {
            lock.lock_shared()?;
            fs::metadata(self.run_folder()).map(|_| lock)
        });
        let explain = |error: io::Error| {
            let reason = "all machines must share it, and no later run may have used it";
            io::Error::new(error.kind(), format!("{error}; {reason}"))
        };
        let failure = CheckpointError::io("join the run in", &self.path);
        lock.map_err(explain).map_err(failure)
    }

    pub(crate) fn has_workers(&self) -> bool {
        folder::has_workers(&self.path)
    }

    pub(super) fn store_start(&self, start: &Checkpoint) -> Result<(), CheckpointError> {
        let path = self.run_folder().join(START);
        start.write(&path, Contents::Incremental).map(drop)
    }

    pub(crate) fn start(&self) -> Result<Option<(Checkpoint, PathBuf)>, CheckpointError> {
        let path = self.run_folder().join(START);
        let start = self.has_start.then(|| self.read(&path)).transpose()?;
        Ok(start.map(|start| (start, path)))
    }

    pub(crate) fn store_part(
        &self,
        moment: Moment,
        (vertex, subtask): (usize, u32),
        part: StoredVertex,
    ) -> Result<(), CheckpointError> {
        let part = self.checkpoint(0, vec![part]);
        // From here on, only `prune` knows whether a checkpoint still needs them.
        let files = part.blobs().filter_map(Blob::owned_file);
        files.for_each(|file| file.set_retained(true));
        folder::sync_data(&self.path, &part)?;
        let path = self.part_path(moment, vertex, subtask);
        // An earlier attempt may have ended too.
        _ = fs::remove_file(&path);
        part.write(&path, Contents::Incremental).map(drop)
    }

    /// Makes sure that the folder has this checkpoint, or a later one.
    pub(crate) fn complete(&self, moment: Moment, id: u64) -> Result<(), CheckpointError> {
        let is_there = || Ok(self.ids()?.last().is_some_and(|&newest| newest >= id));
        if is_there()? {
            return Ok(());
        }
        let joined = self.join_parts(moment, id);
        match joined.and_then(|whole| whole.write(&self.path_of(id), Contents::Incremental)) {
            // Another process was quicker, and may have removed the parts.
            Err(error) if !is_there()? => Err(error),
            _ => Ok(()),
        }
    }

    fn join_parts(&self, moment: Moment, id: u64) -> Result<Checkpoint, CheckpointError> {
        let mut vertices = Vec::new();
        for (vertex, &parallelism) in self.parallelisms.iter().enumerate() {
            let mut parts = Vec::new();
            for subtask in 0..parallelism {
                parts.extend(
                    self.read(&self.part_path(moment, vertex, subtask))?
                        .vertices,
                );
            }
            let snapshots = parts.iter().flat_map(|part| part.snapshots.iter().cloned());
            let snapshots = snapshots.collect();
            vertices.extend(parts.pop().map(|part| StoredVertex { snapshots, ..part }));
        }
        Ok(self.checkpoint(id, vertices))
    }

    pub(crate) fn stored(&self, id: u64) -> Result<Checkpoint, CheckpointError> {
        self.read(&self.path_of(id))
    }

    /// The last checkpoint of this run. Its files are open, so it stays whole if it is pruned.
    pub(crate) fn newest(&self) -> Result<Checkpoint, CheckpointError> {
        let data = self.data_folder();
        let open = &mut |name: &str| {
            let path = data.join(name);
            DataFile::stored(path.clone(), FileKind::Foreign, File::open(path).ok())
        };
        let id = self.ids()?.pop().unwrap_or(0).max(self.last_id_before + 1);
        Ok(Checkpoint::read(&self.path_of(id), open)?.0)
    }

    /// The size of a checkpoint with the state that it refers to.
    pub(crate) fn size_of(&self, id: u64) -> Option<u64> {
        let checkpoint = self.stored(id).ok()?;
        let shared = checkpoint
            .blobs()
            .filter(|blob| blob.owned_file().is_some());
        Some(fs::metadata(self.path_of(id)).ok()?.len() + shared.map(Blob::len).sum::<u64>())
    }

    /// Removes the checkpoints beyond those to retain, the parts up to `id`, and the data files that
    /// only these refer to. One process calls it, after [`complete`](Self::complete).
    pub(crate) fn prune(&self, id: u64) -> Result<(), CheckpointError> {
        let ids = self.ids()?;
        let (old, kept) = ids.split_at(ids.len().saturating_sub(self.retain));
        let mut removed = Vec::from_iter(old.iter().map(|&id| self.path_of(id)));
        let run_folder = self.run_folder();
        let parts = fs::read_dir(&run_folder).map_err(CheckpointError::io("list", &run_folder))?;
        removed.extend(parts.flatten().map(|part| part.path()).filter(|part| {
            let name = part.file_name().unwrap_or_default().to_string_lossy();
            let taken_at = name.split('-').next().and_then(|id| id.parse::<u64>().ok());
            taken_at.is_some_and(|taken_at| taken_at <= id)
        }));
        let needed = self.files_of_all(kept)?;
        for path in removed {
            let files = self.files_of(&path).unwrap_or_default();
            fs::remove_file(&path).map_err(CheckpointError::io("remove", &path))?;
            for file in files.into_iter().filter(|file| !needed.contains(file)) {
                _ = fs::remove_file(file);
            }
        }
        Ok(())
    }

    /// Removes what only a running job needs, and the files that its killed subtasks were writing.
    pub(crate) fn end(&self) {
        _ = fs::remove_dir_all(self.path.join(CLUSTER_FOLDER));
        if !self.has_workers()
            && let Ok(needed) = self.ids().and_then(|ids| self.files_of_all(&ids))
        {
            folder::remove_data_files(&self.path, |file| !needed.contains(file));
        }
    }

    fn files_of_all(&self, ids: &[u64]) -> Result<HashSet<PathBuf>, CheckpointError> {
        let mut all = HashSet::new();
        for &id in ids {
            match self.files_of(&self.path_of(id)) {
                Err(CheckpointError::Damaged { .. }) => {}
                files => all.extend(files?),
            }
        }
        Ok(all)
    }

    fn files_of(&self, path: &Path) -> Result<HashSet<PathBuf>, CheckpointError> {
        let checkpoint = self.read(path)?;
        let files = checkpoint.blobs().filter_map(Blob::owned_file);
        Ok(files.map(|file| file.path().to_owned()).collect())
    }

    fn read(&self, path: &Path) -> Result<Checkpoint, CheckpointError> {
        let data = self.data_folder();
        let open = &mut |name: &str| DataFile::stored(data.join(name), FileKind::Owned, None);
        Ok(Checkpoint::read(path, open)?.0)
    }

    fn checkpoint(&self, id: u64, vertices: Vec<StoredVertex>) -> Checkpoint {
        Checkpoint {
            id,
            origin: self.origin,
            routing: routing_sample(),
            vertices,
        }
    }

    fn ids(&self) -> Result<Vec<u64>, CheckpointError> {
        folder::complete_ids(&self.path).map_err(CheckpointError::io("list", &self.path))
    }

    fn path_of(&self, id: u64) -> PathBuf {
        self.path.join(folder::name_of(id))
    }

    fn part_path(&self, moment: Moment, vertex: usize, subtask: u32) -> PathBuf {
        self.run_folder().join(match moment {
            Moment::Checkpoint(id) => format!("{id}-{vertex}-{subtask}"),
            Moment::End => format!("end-{vertex}-{subtask}"),
        })
    }
}
