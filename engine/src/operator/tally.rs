//! Counts borrowed strings without allocating for each.

use hashbrown::HashMap;
use serde::{Serialize, Serializer};

use super::combine::limit;
use crate::base::{Emit, Flush, Stop};
use crate::memory::Share;
use crate::state::{InputBuffer, Table};
use crate::stream::{
    Chain, Description, Lend, Lender, Lent, OpenStep, Step, Stream, Timeless, Unkeyed,
};
use crate::task::Task;

impl<L: Lend<Item = str>, E> Lent<L, E> {
    /// Counts equal strings within this subtask, and emits `(string, partial count)`.
    ///
    /// Like [`Stream::combine`], it emits what it holds when its memory is full. Follow it with a
    /// `hash` edge and [`Stream::reduce`].
    pub fn tally(self) -> Stream<impl Chain<Item = (String, u64)>, Unkeyed, E> {
        let (owners, lender) = self.lender.into_parts();
        Stream::new(Tally(lender).after(owners))
    }
}

struct Tally<B>(B);

impl<T, B: Lender<T, Item = str>> Step<T> for Tally<B> {
    type Out = (String, u64);

    fn open<'t>(
        &'t self,
        task: &'t Task,
    ) -> Result<impl OpenStep<T, Out = (String, u64)> + 't, Stop> {
        Ok(OpenTally {
            flushes_early: task.env.mode.flushes_early,
            lender: &self.0,
            share: task.env.memory.share(),
            counts: Counts::default(),
        })
    }

    fn describe(&self, description: &mut Description<'_>) {
        description.timeless = Some(Timeless::After("`tally`"));
    }
}

struct OpenTally<'t, B> {
    flushes_early: bool,
    lender: &'t B,
    share: Share<'t>,
    counts: Counts,
}

impl<T, B: Lender<T, Item = str>> OpenStep<T> for OpenTally<'_, B> {
    type Out = (String, u64);

    #[inline]
    fn process(&mut self, owner: T, out: &mut impl Emit<(String, u64)>) -> Result<(), Stop> {
        self.lender.lend(&owner, &mut |word| {
            if self.counts.add(word)? && self.counts.peak_bytes() > limit(&self.share, 0) {
                self.counts.drain(out)?;
            }
            Ok(())
        })
    }

    fn flush(&mut self, flush: Flush, out: &mut impl Emit<(String, u64)>) -> Result<(), Stop> {
        if flush == Flush::Barrier || self.flushes_early {
            self.counts.drain(out)
        } else {
            Ok(())
        }
    }

    fn finish(&mut self, out: &mut impl Emit<(String, u64)>) -> Result<(), Stop> {
        self.counts.drain(out)
    }
}

#[derive(Default)]
struct Counts {
    short: Table<ShortWord, u64>,
    buffer: InputBuffer<ShortWord, ()>,
    long: HashMap<String, u64, foldhash::fast::RandomState>,
    long_bytes: usize,
}

impl Counts {
    /// Counts a word, and says whether the tables may have grown.
    #[inline(always)]
    fn add(&mut self, word: &str) -> Result<bool, Stop> {
        let Some(short) = ShortWord::new(word) else {
            return Ok(self.add_long(word));
        };
        let is_full = self.short.buffer(&mut self.buffer, (short, ())).is_some();
        if is_full {
            self.apply()?;
        }
        Ok(is_full)
    }

    #[inline(never)]
    fn add_long(&mut self, word: &str) -> bool {
        let count = self.long.entry_ref(word).or_insert(0);
        *count += 1;
        if *count == 1 {
            self.long_bytes += word.len();
        }
        *count == 1
    }

    fn apply(&mut self) -> Result<(), Stop> {
        self.short
            .apply(&mut self.buffer, 0, usize::MAX, |mut found, ()| {
                match found.get_mut() {
                    Some(count) => *count += 1,
                    None => found.insert(1),
                }
                Ok(())
            })
    }

    fn peak_bytes(&self) -> usize {
        self.short.peak_bytes() + 2 * self.long.allocation_size() + self.long_bytes
    }

    fn drain(&mut self, out: &mut dyn Emit<(String, u64)>) -> Result<(), Stop> {
        self.apply()?;
        self.long_bytes = 0;
        let short = self
            .short
            .take()
            .map(|(word, count)| (word.into_string(), count));
        short
            .chain(std::mem::take(&mut self.long))
            .try_for_each(out)
    }
}

/// Up to 15 bytes, then zeros, then the length. Comparing two follows no pointer and calls nothing.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
struct ShortWord(u64, u64);

/// A buffer measures its records through serde.
impl Serialize for ShortWord {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        (self.0, self.1).serialize(serializer)
    }
}

impl ShortWord {
    /// Reads the bytes with overlapping loads, since a `memcpy` of unknown length costs more than
    /// the rest of the count.
    #[inline]
    fn new(word: &str) -> Option<Self> {
        let (bytes, length) = (word.as_bytes(), word.len());
        let (low, high) =
            if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
                if length > 15 {
                    return None;
                }
                (
                    u64::from_le_bytes(*first),
                    u64::from_le_bytes(*last) >> 8 >> (8 * (15 - length)),
                )
            } else if let (Some(first), Some(last)) = (bytes.first_chunk(), bytes.last_chunk()) {
                let (first, last) = (u32::from_le_bytes(*first), u32::from_le_bytes(*last));
                (u64::from(first) | u64::from(last) << (8 * (length - 4)), 0)
            } else if length > 0 {
                let placed = |index: usize| u64::from(bytes[index]) << (8 * index);
                (placed(0) | placed(length / 2) | placed(length - 1), 0)
            } else {
                (0, 0)
            };
        Some(ShortWord(low, high | (length as u64) << 56))
    }

    fn into_string(self) -> String {
        let bytes = (u128::from(self.0) | u128::from(self.1) << 64).to_le_bytes();
        String::from_utf8_lossy(&bytes[..usize::from(bytes[15])]).into_owned()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn words_of_every_short_length_come_back() {
        for text in ["abcdefghijklmnop", "\0\0é\0日本\0xyzw\0"] {
            for word in (0..=text.len()).filter_map(|end| text.get(..end)) {
                let expected = (word.len() <= 15).then(|| word.to_owned());
                assert_eq!(ShortWord::new(word).map(ShortWord::into_string), expected);
            }
        }
    }
}
