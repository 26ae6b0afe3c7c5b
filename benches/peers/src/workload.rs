//! Arguments, inputs and checksums. The `workloads` benchmark includes this file too.

use std::ops::Range;

pub type Regions = [u64; 25];

#[derive(Clone)]
pub enum Workload {
    WordCount(String),
    Shuffle(u64),
    Join(u64),
}

/// Parses `WORKLOAD THREADS ARG`, or exits with a usage line.
pub fn args() -> (Workload, u64) {
    let args: Vec<String> = std::env::args()
        .skip(1)
        .filter(|arg| arg != "--bench")
        .collect();
    let parse = || {
        let [name, threads, arg] = &args[..] else {
            return None;
        };
        let workload = match name.as_str() {
            "wordcount" => Workload::WordCount(arg.clone()),
            "shuffle" => Workload::Shuffle(arg.parse().ok()?),
            "join" => Workload::Join(arg.parse().ok().filter(|&n| n >= 10)?),
            _ => return None,
        };
        Some((workload, threads.parse().ok().filter(|&t| t > 0)?))
    };
    parse().unwrap_or_else(|| {
        eprintln!("usage: wordcount THREADS FILE | shuffle THREADS N | join THREADS N (N >= 10)");
        std::process::exit(2)
    })
}

#[inline]
pub fn splitmix64(i: u64) -> u64 {
    let z = i.wrapping_add(0x9e37_79b9_7f4a_7c15);
    let z = (z ^ (z >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
    let z = (z ^ (z >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
    z ^ (z >> 31)
}

/// Shuffle record `i`: (key, value).
#[inline]
pub fn record(i: u64) -> (u64, u64) {
    (splitmix64(i) % 1_000_000, i)
}

/// Order `i` of `n`: (customer, amount).
#[inline]
pub fn order(i: u64, n: u64) -> (u64, u64) {
    (splitmix64(i) % (n / 10), i % 1000)
}

/// Customer `id`: (id, region).
#[inline]
pub fn customer(id: u64) -> (u64, u64) {
    (id, id % 25)
}

/// The share of `0..n` that belongs to `part` of `parts`.
pub fn share(n: u64, part: u64, parts: u64) -> Range<u64> {
    n * part / parts..n * (part + 1) / parts
}

/// The two printed numbers. Checksums of disjoint sets of keys combine with [`add`].
pub type Checksum = (u64, u64);

pub fn add(a: Checksum, b: Checksum) -> Checksum {
    (a.0 + b.0, a.1.wrapping_add(b.1))
}

pub fn sum_checksum(sums: impl IntoIterator<Item = (u64, u64)>) -> Checksum {
    let terms = sums.into_iter().map(|(k, sum)| (1, k.wrapping_mul(sum)));
    terms.fold((0, 0), add)
}

pub fn region_checksum(totals: Regions) -> Checksum {
    (totals.iter().sum(), sum_checksum((1..).zip(totals)).1)
}

pub fn print(workload: &Workload, (a, b): Checksum) {
    match workload {
        Workload::WordCount(_) => println!("wordcount distinct={a} total={b}"),
        Workload::Shuffle(_) => println!("shuffle keys={a} checksum={b}"),
        Workload::Join(_) => println!("join amount={a} checksum={b}"),
    }
}
