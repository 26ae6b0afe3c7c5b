//! Writes gzip as a single member, since many programs read only the first.
//!
//! Each block of text is compressed apart, and ends on a byte. So the records of one
//! piece can be put before the end of another as they are.

use std::fs::File;
use std::io::{self, BufReader, Read, Seek, SeekFrom, Write};

use crc32fast::Hasher;
use flate2::bufread::DeflateDecoder;
use flate2::{Compress, FlushCompress};

/// No name, no time, and an unknown system.
const START: [u8; 10] = [0x1F, 0x8B, 8, 0, 0, 0, 0, 0, 0, 0xFF];
const LAST_BLOCK: [u8; 2] = [3, 0];
/// The last block, the checksum and the length.
const END_BYTES: u64 = 10;

pub(super) struct Member {
    checksum: Hasher,
    /// Of the text, modulo 2³².
    length: u32,
}

impl Member {
    pub(super) fn start(file: &mut impl Write) -> io::Result<Self> {
        file.write_all(&START)?;
        Ok(Member {
            checksum: Hasher::new(),
            length: 0,
        })
    }

    pub(super) fn write(&mut self, mut text: &[u8], file: &mut impl Write) -> io::Result<()> {
        self.checksum.update(text);
        self.length = self.length.wrapping_add(text.len() as u32);
        let mut deflate = Compress::new(Default::default(), false);
        let mut compressed = Vec::with_capacity(text.len() + 64);
        loop {
            let before = deflate.total_in();
            deflate.compress_vec(text, &mut compressed, FlushCompress::Sync)?;
            text = &text[(deflate.total_in() - before) as usize..];
            if text.is_empty() && compressed.len() < compressed.capacity() {
                return file.write_all(&compressed);
            }
            compressed.reserve(64 << 10);
        }
    }

    pub(super) fn finish(self, file: &mut impl Write) -> io::Result<()> {
        write_end(file, self.checksum, self.length)
    }
}

/// Adds the rest of `records` to the member in `whole`. Returns by how much that has grown.
pub(super) fn append(whole: &mut File, records: &mut File) -> io::Result<u64> {
    // The piece's own checksum covers its header too, and its length is only known modulo 2³².
    let (start, mut added) = (records.stream_position()?, Checksum(Hasher::new()));
    let length = io::copy(
        &mut DeflateDecoder::new(BufReader::new(&*records)),
        &mut added,
    )?;

    let (mut earlier_checksum, mut earlier_length) = ([0; 4], [0; 4]);
    whole.seek(SeekFrom::End(-8))?;
    whole.read_exact(&mut earlier_checksum)?;
    whole.read_exact(&mut earlier_length)?;
    let mut checksum = Hasher::new_with_initial(u32::from_le_bytes(earlier_checksum));
    checksum.combine(&added.0);

    let blocks = records.metadata()?.len().saturating_sub(start + END_BYTES);
    records.seek(SeekFrom::Start(start))?;
    whole.seek(SeekFrom::End(-(END_BYTES as i64)))?;
    let grown = io::copy(&mut records.take(blocks), whole)?;
    let length = u32::from_le_bytes(earlier_length).wrapping_add(length as u32);
    write_end(whole, checksum, length)?;
    Ok(grown)
}

fn write_end(file: &mut impl Write, checksum: Hasher, length: u32) -> io::Result<()> {
    let (checksum, length) = (checksum.finalize().to_le_bytes(), length.to_le_bytes());
    file.write_all(&[&LAST_BLOCK[..], &checksum, &length].concat())
}

struct Checksum(Hasher);

impl Write for Checksum {
    fn write(&mut self, text: &[u8]) -> io::Result<usize> {
        self.0.update(text);
        Ok(text.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        Ok(())
    }
}
