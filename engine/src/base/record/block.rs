//! Records as bytes: for blocking results, spill files, checkpoints and other processes.
//!
//! A block is its records, their count (`u32`) and the sum of their digests (`u64`), both
//! little-endian. If any record is in MessagePack, the count's top bit is set, and a bit for each
//! record's format comes before it. The digest is taken again on reading, so that no record or key
//! changes unseen.

use std::marker::PhantomData;

use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::format::{self, Encoded, Format, KEY_CHANGES, MISREAD, unencodable};
use super::{Key, Record, routing_hash, walk};
use crate::base::Stop;

const TRAILER_BYTES: usize = size_of::<u32>() + size_of::<u64>();
const HAS_FORMATS: u32 = 1 << 31;

/// Some encoded records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block(Box<[u8]>);

impl Block {
    pub(crate) fn of<T: Record>(records: impl AsRef<[T]>) -> Result<Self, Stop> {
        let mut writer = BlockWriter::<T>::default();
        for record in records.as_ref() {
            writer.push(record)?;
        }
        Ok(writer.take())
    }

    /// Takes what [`Block::as_bytes`] gave, or returns `None` if it is too short to be that.
    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        let block = (bytes.len() >= TRAILER_BYTES).then(|| Block(bytes.into()))?;
        (block.0.len() >= TRAILER_BYTES + block.format_bytes()).then_some(block)
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The number of records.
    pub(crate) fn len(&self) -> usize {
        (self.trailer().0 & !HAS_FORMATS) as usize
    }

    /// The size of the records alone.
    pub(crate) fn payload_bytes(&self) -> usize {
        self.0.len() - TRAILER_BYTES - self.format_bytes()
    }

    /// Appends the records to `records`.
    pub(crate) fn decode_into<T: Record>(&self, records: &mut Vec<T>) -> Result<(), Stop> {
        self.decode_with(records, Values)
    }

    pub(crate) fn decode_with<T: Record>(
        &self,
        records: &mut Vec<T>,
        check: impl Check<T>,
    ) -> Result<(), Stop> {
        records.reserve(self.payload_bytes().min(self.len()));
        let mut cursor = Cursor::new(self);
        while let Some(record) = cursor.next(self, check)? {
            records.push(record);
        }
        Ok(())
    }

    pub(crate) fn decode<T: Record>(&self) -> Result<Vec<T>, Stop> {
        let mut records = Vec::new();
        self.decode_into(&mut records)?;
        Ok(records)
    }

    fn format_bytes(&self) -> usize {
        match self.trailer().0 & HAS_FORMATS {
            0 => 0,
            _ => self.len().div_ceil(8),
        }
    }

    fn trailer(&self) -> (u32, u64) {
        const CHECKED: &str = "every block has a trailer";
        let (rest, digest) = self.0.split_last_chunk().expect(CHECKED);
        let count = rest.last_chunk().expect(CHECKED);
        (u32::from_le_bytes(*count), u64::from_le_bytes(*digest))
    }
}

impl Serialize for Block {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        serializer.serialize_bytes(&self.0)
    }
}

impl<'de> Deserialize<'de> for Block {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        let bytes = <&[u8]>::deserialize(deserializer)?;
        Block::from_bytes(bytes.to_vec()).ok_or_else(|| serde::de::Error::custom("a short block"))
    }
}

/// What a block's digest covers. Its writer and its reader must agree.
pub(crate) trait Check<T>: Copy + Default {
    const MISMATCH: &str;

    fn extra_digest(self, record: &T) -> u64;
}

/// Only what the records serialize.
#[derive(Clone, Copy, Default)]
pub(crate) struct Values;

/// The hash of each key, too. The block must be read by the same build.
#[derive(Clone, Copy, Default)]
pub(crate) struct KeysToo;

impl<T> Check<T> for Values {
    const MISMATCH: &str = MISREAD;

    fn extra_digest(self, _: &T) -> u64 {
        0
    }
}

impl<K: Key, V> Check<(K, V)> for KeysToo {
    const MISMATCH: &str = KEY_CHANGES;

    #[inline]
    fn extra_digest(self, (key, _): &(K, V)) -> u64 {
        routing_hash(key)
    }
}

/// A position in a block, for decoding a record at a time.
#[derive(Default)]
pub(crate) struct Cursor {
    offset: usize,
    end: usize,
    index: usize,
    count: usize,
    digest: u64,
}

impl Cursor {
    pub(crate) fn new(block: &Block) -> Self {
        Cursor {
            end: block.payload_bytes(),
            count: block.len(),
            ..Cursor::default()
        }
    }

    #[inline]
    pub(crate) fn next<T: Record, C: Check<T>>(
        &mut self,
        block: &Block,
        check: C,
    ) -> Result<Option<T>, Stop> {
        if self.index == self.count {
            return match self.digest == block.trailer().1 && self.offset == self.end {
                true => Ok(None),
                false => Err(unencodable::<T>(C::MISMATCH)),
            };
        }
        let has_formats = self.end + TRAILER_BYTES < block.0.len();
        let format =
            match has_formats && block.0[self.end + self.index / 8] >> (self.index % 8) & 1 == 1 {
                true => Format::MessagePack,
                false => Format::Postcard,
            };
        let mut rest = &block.0[self.offset..self.end];
        let record = format::decode(format, &mut rest)?;
        let digest = walk::digest(&record).map_err(unencodable::<T>)?;
        self.digest = (self.digest.wrapping_add(digest)).wrapping_add(check.extra_digest(&record));
        (self.offset, self.index) = (self.end - rest.len(), self.index + 1);
        Ok(Some(record))
    }
}

/// Encodes records one by one, and keeps its buffer from block to block.
pub(crate) struct BlockWriter<T> {
    bytes: Vec<u8>,
    /// Up to the last record in MessagePack, a bit for each.
    formats: Vec<u8>,
    count: u32,
    digest: u64,
    root: u64,
    records: PhantomData<fn(T)>,
}

impl<T: Record> Default for BlockWriter<T> {
    fn default() -> Self {
        BlockWriter {
            bytes: Vec::new(),
            formats: Vec::new(),
            count: 0,
            digest: 0,
            root: format::root_of::<T>(),
            records: PhantomData,
        }
    }
}

impl<T: Record> BlockWriter<T> {
    /// `record` must serialize as a `T` does.
    #[inline]
    pub(crate) fn push(&mut self, record: &impl Serialize) -> Result<(), Stop> {
        let encoded = format::encode::<T>(record, self.root, &mut self.bytes)?;
        self.add(encoded);
        Ok(())
    }

    /// Reads the record back at once, for a checkpoint. It must serialize as a `T` does.
    pub(crate) fn push_checked(&mut self, record: &impl Serialize) -> Result<(), Stop> {
        let (encoded, _) = format::encode_checked::<T>(record, &mut self.bytes)?;
        self.add(encoded);
        Ok(())
    }

    #[inline]
    fn add(&mut self, (format, digest): Encoded) {
        if format == Format::MessagePack {
            let index = self.count as usize;
            self.formats.resize(index / 8 + 1, 0);
            self.formats[index / 8] |= 1 << (index % 8);
        }
        self.digest = self.digest.wrapping_add(digest);
        self.count += 1;
    }

    /// The size so far. A record counts as a byte at least, so that blocks of `()` fill up too.
    pub(crate) fn size(&self) -> usize {
        self.bytes.len().max(self.count as usize)
    }

    pub(crate) fn take(&mut self) -> Block {
        if !self.formats.is_empty() {
            self.formats.resize((self.count as usize).div_ceil(8), 0);
            self.count |= HAS_FORMATS;
        }
        let (count, digest) = (self.count.to_le_bytes(), self.digest.to_le_bytes());
        let block = Block(
            [&self.bytes[..], &self.formats, &count, &digest]
                .concat()
                .into(),
        );
        self.bytes.clear();
        self.formats.clear();
        (self.count, self.digest) = (0, 0);
        block
    }
}

impl<K: Key, V: Record> BlockWriter<(K, V)> {
    /// For a block that is read with [`KeysToo`]. `value` must serialize as a `V` does.
    #[inline]
    pub(crate) fn push_keyed(&mut self, key: &K, value: &impl Serialize) -> Result<(), Stop> {
        // The digest sees only a key's hash, so some keys are compared in full.
        if self.count.is_multiple_of(256) {
            format::encode_key(key, &mut Vec::new())?;
        }
        let (format, digest) = format::encode::<(K, V)>(&(key, value), self.root, &mut self.bytes)?;
        self.add((format, digest.wrapping_add(routing_hash(key))));
        Ok(())
    }
}

#[cfg(test)]
mod tests {
    use std::collections::HashMap;

    use super::*;

    fn round_trip<T: Record>(record: T) -> Result<Vec<T>, String> {
        let decoded = Block::of([record]).and_then(|block| block.decode());
        decoded.map_err(|stop| stop.into_cause().to_string())
    }

    fn refusal<T: Record>(record: T) -> String {
        round_trip(record).err().expect("a refusal")
    }

    #[test]
    fn ordinary_records_come_back() {
        let map: HashMap<_, _> = (0..50)
            .map(|n| (n.to_string(), vec![Some(n), None]))
            .collect();
        let record = (
            map,
            u128::MAX,
            -0.5_f32,
            'é',
            (),
            Ok::<_, u8>(Some(None::<u8>)),
        );
        assert_eq!(round_trip(record.clone()), Ok(vec![record]));
    }

    #[test]
    fn a_field_that_is_only_written_is_refused() {
        #[derive(Serialize, Deserialize)]
        struct OneWay {
            #[serde(skip_deserializing)]
            first: u8,
            second: u8,
        }
        assert!(
            refusal(OneWay {
                first: 1,
                second: 2
            })
            .contains("reads back differently")
        );
    }
}
