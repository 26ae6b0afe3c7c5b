//! A checkpoint as a file, which is either there in full or not at all.

use std::collections::HashMap;
use std::fs;
use std::io::{self, BufWriter, Read, Seek, SeekFrom};
use std::path::Path;

use super::format::{Contents, DataFiles, FOOTER_BYTES, HEADER_BYTES, has_present_header};
use super::{Checkpoint, Fingerprint};
use crate::base::CheckpointError;
use crate::memory::{Blob, DataFile, FileKind};

/// Ends the name of a file that is still being written.
pub(super) const UNFINISHED: &str = "unfinished";

/// Holds the data files, in a checkpoint folder.
pub(super) const DATA_FOLDER: &str = "data";
/// Up to this size, a file is read and checked whole. Of a larger one, each subtask reads its share.
const SMALL_FILE_BYTES: u64 = 4 << 20;

const MISSING_DATA: &str =
    "a file that it needs from the `data` folder beside it is missing or cut short";

impl Checkpoint {
    pub(super) fn read(
        path: &Path,
        files: DataFiles<'_>,
    ) -> Result<(Self, Fingerprint), CheckpointError> {
        let failure = |error| CheckpointError::io("read", path)(error);
        let mut file = fs::File::open(path).map_err(failure)?;
        match footer_if_large(&mut file).map_err(failure)? {
            Some((footer, length)) => {
                let file = DataFile::stored(path.to_owned(), FileKind::Foreign, Some(file));
                Self::decode_lazily(&file, &footer, length, files)
            }
            None => Self::decode(&fs::read(path).map_err(failure)?, path, files),
        }
    }

    /// Fails if a data file is missing or cut short.
    pub(super) fn check_data_files(&self, path: &Path) -> Result<(), CheckpointError> {
        let mut ends = HashMap::new();
        for blob in self.blobs() {
            if let Blob::InFile(file, range) = blob {
                let end = ends.entry(file.path()).or_insert(0);
                *end = range.offset.saturating_add(range.length).max(*end);
            }
        }
        for (file, end) in ends {
            match fs::metadata(file) {
                Ok(metadata) if metadata.len() >= end => {}
                Err(error) if error.kind() != io::ErrorKind::NotFound => {
                    return Err(CheckpointError::io("read", file)(error));
                }
                _ => return Err(CheckpointError::damaged(path, MISSING_DATA)),
            }
        }
        Ok(())
    }

    /// Writes a file that holds all state, and returns its size.
    pub(crate) fn write_savepoint(&self, path: &Path) -> Result<u64, CheckpointError> {
        self.write(path, Contents::Whole)
    }

    /// Fails as [`write_savepoint`](Self::write_savepoint) would, if that can be told beforehand.
    #[cfg(feature = "remote")]
    pub(crate) fn check_can_write(path: &Path) -> Result<(), CheckpointError> {
        let probe = std::path::absolute(path).and_then(|path| {
            path.parent().map(create_folder).transpose()?;
            fs::File::create_new(&path).and_then(|_| fs::remove_file(&path))
        });
        probe.map_err(CheckpointError::io("write", path))
    }

    /// Returns the size of the file once that is on disk. An existing file is never replaced.
    pub(super) fn write(&self, path: &Path, contents: Contents) -> Result<u64, CheckpointError> {
        self.write_new(path, contents)
            .map_err(CheckpointError::io("write", path))
    }

    fn write_new(&self, path: &Path, contents: Contents) -> io::Result<u64> {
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
        self.encode(BufWriter::new(&mut file), contents)?;
        file.as_file().sync_all()?;
        let bytes = file.persist_noclobber(&path)?.metadata()?.len();
        // The caller takes an error to mean that nobody will restore this file.
        sync_folder(folder).inspect_err(|_| _ = fs::remove_file(&path))?;
        Ok(bytes)
    }
}

/// The end and the length of a large file of the present version.
fn footer_if_large(file: &mut fs::File) -> io::Result<Option<([u8; FOOTER_BYTES], u64)>> {
    let (length, mut header, mut footer) =
        (file.metadata()?.len(), [0; HEADER_BYTES], [0; FOOTER_BYTES]);
    if length <= SMALL_FILE_BYTES {
        return Ok(None);
    }
    file.read_exact(&mut header)?;
    file.seek(SeekFrom::End(-(FOOTER_BYTES as i64)))?;
    file.read_exact(&mut footer)?;
    Ok(has_present_header(&header).then_some((footer, length)))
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
pub(super) fn sync_folder(folder: &Path) -> io::Result<()> {
    if cfg!(unix) {
        fs::File::open(folder)?.sync_all()?;
    }
    Ok(())
}
