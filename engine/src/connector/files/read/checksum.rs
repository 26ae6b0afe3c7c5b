//! Checksums of the bytes of files.

use std::fs::File;
use std::io::{self, Read, Seek, SeekFrom};
use std::path::Path;
use std::sync::OnceLock;
use std::sync::atomic::{AtomicUsize, Ordering};
use std::thread;

use crc32fast::Hasher;

use crate::connector::files::FileError;

/// How much of a file a thread takes at a time.
const BLOCK_BYTES: u64 = 8 << 20;

/// The checksum of each file up to its given length, taken by up to `threads` threads.
pub(super) fn checksums(files: &[(&Path, u64)], threads: usize) -> Result<Vec<u32>, FileError> {
    let mut blocks = Vec::new();
    for (index, &(_, length)) in files.iter().enumerate() {
        let starts = (0..length).step_by(BLOCK_BYTES as usize);
        let ranges = starts.map(|start| (start, length.min(start + BLOCK_BYTES)));
        blocks.extend(ranges.map(|range| (index, range, OnceLock::new())));
    }
    let next = AtomicUsize::new(0);
    let work = || {
        while let Some((index, range, sum)) = blocks.get(next.fetch_add(1, Ordering::Relaxed)) {
            _ = sum.set(File::open(files[*index].0).and_then(|file| checksum(&file, &[*range])));
        }
    };
    let cores = thread::available_parallelism().map_or(1, usize::from);
    thread::scope(|scope| {
        // If a thread cannot start, the others do its share.
        for _ in 1..threads.min(cores).min(blocks.len()) {
            _ = thread::Builder::new().spawn_scoped(scope, work);
        }
        work();
    });
    let mut sums = vec![Hasher::new(); files.len()];
    for (index, _, sum) in blocks {
        let sum = sum.into_inner().expect("every block was taken");
        sums[index].combine(&sum.map_err(FileError::reading(files[index].0))?);
    }
    Ok(sums.into_iter().map(Hasher::finalize).collect())
}

/// Leaves the file's offset as it was.
pub(super) fn checksum(mut file: &File, ranges: &[(u64, u64)]) -> io::Result<Hasher> {
    let (mut hasher, mut bytes) = (Hasher::new(), Vec::new());
    let offset = file.stream_position()?;
    for &(start, end) in ranges.iter().filter(|(start, end)| start < end) {
        file.seek(SeekFrom::Start(start))?;
        let mut range = file.take(end - start);
        bytes.reserve(range.limit().min(1 << 18) as usize);
        while (&mut range).take(1 << 18).read_to_end(&mut bytes)? > 0 {
            hasher.update(&bytes);
            bytes.clear();
        }
    }
    file.seek(SeekFrom::Start(offset))?;
    Ok(hasher)
}
