//! Standard output as a sink.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};
use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Mutex, Weak};
use std::task::Waker;

use super::lock;
use crate::base::{BoxError, Subtask};
use crate::stream::sink::{Commit, Sink, SinkWriter};

const BUFFER_BYTES: usize = 64 << 10;

/// Whether the reader has gone. Only a write tells, and some printers may never get a record.
static IS_CLOSED: AtomicBool = AtomicBool::new(false);
/// The subtasks to wake when it goes.
static PRINTERS: Mutex<Vec<Weak<Waker>>> = Mutex::new(Vec::new());

fn close() {
    IS_CLOSED.store(true, Ordering::Relaxed);
    let printers = std::mem::take(&mut *lock(&PRINTERS));
    printers
        .iter()
        .filter_map(Weak::upgrade)
        .for_each(|waker| waker.wake_by_ref());
}

/// The sink of `print`.
pub(crate) struct Stdout;

impl<T: Display> Sink<T> for Stdout {
    type Pending = ();

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<T, Pending = ()>, BoxError> {
        let waker = Arc::new(subtask.waker().clone());
        let mut printers = lock(&PRINTERS);
        printers.retain(|printer| printer.strong_count() > 0);
        printers.push(Arc::downgrade(&waker));
        Ok(Printer {
            lines: Vec::new(),
            printed_bytes: 0,
            _waker: waker,
        })
    }

    fn commit(&self, _: Vec<()>, _: &Commit) -> Result<(), BoxError> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
struct PrintError(io::Error);

struct Printer {
    /// Whole lines, so that those of two subtasks never mix.
    lines: Vec<u8>,
    printed_bytes: u64,
    _waker: Arc<Waker>,
}

impl Printer {
    fn print(&mut self) -> Result<(), PrintError> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let mut stdout = io::stdout().lock();
        let printed = stdout.write_all(&self.lines).and_then(|()| stdout.flush());
        self.printed_bytes += self.lines.len() as u64;
        self.lines.clear();
        match printed {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => close(),
            printed => printed.map_err(PrintError)?,
        }
        Ok(())
    }
}

impl<T: Display> SinkWriter<T> for Printer {
    type Pending = ();

    #[inline]
    fn write(&mut self, record: T) -> Result<(), BoxError> {
        write!(self.lines, "{record}")?;
        self.lines.push(b'\n');
        if self.lines.len() >= BUFFER_BYTES {
            self.print()?;
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        Ok(self.print()?)
    }

    fn is_closed(&self) -> bool {
        IS_CLOSED.load(Ordering::Relaxed)
    }

    fn bytes_written(&self) -> u64 {
        self.printed_bytes
    }

    fn prepare(&mut self) -> Result<Option<()>, BoxError> {
        self.print()?;
        Ok(None)
    }
}

/// The lines before a failure are printed too.
impl Drop for Printer {
    fn drop(&mut self) {
        _ = self.print();
    }
}
