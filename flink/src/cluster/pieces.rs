//! Cuts a batch into records that a TaskManager can hold, and joins them again.
//!
//! A piece starts with its 32-bit length. A batch that fits is one piece. In those of a larger one,
//! the length has a flag, and is followed by the 32-bit lane and a byte that marks the last piece.
//! The lane is needed because a channel can carry several subpartitions, which Flink interleaves.

use std::collections::HashMap;

/// With its header, a piece fits the buffer of `Connection.java`, and so never reaches Java's heap.
const MAX_PIECE_BYTES: usize = 255 << 10;
const IS_PART: u32 = 1 << 31;
const LENGTH_BYTES: usize = size_of::<u32>();
const PART_HEADER_BYTES: usize = size_of::<u32>() + 1;

/// The header and the bytes of each piece.
pub(super) fn cut(lane: u32, batch: &[u8]) -> impl Iterator<Item = (Vec<u8>, &[u8])> {
    let count = batch.len().div_ceil(MAX_PIECE_BYTES);
    let pieces = batch.chunks(MAX_PIECE_BYTES).enumerate();
    pieces.map(move |(index, piece)| {
        if count == 1 {
            return ((piece.len() as u32).to_be_bytes().to_vec(), piece);
        }
        let length = (PART_HEADER_BYTES + piece.len()) as u32 | IS_PART;
        let is_last = [u8::from(index + 1 == count)];
        let header = [&length.to_be_bytes()[..], &lane.to_be_bytes(), &is_last];
        (header.concat(), piece)
    })
}

/// What has come over one channel, and is not yet a whole batch.
#[derive(Default)]
pub(super) struct Channel {
    length: Vec<u8>,
    piece: Vec<u8>,
    /// By lane.
    batches: HashMap<[u8; 4], Vec<u8>>,
}

impl Channel {
    /// Takes bytes from the front of `buffer` until they complete a batch.
    pub(super) fn next_batch(&mut self, buffer: &mut &[u8]) -> Option<Vec<u8>> {
        loop {
            fill(&mut self.length, LENGTH_BYTES, buffer)?;
            let length = u32::from_be_bytes(*self.length.first_chunk()?);
            fill(&mut self.piece, (length & !IS_PART) as usize, buffer)?;
            self.length.clear();
            let piece = std::mem::take(&mut self.piece);
            if length & IS_PART == 0 {
                return Some(piece);
            }
            let (lane, rest) = piece.split_first_chunk()?;
            let (&is_last, bytes) = rest.split_first()?;
            self.batches.entry(*lane).or_default().extend(bytes);
            if is_last != 0 {
                return self.batches.remove(lane);
            }
        }
    }
}

/// Returns `None` if `buffer` ends before `part` has `size` bytes.
fn fill(part: &mut Vec<u8>, size: usize, buffer: &mut &[u8]) -> Option<()> {
    let missing = size - part.len();
    part.reserve_exact(missing);
    part.extend(buffer.split_off(..missing.min(buffer.len()))?);
    (part.len() == size).then_some(())
}

#[cfg(test)]
mod tests {
    use super::*;

    fn batch(length: usize) -> Vec<u8> {
        (0..length).map(|n| (n % 251 + length) as u8).collect()
    }

    fn records(lane: u32, batch: &[u8]) -> Vec<Vec<u8>> {
        let pieces = cut(lane, batch).map(|(header, piece)| [&header, piece].concat());
        pieces.collect()
    }

    fn joined(records: &[Vec<u8>], buffer_bytes: usize) -> Vec<Vec<u8>> {
        let (mut channel, mut batches) = (Channel::default(), Vec::new());
        for mut buffer in records.concat().chunks(buffer_bytes) {
            batches.extend(std::iter::from_fn(|| channel.next_batch(&mut buffer)));
        }
        batches
    }

    #[test]
    fn a_batch_of_any_size_comes_back_from_pieces_that_fit_the_bridge() {
        let java = include_str!("../../bridge/jobgraph/Connection.java");
        assert!(java.contains("BUFFER_BYTES = 256 << 10;"));
        let most = MAX_PIECE_BYTES;
        for batch in [1, most, most + 1, 2 * most, 3 * most + 7].map(batch) {
            let records = records(3, &batch);
            assert!(records.iter().all(|record| record.len() <= 256 << 10));
            for buffer_bytes in [3, 32 << 10, usize::MAX] {
                assert!(joined(&records, buffer_bytes) == [&batch[..]]);
            }
        }
    }

    #[test]
    fn the_pieces_of_several_lanes_may_alternate() {
        let batches = [9, MAX_PIECE_BYTES + 1, MAX_PIECE_BYTES + 2].map(batch);
        let [small, first, second] = [0, 1, 2].map(|lane| records(lane, &batches[lane as usize]));
        let mixed = [&first[0], &second[0], &small[0], &first[1], &second[1]];
        assert!(joined(&mixed.map(Vec::clone), 32 << 10) == batches);
    }
}
