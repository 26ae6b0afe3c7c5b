//! The folder in which one job at a time keeps its checkpoints.

use std::collections::{HashMap, HashSet};
use std::fs::{self, File, TryLockError};
use std::io::{self, Read, Seek, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::file::{DATA_FOLDER, UNFINISHED, create_folder, sync_folder};
use super::format::{Contents, unreadable};
use super::{Checkpoint, Checkpoints};
use crate::base::CheckpointError;
use crate::memory::{Blob, DataFile, FileKind};

const PREFIX: &str = "checkpoint-";
/// Holds what only a run on a cluster needs.
pub(super) const CLUSTER_FOLDER: &str = "cluster";
/// Each subtask on a cluster holds a shared lock on this file.
pub(super) const WORKERS_LOCK: &str = "workers.lock";

pub(super) struct Folder {
    pub(super) path: PathBuf,
    pub(super) retain: usize,
    /// By rising id. Files of other names are left alone.
    entries: Vec<Entry>,
    lock: FolderLock,
}

struct Entry {
    id: u64,
    path: PathBuf,
    condition: Condition,
    /// The data files that it refers to.
    files: Vec<Arc<DataFile>>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Condition {
    Complete,
    /// Its process died while writing it, so none of its output was committed.
    Torn,
    Damaged,
}

impl Folder {
    pub(super) fn open(options: &Checkpoints) -> Result<Self, CheckpointError> {
        let path = &options.folder;
        let lock = FolderLock::take(path)?;
        if has_workers(path) {
            let folder = path.clone();
            return Err(CheckpointError::FolderInUse { folder });
        }
        // A job that is between two attempts on a cluster then fails, rather than run beside this one.
        _ = fs::remove_dir_all(path.join(CLUSTER_FOLDER));
        Ok(Folder {
            path: path.clone(),
            retain: options.retain as usize,
            entries: list(path).map_err(CheckpointError::io("use the checkpoint folder", path))?,
            lock,
        })
    }

    /// The highest id in the folder, whatever became of that checkpoint, or 0.
    pub(super) fn last_id(&self) -> u64 {
        self.entries.last().map_or(0, |entry| entry.id)
    }

    /// The id of the run that the folder's checkpoints go back to. Unless it resumes, that is `run` from now on.
    pub(super) fn first_run(&self, run: u64, is_resuming: bool) -> Result<u64, CheckpointError> {
        let mut file = &self.lock.0;
        let mut text = String::new();
        let stored = file.read_to_string(&mut text).ok().filter(|_| is_resuming);
        if let Some(first) = stored.and_then(|_| u64::from_str_radix(&text, 16).ok()) {
            return Ok(first);
        }
        let written = file.rewind().and_then(|()| write!(file, "{run:016x}"));
        let synced = written
            .and_then(|()| file.set_len(16))
            .and_then(|()| file.sync_data());
        synced.map_err(CheckpointError::io("write", &self.path))?;
        Ok(run)
    }

    pub(super) fn data_folder(&self) -> PathBuf {
        self.path.join(DATA_FOLDER)
    }

    /// The newest intact checkpoint. Each that is passed over gets a note. Call it once, at the start.
    pub(super) fn newest(
        &mut self,
        notes: &mut Vec<String>,
    ) -> Result<Option<(Checkpoint, PathBuf)>, CheckpointError> {
        let (mut read, mut first_damage) = (self.read_all(), None);
        let is_all_known = read
            .iter()
            .flatten()
            .all(|read| matches!(read, Ok(_) | Err(CheckpointError::Damaged { .. })));
        while let Some(outcome) = read.pop() {
            let (earlier, [entry, ..]) = self.entries.split_at_mut(read.len()) else {
                break;
            };
            let Some(outcome) = outcome else {
                let path = entry.path.display();
                notes.push(format!(
                    "passed over a torn checkpoint: `{path}` was never finished"
                ));
                continue;
            };
            match outcome.and_then(|checkpoint| verify(checkpoint, entry, earlier)) {
                Ok(checkpoint) => {
                    let path = entry.path.clone();
                    self.remove_unused_files(is_all_known);
                    return Ok(Some((checkpoint, path)));
                }
                Err(damage @ CheckpointError::Damaged { .. }) => {
                    notes.push(format!("passed over a checkpoint: {damage}"));
                    entry.condition = Condition::Damaged;
                    first_damage.get_or_insert(damage);
                }
                Err(error) => return Err(error),
            }
        }
        let Some(newest) = first_damage.map(Box::new) else {
            self.remove_unused_files(is_all_known);
            return Ok(None);
        };
        let folder = self.path.clone();
        Err(CheckpointError::NoneIntact { folder, newest })
    }

    /// Reads each checkpoint that is not torn, and notes the data files that it refers to.
    fn read_all(&mut self) -> Vec<Option<Result<Checkpoint, CheckpointError>>> {
        let (folder, mut known) = (self.data_folder(), HashMap::new());
        let read = |entry: &mut Entry| {
            let mut open = |name: &str| {
                let stored = || DataFile::stored(folder.join(name), FileKind::Owned, None);
                let file = known.entry(name.to_owned()).or_insert_with(stored);
                entry.files.push(file.clone());
                file.clone()
            };
            (entry.condition != Condition::Torn)
                .then(|| Ok(Checkpoint::read(&entry.path, &mut open)?.0))
        };
        self.entries.iter_mut().map(read).collect()
    }

    /// Removes what a killed process has left, unless a checkpoint that cannot be read may need it.
    fn remove_unused_files(&self, is_all_known: bool) {
        let used: HashSet<_> = self.files().map(|file| file.path()).collect();
        remove_data_files(&self.path, |file| is_all_known && !used.contains(file));
    }

    fn files(&self) -> impl Iterator<Item = &Arc<DataFile>> {
        self.entries.iter().flat_map(|entry| &entry.files)
    }

    /// Returns how many bytes it had to make durable.
    pub(super) fn store(&mut self, checkpoint: &Checkpoint) -> Result<u64, CheckpointError> {
        let (files, mut bytes) = sync_data(&self.path, checkpoint)?;
        let (id, condition) = (checkpoint.id, Condition::Complete);
        let path = self.path.join(name_of(id));
        bytes += checkpoint.write(&path, Contents::Incremental)?;
        self.entries.push(Entry {
            id,
            path,
            condition,
            files,
        });
        self.prune();
        Ok(bytes)
    }

    /// Removes all that is older than the checkpoints to retain.
    fn prune(&mut self) {
        let entries = self.entries.iter().enumerate().rev();
        let mut complete = entries.filter(|(_, entry)| entry.condition == Condition::Complete);
        let oldest_kept = complete.nth(self.retain - 1).map_or(0, |(index, _)| index);
        let removed = Vec::from_iter(self.entries.drain(..oldest_kept));
        for Entry { path, files, .. } in &removed {
            match fs::remove_file(path) {
                // A file goes when the last subtask has let go of it, too.
                Ok(()) => files.iter().for_each(|file| file.set_retained(false)),
                Err(error) => {
                    tracing::warn!(path = %path.display(), %error, "cannot remove an old checkpoint")
                }
            }
        }
        self.files().for_each(|file| file.set_retained(true));
    }
}

/// Keeps a folder for one process: a local run, or the client of a cluster.
pub(crate) struct FolderLock(File);

impl FolderLock {
    pub(crate) fn take(folder: &Path) -> Result<Self, CheckpointError> {
        let failure = || CheckpointError::io("use the checkpoint folder", folder);
        let mut options = File::options();
        options.read(true).write(true).create(true).truncate(false);
        let lock = std::path::absolute(folder)
            .and_then(|path| create_folder(&path))
            .and_then(|()| options.open(folder.join("lock")))
            .map_err(failure())?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => CheckpointError::FolderInUse {
                folder: folder.to_owned(),
            },
            TryLockError::Error(error) => failure()(error),
        })?;
        Ok(FolderLock(lock))
    }
}

/// Closing is not enough to unlock the file: a child process that is starting may hold a copy of it.
impl Drop for FolderLock {
    fn drop(&mut self) {
        _ = self.0.unlock();
    }
}

pub(super) fn remove_data_files(folder: &Path, is_unused: impl Fn(&Path) -> bool) {
    let found = fs::read_dir(folder.join(DATA_FOLDER)).into_iter().flatten();
    for path in found.flatten().map(|file| file.path()) {
        if DataFile::could_be_named(&path) && is_unused(&path) {
            _ = fs::remove_file(path);
        }
    }
}

/// Whether subtasks on a cluster are using the folder.
pub(super) fn has_workers(folder: &Path) -> bool {
    let lock = File::options().write(true).open(folder.join(WORKERS_LOCK));
    let lock = lock.map(FolderLock);
    lock.is_ok_and(|lock| matches!(lock.0.try_lock(), Err(TryLockError::WouldBlock)))
}

/// Makes the data files of a checkpoint durable. Returns them, and how many of their bytes were new.
pub(super) fn sync_data(
    folder: &Path,
    checkpoint: &Checkpoint,
) -> Result<(Vec<Arc<DataFile>>, u64), CheckpointError> {
    let mut files = Vec::from_iter(checkpoint.blobs().filter_map(Blob::owned_file).cloned());
    files.sort_by_key(Arc::as_ptr);
    files.dedup_by_key(|file| Arc::as_ptr(file));
    let mut bytes = 0;
    for file in &files {
        bytes += file.sync()?;
    }
    if !files.is_empty() {
        let synced = sync_folder(&folder.join(DATA_FOLDER)).and_then(|()| sync_folder(folder));
        synced.map_err(CheckpointError::io("write", folder))?;
    }
    Ok((files, bytes))
}

/// Reads the state that a checkpoint does not share with the one before it. Damage to the rest would
/// leave nothing to fall back on, so that is checked only as the subtasks read it.
fn verify(
    checkpoint: Checkpoint,
    entry: &Entry,
    earlier: &[Entry],
) -> Result<Checkpoint, CheckpointError> {
    checkpoint.check_data_files(&entry.path)?;
    let Some(before) = earlier
        .iter()
        .rfind(|entry| entry.condition == Condition::Complete)
    else {
        return Ok(checkpoint);
    };
    let shared: HashSet<_> = before.files.iter().map(Arc::as_ptr).collect();
    let is_shared = |blob: &Blob| {
        blob.owned_file()
            .is_some_and(|file| shared.contains(&Arc::as_ptr(file)))
    };
    for blob in checkpoint.blobs().filter(|blob| !is_shared(blob)) {
        _ = blob
            .for_each_chunk(|_| Ok::<_, ()>(()))
            .map_err(unreadable(&entry.path))?;
    }
    Ok(checkpoint)
}

fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)? {
        entries.extend(recognize(file?.path()));
    }
    entries.sort_by_key(|entry| entry.id);
    Ok(entries)
}

/// Rising.
pub(super) fn complete_ids(folder: &Path) -> io::Result<Vec<u64>> {
    let entries = list(folder)?.into_iter();
    let complete = entries.filter(|entry| entry.condition == Condition::Complete);
    Ok(complete.map(|entry| entry.id).collect())
}

pub(super) fn name_of(id: u64) -> String {
    format!("{PREFIX}{id:010}")
}

/// Whether a folder would take this file for one of its checkpoints.
pub(super) fn is_checkpoint(path: &Path) -> bool {
    recognize(path.to_owned()).is_some()
}

fn recognize(path: PathBuf) -> Option<Entry> {
    let name = path.file_name()?.to_str()?;
    let (stem, condition) = match name.split_once('.') {
        None => (name, Condition::Complete),
        Some((stem, rest)) => (stem, rest.ends_with(UNFINISHED).then_some(Condition::Torn)?),
    };
    let id = stem.strip_prefix(PREFIX)?.parse().ok()?;
    (stem == name_of(id)).then_some(Entry {
        id,
        path,
        condition,
        files: Vec::new(),
    })
}
