//! The graphs in a Rust file.

use super::node::{Node, Rule};
use super::statements::unclosed_delimiter;
use crate::report::{Check, Diagnostic};
use crate::span::Span;

/// pest keeps a match for each bracket and string of the file in memory.
const MOST_OPENERS: usize = 4_000_000;

/// What is between the delimiters of each `job_graph!`. There is at least one.
pub(crate) fn invocations(text: &str) -> Result<Vec<Span>, Diagnostic> {
    let mut openers = text.bytes().filter(|byte| b"([{\"".contains(byte));
    if openers.nth(MOST_OPENERS).is_some() {
        let message =
            format!("the file has more than the limit of {MOST_OPENERS} brackets and quotes");
        let error = Diagnostic::new(Check::LimitExceeded, message);
        return Err(error.advise("move the graph into a file of its own"));
    }
    let file = Node::parse(Rule::rust_file, text, Span::new(0, text.len()));
    if let Some(error) = unclosed_delimiter(&file) {
        return Err(error);
    }
    let inside = |group: Node| Span::new(group.span().start + 1, group.span().end - 1);
    let graphs: Vec<_> = file
        .children()
        .filter(|child| child.rule() == Rule::invocation)
        .filter_map(|invocation| invocation.children().next().map(inside))
        .collect();
    if graphs.is_empty() {
        let help = if text.contains("include_job_graph") {
            "name the `.jg` file that `include_job_graph!` reads"
        } else {
            "name the file that has the invocation; one in a comment does not count"
        };
        return Err(Diagnostic::new(Check::NoGraph, "the file has no `job_graph!`").advise(help));
    }
    Ok(graphs)
}
