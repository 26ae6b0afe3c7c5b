//! Which pieces of a streaming job have yet to be committed.
//!
//! A piece that is neither staged nor a part was lost, or was committed and then taken by a reader.
//! A marker, an empty file of its name, tells these apart. It lies outside the staging folder, to outlive that.
//! The folder of markers stays when the job ends: without it, a missing marker proves nothing.

use std::fs::{self, File};
use std::io;
use std::path::{Path, PathBuf};

use super::folders;
use super::staged_file::with_descriptor;

#[derive(Debug)]
pub(super) struct Markers(pub(super) PathBuf);

impl Markers {
    /// Those of a folder of parts.
    pub(super) fn of(output: &Path) -> Self {
        Markers(output.join(".uncommitted"))
    }

    pub(super) fn add(&self, piece: &str) -> io::Result<()> {
        with_descriptor(|| File::create(self.0.join(piece)).map(drop))
    }

    pub(super) fn has(&self, piece: &str) -> bool {
        self.0.join(piece).exists()
    }

    pub(super) fn are_kept(&self) -> bool {
        self.0.is_dir()
    }

    /// Returns whether the piece had a marker.
    pub(super) fn remove(&self, piece: &str) -> io::Result<bool> {
        match fs::remove_file(self.0.join(piece)) {
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(false),
            removed => removed.map(|()| true),
        }
    }

    pub(super) fn sync(&self) -> io::Result<()> {
        folders::sync(&self.0)
    }

    /// Leaves the folder of markers empty.
    pub(super) fn reset(&self) -> io::Result<()> {
        folders::create(&self.0)?;
        let pieces = folders::names_in(&self.0)?;
        pieces.iter().for_each(|piece| _ = self.remove(piece));
        Ok(())
    }
}
