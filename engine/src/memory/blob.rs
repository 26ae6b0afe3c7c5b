//! Bytes that are stored: in memory, or in a range of a file.

use std::path::PathBuf;
use std::sync::{Arc, Mutex, Weak};

use super::{DataFile, FileKind};
use crate::base::{Block, Cause, lock};

/// How much of a large blob is read or written at once.
const CHUNK_BYTES: usize = 256 << 10;

#[derive(Clone)]
pub(crate) enum Blob {
    InMemory(Arc<[u8]>),
    InFile(Arc<DataFile>, FileRange),
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Hash)]
pub(crate) struct FileRange {
    pub(crate) offset: u64,
    pub(crate) length: u64,
    pub(crate) checksum: u32,
}

impl Blob {
    pub(crate) fn len(&self) -> u64 {
        match self {
            Blob::InMemory(bytes) => bytes.len() as u64,
            Blob::InFile(_, range) => range.length,
        }
    }

    /// Its file, if that is in the job's checkpoint folder. A checkpoint then need not copy the blob.
    pub(crate) fn owned_file(&self) -> Option<&Arc<DataFile>> {
        match self {
            Blob::InFile(file, _) if file.kind() == FileKind::Owned => Some(file),
            _ => None,
        }
    }

    pub(crate) fn read(&self) -> Result<Vec<u8>, Cause> {
        let mut bytes = vec![0; self.len() as usize];
        self.read_at(0, &mut bytes, false)?;
        self.check(|| crc32fast::hash(&bytes))?;
        Ok(bytes)
    }

    pub(crate) fn read_block(&self) -> Result<Block, Cause> {
        Block::from_bytes(self.read()?).ok_or_else(|| self.corruption())
    }

    /// Reads the blob a chunk at a time, and checks it at the end. The inner error is that of `each`.
    pub(crate) fn for_each_chunk<E>(
        &self,
        mut each: impl FnMut(&[u8]) -> Result<(), E>,
    ) -> Result<Result<(), E>, Cause> {
        let (mut chunk, mut checksum) = (Vec::new(), crc32fast::Hasher::new());
        for offset in (0..self.len()).step_by(CHUNK_BYTES) {
            chunk.resize((self.len() - offset).min(CHUNK_BYTES as u64) as usize, 0);
            self.read_at(offset, &mut chunk, false)?;
            checksum.update(&chunk);
            if let Err(error) = each(&chunk) {
                return Ok(Err(error));
            }
        }
        self.check(|| checksum.finalize()).map(Ok)
    }

    /// Reads a part, which the caller must check. `is_frequent` keeps the file open for the next.
    pub(crate) fn read_at(
        &self,
        offset: u64,
        bytes: &mut [u8],
        is_frequent: bool,
    ) -> Result<(), Cause> {
        match self {
            Blob::InFile(file, range) => file.read_at(range.offset + offset, bytes, is_frequent),
            Blob::InMemory(all) => {
                let part = all.get(offset as usize..offset as usize + bytes.len());
                bytes.copy_from_slice(part.ok_or_else(|| self.corruption())?);
                Ok(())
            }
        }
    }

    fn check(&self, checksum: impl FnOnce() -> u32) -> Result<(), Cause> {
        match self {
            Blob::InFile(_, range) if range.checksum != checksum() => Err(self.corruption()),
            _ => Ok(()),
        }
    }

    pub(crate) fn corruption(&self) -> Cause {
        match self {
            Blob::InFile(file, _) => file.corruption(),
            Blob::InMemory(_) => Cause::State("it is damaged".to_owned()),
        }
    }
}

impl From<Block> for Blob {
    fn from(block: Block) -> Self {
        Blob::InMemory(block.as_bytes().into())
    }
}

/// Where blobs are appended. The file exists only while some blob in it does.
pub(crate) struct SpillFile {
    folder: PathBuf,
    is_named: bool,
    current: Mutex<Weak<DataFile>>,
}

impl SpillFile {
    pub(super) fn new(folder: PathBuf, is_named: bool) -> Self {
        let current = Mutex::default();
        SpillFile {
            folder,
            is_named,
            current,
        }
    }

    /// One that other processes can find.
    pub(crate) fn named(folder: PathBuf) -> Self {
        Self::new(folder, true)
    }

    pub(crate) fn append(&self, bytes: &[u8]) -> Result<Blob, Cause> {
        let file = self.file()?;
        let range = FileRange {
            offset: file.append(bytes)?,
            length: bytes.len() as u64,
            checksum: crc32fast::hash(bytes),
        };
        Ok(Blob::InFile(file, range))
    }

    /// For one large blob. Nothing else may be appended until it is finished.
    pub(crate) fn writer(&self) -> Result<BlobWriter, Cause> {
        let file = self.file()?;
        Ok(BlobWriter {
            range: FileRange {
                offset: file.append(&[])?,
                ..FileRange::default()
            },
            file,
            buffer: Vec::new(),
            checksum: crc32fast::Hasher::new(),
        })
    }

    fn file(&self) -> Result<Arc<DataFile>, Cause> {
        let mut current = lock(&self.current);
        let file = match current.upgrade() {
            Some(file) => file,
            None if self.is_named => DataFile::named(&self.folder)?,
            None => DataFile::temporary(&self.folder)?,
        };
        *current = Arc::downgrade(&file);
        Ok(file)
    }
}

pub(crate) struct BlobWriter {
    file: Arc<DataFile>,
    range: FileRange,
    buffer: Vec<u8>,
    checksum: crc32fast::Hasher,
}

impl BlobWriter {
    pub(crate) fn len(&self) -> u64 {
        self.range.length
    }

    pub(crate) fn write(&mut self, bytes: &[u8]) -> Result<(), Cause> {
        self.buffer.extend_from_slice(bytes);
        self.range.length += bytes.len() as u64;
        if self.buffer.len() >= CHUNK_BYTES {
            self.flush()?;
        }
        Ok(())
    }

    pub(crate) fn finish(mut self) -> Result<Blob, Cause> {
        self.flush()?;
        self.range.checksum = self.checksum.finalize();
        Ok(Blob::InFile(self.file, self.range))
    }

    fn flush(&mut self) -> Result<(), Cause> {
        self.checksum.update(&self.buffer);
        self.file.append(&self.buffer)?;
        self.buffer.clear();
        Ok(())
    }
}
