//! How the records of one edge become a block and back. Both ends have the same codec.

use std::iter::zip;

use super::{Block, BlockWriter, Cursor, Key, KeysToo, Record, Values};
use crate::base::Stop;

/// Beside the records go their event times: one for each, or none.
pub(crate) struct Codec<T> {
    pub(crate) encode: fn(&[T], &[i64]) -> Result<Block, Stop>,
    pub(crate) decode: Decode<T>,
}

type Decode<T> = fn(&Block, &mut Vec<T>, &mut Vec<i64>) -> Result<(), Stop>;

impl<T: Record> Codec<T> {
    pub(crate) const PLAIN: Self = Codec {
        encode: |records, _| Block::of(records),
        decode: |block, records, _| block.decode_into(records),
    };

    pub(crate) const TIMED: Self = Codec {
        encode: |records, times| {
            let mut writer = BlockWriter::<(i64, T)>::default();
            zip(times, records).try_for_each(|timed| writer.push(&timed))?;
            Ok(writer.take())
        },
        decode: |block, records, times| {
            let mut cursor = Cursor::new(block);
            while let Some((time, record)) = cursor.next::<(i64, T), _>(block, Values)? {
                records.push(record);
                times.push(time);
            }
            Ok(())
        },
    };
}

impl<K: Key, V: Record> Codec<(K, V)> {
    pub(crate) const KEYED: Self = Codec {
        encode: |records, _| {
            let mut writer = BlockWriter::<(K, V)>::default();
            for (key, value) in records {
                writer.push_keyed(key, value)?;
            }
            Ok(writer.take())
        },
        decode: |block, records, _| block.decode_with(records, KeysToo),
    };

    pub(crate) const KEYED_TIMED: Self = Codec {
        encode: |records, times| {
            let mut writer = BlockWriter::<(K, (i64, V))>::default();
            for ((key, value), time) in zip(records, times) {
                writer.push_keyed(key, &(time, value))?;
            }
            Ok(writer.take())
        },
        decode: |block, records, times| {
            let mut cursor = Cursor::new(block);
            while let Some((key, (time, value))) =
                cursor.next::<(K, (i64, V)), _>(block, KeysToo)?
            {
                records.push((key, value));
                times.push(time);
            }
            Ok(())
        },
    };
}

impl<T> Copy for Codec<T> {}

impl<T> Clone for Codec<T> {
    fn clone(&self) -> Self {
        *self
    }
}
