//! Standard output and standard error, with colour where it is wanted.

use std::io::{self, BufWriter, StdoutLock, Write};

use anstream::AutoStream;
use anstream::stream::RawStream;
use anstyle::{AnsiColor, Style};
use clap::ColorChoice;

use crate::diagnostic::{Diagnostic, Level, Message};
use crate::text::{Screen, printable};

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
        let _ = diagnostics
            .iter()
            .try_for_each(|diagnostic| match diagnostic {
                Diagnostic::Source(source) if colored => writeln!(stderr, "{}\n", source.colored()),
                Diagnostic::Source(source) => writeln!(stderr, "{source}\n"),
                Diagnostic::Plain(message) => write_message(&mut stderr, message, colored),
            });
    }

    fn is_colored(&self, stream: &impl RawStream) -> bool {
        match self.color {
            ColorChoice::Auto => AutoStream::choice(stream) != anstream::ColorChoice::Never,
            choice => choice == ColorChoice::Always,
        }
    }
}

fn write_message(out: &mut impl Write, message: &Message, colored: bool) -> io::Result<()> {
    let (title, color) = match message.level {
        Level::Error => (format!("error[{}]", message.name), AnsiColor::BrightRed),
        Level::Warning => (format!("warning[{}]", message.name), AnsiColor::Yellow),
        Level::Note => ("note".to_owned(), AnsiColor::BrightGreen),
    };
    let style = if colored {
        color.on_default().bold()
    } else {
        Style::new()
    };
    writeln!(out, "{style}{title}{style:#}: {}", printable(&message.text))?;
    if let Some(file) = &message.file {
        let position = message
            .position
            .map(|(line, column)| format!(":{line}:{column}"));
        writeln!(
            out,
            " --> {}{}",
            printable(file),
            position.unwrap_or_default()
        )?;
    }
    for note in &message.notes {
        writeln!(out, "  = note: {}", printable(note))?;
    }
    if let Some(help) = &message.help {
        writeln!(out, "  = help: {}", printable(help))?;
    }
    writeln!(out)
}
