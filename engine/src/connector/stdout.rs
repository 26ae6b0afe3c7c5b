//! Standard output as a sink.

use std::fmt::Display;
use std::io::{self, ErrorKind, Write};

use crate::base::{BoxError, Subtask};
use crate::stream::sink::{Commit, Sink, SinkWriter};

const BUFFER_BYTES: usize = 64 << 10;

/// The sink of `print`.
pub(crate) struct Stdout;

impl<T: Display> Sink<T> for Stdout {
    type Pending = ();

    fn open(&self, _: &Subtask) -> Result<impl SinkWriter<T, Pending = ()>, BoxError> {
        Ok(Printer::default())
    }

    fn commit(&self, _: Vec<()>, _: &Commit) -> Result<(), BoxError> {
        Ok(())
    }
}

#[derive(Debug, thiserror::Error)]
#[error("cannot write to standard output: {0}")]
struct PrintError(io::Error);

#[derive(Default)]
struct Printer {
    /// Whole lines, so that those of two subtasks never mix.
    lines: Vec<u8>,
    is_closed: bool,
}

impl Printer {
    fn print(&mut self) -> Result<(), PrintError> {
        if self.lines.is_empty() {
            return Ok(());
        }
        let mut stdout = io::stdout().lock();
        let printed = stdout.write_all(&self.lines).and_then(|()| stdout.flush());
        self.lines.clear();
        match printed {
            Err(error) if error.kind() == ErrorKind::BrokenPipe => self.is_closed = true,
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
        self.is_closed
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
