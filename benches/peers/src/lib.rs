//! The loops that the peers share, so that only the engine differs.

mod workload;

use std::fs::File;
use std::io::{BufRead, BufReader, Read, Seek, SeekFrom};
use std::ops::Range;

use compact_str::CompactString;

pub use workload::*;

#[cfg(feature = "mimalloc")]
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

pub type Map<K, V> = foldhash::HashMap<K, V>;
pub type Counts = Map<CompactString, u64>;

#[inline]
pub fn count_words(counts: &mut Counts, text: &str) {
    for word in text.split_ascii_whitespace() {
        match counts.get_mut(word) {
            Some(count) => *count += 1,
            None => _ = counts.insert(word.into(), 1),
        }
    }
}

/// Counts the words of the lines that start in this part's share of a UTF-8 file.
pub fn count_file(path: &str, part: u64, parts: u64) -> std::io::Result<Counts> {
    let mut file = BufReader::new(File::open(path)?);
    let Range { mut start, end } = share(file.get_ref().metadata()?.len(), part, parts);
    if start > 0 {
        start = file.seek(SeekFrom::Start(start - 1))? + file.skip_until(b'\n')? as u64;
    }
    let (mut counts, mut block) = (Counts::default(), Vec::new());
    while start < end {
        block.clear();
        let size = (end - start - 1).min(1 << 16);
        file.by_ref().take(size).read_to_end(&mut block)?;
        file.read_until(b'\n', &mut block)?;
        if block.is_empty() {
            return Err(std::io::ErrorKind::UnexpectedEof.into());
        }
        let text = str::from_utf8(&block).map_err(std::io::Error::other)?;
        count_words(&mut counts, text);
        start += block.len() as u64;
    }
    Ok(counts)
}

/// Generates rows a batch at a time before using them, so the table's cache misses overlap.
#[inline]
fn batched(mut rows: impl Iterator<Item = (u64, u64)>, mut each: impl FnMut(u64, u64)) {
    let mut batch = Vec::with_capacity(1024);
    loop {
        batch.extend(rows.by_ref().take(1024));
        if batch.is_empty() {
            return;
        }
        batch.drain(..).for_each(|(key, value)| each(key, value));
    }
}

/// Sums the shuffle records in `range` by key, without an engine.
pub fn sum_records(range: Range<u64>) -> Map<u64, u64> {
    let mut sums = Map::default();
    batched(range.map(record), |key, value| {
        *sums.entry(key).or_default() += value;
    });
    sums
}

/// Adds an order's amount to its customer's region.
#[inline]
pub fn probe(regions: &Map<u64, u64>, totals: &mut Regions, (id, amount): (u64, u64)) {
    if let Some(&region) = regions.get(&id) {
        totals[region as usize] += amount;
    }
}

/// Joins the orders in `range`, of `n` in all, without an engine.
pub fn join_orders(regions: &Map<u64, u64>, range: Range<u64>, n: u64) -> Regions {
    let mut totals = Regions::default();
    batched(range.map(|i| order(i, n)), |id, amount| {
        probe(regions, &mut totals, (id, amount));
    });
    totals
}

pub fn merge<K: Eq + std::hash::Hash>(into: &mut Map<K, u64>, from: Map<K, u64>) {
    if into.is_empty() {
        *into = from;
        return;
    }
    for (key, value) in from {
        *into.entry(key).or_default() += value;
    }
}

pub fn word_checksum(counts: &Counts) -> Checksum {
    (counts.len() as u64, counts.values().sum())
}
