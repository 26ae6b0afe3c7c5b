//! The bytes of an entry: a key and perhaps a value, each an item.
//!
//! An item is a varint and then a record. The varint is twice the record's length, plus one if the
//! record is in MessagePack.

use crate::base::{Format, Key, Record, Stop, decode, encode_checked, encode_key};

/// Appends an entry, once both of its items have been read back.
pub(in crate::state) fn encode_entry<K: Key, T: Record>(
    key: &K,
    value: Option<&T>,
    bytes: &mut Vec<u8>,
) -> Result<(), Stop> {
    write_item(bytes, |bytes| encode_key(key, bytes))?;
    match value {
        Some(value) => write_item(bytes, |bytes| Ok(encode_checked::<T>(value, bytes)?.0.0)),
        None => Ok(()),
    }
}

/// The item of the key, and that of the value, which is empty if there is none.
pub(in crate::state) fn split_entry(entry: &[u8]) -> (&[u8], &[u8]) {
    let (header, record) = read_varint(entry);
    let rest = record.get(header as usize / 2..).unwrap_or_default();
    entry.split_at(entry.len() - rest.len())
}

pub(in crate::state) fn decode_item<T: Record>(item: &[u8]) -> Result<T, Stop> {
    let (header, mut record) = read_varint(item);
    let format = if header % 2 == 0 {
        Format::Postcard
    } else {
        Format::MessagePack
    };
    decode(format, &mut record)
}

fn write_item(
    bytes: &mut Vec<u8>,
    write: impl FnOnce(&mut Vec<u8>) -> Result<Format, Stop>,
) -> Result<(), Stop> {
    let start = bytes.len();
    let is_message_pack = write(bytes)? == Format::MessagePack;
    let end = bytes.len();
    write_varint(2 * (end - start) as u64 + u64::from(is_message_pack), bytes);
    let header_bytes = bytes.len() - end;
    bytes[start..].rotate_right(header_bytes);
    Ok(())
}

#[inline]
pub(super) fn write_varint(mut number: u64, bytes: &mut Vec<u8>) {
    while number >= 0x80 {
        bytes.push(number as u8 | 0x80);
        number >>= 7;
    }
    bytes.push(number as u8);
}

/// Returns the number and what follows it.
#[inline]
pub(super) fn read_varint(bytes: &[u8]) -> (u64, &[u8]) {
    let mut number = 0;
    for (index, byte) in bytes.iter().enumerate().take(10) {
        number |= u64::from(byte & 0x7f) << (7 * index);
        if *byte < 0x80 {
            return (number, &bytes[index + 1..]);
        }
    }
    (number, &[])
}
