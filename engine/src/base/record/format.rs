//! One record as bytes.
//!
//! Postcard is small and fast, but does not describe itself, so some serde types read back wrongly
//! or not at all. A record that takes a new branch of its type is therefore read back at once. If
//! that fails, it is written as MessagePack instead.

use std::any::{TypeId, type_name};
use std::fmt::Display;

use postcard::ser_flavors::Flavor;
use serde::Serialize;

use super::{Key, Record, routing_hash, walk};
use crate::base::{Cause, Stop};

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Format {
    Postcard,
    MessagePack,
}

/// How a record was written, and its digest.
pub(crate) type Encoded = (Format, u64);

/// Stands for `T` in the paths to its branches.
pub(super) fn root_of<T: Record>() -> u64 {
    routing_hash(&TypeId::of::<T>())
}

/// Appends `record`, which must serialize as a `T` does.
#[inline]
pub(super) fn encode<T: Record>(
    record: &impl Serialize,
    root: u64,
    bytes: &mut Vec<u8>,
) -> Result<Encoded, Stop> {
    let survey = walk::survey(record, root).map_err(unencodable::<T>)?;
    if survey.is_irregular || survey.takes_new_branch {
        return encode_unfamiliar::<T>(record, root, bytes);
    }
    postcard::serialize_with_flavor(record, Append(bytes)).map_err(unencodable::<T>)?;
    Ok((Format::Postcard, survey.digest))
}

#[cold]
fn encode_unfamiliar<T: Record>(
    record: &impl Serialize,
    root: u64,
    bytes: &mut Vec<u8>,
) -> Result<Encoded, Stop> {
    let (encoded, _) = encode_checked::<T>(record, bytes)?;
    if encoded.0 == Format::Postcard {
        walk::trust(record, root);
    }
    Ok(encoded)
}

/// Appends `record` in the first format from which it reads back, and returns what was read.
pub(crate) fn encode_checked<T: Record>(
    record: &impl Serialize,
    bytes: &mut Vec<u8>,
) -> Result<(Encoded, T), Stop> {
    let survey = walk::survey(record, 0).map_err(unencodable::<T>)?;
    let (start, digest) = (bytes.len(), survey.digest);
    let is_faithful = |copy: &T, rest: &[u8]| {
        rest.is_empty() && walk::digest(copy).is_ok_and(|read| read == digest)
    };
    if !survey.is_irregular
        && postcard::serialize_with_flavor(record, Append(bytes)).is_ok()
        && let Ok((copy, rest)) = postcard::take_from_bytes(&bytes[start..])
        && is_faithful(&copy, rest)
    {
        return Ok(((Format::Postcard, digest), copy));
    }
    bytes.truncate(start);
    write_message_pack(record, bytes).map_err(unencodable::<T>)?;
    let mut rest = &bytes[start..];
    let copy = decode(Format::MessagePack, &mut rest)?;
    match is_faithful(&copy, rest) {
        true => Ok(((Format::MessagePack, digest), copy)),
        false => Err(unencodable::<T>(MISREAD)),
    }
}

/// Like [`encode_checked`], and fails unless the key reads back as the same key.
pub(crate) fn encode_key<K: Key>(key: &K, bytes: &mut Vec<u8>) -> Result<Format, Stop> {
    let ((format, _), copy) = encode_checked::<K>(key, bytes)?;
    match copy == *key && routing_hash(&copy) == routing_hash(key) {
        true => Ok(format),
        false => Err(unencodable::<K>(KEY_CHANGES)),
    }
}

/// Reads one record off the front of `bytes`.
#[inline]
pub(crate) fn decode<T: Record>(format: Format, bytes: &mut &[u8]) -> Result<T, Stop> {
    if format == Format::MessagePack {
        return read_message_pack(bytes);
    }
    let record;
    (record, *bytes) = postcard::take_from_bytes(bytes).map_err(unreadable::<T>)?;
    Ok(record)
}

/// It claims to be human-readable, as serde's buffer for `flatten` and `untagged` does when it reads.
#[cold]
fn write_message_pack(
    record: &impl Serialize,
    bytes: &mut Vec<u8>,
) -> Result<(), rmp_serde::encode::Error> {
    let serializer = rmp_serde::Serializer::new(bytes).with_struct_map();
    record.serialize(&mut serializer.with_human_readable())
}

#[cold]
fn read_message_pack<T: Record>(bytes: &mut &[u8]) -> Result<T, Stop> {
    let mut deserializer = rmp_serde::Deserializer::new(bytes).with_human_readable();
    // The record's depth was limited when it was written.
    deserializer.set_max_depth(u16::MAX.into());
    T::deserialize(&mut deserializer).map_err(unreadable::<T>)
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

pub(super) const MISREAD: &str = "it reads back differently, as after `#[serde(skip_deserializing)]` on a \
    field, or as another variant of an `untagged` enum";
pub(super) const KEY_CHANGES: &str = "a key of it reads back as another key; its `Hash` and `Eq` must depend \
    only on what it serializes, and not on a skipped field or an address";

#[cold]
fn unreadable<T>(error: impl Display) -> Stop {
    unencodable::<T>(format_args!("it does not read back: {error}"))
}

#[cold]
pub(super) fn unencodable<T>(reason: impl Display) -> Stop {
    Stop::from(Cause::Encoding {
        record_type: type_name::<T>().to_owned(),
        reason: reason.to_string(),
    })
}
