//! What one subtask has put into a cache.

use std::borrow::Cow;
use std::ops::RangeInclusive;
use std::path::PathBuf;
use std::sync::Arc;

use serde::ser::Error as _;
use serde::{Deserialize, Deserializer, Serialize, Serializer};
use tempfile::TempDir;

use crate::base::{Block, Stop};
use crate::memory::{Blob, CacheReservation, DataFile, FileKind, FileRange};

pub(super) struct Part {
    pub(super) blocks: Vec<StoredBlock>,
    pub(super) records: u64,
    /// From the least hash of a key to the greatest. Empty if the records have no keys.
    pub(super) hashes: RangeInclusive<u64>,
    /// The file that other processes can read its blocks from.
    pub(super) shared_file: Option<PathBuf>,
    /// Only in the process that submitted the job: the folder of that file, which goes with its last part.
    pub(super) _folder: Option<Arc<TempDir>>,
}

pub(super) enum StoredBlock {
    InMemory {
        block: Block,
        _room: CacheReservation,
    },
    OnDisk(Blob),
}

impl Part {
    pub(super) fn empty() -> Self {
        Part {
            blocks: Vec::new(),
            records: 0,
            hashes: RangeInclusive::new(u64::MAX, 0),
            shared_file: None,
            _folder: None,
        }
    }

    pub(super) fn is_local(&self) -> bool {
        self.shared_file.is_none() && !self.blocks.is_empty()
    }
}

impl StoredBlock {
    pub(super) fn read(&self) -> Result<Cow<'_, Block>, Stop> {
        Ok(match self {
            StoredBlock::InMemory { block, .. } => Cow::Borrowed(block),
            StoredBlock::OnDisk(blob) => Cow::Owned(blob.read_block()?),
        })
    }
}

/// A part as it is sent to another process: its file, the ranges of its blocks, its records and hashes.
type SentPart = (Option<PathBuf>, Vec<(u64, u64, u32)>, u64, (u64, u64));

impl Serialize for Part {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        let ranges = self.blocks.iter().map(|block| match block {
            StoredBlock::OnDisk(Blob::InFile(_, range)) if self.shared_file.is_some() => {
                Ok((range.offset, range.length, range.checksum))
            }
            _ => Err(S::Error::custom("the cache is in no shared folder")),
        });
        let sent: SentPart = (
            self.shared_file.clone(),
            ranges.collect::<Result<_, _>>()?,
            self.records,
            self.hashes.clone().into_inner(),
        );
        sent.serialize(serializer)
    }
}

impl<'de> Deserialize<'de> for Part {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let (shared_file, ranges, records, hashes) = SentPart::deserialize(deserializer)?;
        let path = shared_file.clone().unwrap_or_default();
        let file = DataFile::stored(path, FileKind::Foreign, None);
        let blocks = ranges.into_iter().map(|(offset, length, checksum)| {
            let range = FileRange {
                offset,
                length,
                checksum,
            };
            StoredBlock::OnDisk(Blob::InFile(file.clone(), range))
        });
        Ok(Part {
            blocks: blocks.collect(),
            records,
            hashes: hashes.0..=hashes.1,
            shared_file,
            _folder: None,
        })
    }
}
