//! The folder in which one job at a time keeps its checkpoints.

use std::fs::{self, File, TryLockError};
use std::io;
use std::path::{Path, PathBuf};

use super::file::{UNFINISHED, create_folder};
use super::{Checkpoint, Checkpoints};
use crate::base::CheckpointError;

const PREFIX: &str = "checkpoint-";

pub(super) struct Folder {
    path: PathBuf,
    retain: usize,
    /// By rising id. Files of other names are left alone.
    entries: Vec<Entry>,
    lock: File,
}

struct Entry {
    id: u64,
    path: PathBuf,
    condition: Condition,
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
        let failure = || CheckpointError::io("use the checkpoint folder", path);
        let lock = std::path::absolute(path)
            .and_then(|path| create_folder(&path))
            .and_then(|()| File::create(path.join("lock")))
            .map_err(failure())?;
        lock.try_lock().map_err(|error| match error {
            TryLockError::WouldBlock => CheckpointError::FolderInUse {
                folder: path.clone(),
            },
            TryLockError::Error(error) => failure()(error),
        })?;
        Ok(Folder {
            path: path.clone(),
            retain: options.retain as usize,
            entries: list(path).map_err(failure())?,
            lock,
        })
    }

    /// The highest id in the folder, whatever became of that checkpoint, or 0.
    pub(super) fn last_id(&self) -> u64 {
        self.entries.last().map_or(0, |entry| entry.id)
    }

    /// The newest intact checkpoint. Each that is passed over gets a note.
    pub(super) fn newest(
        &mut self,
        notes: &mut Vec<String>,
    ) -> Result<Option<(Checkpoint, PathBuf)>, CheckpointError> {
        let mut first_damage = None;
        for entry in self.entries.iter_mut().rev() {
            if entry.condition == Condition::Torn {
                let path = entry.path.display();
                notes.push(format!(
                    "passed over a torn checkpoint: `{path}` was never finished"
                ));
                continue;
            }
            match Checkpoint::read(&entry.path) {
                Ok((checkpoint, _)) => return Ok(Some((checkpoint, entry.path.clone()))),
                Err(damage @ CheckpointError::Damaged { .. }) => {
                    notes.push(format!("passed over a checkpoint: {damage}"));
                    entry.condition = Condition::Damaged;
                    first_damage.get_or_insert(damage);
                }
                Err(error) => return Err(error),
            }
        }
        first_damage.map_or(Ok(None), |newest| {
            Err(CheckpointError::NoneIntact {
                folder: self.path.clone(),
                newest: Box::new(newest),
            })
        })
    }

    /// Returns the size of the file.
    pub(super) fn store(&mut self, checkpoint: &Checkpoint) -> Result<u64, CheckpointError> {
        let id = checkpoint.id;
        let path = self.path.join(name_of(id));
        let bytes = checkpoint.write(&path)?;
        let condition = Condition::Complete;
        self.entries.push(Entry {
            id,
            path,
            condition,
        });
        self.prune();
        Ok(bytes)
    }

    /// Removes all that is older than the checkpoints to retain.
    fn prune(&mut self) {
        let entries = self.entries.iter().enumerate().rev();
        let mut complete = entries.filter(|(_, entry)| entry.condition == Condition::Complete);
        let oldest_kept = complete.nth(self.retain - 1).map_or(0, |(index, _)| index);
        for Entry { path, .. } in self.entries.drain(..oldest_kept) {
            if let Err(error) = fs::remove_file(&path) {
                tracing::warn!(path = %path.display(), %error, "cannot remove an old checkpoint");
            }
        }
    }
}

/// Closing is not enough to unlock the file: a child process that is starting may hold a copy of it.
impl Drop for Folder {
    fn drop(&mut self) {
        _ = self.lock.unlock();
    }
}

fn list(folder: &Path) -> io::Result<Vec<Entry>> {
    let mut entries = Vec::new();
    for file in fs::read_dir(folder)? {
        entries.extend(recognize(file?.path()));
    }
    entries.sort_by_key(|entry| entry.id);
    Ok(entries)
}

fn name_of(id: u64) -> String {
    format!("{PREFIX}{id:010}")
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
    })
}
