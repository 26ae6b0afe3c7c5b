//! The text of all members of a gzip file.

use std::io::{self, BufRead, Read};

use flate2::bufread::GzDecoder;

/// Unlike `MultiGzDecoder`, and like `gzip`, it accepts the zeros with which tapes and block
/// devices pad a file.
pub(super) struct Members<R>(Option<GzDecoder<R>>);

impl<R: BufRead> Members<R> {
    pub(super) fn new(compressed: R) -> Self {
        Members(Some(GzDecoder::new(compressed)))
    }
}

impl<R: BufRead> Read for Members<R> {
    fn read(&mut self, text: &mut [u8]) -> io::Result<usize> {
        while let Some(member) = &mut self.0 {
            let length = member.read(text)?;
            if length > 0 || text.is_empty() {
                return Ok(length);
            }
            let has_next = has_member(member.get_mut())?;
            let ended = self.0.take().filter(|_| has_next);
            self.0 = ended.map(|ended| GzDecoder::new(ended.into_inner()));
        }
        Ok(0)
    }
}

fn has_member(rest: &mut impl BufRead) -> io::Result<bool> {
    if rest.fill_buf()?.first() == Some(&0x1F) {
        return Ok(true);
    }
    for byte in rest.bytes() {
        if byte? != 0 {
            let reason = "other bytes follow the compressed data";
            return Err(io::Error::new(io::ErrorKind::InvalidData, reason));
        }
    }
    Ok(false)
}
