//! Findings, located in their source.

use super::Finding;
use super::render::render;
use crate::span::Span;
use crate::{Position, Source};
use annotate_snippets::Renderer;
use std::fmt;

/// Whether a [`Diagnostic`] makes its graph invalid. It displays as `error` or `warning`.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Severity {
    /// The graph is invalid.
    Error,
    /// The graph is valid, but likely not what was meant.
    Warning,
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
    pub(super) source: Source,
    name: &'static str,
    severity: Severity,
    message: String,
    labels: Vec<Label>,
    notes: Vec<String>,
    help: String,
    fix: Vec<Edit>,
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

/// The mistakes that keep a source from giving a graph.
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

    /// What is wrong, in words that make sense alone.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The name of the source.
    pub fn file(&self) -> &str {
        self.source.name()
    }

    /// Where the fault starts, unless it concerns the whole source.
    pub fn position(&self) -> Option<Position> {
        self.labels.first().map(Label::start)
    }

    /// Where the fault ends, unless it concerns the whole source.
    pub fn end(&self) -> Option<Position> {
        self.labels.first().map(Label::end)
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

    /// The edits that together do what [`help`](Self::help) says, in the order of the text.
    /// Empty if that takes a person.
    pub fn fix(&self) -> &[Edit] {
        &self.fix
    }

    /// What it displays as, with colours for a terminal.
    pub fn colored(&self) -> String {
        render(self, &Renderer::styled())
    }

    pub(crate) fn all(source: &Source, findings: impl IntoIterator<Item = Finding>) -> Vec<Self> {
        findings
            .into_iter()
            .map(|finding| Self::new(source, finding))
            .collect()
    }

    fn new(source: &Source, mut finding: Finding) -> Self {
        let label = |(span, message): (Span, String)| Label {
            start: source.position(span.start),
            end: source.position(span.end),
            message,
        };
        let edit = |(span, replacement): (Span, String)| Edit {
            start: source.position(span.start),
            end: source.position(span.end),
            replacement,
        };
        finding.fix.sort();
        Self {
            source: source.clone(),
            name: finding.name,
            severity: finding.severity,
            message: finding.message,
            labels: finding.labels.into_iter().map(label).collect(),
            notes: finding.notes,
            help: finding.help,
            fix: finding.fix.into_iter().map(edit).collect(),
        }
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

    pub(crate) fn new(source: &Source, findings: impl IntoIterator<Item = Finding>) -> Self {
        Self(Diagnostic::all(source, findings))
    }
}

impl fmt::Display for Severity {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.pad(match self {
            Self::Error => "error",
            Self::Warning => "warning",
        })
    }
}

impl fmt::Display for Diagnostic {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&render(self, &Renderer::plain()))
    }
}

impl fmt::Debug for ParseError {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "invalid job graph\n{self}")
    }
}
