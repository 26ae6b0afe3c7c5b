use super::{Check, Edit, Label, Place};
use std::fmt;

/// An error or a warning about a graph. It displays as its message, notes and help.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Problem {
    check: Check,
    message: String,
    /// The primary label comes first.
    labels: Vec<Label>,
    notes: Vec<String>,
    help: String,
    fix: Vec<Edit>,
}

impl Problem {
    /// The rule that is broken.
    pub fn check(&self) -> Check {
        self.check
    }

    /// Whether it makes the graph invalid. If not, it is a warning.
    pub fn is_error(&self) -> bool {
        self.check.warning().is_none()
    }

    /// What is wrong, in a sentence that makes sense alone.
    pub fn message(&self) -> &str {
        &self.message
    }

    /// The smallest place that shows the fault.
    pub fn primary(&self) -> &Label {
        &self.labels[0]
    }

    /// The other places involved.
    pub fn secondary(&self) -> &[Label] {
        &self.labels[1..]
    }

    /// Why it is wrong, where the message does not say.
    pub fn notes(&self) -> &[String] {
        &self.notes
    }

    /// What to do about it.
    pub fn help(&self) -> &str {
        &self.help
    }

    /// The edits that carry out [`help`](Self::help). Empty if there is no automatic fix.
    pub fn fix(&self) -> &[Edit] {
        &self.fix
    }

    pub(super) fn new(check: Check, message: impl Into<String>) -> Self {
        Self {
            check,
            message: message.into(),
            labels: Vec::new(),
            notes: Vec::new(),
            help: String::new(),
            fix: Vec::new(),
        }
    }

    /// Adds a label. Every problem gets at least one.
    pub(super) fn label(mut self, place: impl Into<Place>, text: impl Into<String>) -> Self {
        self.labels.push(Label {
            place: place.into(),
            text: text.into(),
        });
        self
    }

    pub(super) fn note(mut self, note: impl Into<String>) -> Self {
        self.notes.push(note.into());
        self
    }

    pub(super) fn advise(
        mut self,
        help: impl Into<String>,
        fix: impl IntoIterator<Item = Edit>,
    ) -> Self {
        self.help = help.into();
        self.fix = fix.into_iter().collect();
        self
    }
}

impl fmt::Display for Problem {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str(&self.message)?;
        for note in &self.notes {
            write!(f, "\n  note: {note}")?;
        }
        write!(f, "\n  help: {}", self.help)
    }
}

/// The errors that keep a graph from being expanded.
#[derive(Clone, PartialEq, Eq, thiserror::Error)]
#[error("{}", .errors.iter().map(Problem::to_string).collect::<Vec<_>>().join("\n"))]
pub struct InvalidGraph {
    pub(super) errors: Vec<Problem>,
}

/// Same as `Display`, because `unwrap` and a failing `main` print this.
impl fmt::Debug for InvalidGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        fmt::Display::fmt(self, f)
    }
}

impl InvalidGraph {
    /// The errors. There is at least one.
    pub fn errors(&self) -> &[Problem] {
        &self.errors
    }
}
