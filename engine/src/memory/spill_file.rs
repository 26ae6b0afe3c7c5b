//! Blocks on disk.
//!
//! A spill file has no name: other users cannot open it, and the system frees it when the last
//! handle closes, even if the process is killed.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom, Write};
use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use crate::base::{Block, Cause, lock};

/// Where blocks are appended. The file exists only while some [`SpilledBlock`] of it does.
pub(crate) struct SpillFile {
    folder: PathBuf,
    open: Mutex<Weak<OpenFile>>,
}

struct OpenFile {
    folder: PathBuf,
    /// The file, and the offset of the next block.
    file: Mutex<(File, u64)>,
}

impl SpillFile {
    pub(super) fn new(folder: PathBuf) -> Self {
        SpillFile {
            folder,
            open: Mutex::default(),
        }
    }

    pub(crate) fn append(&self, block: &Block) -> Result<SpilledBlock, Cause> {
        self.try_append(block.as_bytes())
            .map_err(|error| Cause::Spill {
                folder: self.folder.clone(),
                error,
            })
    }

    fn try_append(&self, bytes: &[u8]) -> io::Result<SpilledBlock> {
        let checksum = crc32fast::hash(bytes);
        let open = self.open()?;
        let offset = {
            let (file, end) = &mut *lock(&open.file);
            let offset = file.seek(SeekFrom::Start(*end))?;
            file.write_all(bytes)?;
            *end += bytes.len() as u64;
            offset
        };
        Ok(SpilledBlock {
            open,
            offset,
            length: bytes.len(),
            checksum,
        })
    }

    fn open(&self) -> io::Result<Arc<OpenFile>> {
        let mut current = lock(&self.open);
        if let Some(open) = current.upgrade() {
            return Ok(open);
        }
        let file = tempfile::tempfile_in(&self.folder)?;
        #[cfg(unix)]
        file.set_permissions(std::os::unix::fs::PermissionsExt::from_mode(0o600))?;
        let open = Arc::new(OpenFile {
            folder: self.folder.clone(),
            file: Mutex::new((file, 0)),
        });
        *current = Arc::downgrade(&open);
        Ok(open)
    }
}

/// One block in a spill file.
pub(crate) struct SpilledBlock {
    open: Arc<OpenFile>,
    offset: u64,
    length: usize,
    checksum: u32,
}

impl SpilledBlock {
    pub(crate) fn read(&self) -> Result<Block, Cause> {
        self.try_read().map_err(|error| Cause::Spill {
            folder: self.open.folder.clone(),
            error,
        })
    }

    fn try_read(&self) -> io::Result<Block> {
        let mut bytes = vec![0; self.length];
        {
            let (file, _) = &mut *lock(&self.open.file);
            file.seek(SeekFrom::Start(self.offset))?;
            file.read_exact(&mut bytes)?;
        }
        let intact = crc32fast::hash(&bytes) == self.checksum;
        Block::from_bytes(bytes)
            .filter(|_| intact)
            .ok_or_else(|| io::Error::new(io::ErrorKind::InvalidData, "a block is corrupt"))
    }
}
