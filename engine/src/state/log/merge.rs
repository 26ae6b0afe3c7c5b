//! Reads several segments as one.

use std::cmp::Reverse;
use std::collections::BinaryHeap;
use std::collections::binary_heap::PeekMut;
use std::ops::Range;
use std::sync::Arc;

use super::segment::next_entry;
use super::{Retention, Segment, SegmentWriter, decode_item, split_entry};
use crate::base::{Cancellation, Key, Record, Stop};
use crate::memory::SpillFile;

/// What all segments of a merge read ahead together.
const READ_AHEAD_BYTES: u64 = 1 << 20;

/// The entries that count, by hash and then in the order of the retention.
pub(in crate::state) struct Merge {
    readers: Vec<SegmentReader>,
    /// The next hash of each reader that has one, and the reader's index.
    heads: BinaryHeap<Reverse<(u64, usize)>>,
    retention: Retention,
    entry: Vec<u8>,
    /// The keys that have come with the current hash, as items one after another.
    keys: Vec<u8>,
}

impl Merge {
    pub(super) fn new(mut segments: Vec<Arc<Segment>>, retention: Retention) -> Result<Self, Stop> {
        if retention == Retention::Newest {
            segments.reverse();
        }
        let read_ahead = READ_AHEAD_BYTES / segments.len().max(1) as u64;
        let mut merge = Merge {
            readers: Vec::new(),
            heads: BinaryHeap::new(),
            retention,
            entry: Vec::new(),
            keys: Vec::new(),
        };
        for (index, segment) in segments.into_iter().enumerate() {
            let mut reader = SegmentReader {
                segment,
                read_ahead,
                next_block: 0,
                blocks: Vec::new(),
                entry: 0..0,
            };
            merge
                .heads
                .extend(reader.advance()?.map(|hash| Reverse((hash, index))));
            merge.readers.push(reader);
        }
        Ok(merge)
    }

    pub(in crate::state) fn next_hash(&self) -> Option<u64> {
        self.heads.peek().map(|Reverse((hash, _))| *hash)
    }

    /// Moves to the next entry, and returns its hash.
    fn advance(&mut self) -> Result<Option<u64>, Stop> {
        let Some(&Reverse((hash, index))) = self.heads.peek() else {
            return Ok(None);
        };
        self.entry.clear();
        self.entry.extend_from_slice(self.readers[index].entry());
        self.pass_head()?;
        if self.retention == Retention::Newest && self.next_hash() == Some(hash) {
            self.keys.extend_from_slice(split_entry(&self.entry).0);
            while self.head_is_replaced(hash) {
                self.pass_head()?;
            }
        }
        if self.next_hash() != Some(hash) {
            self.keys.clear();
        }
        Ok(Some(hash))
    }

    /// Passes `each` the keys and values of the entries with `hash`, if those come next.
    pub(in crate::state) fn decode_hash<K: Key, T: Record>(
        &mut self,
        hash: u64,
        mut each: impl FnMut(K, T) -> Result<(), Stop>,
    ) -> Result<(), Stop> {
        // Keys can be equal though their bytes differ.
        let mut newer: Vec<K> = Vec::new();
        while self.next_hash() == Some(hash) {
            self.advance()?;
            let (key_item, value) = split_entry(&self.entry);
            let key = decode_item(key_item)?;
            let is_replaced = newer.contains(&key);
            if self.retention == Retention::Newest && self.next_hash() == Some(hash) {
                newer.push(decode_item(key_item)?);
            }
            if !is_replaced && !value.is_empty() {
                each(key, decode_item(value)?)?;
            }
        }
        Ok(())
    }

    /// With the oldest segment among the inputs, a removal that hides nothing is left out.
    pub(super) fn write(
        mut self,
        file: SpillFile,
        has_oldest: bool,
        cancellations: [Arc<Cancellation>; 2],
    ) -> Result<Option<Segment>, Stop> {
        let blocks = self
            .readers
            .iter()
            .map(|reader| reader.segment.block_count());
        let mut writer = SegmentWriter::new(file, blocks.sum());
        while let Some(hash) = self.advance()? {
            cancellations.iter().try_for_each(|each| each.check())?;
            // An older entry of the same hash may have an equal key in other bytes.
            let is_needless = has_oldest
                && self.next_hash() != Some(hash)
                && split_entry(&self.entry).1.is_empty();
            if !is_needless {
                writer.push(hash, &self.entry)?;
            }
        }
        let segment = writer.finish()?;
        segment.iter().try_for_each(Segment::sync)?;
        Ok(segment)
    }

    fn head_is_replaced(&self, hash: u64) -> bool {
        let Some(&Reverse((_, index))) = self.heads.peek().filter(|head| head.0.0 == hash) else {
            return false;
        };
        let (key, mut keys) = (split_entry(self.readers[index].entry()).0, &self.keys[..]);
        while !keys.is_empty() && !keys.starts_with(key) {
            keys = split_entry(keys).1;
        }
        !keys.is_empty()
    }

    fn pass_head(&mut self) -> Result<(), Stop> {
        if let Some(mut head) = self.heads.peek_mut() {
            match self.readers[head.0.1].advance()? {
                Some(hash) => head.0.0 = hash,
                None => _ = PeekMut::pop(head),
            }
        }
        Ok(())
    }
}

struct SegmentReader {
    segment: Arc<Segment>,
    read_ahead: u64,
    next_block: usize,
    blocks: Vec<u8>,
    entry: Range<usize>,
}

impl SegmentReader {
    fn entry(&self) -> &[u8] {
        &self.blocks[self.entry.clone()]
    }

    /// Moves to the next entry within the segment's hashes, and returns its hash.
    fn advance(&mut self) -> Result<Option<u64>, Stop> {
        loop {
            while let Some((hash, entry)) = next_entry(&self.blocks, self.entry.end) {
                self.entry = entry;
                if self.segment.hashes.contains(&hash) {
                    return Ok(Some(hash));
                }
            }
            let blocks = self.segment.blocks_from(self.next_block, self.read_ahead);
            if blocks.is_empty() {
                return Ok(None);
            }
            (self.next_block, self.entry) = (blocks.end, 0..0);
            self.segment.read_blocks(blocks, &mut self.blocks, false)?;
        }
    }
}
