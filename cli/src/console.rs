//! Standard output and standard error, with colour where it is wanted.

use std::io::{self, BufWriter, StdoutLock, Write};

use anstream::AutoStream;
use anstream::stream::RawStream;
use anstyle::Style;
use clap::ColorChoice;
use jobgraph::language::Diagnostic;

use crate::text::Screen;

/// A concrete type, so that the many small writes of a large plan are inlined.
pub type Output = BufWriter<StdoutLock<'static>>;

pub struct Console {
    pub out: Output,
    color: ColorChoice,
}

impl Console {
    pub fn new(color: ColorChoice) -> Self {
        Self {
            out: BufWriter::with_capacity(64 << 10, io::stdout().lock()),
            color,
        }
    }

    /// Standard output for people to read. With `all`, no table is cut short.
    pub fn screen(&mut self, all: bool) -> Screen<'_> {
        let bold = if self.is_colored(&io::stdout()) {
            Style::new().bold()
        } else {
            Style::new()
        };
        Screen {
            out: &mut self.out,
            bold,
            all,
        }
    }

    /// Writes diagnostics to standard error.
    pub fn report(&self, diagnostics: &[Diagnostic]) {
        let colored = self.is_colored(&io::stderr());
        let mut stderr = BufWriter::new(io::stderr().lock());
        // If standard error is closed, there is nowhere left to say so.
        let _ = diagnostics.iter().try_for_each(|diagnostic| {
            if colored {
                writeln!(stderr, "{}\n", diagnostic.colored())
            } else {
                writeln!(stderr, "{diagnostic}\n")
            }
        });
    }

    fn is_colored(&self, stream: &impl RawStream) -> bool {
        match self.color {
            ColorChoice::Auto => AutoStream::choice(stream) != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        }
    }
}
