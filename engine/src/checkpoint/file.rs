//! A checkpoint as a file, which is either there in full or not at all.

use std::fs;
use std::io::{self, BufWriter};
use std::path::Path;

use super::{Checkpoint, Fingerprint};
use crate::base::CheckpointError;

/// Ends the name of a file that is still being written.
pub(super) const UNFINISHED: &str = "unfinished";

impl Checkpoint {
    pub(super) fn read(path: &Path) -> Result<(Self, Fingerprint), CheckpointError> {
        Self::decode(
            &fs::read(path).map_err(CheckpointError::io("read", path))?,
            path,
        )
    }

    /// Returns the size of the file once that is on disk. An existing file is never replaced.
    pub(crate) fn write(&self, path: &Path) -> Result<u64, CheckpointError> {
        self.write_new(path)
            .map_err(CheckpointError::io("write", path))
    }

    fn write_new(&self, path: &Path) -> io::Result<u64> {
        let path = std::path::absolute(path)?;
        let (folder, name) = path
            .parent()
            .zip(path.file_name())
            .ok_or(io::ErrorKind::IsADirectory)?;
        create_folder(folder)?;
        let mut file = tempfile::Builder::new()
            .prefix(&format!("{}.", name.display()))
            .suffix(&format!(".{UNFINISHED}"))
            .make_in(folder, |path| fs::File::create_new(path))?;
        self.encode(BufWriter::new(&mut file))?;
        file.as_file().sync_all()?;
        let bytes = file.persist_noclobber(&path)?.metadata()?.len();
        // The caller takes an error to mean that nobody will restore this file.
        sync_folder(folder).inspect_err(|_| _ = fs::remove_file(&path))?;
        Ok(bytes)
    }
}

/// Creates an absolute path's folders so that they outlast a power cut.
pub(super) fn create_folder(folder: &Path) -> io::Result<()> {
    let missing = folder
        .ancestors()
        .take_while(|folder| !folder.exists())
        .count();
    fs::create_dir_all(folder)?;
    folder
        .ancestors()
        .skip(1)
        .take(missing)
        .try_for_each(sync_folder)
}

/// Only Unix can open a folder as a file.
fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
