//! The diagnostics collected for one graph.

use super::{Check, Diagnostic};

/// The most diagnostics that are reported for one graph.
const LIMIT: usize = 100;

/// A capped list, so that input with very many errors is refused quickly.
#[derive(Debug, Default)]
pub(crate) struct Diagnostics(Vec<Diagnostic>);

impl Diagnostics {
    /// Drops a repetition, as when the edges of one arrow share a mistake.
    pub fn push(&mut self, diagnostic: Diagnostic) {
        let is_same = |other: &Diagnostic| {
            other.span() == diagnostic.span() && other.message() == diagnostic.message()
        };
        if !self.is_full() && !self.0.iter().any(is_same) {
            self.0.push(diagnostic);
        }
    }

    pub fn is_empty(&self) -> bool {
        self.0.is_empty()
    }

    /// Whether further diagnostics are dropped.
    pub fn is_full(&self) -> bool {
        self.0.len() > LIMIT
    }

    /// The diagnostics in the order of the text.
    pub fn into_sorted(mut self) -> Vec<Diagnostic> {
        let first_dropped = self.is_full().then(|| self.0.pop()).flatten();
        self.0.sort_by_key(Diagnostic::span);
        self.0.extend(first_dropped.map(|dropped| {
            let message = format!("stopped after {LIMIT} diagnostics");
            Diagnostic::plain(
                dropped.severity(),
                Check::TooManyDiagnostics.name(),
                message,
            )
            .advise("fix these to see the others")
        }));
        self.0
    }
}
