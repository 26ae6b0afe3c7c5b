//! Source text, and positions in it.

use crate::report::{Check, Diagnostic, ParseError};
use crate::span::Span;
use crate::syntax;
use std::fmt;
use std::path::Path;
use std::sync::{Arc, OnceLock};

/// The longest source text that is parsed: 64 MiB.
pub const MAX_SOURCE_BYTES: usize = 64 << 20;

/// Text to parse, with the file name that diagnostics show. Clones share the text.
///
/// If the name ends in `.rs`, the text is Rust, and its graphs are its `job_graph!` invocations.
/// The same holds for a name with no extension, such as standard input, if the text has one.
///
/// ```
/// # use jobgraph_grammar::{Options, Source};
/// let source = Source::new("etl.jg", "vertex A;\nvertex B;\nA => B;");
/// let diagnostics = source.check(&Options::new());
/// assert_eq!(diagnostics[0].name(), "invalid_arrow");
/// assert!(diagnostics[0].to_string().contains("etl.jg:3:3"));
/// ```
#[derive(Clone)]
pub struct Source(Arc<File>);

struct File {
    name: String,
    text: String,
    line_starts: OnceLock<Vec<usize>>,
}

/// A place in a [`Source`].
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
#[non_exhaustive]
pub struct Position {
    /// The line, from 1.
    pub line: usize,
    /// The character in that line, from 1.
    pub column: usize,
    /// The byte offset in [`Source::text`].
    pub offset: usize,
}

impl Position {
    /// The ends of `span`, with offsets only. Lines and columns are filled in with the source.
    pub(crate) fn unlocated(span: Span) -> [Self; 2] {
        let (line, column) = (0, 0);
        [span.start, span.end].map(|offset| Self {
            line,
            column,
            offset,
        })
    }
}

impl Source {
    /// Takes text with any line endings and an optional byte order mark.
    pub fn new(name: impl Into<String>, text: impl Into<String>) -> Self {
        let mut text = text.into();
        if text.starts_with('\u{feff}') {
            text.remove(0);
        }
        // A comment would run on past a line that ends in a lone carriage return.
        if !text.contains('\n') && text.contains('\r') {
            text = text.replace('\r', "\n");
        }
        Self(Arc::new(File {
            name: name.into(),
            text,
            line_starts: OnceLock::new(),
        }))
    }

    /// Takes the contents of a file.
    ///
    /// # Errors
    /// If they are not UTF-8, or longer than [`MAX_SOURCE_BYTES`].
    pub fn from_bytes(
        name: impl Into<String>,
        bytes: impl Into<Vec<u8>>,
    ) -> Result<Self, ParseError> {
        let bytes = bytes.into();
        if bytes.len() > MAX_SOURCE_BYTES {
            return Err(ParseError::new(&Self::new(name, ""), [too_large()]));
        }
        match String::from_utf8(bytes) {
            Ok(text) => Ok(Self::new(name, text)),
            Err(error) => {
                let source = Self::new(name, String::from_utf8_lossy(error.as_bytes()));
                let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
                let offset = valid
                    .strip_prefix("\u{feff}".as_bytes())
                    .unwrap_or(valid)
                    .len();
                let error = not_utf8(Span::new(offset, offset + '\u{fffd}'.len_utf8()))
                    .note("the file may be in UTF-16, Latin-1 or another encoding");
                Err(ParseError::new(&source, [error]))
            }
        }
    }

    /// The file name.
    pub fn name(&self) -> &str {
        &self.0.name
    }

    /// The text, without a byte order mark.
    pub fn text(&self) -> &str {
        &self.0.text
    }

    pub(crate) fn is_rust(&self) -> bool {
        match Path::new(self.name()).extension() {
            Some(extension) => extension.eq_ignore_ascii_case("rs"),
            None => self.text().contains("job_graph") && syntax::invocations(self.text()).is_ok(),
        }
    }

    /// An error if the text is too long or has zero bytes.
    pub(crate) fn input_error(&self) -> Option<Diagnostic> {
        if self.text().len() > MAX_SOURCE_BYTES {
            return Some(too_large());
        }
        let offset = self.text().find('\0')?;
        let error = not_utf8(Span::new(offset, offset + 1));
        Some(error.note("it has zero bytes, as UTF-16 and binary files do"))
    }

    pub(crate) fn position(&self, offset: usize) -> Position {
        let line = self.line_starts().partition_point(|&start| start <= offset);
        let before = &self.text()[self.line_starts()[line - 1]..offset];
        Position {
            line,
            column: before.chars().count() + 1,
            offset,
        }
    }

    /// The whole of the lines `first..=last`.
    pub(crate) fn lines(&self, first: usize, last: usize) -> Span {
        let starts = self.line_starts();
        let end = starts.get(last).copied().unwrap_or(self.text().len());
        Span::new(starts[first - 1], end)
    }

    fn line_starts(&self) -> &[usize] {
        self.0.line_starts.get_or_init(|| {
            let later = self
                .text()
                .match_indices('\n')
                .map(|(offset, _)| offset + 1);
            std::iter::once(0).chain(later).collect()
        })
    }
}

impl fmt::Debug for Source {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("Source").field(&self.name()).finish()
    }
}

fn too_large() -> Diagnostic {
    let message = format!(
        "the source is longer than the limit of {} MiB",
        MAX_SOURCE_BYTES >> 20
    );
    Diagnostic::new(Check::LimitExceeded, message)
        .advise("make a graph this large with `JobGraph::builder`")
}

fn not_utf8(span: Span) -> Diagnostic {
    Diagnostic::new(Check::InvalidEncoding, "the file is not UTF-8 text")
        .label(span, "not UTF-8 text")
        .advise("save it as UTF-8")
}
