//! The output of a batch job as a folder, replaced in one step.

use std::collections::{BTreeSet, HashMap};
use std::fs;
use std::io;
use std::path::{Path, PathBuf};

use super::folders;
use super::piece::Piece;
use super::staging::Staging;
use crate::connector::files::{FileError, FileErrorKind};

/// In the staging folder: the new output before the commit, and the earlier one after it.
const WHOLE: &str = "whole";

pub(super) struct Tree<'p> {
    output: &'p Path,
    /// The folder itself, so that a link to it stays a link.
    real: PathBuf,
}

impl<'p> Tree<'p> {
    pub(super) fn at(output: &'p Path) -> Result<Self, FileError> {
        let real = folders::resolve(output).map_err(FileError::writing(output))?;
        Ok(Tree { output, real })
    }

    pub(super) fn staging(&self) -> Staging {
        Staging::beside(&self.real, self.output)
    }

    /// Refuses a folder whose replacement would remove what no batch job has written.
    pub(super) fn check_is_replaceable(&self) -> Result<(), FileError> {
        if !self.real.exists() {
            return Ok(());
        }
        if !self.real.is_dir() {
            let reason = "this is a file, but the sink writes a folder";
            let error = io::Error::new(io::ErrorKind::NotADirectory, reason);
            return Err(FileError::writing(self.output)(error));
        }
        if folders::is_mount_point(&self.real) {
            let reason = "the job would replace this folder, but it is a mount point; \
                          write to a folder inside it";
            let error = io::Error::new(io::ErrorKind::CrossesDevices, reason);
            return Err(FileError::writing(self.output)(error));
        }
        let entries = folders::below_partitions(&self.real);
        let entries = entries.map_err(FileError::writing(self.output))?;
        let is_foreign = |path: &&PathBuf| !is_part(path) || self.real.join(path).is_dir();
        match entries.iter().find(is_foreign) {
            Some(path) => Err(FileError::new(
                self.output,
                FileErrorKind::OtherFiles(path.clone()),
            )),
            None => Ok(()),
        }
    }

    /// Puts back the output that a killed run had moved aside.
    pub(super) fn recover(&self) -> Result<(), FileError> {
        let staging = self.staging();
        folders::undo_half_exchange(&staging.folder.join(WHOLE), &self.real)
            .map_err(staging.failure())
    }

    /// Moves the pieces into their partitions, still in the staging folder, and makes that durable.
    pub(super) fn assemble(&self, pieces: &[Piece]) -> Result<(), FileError> {
        self.check_is_replaceable()?;
        let staging = self.staging();
        self.try_assemble(&staging.folder, pieces)
            .map_err(staging.failure())
    }

    fn try_assemble(&self, staging: &Path, pieces: &[Piece]) -> io::Result<()> {
        let (whole, mut changed) = (staging.join(WHOLE), BTreeSet::new());
        let mut counts = HashMap::new();
        for piece in pieces {
            piece.open(staging, false)?;
            let folder = whole.join(&piece.partition);
            fs::create_dir_all(&folder)?;
            // Without the piece's time, so that every run writes the same names.
            let (subtask, rest) = piece.name.split_once('-').unwrap_or_default();
            let (_, extension) = rest.split_once('.').unwrap_or_default();
            let count = counts.entry((&piece.partition, subtask)).or_insert(0);
            let part = folder.join(format!("part-{subtask}-{count:05}.{extension}"));
            *count += 1;
            if part.exists() {
                return Err(io::Error::other(format!(
                    "this file system does not tell `{}` from another partition",
                    piece.partition
                )));
            }
            fs::rename(staging.join(&piece.name), part)?;
            changed.extend(Path::new(&piece.partition).ancestors());
        }
        (changed.iter()).try_for_each(|folder| folders::sync(&whole.join(folder)))?;
        match fs::metadata(&self.real) {
            Ok(earlier) => fs::set_permissions(whole, earlier.permissions()),
            Err(_) => Ok(()),
        }
    }

    /// Puts what [`assemble`](Self::assemble) has made in place.
    pub(super) fn publish(&self) -> Result<(), FileError> {
        let staging = self.staging();
        let whole = staging.folder.join(WHOLE);
        let moved = match self.real.exists() {
            true => folders::exchange(&whole, &self.real),
            false => fs::rename(&whole, &self.real),
        };
        moved
            .and_then(|()| self.real.parent().map_or(Ok(()), folders::sync))
            .map_err(staging.failure())
    }
}

/// Whether a file is named as a batch job's part.
pub(super) fn is_part(path: &Path) -> bool {
    let name = path.file_name().and_then(|name| name.to_str());
    let numbers = name.and_then(|name| {
        name.strip_prefix("part-")?
            .split_once('.')?
            .0
            .split_once('-')
    });
    let is_number = |text: &str| text.len() >= 5 && text.parse::<u32>().is_ok();
    numbers.is_some_and(|(subtask, count)| is_number(subtask) && is_number(count))
}
