//! The JSON of `check`, for editors.

use std::io;

use jobgraph::language::Position;
use serde::Serialize;

use crate::console::Output;
use crate::diagnostic::{Diagnostic, Level};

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
    severity: Level,
    message: &'a str,
    file: Option<&'a str>,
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
        let severity = diagnostic.level();
        match diagnostic {
            Diagnostic::Source(source) => Self {
                name: source.name(),
                severity,
                message: source.message(),
                file: Some(source.file()),
                span: Span::new(source.position(), source.end()),
                labels: Vec::from_iter(source.labels().iter().map(|label| Label {
                    span: Span::new(Some(label.start()), Some(label.end())),
                    message: label.message(),
                })),
                notes: source.notes(),
                help: Some(source.help()),
                fix: Vec::from_iter(source.fix().iter().map(|edit| Edit {
                    span: Span::new(Some(edit.start()), Some(edit.end())),
                    replacement: edit.replacement(),
                })),
            },
            Diagnostic::Plain(message) => {
                let (line, column) = message.position.unzip();
                Self {
                    name: message.name,
                    severity,
                    message: &message.text,
                    file: message.file.as_deref(),
                    span: Span {
                        line,
                        column,
                        end_line: line,
                        end_column: column,
                    },
                    labels: Vec::new(),
                    notes: &message.notes,
                    help: message.help.as_deref(),
                    fix: Vec::new(),
                }
            }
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
