//! Splits a list of sizes into consecutive ranges, given as their starts and then the last end.

/// Counts the ranges of a greedy packing into `capacity`. Each range takes at least one size.
pub(crate) fn pack(sizes: &[u64], capacity: u128) -> usize {
    let (mut ranges, mut load) = (0, 0);
    for &size in sizes {
        load += u128::from(size);
        if ranges == 0 || load > capacity {
            ranges += 1;
            load = size.into();
        }
    }
    ranges
}

/// Cuts into `count` ranges, none empty, so that the heaviest is as light as possible. Of equally
/// good cuts, it takes the one whose earlier ranges are longest.
pub(crate) fn cut_balanced(sizes: &[u64], count: usize) -> Box<[u32]> {
    let capacity = least_capacity(sizes, count);
    let mut cuts = Vec::with_capacity(count + 1);
    let mut load = 0;
    for (index, &size) in sizes.iter().enumerate() {
        load += u128::from(size);
        let only_one_each_is_left = sizes.len() - index == count - cuts.len();
        if cuts.is_empty() || load > capacity || only_one_each_is_left {
            cuts.push(index as u32);
            load = size.into();
        }
    }
    cuts.push(sizes.len() as u32);
    cuts.into()
}

/// Cuts `length` sizes into `count` ranges whose lengths differ by at most one.
pub(crate) fn cut_evenly(length: u32, count: u32) -> Box<[u32]> {
    (0..=u64::from(count))
        .map(|range| (range * u64::from(length) / u64::from(count)) as u32)
        .collect()
}

fn least_capacity(sizes: &[u64], count: usize) -> u128 {
    let total: u128 = sizes.iter().copied().map(u128::from).sum();
    let largest = u128::from(sizes.iter().copied().max().unwrap_or(0));
    let average = total.div_ceil(count as u128);
    // `average + largest` always suffices: every range but the last then exceeds the average.
    let (mut low, mut high) = (average.max(largest), total.min(average + largest));
    while low < high {
        let middle = low.midpoint(high);
        if pack(sizes, middle) <= count {
            high = middle;
        } else {
            low = middle + 1;
        }
    }
    low
}
