//! Which subtask a key belongs to.

use std::hash::{BuildHasher, Hash};

use foldhash::quality::FixedState;

/// The subpartition that owns `key`.
///
/// All processes of one binary agree on it. Builds need not: restored state is routed anew.
#[inline]
pub(crate) fn subpartition_of<K: Hash>(key: &K, subpartitions: usize) -> usize {
    let hash = FixedState::with_seed(0).hash_one(key);
    ((u128::from(hash) * subpartitions as u128) >> 64) as usize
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
}
