//! What all statements share: doc comments before them, and how they end.

use super::Reader;
use super::node::{Node, Rule};
use super::words::first_token;
use crate::report::{Check, Diagnostic};
use crate::span::Span;

/// What surrounds the edges or the declaration of a statement.
pub(super) struct Statement {
    pub span: Span,
    pub label: Option<String>,
    /// Text before the `;` that fits nowhere.
    pub stray: Option<Span>,
}

/// How far a statement was understood.
pub(super) enum Outcome {
    /// It is valid so far, and this is what should come next.
    Expects(&'static str),
    /// It has an error, which has been reported.
    Reported,
}

impl<'a> Reader<'a> {
    pub(super) fn statement(&mut self, node: Node<'a>) {
        let mut children = node.children();
        let Some(content) = children.next_back() else {
            return;
        };
        let is_last = content.full_span().end == self.end;
        if is_last && let Some(error) = unclosed_delimiter(&content) {
            self.diagnostics.push(error);
            self.tree.skipped.push(content.full_span());
            return;
        }
        let mut parts = content.children();
        let Some(main) = parts.next() else { return };
        let statement = Statement {
            span: content.span(),
            label: label(children),
            stray: parts.eat(Rule::stray).map(|stray| stray.span()),
        };
        let stray = statement.stray;
        let outcome = match main.rule() {
            Rule::edges => self.edges(&main, &statement),
            _ => self.declaration(&main, statement),
        };
        match (outcome, stray) {
            (Outcome::Reported, _) => self.tree.skipped.push(content.span()),
            (Outcome::Expects(expected), Some(stray)) => self.stray(&main, expected, stray),
            (Outcome::Expects(_), None) if is_last || parts.eat(Rule::semicolon).is_some() => {}
            (Outcome::Expects(_), None) => self.missing_semicolon(&main),
        }
    }

    fn missing_semicolon(&mut self, main: &Node) {
        let end = main.span().after();
        let error = Diagnostic::new(Check::MissingSemicolon, "expected `;` after this statement")
            .label(end, "expected `;`")
            .advise("add `;`");
        self.diagnostics.push(error.edit(end, ";"));
    }

    pub(super) fn comma_for_semicolon(&self, comma: Span) -> Diagnostic {
        self.unexpected(Check::MissingSemicolon, "`;`", comma)
            .rewrite(comma, ";")
    }

    fn stray(&mut self, main: &Node, expected: &str, stray: Span) {
        let text = &self.text[stray];
        if text == "," {
            return self.diagnostics.push(self.comma_for_semicolon(stray));
        }
        let is_edge = main.rule() == Rule::edges;
        let help = match &self.text[first_token(self.text, stray)] {
            "[" if is_edge => "settings go inside the arrow, as in `A -[blocking]-> B`",
            "," if is_edge || text.contains("->") => {
                "a comma stands between two vertices, as in `A, B -> C, D;`"
            }
            "," => "declare one vertex in each statement, as in `vertex A; vertex B;`",
            "(" | "{" if !is_edge => {
                "settings go in square brackets, as in `vertex A [parallelism = 4];`"
            }
            "-" if text.contains("->") && !is_edge => {
                "declare the vertex with `vertex A;`, then connect it with `A -> B;`"
            }
            "-" | "." => "a name is a Rust identifier, such as `word_count`",
            "#" => "comments start with `//`, and attributes are not part of the language",
            "$" => "a graph that `macro_rules!` puts together can be checked only by the compiler",
            token if token.trim().is_empty() || !token.is_ascii() => {
                "remove it, or type it again in ASCII"
            }
            _ => "a statement is `vertex NAME [settings];`, `job NAME [settings];` or `A -> B;`",
        };
        let error = self.unexpected(Check::UnexpectedToken, expected, stray);
        self.diagnostics.push(error.advise(help));
        self.tree.skipped.push(main.span().to(stray));
    }
}

/// The unclosed bracket, string or comment that made `node` reach the end of the text, if any.
pub(super) fn unclosed_delimiter(node: &Node) -> Option<Diagnostic> {
    let start = |node: &Node, length| Span::new(node.span().start, node.span().start + length);
    let unclosed = |span, what: &str, help: &str| {
        let error = Diagnostic::new(
            Check::UnclosedDelimiter,
            format!("this {what} is never closed"),
        );
        error.label(span, "opened here").advise(help)
    };
    let mut innermost = None;
    for node in node.descendants() {
        let ends_in = |rule| {
            node.children()
                .next_back()
                .is_some_and(|last| last.rule() == rule)
        };
        match node.rule() {
            Rule::group if ends_in(Rule::unclosed) => {
                let closer = match &node.text()[..1] {
                    "(" => ")",
                    "[" => "]",
                    _ => "}",
                };
                innermost = Some((
                    node.children().any(|child| child.rule() == Rule::too_deep),
                    start(&node, 1),
                    closer,
                ));
            }
            Rule::string if ends_in(Rule::unclosed) => {
                return Some(unclosed(start(&node, 1), "string", "close it with `\"`"));
            }
            Rule::unclosed_comment => {
                let help = "close it with `*/`; comments nest, up to 128 deep";
                return Some(unclosed(start(&node, 2), "comment", help));
            }
            _ => {}
        }
    }
    Some(match innermost? {
        (true, span, _) => Diagnostic::new(
            Check::LimitExceeded,
            "brackets nest deeper than the limit of 128",
        )
        .label(span, "too deep")
        .advise("move the code into a function"),
        (false, span, closer) => unclosed(span, "bracket", &format!("close it with `{closer}`")),
    })
}

/// The text of doc comments, without their markers.
fn label<'a>(comments: impl Iterator<Item = Node<'a>>) -> Option<String> {
    let mut lines = Vec::new();
    for comment in comments {
        let text = comment.text();
        match text.strip_prefix("///") {
            Some(line) => lines.push(line.strip_prefix(' ').unwrap_or(line).trim_end()),
            None => {
                let block = text["/**".len()..text.len() - "*/".len()].trim();
                lines.extend(
                    block
                        .lines()
                        .map(|line| line.trim().trim_start_matches('*').trim_start()),
                );
            }
        }
    }
    (!lines.is_empty()).then(|| lines.join("\n"))
}
