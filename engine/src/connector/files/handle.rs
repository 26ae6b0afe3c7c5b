//! The bytes of a file as a format sees them.

use std::fs::File;
use std::io::{self, ErrorKind, Read, Seek, SeekFrom};
use std::sync::Arc;

/// An open file that a format reads. It has no buffer. A clone is cheap, and has a position of its own.
#[derive(Clone, Debug)]
pub struct FileHandle {
    file: Arc<File>,
    size: u64,
    position: u64,
}

impl FileHandle {
    pub(super) fn new(file: Arc<File>, size: u64) -> Self {
        FileHandle {
            file,
            size,
            position: 0,
        }
    }

    /// How many bytes there are to read. What is appended to the file does not count.
    pub fn size(&self) -> u64 {
        self.size
    }
}

impl Read for FileHandle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        let left = self.size.saturating_sub(self.position);
        let length = left.min(buffer.len() as u64) as usize;
        let buffer = &mut buffer[..length];
        #[cfg(unix)]
        let read = std::os::unix::fs::FileExt::read_at(&*self.file, buffer, self.position)?;
        #[cfg(windows)]
        let read = std::os::windows::fs::FileExt::seek_read(&*self.file, buffer, self.position)?;
        self.position += read as u64;
        Ok(read)
    }
}

impl Seek for FileHandle {
    fn seek(&mut self, to: SeekFrom) -> io::Result<u64> {
        let position = match to {
            SeekFrom::Start(position) => Some(position),
            SeekFrom::End(offset) => self.size.checked_add_signed(offset),
            SeekFrom::Current(offset) => self.position.checked_add_signed(offset),
        };
        let outside = || io::Error::new(ErrorKind::InvalidInput, "a seek leads outside the file");
        self.position = position.ok_or_else(outside)?;
        Ok(self.position)
    }
}
