//! Why a command stopped, and the errors that the command itself reports.

use std::fmt::Display;
use std::io;

use jobgraph::graph::InvalidGraph;
use jobgraph::language::{Diagnostic, ParseError, Severity};
use jobgraph_grammar::spelling::nearest;

pub enum Failure {
    /// The input is invalid. The list is empty if the diagnostics are already printed.
    Input(Vec<Diagnostic>),
    Output(io::Error),
}

pub fn error(name: &'static str, message: impl Display) -> Diagnostic {
    Diagnostic::plain(Severity::Error, name, message)
}

/// Advises the name that `word` most likely misspells, or else lists the first few names.
pub fn suggest(error: Diagnostic, word: &str, names: impl Iterator<Item: Display>) -> Diagnostic {
    const LISTED: usize = 12;
    let names: Vec<String> = names.map(|name| name.to_string()).collect();
    let listed = names[..names.len().min(LISTED)].join("`, `");
    match (nearest(word, names.iter().map(String::as_str)), names.len()) {
        (Some(name), _) => error.did_you_mean(name),
        (None, 0) => error,
        (None, 1..=LISTED) => error.advise(format!("the graph has `{listed}`")),
        (None, _) => error.advise(format!("the graph has `{listed}` and more")),
    }
}

pub fn of_parse_error(error: ParseError) -> Vec<Diagnostic> {
    error.diagnostics().to_vec()
}

impl From<Vec<Diagnostic>> for Failure {
    fn from(diagnostics: Vec<Diagnostic>) -> Self {
        Self::Input(diagnostics)
    }
}

impl From<Diagnostic> for Failure {
    fn from(error: Diagnostic) -> Self {
        Self::Input(vec![error])
    }
}

impl From<InvalidGraph> for Failure {
    fn from(invalid: InvalidGraph) -> Self {
        Self::Input(invalid.errors().iter().map(Diagnostic::from).collect())
    }
}

impl From<io::Error> for Failure {
    fn from(error: io::Error) -> Self {
        Self::Output(error)
    }
}
