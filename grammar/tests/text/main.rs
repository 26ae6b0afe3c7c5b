//! Graphs as text: what parses, what is reported, and what is printed.

mod files;
mod missing_edges;
mod mistakes;
mod properties;
mod rust_files;
mod syntax;

use jobgraph_grammar::{Diagnostic, Options, Source};

fn check(file: &str, text: &str) -> Vec<Diagnostic> {
    Source::new(file, text).check(&Options::new())
}

fn names(diagnostics: &[Diagnostic]) -> Vec<&'static str> {
    diagnostics.iter().map(Diagnostic::name).collect()
}

/// The text with a diagnostic's fix applied.
fn fixed(text: &str, diagnostic: &Diagnostic) -> String {
    let mut text = text.to_owned();
    for edit in diagnostic.fix().iter().rev() {
        text.replace_range(edit.start().offset..edit.end().offset, edit.replacement());
    }
    text
}
