//! Writes the pieces of one attempt.

use std::collections::HashMap;
use std::io;
use std::time::{SystemTime, UNIX_EPOCH};

use super::format::OutputFormat;
use super::parts::Parts;
use super::piece::{OpenPiece, Pending, Piece, compression};
use super::staging::Staging;
use crate::base::BoxError;
use crate::connector::files::FileError;
use crate::stream::sink::SinkWriter;

/// What the pieces of a partitioned output may buffer together, in one subtask.
const MAX_BUFFERED_BYTES: usize = 32 << 20;
/// What they may keep for their footers.
const MAX_FOOTER_BYTES: usize = 64 << 20;

pub(super) struct Writer<'f, T, F: OutputFormat<T>> {
    format: &'f F,
    staging: Staging,
    subtask: usize,
    /// What goes before the name of a piece that is handed over.
    origin: String,
    /// Makes names unique and ordered: microseconds since 1970, and never the same twice.
    stamp: u128,
    /// A piece is started by its first record, so that none is empty.
    pieces: Vec<OpenPiece<F::Encoder>>,
    /// The index in `pieces` for each partition.
    partitions: HashMap<String, usize>,
    buffered_bytes: usize,
    footer_bytes: usize,
    /// Those that were ended early, to free their footers.
    finished: Vec<Piece>,
    /// The size of all pieces that have ended.
    finished_bytes: u64,
    /// The files that are not handed over yet.
    names: Vec<String>,
}

impl<'f, T, F: OutputFormat<T>> Writer<'f, T, F> {
    pub(super) fn new(format: &'f F, staging: Staging, subtask: usize) -> Self {
        let parts = staging.markers.as_ref().map(|_| Parts(&staging.output));
        Writer {
            format,
            origin: parts.map(|parts| parts.origin()).unwrap_or_default(),
            staging,
            subtask,
            stamp: 0,
            pieces: Vec::new(),
            partitions: HashMap::new(),
            buffered_bytes: 0,
            footer_bytes: 0,
            finished: Vec::new(),
            finished_bytes: 0,
            names: Vec::new(),
        }
    }

    /// The one piece of an output without records.
    pub(super) fn empty(format: &'f F, staging: Staging) -> Result<Vec<Piece>, FileError> {
        let mut writer = Writer::new(format, staging, 0);
        writer.start("", None).map_err(writer.staging.failure())?;
        writer.finish(true)
    }

    #[inline]
    pub(super) fn write_to(&mut self, partition: &str, record: &T) -> Result<(), FileError> {
        let written = self.try_write_to(partition, record);
        written.map_err(self.staging.failure())
    }

    #[inline]
    fn try_write_to(&mut self, partition: &str, record: &T) -> io::Result<()> {
        let index = match self.partitions.get(partition) {
            Some(&index) => index,
            None => self.start(partition, Some(record))?,
        };
        let piece = &mut self.pieces[index];
        let (before, footer) = (piece.buffered_bytes(), piece.footer_bytes());
        piece.write(record)?;
        self.buffered_bytes = (self.buffered_bytes + piece.buffered_bytes()).saturating_sub(before);
        self.footer_bytes = (self.footer_bytes + piece.footer_bytes()).saturating_sub(footer);
        if self.buffered_bytes > MAX_BUFFERED_BYTES {
            self.flush_largest()?;
        }
        if self.footer_bytes > MAX_FOOTER_BYTES {
            self.finish_largest()?;
        }
        Ok(())
    }

    /// Frees at least half of the buffers, in as few writes as can be.
    #[cold]
    fn flush_largest(&mut self) -> io::Result<()> {
        let mut pieces = Vec::from_iter(&mut self.pieces);
        pieces.sort_by_key(|piece| piece.buffered_bytes());
        (self.buffered_bytes, self.footer_bytes) = (0, 0);
        for piece in pieces {
            if self.buffered_bytes + piece.buffered_bytes() > MAX_BUFFERED_BYTES / 2 {
                piece.flush()?;
            }
            self.buffered_bytes += piece.buffered_bytes();
            self.footer_bytes += piece.footer_bytes();
        }
        Ok(())
    }

    /// Frees at least half of the footers, by ending as few pieces as can be.
    #[cold]
    fn finish_largest(&mut self) -> io::Result<()> {
        let mut pieces = std::mem::take(&mut self.pieces);
        pieces.sort_by_key(|piece| piece.footer_bytes());
        self.forget_pieces();
        for piece in pieces {
            if self.footer_bytes + piece.footer_bytes() > MAX_FOOTER_BYTES / 2 {
                self.finish_piece(piece, true)?;
            } else {
                self.add(piece);
            }
        }
        Ok(())
    }

    fn add(&mut self, piece: OpenPiece<F::Encoder>) -> usize {
        let index = self.pieces.len();
        self.buffered_bytes += piece.buffered_bytes();
        self.footer_bytes += piece.footer_bytes();
        self.partitions.insert(piece.partition().to_owned(), index);
        self.pieces.push(piece);
        index
    }

    fn forget_pieces(&mut self) {
        self.partitions.clear();
        (self.buffered_bytes, self.footer_bytes) = (0, 0);
    }

    /// Returns the index of the new piece.
    #[cold]
    fn start(&mut self, partition: &str, first: Option<&T>) -> io::Result<usize> {
        let now = SystemTime::now().duration_since(UNIX_EPOCH);
        self.stamp = now.unwrap_or_default().as_micros().max(self.stamp + 1);
        let compression = compression(self.format, &self.staging.output);
        let extension = self.format.extension();
        let mut name = format!("{:05}-{:016}.{extension}", self.subtask, self.stamp);
        name.extend(compression.iter().flat_map(|it| [".", it.extension()]));
        self.names.push(name.clone());
        let piece = Piece::from_pending(partition.to_owned(), (name, Vec::new(), (0, 0)));
        let piece = OpenPiece::start(self.format, first, piece, &self.staging.folder, compression)?;
        Ok(self.add(piece))
    }

    fn finish_piece(&mut self, piece: OpenPiece<F::Encoder>, is_final: bool) -> io::Result<()> {
        let (mut piece, mut file) = piece.finish()?;
        if let Some(markers) = &self.staging.markers {
            markers.add(&piece.name)?;
        }
        if is_final {
            file.sync()?;
        }
        piece.name.insert_str(0, &self.origin);
        self.finished_bytes += piece.records.1;
        self.finished.push(piece);
        Ok(())
    }

    /// Hands over all pieces. Those that will be output as they are must survive a power cut.
    pub(super) fn finish(&mut self, is_final: bool) -> Result<Vec<Piece>, FileError> {
        self.forget_pieces();
        for piece in std::mem::take(&mut self.pieces) {
            self.finish_piece(piece, is_final)
                .map_err(self.staging.failure())?;
        }
        self.names.clear();
        Ok(std::mem::take(&mut self.finished))
    }
}

/// Writes an output without partitions.
impl<T, F: OutputFormat<T>> SinkWriter<T> for Writer<'_, T, F> {
    type Pending = Pending;

    #[inline]
    fn write(&mut self, record: T) -> Result<(), BoxError> {
        if self.pieces.is_empty() {
            self.start("", Some(&record))
                .map_err(self.staging.failure())?;
        }
        Ok(self.pieces[0]
            .write(&record)
            .map_err(self.staging.failure())?)
    }

    fn bytes_written(&self) -> u64 {
        let open = self.pieces.iter().map(OpenPiece::bytes_written);
        self.finished_bytes + open.sum::<u64>()
    }

    fn prepare(&mut self) -> Result<Option<Pending>, BoxError> {
        // A batch job joins its pieces first.
        let mut pieces = self.finish(self.staging.markers.is_some())?;
        Ok(pieces.pop().map(|piece| piece.into_pending().1))
    }
}

impl<T, F: OutputFormat<T>> Drop for Writer<'_, T, F> {
    fn drop(&mut self) {
        self.pieces.clear();
        self.names.iter().for_each(|name| self.staging.remove(name));
    }
}
