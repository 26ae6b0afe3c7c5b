//! One file of entries, sorted by hash, with its index in memory.
//!
//! The data is a sequence of blocks. In a block, each entry follows its hash (`u64`) and its length (a
//! varint). The index has a [`BlockInfo`] for each block. Integers are little-endian.

use std::ops::{Range, RangeInclusive};

use super::entry::{read_varint, write_varint};
use crate::base::Stop;
use crate::memory::{Blob, BlobWriter, SpillFile};
use crate::state::StoredSegment;

/// A block ends at either limit. Its filter then passes about 3% of the hashes that it lacks.
const BLOCK_ENTRIES: usize = 32;
const BLOCK_BYTES: usize = 4 << 10;
const STORED_INFO_BYTES: usize = 52;

pub(super) struct Segment {
    data: Blob,
    index: Blob,
    pub(super) hashes: RangeInclusive<u64>,
    /// The first hash of each block that may hold some of `hashes`. Apart from `blocks`, so that a
    /// search touches less memory.
    first_hashes: Vec<u64>,
    blocks: Vec<BlockInfo>,
    /// The offset of the first of those blocks.
    start: u64,
}

/// Stored after the block's first hash, in this order.
#[derive(Clone, Copy, Default)]
struct BlockInfo {
    end: u64,
    checksum: u32,
    /// A Bloom filter. Each of a hash's four low bytes sets the bit of that number.
    filter: [u8; 32],
}

fn filter_bits(hash: u64) -> [(usize, u8); 4] {
    let bytes = (hash as u32).to_le_bytes();
    bytes.map(|byte| (usize::from(byte / 8), 1 << (byte % 8)))
}

impl Segment {
    /// The first block alone, which takes no index to read.
    pub(super) fn first_entries(stored: &StoredSegment) -> Result<Vec<u8>, Stop> {
        let mut info = [0; STORED_INFO_BYTES];
        stored.index.read_at(0, &mut info, false)?;
        let end = u64::from_le_bytes(field(&info, 8));
        let mut block = vec![0; end.min(stored.data.len()) as usize];
        stored.data.read_at(0, &mut block, false)?;
        match crc32fast::hash(&block) == u32::from_le_bytes(field(&info, 16)) {
            true => Ok(block),
            false => Err(stored.data.corruption().into()),
        }
    }

    /// Reads the index of the part with `hashes`, if there is such a part.
    pub(super) fn open(
        stored: &StoredSegment,
        hashes: &RangeInclusive<u64>,
    ) -> Result<Option<Self>, Stop> {
        let hashes =
            *hashes.start().max(stored.hashes.start())..=*hashes.end().min(stored.hashes.end());
        if hashes.is_empty() {
            return Ok(None);
        }
        let bytes = stored.index.read()?;
        let infos = bytes.as_chunks::<STORED_INFO_BYTES>().0;
        let first_hash = |info: &[u8; STORED_INFO_BYTES]| u64::from_le_bytes(field(info, 0));
        let block = |info: &[u8; STORED_INFO_BYTES]| BlockInfo {
            end: u64::from_le_bytes(field(info, 8)),
            checksum: u32::from_le_bytes(field(info, 16)),
            filter: field(info, 20),
        };
        let own = blocks_with(infos, first_hash, &hashes);
        Ok((!own.is_empty()).then(|| Segment {
            data: stored.data.clone(),
            index: stored.index.clone(),
            hashes,
            first_hashes: infos[own.clone()].iter().map(first_hash).collect(),
            start: infos[..own.start].last().map_or(0, |info| block(info).end),
            blocks: infos[own].iter().map(block).collect(),
        }))
    }

    pub(super) fn stored(&self, deferred: Option<String>) -> StoredSegment {
        StoredSegment {
            data: self.data.clone(),
            index: self.index.clone(),
            hashes: self.hashes.clone(),
            deferred,
        }
    }

    /// Done by the thread that wrote a large segment, so that no checkpoint has to wait for it.
    pub(super) fn sync(&self) -> Result<(), Stop> {
        let synced = self.data.owned_file().map(|file| file.sync());
        synced.transpose().map_err(Stop::user).map(drop)
    }

    pub(super) fn block_count(&self) -> usize {
        self.blocks.len()
    }

    pub(super) fn bytes(&self) -> u64 {
        self.offset_of(self.blocks.len()) - self.start
    }

    pub(super) fn index_bytes(&self) -> usize {
        size_of_val(&self.blocks[..]) + size_of_val(&self.first_hashes[..])
    }

    /// Passes `each` the entries with this hash until it returns true, and says whether it did.
    pub(super) fn find(
        &self,
        hash: u64,
        buffer: &mut Vec<u8>,
        mut each: impl FnMut(&[u8]) -> Result<bool, Stop>,
    ) -> Result<bool, Stop> {
        if !self.hashes.contains(&hash) {
            return Ok(false);
        }
        for index in blocks_with(&self.first_hashes, |first| *first, &(hash..=hash)) {
            let filter = &self.blocks[index].filter;
            if filter_bits(hash)
                .iter()
                .any(|(byte, bit)| filter[*byte] & bit == 0)
            {
                continue;
            }
            self.read_blocks(index..index + 1, buffer, true)?;
            let mut offset = 0;
            while let Some((found, entry)) = next_entry(buffer, offset) {
                offset = entry.end;
                if found == hash && each(&buffer[entry])? {
                    return Ok(true);
                }
            }
        }
        Ok(false)
    }

    /// The blocks from `first` on that make up about `bytes`.
    pub(super) fn blocks_from(&self, first: usize, bytes: u64) -> Range<usize> {
        let (rest, end) = (&self.blocks[first..], self.offset_of(first) + bytes);
        first
            ..first
                + rest
                    .iter()
                    .take_while(|block| block.end <= end)
                    .count()
                    .max(1)
                    .min(rest.len())
    }

    pub(super) fn read_blocks(
        &self,
        blocks: Range<usize>,
        buffer: &mut Vec<u8>,
        is_frequent: bool,
    ) -> Result<(), Stop> {
        let start = self.offset_of(blocks.start);
        let within = |block| (self.offset_of(block) - start) as usize;
        buffer.resize(within(blocks.end), 0);
        self.data.read_at(start, buffer, is_frequent)?;
        for block in blocks {
            if crc32fast::hash(&buffer[within(block)..within(block + 1)])
                != self.blocks[block].checksum
            {
                return Err(self.data.corruption().into());
            }
        }
        Ok(())
    }

    fn offset_of(&self, block: usize) -> u64 {
        self.blocks[..block]
            .last()
            .map_or(self.start, |before| before.end)
    }
}

fn field<const BYTES: usize>(info: &[u8; STORED_INFO_BYTES], offset: usize) -> [u8; BYTES] {
    std::array::from_fn(|index| info[offset + index])
}

/// The blocks that may hold some of `hashes`. The entries of one hash may span several.
fn blocks_with<B>(
    blocks: &[B],
    first_hash: impl Fn(&B) -> u64,
    hashes: &RangeInclusive<u64>,
) -> Range<usize> {
    let before = blocks.partition_point(|block| first_hash(block) < *hashes.start());
    let within = blocks[before..]
        .iter()
        .take_while(|block| first_hash(block) <= *hashes.end());
    before.saturating_sub(1)..before + within.count()
}

/// The hash of the entry that starts at `offset`, and where its bytes are.
#[inline]
pub(super) fn next_entry(blocks: &[u8], offset: usize) -> Option<(u64, Range<usize>)> {
    let (hash, rest) = blocks.get(offset..)?.split_first_chunk()?;
    let (length, rest) = read_varint(rest);
    let start = blocks.len() - rest.len();
    (length <= rest.len() as u64)
        .then(|| (u64::from_le_bytes(*hash), start..start + length as usize))
}

/// Takes entries in the order of their hashes.
pub(in crate::state) struct SegmentWriter {
    file: SpillFile,
    /// Made for the first block, so that an empty segment needs no file.
    data: Option<BlobWriter>,
    first_hashes: Vec<u64>,
    blocks: Vec<BlockInfo>,
    block: Vec<u8>,
    info: BlockInfo,
    entries: usize,
    last_hash: u64,
}

impl SegmentWriter {
    pub(in crate::state) fn new(file: SpillFile, expected_blocks: usize) -> Self {
        SegmentWriter {
            file,
            data: None,
            first_hashes: Vec::with_capacity(expected_blocks),
            blocks: Vec::with_capacity(expected_blocks),
            block: Vec::new(),
            info: BlockInfo::default(),
            entries: 0,
            last_hash: 0,
        }
    }

    #[inline]
    pub(in crate::state) fn push(&mut self, hash: u64, entry: &[u8]) -> Result<(), Stop> {
        if self.entries == 0 {
            self.first_hashes.push(hash);
        }
        self.entries += 1;
        self.last_hash = hash;
        self.block.extend_from_slice(&hash.to_le_bytes());
        write_varint(entry.len() as u64, &mut self.block);
        self.block.extend_from_slice(entry);
        for (byte, bit) in filter_bits(hash) {
            self.info.filter[byte] |= bit;
        }
        if self.entries == BLOCK_ENTRIES || self.block.len() >= BLOCK_BYTES {
            self.end_block()?;
        }
        Ok(())
    }

    fn end_block(&mut self) -> Result<(), Stop> {
        let data = match &mut self.data {
            Some(data) => data,
            None => self.data.insert(self.file.writer()?),
        };
        data.write(&self.block)?;
        (self.info.end, self.info.checksum) = (data.len(), crc32fast::hash(&self.block));
        self.blocks.push(std::mem::take(&mut self.info));
        self.block.clear();
        self.entries = 0;
        Ok(())
    }

    /// Returns `None` if there were no entries.
    pub(super) fn finish(mut self) -> Result<Option<Segment>, Stop> {
        if self.entries > 0 {
            self.end_block()?;
        }
        let Some(data) = self.data.map(BlobWriter::finish).transpose()? else {
            return Ok(None);
        };
        let mut index = self.file.writer()?;
        for (first_hash, block) in self.first_hashes.iter().zip(&self.blocks) {
            index.write(&first_hash.to_le_bytes())?;
            index.write(&block.end.to_le_bytes())?;
            index.write(&block.checksum.to_le_bytes())?;
            index.write(&block.filter)?;
        }
        self.blocks.shrink_to_fit();
        Ok(Some(Segment {
            data,
            index: index.finish()?,
            hashes: self.first_hashes[0]..=self.last_hash,
            first_hashes: self.first_hashes,
            blocks: self.blocks,
            start: 0,
        }))
    }
}
