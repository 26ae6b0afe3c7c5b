//! The events and the checksum, as README.md defines them.

use serde::{Deserialize, Serialize};

/// A source subtask makes this many events at a time.
pub const BLOCK: u64 = 1000;

#[derive(Clone, Serialize, Deserialize)]
pub struct Person {
    pub id: u64,
    pub name: String,
    pub time: u64,
}

#[derive(Clone, Serialize, Deserialize)]
pub struct Auction {
    pub id: u64,
    pub seller: u64,
    pub reserve: u64,
    pub time: u64,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Bid {
    pub auction: u64,
    pub bidder: u64,
    pub price: u64,
    pub time: u64,
}

#[inline]
fn mix(mut z: u64) -> u64 {
    z = (z ^ z >> 30).wrapping_mul(0xBF58_476D_1CE4_E5B9);
    z = (z ^ z >> 27).wrapping_mul(0x94D0_49BB_1331_11EB);
    z ^ z >> 31
}

#[inline]
fn draw(n: u64, k: u64) -> u64 {
    mix((8 * n + k + 1).wrapping_mul(0x9E37_79B9_7F4A_7C15)) >> 1
}

#[inline]
fn time(n: u64) -> u64 {
    1_000_000 + n / 10 - draw(n, 0) % 200
}

/// No processor could predict the choice, so both ids are computed.
#[inline(always)]
fn pick(n: u64, k: u64, newest: u64, odds: u64, recent: u64) -> u64 {
    let back = match newest >= recent {
        true => draw(n, k + 1) % recent,
        false => early_remainder(draw(n, k + 1), newest + 1),
    };
    std::hint::select_unpredictable(
        draw(n, k).is_multiple_of(odds),
        newest - back,
        newest / 100 * 100,
    )
}

/// Apart, or the compiler makes one slow division of this and the one by a constant.
#[cold]
#[inline(never)]
fn early_remainder(dividend: u64, divisor: u64) -> u64 {
    dividend % divisor
}

/// The groups of 50 events in a block.
pub fn groups(block: u64) -> impl Iterator<Item = u64> {
    block * BLOCK / 50..(block + 1) * BLOCK / 50
}

pub fn person(group: u64) -> Person {
    Person {
        id: group,
        name: format!("person-{}", draw(50 * group, 1) % 10_000),
        time: time(50 * group),
    }
}

#[inline]
pub fn auctions(group: u64) -> impl Iterator<Item = Auction> {
    (50 * group + 1..50 * group + 4).map(move |n| Auction {
        id: 3 * group + n % 50 - 1,
        seller: pick(n, 1, group, 4, 1000),
        reserve: 100 + draw(n, 3) % 1_000_000,
        time: time(n),
    })
}

/// Always inlined, so that a query computes only the fields that it uses.
#[inline]
pub fn bids(group: u64) -> impl Iterator<Item = Bid> {
    (50 * group + 4..50 * group + 50).map(
        #[inline(always)]
        move |n| Bid {
            auction: pick(n, 1, 3 * group + 2, 2, 100),
            bidder: pick(n, 3, group, 4, 10_000),
            price: 100 + draw(n, 5) % 1_000_000,
            time: time(n),
        },
    )
}

#[inline]
pub fn hash(fields: impl IntoIterator<Item = u64>) -> u64 {
    (fields.into_iter()).fold(1, |hash: u64, field| mix(hash.wrapping_add(field)))
}
