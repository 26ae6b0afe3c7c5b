//! How benchmarks choose their keys. The `stores` peer includes this file, so that it gets the same ones.

/// Chooses a key from the number of a record and the number of keys.
pub type KeyOf = fn(u64, u64) -> u64;

/// Spreads numbers evenly, and gives no two the same result.
pub fn scramble(n: u64) -> u64 {
    let n = n.wrapping_mul(0x9e37_79b9_7f4a_7c15);
    (n ^ (n >> 29)).wrapping_mul(0xbf58_476d_1ce4_e5b9)
}

pub fn each_once(n: u64, _: u64) -> u64 {
    n
}

pub fn uniform(n: u64, keys: u64) -> u64 {
    ((u128::from(scramble(n)) * u128::from(keys)) >> 64) as u64
}

/// Zipf's law: the chance of a key is inversely proportional to its rank.
pub fn skewed(n: u64, keys: u64) -> u64 {
    (keys as f64).powf(scramble(n) as f64 / u64::MAX as f64) as u64 % keys
}
