//! Which keys to visit at which time. It is only an index: a restore makes it anew from the states.

use std::collections::BTreeMap;

use crate::base::{BlockWriter, Held, Key, KeysToo, Stop, footprint};
use crate::memory::{Blob, Environment, Share, SpillFile};

/// About what a time takes in the map, with the first room of its vector.
const TIME_BYTES: usize = 128;
/// A file only grows, so an endless job must let go of old ones.
const FILE_BYTES: u64 = 64 << 20;

type Keys<K> = Held<Vec<K>>;

pub(crate) struct TimerQueue<'t, K> {
    env: &'t Environment,
    /// Taken with the first key, so that an unused queue costs other operators nothing.
    share: Option<Share<'t>>,
    keys: BTreeMap<i64, Keys<K>>,
    /// Those on disk included.
    len: usize,
    bytes: usize,
    next_check: usize,
    /// Blocks of `(key, time)`, by their earliest time and then by a serial number.
    spilled: BTreeMap<(i64, u64), Blob>,
    blocks_written: u64,
    file: Option<(SpillFile, u64)>,
}

impl<'t, K: Key> TimerQueue<'t, K> {
    pub(crate) fn new(env: &'t Environment) -> Self {
        TimerQueue {
            env,
            share: None,
            keys: BTreeMap::new(),
            len: 0,
            bytes: 0,
            next_check: 0,
            spilled: BTreeMap::new(),
            blocks_written: 0,
            file: None,
        }
    }

    pub(crate) fn len(&self) -> usize {
        self.len
    }

    pub(crate) fn first_time(&self) -> Option<i64> {
        self.first_in_memory()
            .into_iter()
            .chain(self.first_spilled())
            .min()
    }

    #[inline]
    pub(crate) fn push(&mut self, time: i64, key: K) -> Result<(), Stop> {
        self.insert(time, key);
        self.len += 1;
        match self.bytes < self.next_check {
            true => Ok(()),
            false => self.spill_if_full(),
        }
    }

    /// Takes some keys of the earliest time, unless that is after `until`.
    pub(crate) fn pop(&mut self, until: i64) -> Result<Option<(i64, Keys<K>)>, Stop> {
        if self.first_time().is_none_or(|first| first > until) {
            return Ok(None);
        }
        if self.first_in_memory() != self.first_time()
            && let Some((_, block)) = self.spilled.pop_first()
        {
            let mut entries = Vec::new();
            block.read_block()?.decode_with(&mut entries, KeysToo)?;
            (entries.into_iter()).for_each(|(key, time)| self.insert(time, key));
        }
        let first = self.keys.pop_first();
        if let Some((_, keys)) = &first {
            let bytes = TIME_BYTES + keys.iter().map(Self::key_bytes).sum::<usize>();
            self.bytes = self.bytes.saturating_sub(bytes);
            self.len -= keys.len();
        }
        Ok(first)
    }

    fn first_in_memory(&self) -> Option<i64> {
        self.keys.first_key_value().map(|(time, _)| *time)
    }

    fn first_spilled(&self) -> Option<i64> {
        self.spilled.first_key_value().map(|((time, _), _)| *time)
    }

    /// A vector may have twice the room that it uses.
    fn key_bytes(key: &K) -> usize {
        size_of::<K>() + footprint(key)
    }

    #[inline]
    fn insert(&mut self, time: i64, key: K) {
        let keys = self.keys.entry(time).or_default();
        self.bytes += Self::key_bytes(&key) + if keys.is_empty() { TIME_BYTES } else { 0 };
        keys.push(key);
    }

    #[cold]
    fn spill_if_full(&mut self) -> Result<(), Stop> {
        let limit = (self.share.get_or_insert_with(|| self.env.memory.share())).bytes();
        if self.bytes >= limit {
            // A block of each spill may be in memory at once.
            self.spill((limit / 1024).clamp(256, 16 << 10))?;
        }
        self.next_check = self.bytes + limit / 16;
        Ok(())
    }

    fn spill(&mut self, block_bytes: usize) -> Result<(), Stop> {
        let (mut writer, mut first_time) = (BlockWriter::<(K, i64)>::default(), None);
        self.file.take_if(|(_, bytes)| *bytes >= FILE_BYTES);
        self.bytes = 0;
        while let Some((time, keys)) = self.keys.pop_first() {
            for (index, key) in keys.iter().enumerate() {
                let first = *first_time.get_or_insert(time);
                writer.push_keyed(key, &time)?;
                let is_last = index + 1 == keys.len() && self.keys.is_empty();
                if is_last || writer.size() >= block_bytes {
                    self.write_block(first, &mut writer)?;
                    first_time = None;
                }
            }
        }
        Ok(())
    }

    fn write_block(
        &mut self,
        first_time: i64,
        writer: &mut BlockWriter<(K, i64)>,
    ) -> Result<(), Stop> {
        let (file, bytes) = (self.file).get_or_insert_with(|| (self.env.memory.spill_file(), 0));
        let block = self.env.spill(file, &writer.take())?;
        *bytes += block.len();
        self.blocks_written += 1;
        self.spilled
            .insert((first_time, self.blocks_written), block);
        Ok(())
    }
}
