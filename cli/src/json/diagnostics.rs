//! The JSON of `check`, for editors.

use std::io;

use jobgraph::language::{Diagnostic, Position, Severity};
use serde::Serialize;

use super::Text;
use crate::console::Output;

pub fn diagnostics(out: &mut Output, diagnostics: &[Diagnostic]) -> io::Result<()> {
    super::write(
        out,
        &Report {
            diagnostics: diagnostics.iter().map(Entry::new).collect(),
        },
    )
}

#[derive(Serialize)]
struct Report<'a> {
    diagnostics: Vec<Entry<'a>>,
}

#[derive(Serialize)]
struct Entry<'a> {
    name: &'a str,
    severity: Text<Severity>,
    message: &'a str,
    file: &'a str,
    #[serde(flatten)]
    span: Span,
    labels: Vec<Label<'a>>,
    notes: &'a [String],
    help: Option<&'a str>,
    fix: Vec<Edit<'a>>,
}

#[derive(Serialize)]
struct Label<'a> {
    #[serde(flatten)]
    span: Span,
    message: &'a str,
}

#[derive(Serialize)]
struct Edit<'a> {
    #[serde(flatten)]
    span: Span,
    replacement: &'a str,
}

#[derive(Serialize)]
struct Span {
    line: Option<usize>,
    column: Option<usize>,
    end_line: Option<usize>,
    end_column: Option<usize>,
}

impl<'a> Entry<'a> {
    fn new(diagnostic: &'a Diagnostic) -> Self {
        Self {
            name: diagnostic.name(),
            severity: Text(diagnostic.severity()),
            message: diagnostic.message(),
            file: diagnostic.file(),
            span: Span::new(diagnostic.position(), diagnostic.end()),
            labels: Vec::from_iter(diagnostic.labels().iter().map(|label| Label {
                span: Span::new(Some(label.start()), Some(label.end())),
                message: label.message(),
            })),
            notes: diagnostic.notes(),
            help: Some(diagnostic.help()).filter(|help| !help.is_empty()),
            fix: Vec::from_iter(diagnostic.fix().iter().map(|edit| Edit {
                span: Span::new(Some(edit.start()), Some(edit.end())),
                replacement: edit.replacement(),
            })),
        }
    }
}

impl Span {
    fn new(start: Option<Position>, end: Option<Position>) -> Self {
        let (line, column) = start.map(|start| (start.line, start.column)).unzip();
        let (end_line, end_column) = end.map(|end| (end.line, end.column)).unzip();
        Self {
            line,
            column,
            end_line,
            end_column,
        }
    }
}
