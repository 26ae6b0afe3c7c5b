//! Standard input as lines of text.

use std::io::{self, ErrorKind, Read};
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::mpsc::{Receiver, SyncSender, TryRecvError, sync_channel};
use std::task::Waker;
use std::thread;
use std::time::Duration;

use memchr::memrchr;

use super::MAX_RECORD_BYTES;
use super::chunks::{CHUNK_BYTES, Chunk, Origin};
use super::framing::Framing;
use super::input::InputFile;
use super::line_index::LineIndex;
use super::lines::{TextDecoder, lines_of};
use super::reader::Decode;
use super::signature::text_start;
use crate::base::{BoxError, Progress, Subtask};
use crate::connector::files::{FileError, FileErrorKind};
use crate::stream::source::{LendingSource, Source, SplitHint, SplitReader, lend};
use crate::stream::{Bounded, Emitter, Lent};

/// What errors call the input.
const PATH: &str = "/dev/stdin";

/// The lines of standard input, each as soon as it is complete.
///
/// One subtask reads them, through a thread that reads ahead, so the job can end while the input is
/// silent. A restart fails with [`FileErrorKind::Pipe`]. Lines are otherwise as in
/// [`read_lines`](super::read_lines).
///
/// ```no_run
/// use jobgraph::prelude::*;
///
/// job_graph! { vertex errors = read_stdin().filter(|line| line.contains("ERROR")).print(); }.run()?;
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub fn read_stdin() -> Lent<Stdin> {
    lend(Stdin {
        decoder: TextDecoder::default(),
        was_opened: AtomicBool::new(false),
    })
}

/// The source behind [`read_stdin`]. Each of its items holds many whole lines.
#[derive(Debug)]
pub struct Stdin {
    pub(crate) decoder: TextDecoder,
    was_opened: AtomicBool,
}

impl LendingSource for Stdin {
    type Borrowed = str;

    #[inline]
    fn records(text: &String) -> impl Iterator<Item = &str> {
        lines_of(text)
    }
}

impl Source for Stdin {
    type Item = String;
    type Split = ();
    type Extent = Bounded;

    const IS_REPLAYABLE: bool = false;
    const LOCAL_INPUT: Option<&'static str> = Some("standard input");

    fn splits(&self, _: &SplitHint) -> Result<Vec<()>, BoxError> {
        Ok(vec![()])
    }

    fn open(&self, (): (), subtask: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
        let path = Path::new(PATH);
        if self.was_opened.swap(true, Ordering::Relaxed) {
            return Err(FileError::new(path, FileErrorKind::Pipe).into());
        }
        let ((sender, reads), waker) = (sync_channel(4), subtask.waker().clone());
        let thread = thread::Builder::new().name("stdin".to_owned());
        (thread.spawn(move || forward(&sender, &waker))).map_err(FileError::reading(path))?;
        Ok(StdinReader {
            decoder: self.decoder,
            reads,
            unfinished: Vec::new(),
            line: 1,
        })
    }
}

/// Sends what each read gives. The last is empty, or an error.
fn forward(sender: &SyncSender<io::Result<Vec<u8>>>, waker: &Waker) {
    let mut buffer = vec![0; CHUNK_BYTES as usize];
    loop {
        let read = match io::stdin().read(&mut buffer) {
            Err(error) if error.kind() == ErrorKind::Interrupted => continue,
            read => read,
        };
        let is_last = !matches!(read, Ok(1..));
        let sent = sender.send(read.map(|length| buffer[..length].to_vec()));
        waker.wake_by_ref();
        if is_last || sent.is_err() {
            return;
        }
    }
}

struct StdinReader {
    decoder: TextDecoder,
    reads: Receiver<io::Result<Vec<u8>>>,
    /// The start of the next line, and its number.
    unfinished: Vec<u8>,
    line: u64,
}

impl SplitReader<Stdin> for StdinReader {
    fn read(&mut self, out: &mut Emitter<'_, String>) -> Result<Progress, BoxError> {
        let path = Path::new(PATH);
        let new = match self.reads.try_recv() {
            Ok(read) => read.map_err(FileError::reading(path))?,
            Err(TryRecvError::Empty) => return Ok(Progress::Idle(Duration::MAX)),
            Err(TryRecvError::Disconnected) => Vec::new(),
        };
        let (progress, end) = match memrchr(b'\n', &new) {
            _ if new.is_empty() => (Progress::Done, 0),
            Some(at) => (Progress::More, at + 1),
            None if self.unfinished.len() + new.len() > MAX_RECORD_BYTES => {
                let error = FileError::new(path, FileErrorKind::TooLong);
                return Err(error.at(self.line, None).into());
            }
            None => {
                self.unfinished.extend(new);
                return Ok(Progress::More);
            }
        };
        let mut bytes = std::mem::replace(&mut self.unfinished, new[end..].to_vec());
        bytes.extend(&new[..end]);
        if self.line == 1 {
            bytes.drain(..text_start(path, &bytes)? as usize);
        }
        let (path, version, index) = (path.to_owned(), None, LineIndex::default());
        let file = InputFile { path, version };
        let origin = Origin::new(&file, 0, Framing::Lines, &index, Some(self.line));
        self.line += Framing::Lines.count_lines(&bytes);
        self.decoder.decode(Chunk { bytes, origin }, out)?;
        Ok(progress)
    }

    fn position(&self) {}

    fn name(&self) -> Option<String> {
        Some(PATH.to_owned())
    }
}
