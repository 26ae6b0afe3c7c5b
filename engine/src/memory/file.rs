//! Files that are only appended to, and checksummed ranges of them.

use std::fs::{self, File};
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::sync::{Arc, Mutex};

use crate::base::{Cause, CheckpointError, lock};

const PREFIX: &str = "state";
const NAME_BYTES: usize = 16;

/// A spill file, or a file of stored state.
pub(crate) struct DataFile {
    /// For a temporary file, its folder.
    path: PathBuf,
    kind: FileKind,
    /// The open file and its length. A named file is opened for each use unless it is kept open, so
    /// that a job with many needs few descriptors.
    handle: Mutex<(Option<File>, u64)>,
    unsynced_bytes: AtomicU64,
    /// An earlier run wrote it, so it is only read.
    is_stored: bool,
    /// A stored checkpoint refers to it.
    is_retained: AtomicBool,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum FileKind {
    /// It has no name, so other users cannot open it, and the system frees it even after a kill.
    Temporary,
    /// It is in the job's checkpoint folder, and is removed when nothing refers to it.
    Owned,
    /// It belongs to a savepoint, and is only read.
    Foreign,
}

impl DataFile {
    fn new(path: PathBuf, kind: FileKind, file: Option<File>, is_stored: bool) -> Arc<Self> {
        Arc::new(DataFile {
            path,
            kind,
            handle: Mutex::new((file, 0)),
            unsynced_bytes: 0.into(),
            is_stored,
            is_retained: is_stored.into(),
        })
    }

    pub(super) fn temporary(folder: &Path) -> Result<Arc<Self>, Cause> {
        let created = tempfile::tempfile_in(folder);
        #[cfg(unix)]
        let created = created.and_then(|file| {
            let private = std::os::unix::fs::PermissionsExt::from_mode(0o600);
            file.set_permissions(private).map(|()| file)
        });
        let folder = folder.to_owned();
        match created {
            Ok(file) => Ok(Self::new(folder, FileKind::Temporary, Some(file), false)),
            Err(error) => Err(Cause::Spill { folder, error }),
        }
    }

    pub(super) fn named(folder: &Path) -> Result<Arc<Self>, Cause> {
        let mut builder = tempfile::Builder::new();
        let builder = builder
            .prefix(PREFIX)
            .rand_bytes(NAME_BYTES)
            .disable_cleanup(true);
        let created = fs::create_dir_all(folder)
            .and_then(|()| builder.make_in(folder, |path| File::create_new(path)));
        let failure = |error| Cause::Error(CheckpointError::io("write to", folder)(error).into());
        let path = created.map_err(failure)?.path().to_owned();
        Ok(Self::new(path, FileKind::Owned, None, false))
    }

    /// Whether [`named`](Self::named) could have made this file.
    pub(crate) fn could_be_named(path: &Path) -> bool {
        let name = path.file_name().unwrap_or_default().as_encoded_bytes();
        name.len() == NAME_BYTES + PREFIX.len()
            && name.starts_with(PREFIX.as_bytes())
            && name.iter().all(u8::is_ascii_alphanumeric)
    }

    /// A file that a checkpoint or a savepoint refers to.
    pub(crate) fn stored(path: PathBuf, kind: FileKind, file: Option<File>) -> Arc<Self> {
        Self::new(path, kind, file, true)
    }

    pub(crate) fn path(&self) -> &Path {
        &self.path
    }

    pub(crate) fn kind(&self) -> FileKind {
        self.kind
    }

    pub(crate) fn set_retained(&self, is_retained: bool) {
        self.is_retained.store(is_retained, SeqCst);
    }

    /// Makes what has been appended outlast a power cut, and returns how much of it was new.
    pub(crate) fn sync(&self) -> Result<u64, CheckpointError> {
        let bytes = self.unsynced_bytes.load(SeqCst);
        if bytes > 0 && self.kind == FileKind::Owned {
            // With a handle of its own, so that the subtask can go on reading and appending.
            let synced = self.open().and_then(|file| file.sync_data());
            synced.map_err(CheckpointError::io("write", &self.path))?;
            self.unsynced_bytes.fetch_sub(bytes, SeqCst);
        }
        Ok(bytes)
    }

    /// Returns the offset of `bytes`.
    pub(super) fn append(&self, bytes: &[u8]) -> Result<u64, Cause> {
        let appended = self.with_handle(false, |file, length| {
            let offset = file.seek(SeekFrom::Start(*length))?;
            file.write_all(bytes)?;
            *length += bytes.len() as u64;
            self.unsynced_bytes.fetch_add(bytes.len() as u64, SeqCst);
            Ok(offset)
        });
        appended.map_err(|error| self.failure("write", error))
    }

    pub(super) fn read_at(
        &self,
        offset: u64,
        bytes: &mut [u8],
        stays_open: bool,
    ) -> Result<(), Cause> {
        let read = self.with_handle(stays_open, |file, _| {
            file.seek(SeekFrom::Start(offset))?;
            file.read_exact(bytes)
        });
        read.map_err(|error| self.failure("read", error))
    }

    fn with_handle<T>(
        &self,
        stays_open: bool,
        work: impl FnOnce(&mut File, &mut u64) -> io::Result<T>,
    ) -> io::Result<T> {
        let (handle, length) = &mut *lock(&self.handle);
        match handle {
            Some(file) => work(file, length),
            None if stays_open => work(handle.insert(self.open()?), length),
            None => work(&mut self.open()?, length),
        }
    }

    fn open(&self) -> io::Result<File> {
        File::options()
            .read(true)
            .write(!self.is_stored)
            .open(&self.path)
    }

    fn failure(&self, action: &'static str, error: io::Error) -> Cause {
        match self.kind {
            FileKind::Temporary => Cause::Spill {
                folder: self.path.clone(),
                error,
            },
            _ => Cause::Error(CheckpointError::io(action, &self.path)(error).into()),
        }
    }

    pub(super) fn corruption(&self) -> Cause {
        match self.kind {
            FileKind::Temporary => self.failure(
                "read",
                io::Error::new(io::ErrorKind::InvalidData, "a block is corrupt"),
            ),
            _ => Cause::State(format!(
                "`{}` is damaged, since a checksum does not match; restore a savepoint, or start over",
                self.path.display()
            )),
        }
    }
}

impl Drop for DataFile {
    fn drop(&mut self) {
        if self.kind == FileKind::Owned && !*self.is_retained.get_mut() {
            lock(&self.handle).0 = None;
            // The next run on the folder removes what is left.
            _ = fs::remove_file(&self.path);
        }
    }
}
