//! Which subtask a key belongs to.
//!
//! Stored state depends on this hash, so it must never change. It is ours rather than a library's for
//! that reason. Its values are those of foldhash 0.2's `quality` hasher with seed 0 on a 64-bit,
//! little-endian machine, by which savepoints of format version 1 were routed.

use std::hash::{Hash, Hasher};
use std::ops::RangeInclusive;

#[inline]
pub(crate) fn routing_hash<K: Hash>(key: &K) -> u64 {
    let mut hasher = RoutingHasher {
        state: 0x082e_fa98_ec4e_6c89,
        integers: 0,
        integer_bits: 0,
    };
    key.hash(&mut hasher);
    hasher.finish()
}

/// The subpartition that owns `key`. Each owns one range of the hashes.
#[inline]
pub(crate) fn subpartition_of<K: Hash>(key: &K, subpartitions: usize) -> usize {
    ((u128::from(routing_hash(key)) * subpartitions as u128) >> 64) as usize
}

/// The hashes of the keys that one subtask owns.
pub(crate) fn hashes_of(index: usize, parallelism: usize) -> RangeInclusive<u64> {
    let start = |index: usize| ((index as u128) << 64).div_ceil(parallelism as u128);
    start(index) as u64..=(start(index + 1) - 1) as u64
}

const KEYS: [u64; 6] = [
    0xc0ac_29b7_c97c_50dd,
    0x3f84_d5b5_b547_0917,
    0x9216_d5d9_8979_fb1b,
    0xd131_0ba6_98df_b5ac,
    0x2ffd_72db_d01a_dfb7,
    0xb8e1_afed_6a26_7e96,
];

struct RoutingHasher {
    state: u64,
    /// Small integers are gathered here, and mixed in together.
    integers: u128,
    integer_bits: u32,
}

#[inline]
fn mix(a: u64, b: u64) -> u64 {
    let product = u128::from(a) * u128::from(b);
    product as u64 ^ (product >> 64) as u64
}

#[inline]
fn absorb(state: u64, low: u64, high: u64) -> u64 {
    mix(state ^ low, high ^ KEYS[0])
}

impl RoutingHasher {
    #[inline]
    fn push(&mut self, integer: u64, bits: u32) {
        if self.integer_bits + bits > u128::BITS {
            self.write_u128(self.integers);
            (self.integers, self.integer_bits) = (0, 0);
        }
        self.integers |= u128::from(integer) << self.integer_bits;
        self.integer_bits += bits;
    }
}

macro_rules! write_integers {
    ($($method:ident($type:ty) as $bits:literal),*) => {$(
        #[inline]
        fn $method(&mut self, integer: $type) {
            self.push(integer as u64, $bits);
        }
    )*};
}

impl Hasher for RoutingHasher {
    write_integers!(write_u8(u8) as 8, write_u16(u16) as 16, write_u32(u32) as 32);
    write_integers!(write_u64(u64) as 64, write_usize(usize) as 64, write_isize(isize) as 64);

    #[inline]
    fn write_u128(&mut self, integer: u128) {
        self.state = absorb(self.state, integer as u64, (integer >> 64) as u64);
    }

    #[inline]
    fn write(&mut self, bytes: &[u8]) {
        let (state, length) = (self.state.rotate_right(bytes.len() as u32), bytes.len());
        let (head, tail) = match length {
            17.. => return self.state = mix_long(state, bytes),
            8.. => (word::<8>(bytes, 0), word::<8>(bytes, length - 8)),
            4.. => (word::<4>(bytes, 0), word::<4>(bytes, length - 4)),
            1.. => (
                bytes[0].into(),
                u16::from_le_bytes([bytes[length / 2], bytes[length - 1]]).into(),
            ),
            0 => (0, 0),
        };
        self.state = mix(state ^ head, tail ^ KEYS[1]);
    }

    #[inline]
    fn finish(&self) -> u64 {
        let state = match self.integer_bits {
            0 => self.state,
            _ => absorb(
                self.state,
                self.integers as u64,
                (self.integers >> 64) as u64,
            ),
        };
        mix(state, 0x243f_6a88_85a3_08d3)
    }
}

#[inline]
fn word<const BYTES: usize>(bytes: &[u8], at: usize) -> u64 {
    let mut word = [0; 8];
    word[..BYTES].copy_from_slice(&bytes[at..at + BYTES]);
    u64::from_le_bytes(word)
}

/// Runs six independent states over a long input, then four, and then two from both of its ends.
fn mix_long(state: u64, mut bytes: &[u8]) -> u64 {
    let mut states = KEYS.map(|key| state.wrapping_add(key));
    states[0] = state;
    for (width, down_to) in [(6, 256), (4, 128)] {
        let is_used = bytes.len() > down_to;
        while bytes.len() > down_to {
            for (index, state) in states[..width].iter_mut().enumerate() {
                *state = absorb(
                    *state,
                    word::<8>(bytes, 8 * index),
                    word::<8>(bytes, 8 * (index + width)),
                );
            }
            bytes = &bytes[16 * width..];
        }
        if is_used {
            states[0] ^= states[width - 2];
            states[1] ^= states[width - 1];
        }
    }
    for front in (0..=(bytes.len() / 32).min(3)).map(|round| 16 * round) {
        let back = bytes.len() - front - 16;
        for (state, at) in states.iter_mut().zip([0, 8]) {
            *state = absorb(
                *state,
                word::<8>(bytes, front + at),
                word::<8>(bytes, back + at),
            );
        }
    }
    states[0] ^ states[1]
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn regular_keys_spread_evenly_over_any_parallelism() {
        for subpartitions in [2, 3, 7, 64, 128] {
            for stride in [1, 2, 128, 1000, 1 << 32] {
                let mut counts = vec![0; subpartitions];
                for key in 0..1000 * subpartitions as u64 {
                    counts[subpartition_of(&(key * stride), subpartitions)] += 1;
                }
                assert!(
                    counts.iter().all(|count| (850..1150).contains(count)),
                    "{stride}: {counts:?}"
                );
            }
        }
    }

    #[test]
    fn the_hash_is_pinned() {
        let text: String = (0..700)
            .map(|n| char::from(b'a' + (n * n % 23) as u8))
            .collect();
        let of_texts = (0..text.len()).map(|end| routing_hash(&&text[..end]));
        let hashes = [
            of_texts.fold(0, u64::wrapping_add),
            routing_hash(&7_u64),
            routing_hash(&(1_u8, -2_i16, 'c', 4_u64, 5_usize, u128::MAX - 6, "seven")),
            routing_hash(&(Some(true), vec![1_u32, 2], ())),
        ];
        assert_eq!(
            hashes,
            [
                18007226174900048901,
                6261937554690726620,
                2656394801772099481,
                8385490478525092714
            ]
        );
    }

    #[test]
    fn a_subtask_owns_exactly_its_range_of_hashes() {
        for parallelism in [1, 2, 3, 7, 128] {
            for key in 0..2000 {
                let hashes = hashes_of(subpartition_of(&key, parallelism), parallelism);
                assert!(hashes.contains(&routing_hash(&key)));
            }
            let ends = (1..parallelism).map(|index| {
                (
                    hashes_of(index - 1, parallelism),
                    hashes_of(index, parallelism),
                )
            });
            ends.for_each(|(before, after)| assert_eq!(before.end() + 1, *after.start()));
        }
    }
}
