//! The diagnostic type of the parser, the macros and the command.

use super::Check;
use super::render::render;
use crate::span::Span;
use crate::{Position, Source};
use jobgraph_runtime::graph::Problem;
use std::fmt;

/// Whether a [`Diagnostic`] makes its graph invalid. It displays as `error`, `warning` or `note`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The graph is invalid.
    Error,
    /// The graph is valid, but likely not what was meant.
    Warning,
    /// Information that needs no action. Only the `jobgraph` command reports these.
    Note,
}

/// An error or a warning in a [`Source`]. It displays as rustc would show it, without colour.
///
/// ```
/// let error = jobgraph_grammar::parse("vertex A [parallelism: 4];").unwrap_err();
/// let diagnostic = &error.diagnostics()[0];
/// assert_eq!(diagnostic.name(), "missing_equals");
/// assert_eq!(diagnostic.position().unwrap().column, 22);
/// assert_eq!(diagnostic.fix()[0].replacement(), " =");
/// ```
#[derive(Clone, Debug)]
pub struct Diagnostic {
    pub(super) input: Input,
    name: &'static str,
    severity: Severity,
    message: String,
    labels: Vec<Label>,
    notes: Vec<String>,
    help: String,
    fix: Vec<Edit>,
}

/// The input that a [`Diagnostic`] is about.
#[derive(Clone, Debug)]
pub(super) enum Input {
    /// None, or not yet located. The positions of labels and edits have only their offsets.
    Unknown,
    /// A file whose lines are not shown, such as JSON.
    File(String, Option<Position>),
    Source(Source),
}

/// A place that a [`Diagnostic`] points at.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Label {
    start: Position,
    end: Position,
    message: String,
}

/// One replacement of a [`Diagnostic`]'s fix.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Edit {
    start: Position,
    end: Position,
    replacement: String,
}

/// The errors that prevent a source from being parsed into a graph.
///
/// Both `Display` and `Debug` render them with their source lines, so that `?` in `main` and
/// `unwrap` show something readable.
#[derive(Clone, thiserror::Error)]
#[error("{}", .0.iter().map(Diagnostic::to_string).collect::<Vec<_>>().join("\n\n"))]
pub struct ParseError(Vec<Diagnostic>);

impl Diagnostic {
    /// The stable name of the check, such as `unknown_vertex`.
    pub fn name(&self) -> &'static str {
        self.name
    }

    /// Whether it is an error or a warning.
    pub fn severity(&self) -> Severity {
        self.severity
    }

    /// Whether its severity is [`Severity::Error`].
    pub fn is_error(&self) -> bool {
        self.severity == Severity::Error
    }

    /// What is wrong, in words that make sense alone.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the source.
    pub fn file(&self) -> &str {
        match &self.input {
            Input::Unknown => "",
            Input::File(name, _) => name,
            Input::Source(source) => source.name(),
        }
    }

    /// Where the fault starts, unless it concerns the whole source.
    pub fn position(&self) -> Option<Position> {
        match self.input {
            Input::File(_, position) => position,
            _ => self.labels.first().map(Label::start),
        }
    }

    /// Where the fault ends, unless it concerns the whole source.
    pub fn end(&self) -> Option<Position> {
        self.labels.first().map(Label::end).or(self.position())
    }

    /// The place of the fault, and then the other places involved.
    pub fn labels(&self) -> &[Label] {
        &self.labels
    }

    /// Why it is wrong, where the message does not say.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What to do about it.
    pub fn help(&self) -> &str {
        &self.help
    }

    /// The edits that carry out [`help`](Self::help), in source order. Empty if there is no
    /// automatic fix.
    pub fn fix(&self) -> &[Edit] {
        &self.fix
    }

    /// What it displays as, with colours for a terminal.
    pub fn colored(&self) -> String {
        render(self, true)
    }
}

/// For `jobgraph-macros` and `jobgraph-cli`. Not part of the API.
#[doc(hidden)]
impl Diagnostic {
    pub fn plain(severity: Severity, name: &'static str, message: impl fmt::Display) -> Self {
        Self {
            input: Input::Unknown,
            name,
            severity,
            message: message.to_string(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: String::new(),
            fix: Vec::new(),
        }
    }

    /// Names the file, and optionally a line and column, where there is no [`Source`] to show.
    pub fn in_file(mut self, name: &str, position: Option<(usize, usize)>) -> Self {
        let position = position.map(|(line, column)| Position {
            line,
            column,
            offset: 0,
        });
        self.input = Input::File(name.to_owned(), position);
        self
    }

    pub fn advise(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub fn did_you_mean(self, word: &str) -> Self {
        self.advise(format!("did you mean `{word}`?"))
    }

    /// The span of the primary label.
    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(Label::span)
    }
}

impl Diagnostic {
    pub(crate) fn new(check: Check, message: impl fmt::Display) -> Self {
        Self::plain(Severity::Error, check.name(), message)
    }

    pub(crate) fn label(mut self, span: Span, message: impl Into<String>) -> Self {
        let ([start, end], message) = (Position::unlocated(span), message.into());
        self.labels.push(Label {
            start,
            end,
            message,
        });
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    /// Adds an edit to the fix.
    pub(crate) fn edit(mut self, span: Span, replacement: impl Into<String>) -> Self {
        let ([start, end], replacement) = (Position::unlocated(span), replacement.into());
        self.fix.push(Edit {
            start,
            end,
            replacement,
        });
        self
    }

    pub(crate) fn without_fix(mut self) -> Self {
        self.fix.clear();
        self
    }

    /// Advises to write `replacement` in place of `span`.
    pub(crate) fn rewrite(self, span: Span, replacement: &str) -> Self {
        self.advise(format!("write `{replacement}`"))
            .edit(span, replacement)
    }

    /// Suggests that `span` misspells `word`.
    pub(crate) fn suggest(self, span: Span, word: &str) -> Self {
        self.did_you_mean(word).edit(span, word)
    }

    /// Attaches `source`, and fills in the line and column of each label and edit.
    pub(crate) fn locate_all(source: &Source, all: impl IntoIterator<Item = Self>) -> Vec<Self> {
        let mut all = Vec::from_iter(all);
        for Self {
            input, labels, fix, ..
        } in &mut all
        {
            *input = Input::Source(source.clone());
            fix.sort_by_key(|edit| (edit.start, edit.end, edit.replacement.clone()));
            let labels = labels.iter_mut().map(|it| [&mut it.start, &mut it.end]);
            let edits = fix.iter_mut().map(|it| [&mut it.start, &mut it.end]);
            for position in labels.chain(edits).flatten() {
                *position = source.position(position.offset);
            }
        }
        all
    }
}

/// Leaves out the labels and the fix, which name items of the graph and not spans.
#[doc(hidden)]
impl From<&Problem> for Diagnostic {
    fn from(problem: &Problem) -> Self {
        let severity = if problem.is_error() {
            Severity::Error
        } else {
            Severity::Warning
        };
        let plain = Self::plain(severity, problem.check().name(), problem.message());
        let noted = problem.notes().iter().fold(plain, Self::note);
        noted.advise(problem.help())
    }
}

impl Label {
    /// The first character.
    pub fn start(&self) -> Position {
        self.start
    }

    /// The place after the last character.
    pub fn end(&self) -> Position {
        self.end
    }

    /// What it says about this place.
    pub fn message(&self) -> &str {
        &self.message
    }

    #[doc(hidden)]
    pub fn span(&self) -> Span {
        Span::new(self.start.offset, self.end.offset)
    }
}

impl Edit {
    /// The first character to replace.
    pub fn start(&self) -> Position {
        self.start
    }

    /// The place after the last character to replace. For an insertion it is the start.
    pub fn end(&self) -> Position {
        self.end
    }

    /// The text to put there.
    pub fn replacement(&self) -> &str {
        &self.replacement
    }
}

impl ParseError {
    /// The errors, in the order of the text. There is at least one.
    pub fn diagnostics(&self) -> &[Diagnostic] {
        &self.0
    }

    pub(crate) fn new(source: &Source, errors: impl IntoIterator<Item = Diagnostic>) -> Self {
        Self(Diagnostic::locate_all(source, errors))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
            Self::Note => "note",
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self, false))
    }
}

impl fmt::Debug for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid job graph\n{self}")
    }
}
