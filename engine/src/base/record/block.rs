//! Records as bytes: for blocking results, spill files, checkpoints and other processes.
//!
//! A block is its records in postcard's format, then their count (`u32`) and the sum of their
//! digests (`u64`), both little-endian. Postcard does not describe itself, so some serde attributes
//! make it read back something else than it wrote. The digest turns that into an error.

use std::any::type_name;
use std::fmt::Display;

use postcard::ser_flavors::Flavor;
use serde::{Deserialize, Deserializer, Serialize, Serializer};

use super::walk;
use crate::base::{Cause, Record, Stop};

const TRAILER_BYTES: usize = size_of::<u32>() + size_of::<u64>();

/// Some encoded records.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Block(Box<[u8]>);

impl Block {
    pub(crate) fn of<T: Serialize>(records: impl IntoIterator<Item = T>) -> Result<Self, Stop> {
        let mut writer = BlockWriter::default();
        for record in records {
            writer.push(&record)?;
        }
        Ok(writer.take())
    }

    /// Takes what [`Block::as_bytes`] gave, or returns `None` if it is too short to be that.
    pub(crate) fn from_bytes(bytes: Vec<u8>) -> Option<Self> {
        (bytes.len() >= TRAILER_BYTES).then(|| Block(bytes.into()))
    }

    pub(crate) fn as_bytes(&self) -> &[u8] {
        &self.0
    }

    /// The number of records.
    pub(crate) fn len(&self) -> usize {
        self.parts().1 as usize
    }

    /// The size of the records alone.
    pub(crate) fn payload_bytes(&self) -> usize {
        self.0.len() - TRAILER_BYTES
    }

    /// Appends the records to `records`.
    pub(crate) fn decode_into<T: Record>(&self, records: &mut Vec<T>) -> Result<(), Stop> {
        let (mut payload, count, written_digest) = self.parts();
        let mut digest = 0_u64;
        records.reserve(payload.len().min(count as usize));
        for _ in 0..count {
            let record: T;
            (record, payload) = postcard::take_from_bytes(payload).map_err(unreadable::<T>)?;
            digest = digest.wrapping_add(walk::digest(&record).map_err(unencodable::<T>)?);
            records.push(record);
        }
        if digest != written_digest || !payload.is_empty() {
            return Err(unencodable::<T>(MISREAD));
        }
        Ok(())
    }

    pub(crate) fn decode<T: Record>(&self) -> Result<Vec<T>, Stop> {
        let mut records = Vec::new();
        self.decode_into(&mut records)?;
        Ok(records)
    }

    fn parts(&self) -> (&[u8], u32, u64) {
        const CHECKED: &str = "every block has a trailer";
        let (rest, digest) = self.0.split_last_chunk().expect(CHECKED);
        let (payload, count) = rest.split_last_chunk().expect(CHECKED);
        (
            payload,
            u32::from_le_bytes(*count),
            u64::from_le_bytes(*digest),
        )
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

/// Encodes records one by one, and keeps its buffer from block to block.
#[derive(Default)]
pub(crate) struct BlockWriter {
    bytes: Vec<u8>,
    count: u32,
    digest: u64,
}

impl BlockWriter {
    #[inline]
    pub(crate) fn push<T: Serialize>(&mut self, record: &T) -> Result<(), Stop> {
        let digest = walk::digest(record).map_err(unencodable::<T>)?;
        postcard::serialize_with_flavor(record, Append(&mut self.bytes))
            .map_err(unencodable::<T>)?;
        self.digest = self.digest.wrapping_add(digest);
        self.count += 1;
        Ok(())
    }

    /// The size so far. A record counts as a byte at least, so that blocks of `()` fill up too.
    pub(crate) fn size(&self) -> usize {
        self.bytes.len().max(self.count as usize)
    }

    pub(crate) fn take(&mut self) -> Block {
        let (count, digest) = (self.count.to_le_bytes(), self.digest.to_le_bytes());
        let block = Block([&self.bytes[..], &count, &digest].concat().into());
        self.bytes.clear();
        (self.count, self.digest) = (0, 0);
        block
    }
}

struct Append<'a>(&'a mut Vec<u8>);

impl Flavor for Append<'_> {
    type Output = ();

    #[inline]
    fn try_push(&mut self, byte: u8) -> postcard::Result<()> {
        self.0.push(byte);
        Ok(())
    }

    #[inline]
    fn try_extend(&mut self, bytes: &[u8]) -> postcard::Result<()> {
        self.0.extend_from_slice(bytes);
        Ok(())
    }

    fn finalize(self) -> postcard::Result<()> {
        Ok(())
    }
}

const MISREAD: &str = "it reads back differently, as after `#[serde(skip)]` on a variant, \
    or `skip_serializing` or `skip_deserializing` on a field";

#[cold]
fn unreadable<T>(error: postcard::Error) -> Stop {
    match error {
        postcard::Error::WontImplement => unencodable::<T>(
            "it needs a self-describing format, as `#[serde(untagged)]`, `#[serde(tag)]` \
             and `serde_json::Value` do",
        ),
        _ => unencodable::<T>(MISREAD),
    }
}

#[cold]
fn unencodable<T>(reason: impl Display) -> Stop {
    Stop::from(Cause::Encoding {
        record_type: type_name::<T>().replace('&', ""),
        reason: reason.to_string(),
    })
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
    fn a_field_that_is_sometimes_skipped_is_refused() {
        #[derive(Serialize, Deserialize)]
        struct Sparse {
            #[serde(skip_serializing_if = "Option::is_none")]
            note: Option<u8>,
            count: u8,
        }
        let message = refusal(Sparse {
            note: None,
            count: 0,
        });
        assert!(
            message.contains("Sparse") && message.contains("`note`"),
            "{message}"
        );
    }

    #[test]
    fn a_skipped_variant_is_refused() {
        #[derive(Serialize, Deserialize)]
        enum Shifted {
            #[serde(skip)]
            _Hidden,
            First,
            Second,
        }
        assert!(refusal(Shifted::First).contains("reads back differently"));
        assert!(refusal(Shifted::Second).contains("reads back differently"));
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

    #[test]
    fn types_that_need_a_self_describing_format_are_refused() {
        #[derive(Serialize, Deserialize)]
        #[serde(untagged)]
        enum Either {
            Number(u8),
        }
        #[derive(Serialize, Deserialize)]
        struct Flat {
            #[serde(flatten)]
            rest: HashMap<String, u8>,
        }
        assert!(refusal(Either::Number(1)).contains("untagged"));
        assert!(
            refusal(Flat {
                rest: HashMap::new()
            })
            .contains("flatten")
        );
    }
}
