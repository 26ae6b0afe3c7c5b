use super::{Check, Severity};
use crate::span::Span;

/// The most findings that are reported of one graph.
const LIMIT: usize = 100;

/// An error or a warning, with spans in the text that was parsed.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Finding {
    /// The stable name of the check.
    pub name: &'static str,
    /// Whether the graph is invalid.
    pub severity: Severity,
    /// What is wrong, in words that make sense alone.
    pub message: String,
    /// The places involved. The first shows the fault; a fault of the whole source has none.
    pub labels: Vec<(Span, String)>,
    /// Why it is wrong.
    pub notes: Vec<String>,
    /// What to do, in words that make sense without `fix`.
    pub help: String,
    /// The replacements that together do what `help` says.
    pub fix: Vec<(Span, String)>,
}

impl Finding {
    pub(crate) fn new(check: Check, message: impl Into<String>) -> Self {
        Self {
            name: check.name(),
            severity: Severity::Error,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: String::new(),
            fix: Vec::new(),
        }
    }

    /// The smallest span that shows the fault.
    pub fn span(&self) -> Option<Span> {
        self.labels.first().map(|&(span, _)| span)
    }

    pub(crate) fn label(mut self, span: Span, text: impl Into<String>) -> Self {
        self.labels.push((span, text.into()));
        self
    }

    pub(crate) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(crate) fn help(mut self, help: impl Into<String>) -> Self {
        self.help = help.into();
        self
    }

    pub(crate) fn fix(mut self, span: Span, replacement: impl Into<String>) -> Self {
        self.fix.push((span, replacement.into()));
        self
    }

    /// Advises to write `replacement` in place of `span`.
    pub(crate) fn rewrite(self, span: Span, replacement: &str) -> Self {
        self.help(format!("write `{replacement}`"))
            .fix(span, replacement)
    }

    /// Suggests that `span` misspells `word`.
    pub(crate) fn respell(self, span: Span, word: &str) -> Self {
        self.help(format!("did you mean `{word}`?")).fix(span, word)
    }
}

/// The findings of one graph. They are capped, so that garbage is refused quickly.
#[derive(Debug, Default)]
pub(crate) struct Findings(Vec<Finding>);

impl Findings {
    pub fn push(&mut self, finding: Finding) {
        if !self.is_full() {
            self.0.push(finding);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether further findings are dropped.
    pub fn is_full(&self) -> bool {
        self.0.len() > LIMIT
    }

    /// The findings in the order of the text.
    pub fn into_sorted(mut self) -> Vec<Finding> {
        let first_dropped = self.is_full().then(|| self.0.pop()).flatten();
        self.0.sort_by_key(Finding::span);
        self.0.extend(first_dropped.map(|dropped| {
            let message = format!("stopped after {LIMIT} diagnostics");
            Finding {
                severity: dropped.severity,
                ..Finding::new(Check::TooManyDiagnostics, message)
                    .help("fix these to see the others")
            }
        }));
        self.0
    }
}
