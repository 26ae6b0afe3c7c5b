//! The output of a streaming job: a folder of parts, each named for the checkpoint that committed it.

use std::fs;
use std::io;
use std::path::Path;

use super::piece::Piece;
use super::staging::{Staging, names_in, sync_folder};
use crate::connector::files::{FileError, FileErrorKind};

/// The prefix of a part that a restore has hidden.
const SET_ASIDE: &str = ".undone-";

pub(super) struct Parts<'p>(pub(super) &'p Path);

impl Parts<'_> {
    pub(super) fn staging(&self) -> Staging {
        Staging {
            folder: self.0.join(".staging"),
            output: self.0.to_owned(),
        }
    }

    pub(super) fn create(&self) -> Result<Staging, FileError> {
        if self.0.exists() && !self.0.is_dir() {
            return Err(FileError::new(self.0, FileErrorKind::NotAFolder));
        }
        let staging = self.staging();
        // A checkpoint will count on these folders.
        fs::create_dir_all(&staging.folder)
            .and_then(|()| sync_folder(self.0))
            .and_then(|()| sync_folder(&self.0.join("..")))
            .map_err(staging.failure())?;
        Ok(staging)
    }

    /// Hides the parts that the job is about to write again.
    pub(super) fn rewind(&self, restored: Option<u64>) -> Result<(), FileError> {
        let failure = FileError::writing(self.0);
        for name in names_in(self.0).map_err(&failure)? {
            match (parse(&name), restored) {
                (Some(_), None) => return Err(FileError::new(self.0, FileErrorKind::OtherRun)),
                (Some((checkpoint, _)), Some(restored)) if checkpoint > restored => {
                    let hidden = format!("{SET_ASIDE}{name}");
                    self.rename(&name, &hidden).map_err(&failure)?;
                    tracing::warn!(folder = %self.0.display(), part = name, "set aside a later part");
                }
                _ => {}
            }
        }
        sync_folder(self.0).map_err(failure)
    }

    pub(super) fn publish(&self, pieces: &[Piece], checkpoint: u64) -> Result<(), FileError> {
        let (staging, failure) = (self.staging(), FileError::writing(self.0));
        let mut moved_before = Vec::new();
        for Piece { name, .. } in pieces {
            let part = self.0.join(part_name(checkpoint, name));
            match fs::rename(staging.folder.join(name), part) {
                Err(error) if error.kind() == io::ErrorKind::NotFound => moved_before.push(name),
                moved => moved.map_err(&failure)?,
            }
        }
        // A job may be restored with a new output folder, which `begin` has yet to create.
        if pieces.is_empty() || !self.0.is_dir() {
            return Ok(());
        }
        if !moved_before.is_empty() {
            self.confirm(&moved_before, checkpoint)?;
        }
        sync_folder(self.0).map_err(failure)
    }

    /// Checks pieces that were committed before. A part that is gone may have been moved by its reader.
    fn confirm(&self, pieces: &[&String], checkpoint: u64) -> Result<(), FileError> {
        let failure = FileError::writing(self.0);
        for name in names_in(self.0).map_err(&failure)? {
            let visible = name.strip_prefix(SET_ASIDE);
            let Some((committed_at, piece)) = parse(visible.unwrap_or(&name)) else {
                continue;
            };
            if !pieces.iter().any(|name| *name == piece) {
                continue;
            }
            if visible.is_some() {
                return Err(FileError::new(self.0, FileErrorKind::Undone));
            }
            // It was committed late, and a rewind to this checkpoint must not take it back.
            if committed_at > checkpoint {
                let earlier = part_name(checkpoint, piece);
                self.rename(&name, &earlier).map_err(&failure)?;
            }
        }
        Ok(())
    }

    fn rename(&self, from: &str, to: &str) -> io::Result<()> {
        fs::rename(self.0.join(from), self.0.join(to))
    }
}

fn part_name(checkpoint: u64, piece: &str) -> String {
    format!("part-{checkpoint:010}-{piece}")
}

/// The checkpoint and the piece that a part is named for.
fn parse(part: &str) -> Option<(u64, &str)> {
    let (checkpoint, piece) = part.strip_prefix("part-")?.split_once('-')?;
    let checkpoint = checkpoint.parse().ok()?;
    (part_name(checkpoint, piece) == part).then_some((checkpoint, piece))
}
