//! `job` and `vertex` statements.

use super::node::{Node, Rule};
use super::statements::{Outcome, Statement};
use super::{Declaration, Name, Reader, Vocabulary};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::{nearest, quoted};

const STATEMENT: &str = "`vertex`, `job` or an edge";

impl<'a> Reader<'a> {
    pub(super) fn declaration(&mut self, node: &Node<'a>, statement: Statement) -> Outcome {
        let mut parts = node.children();
        let (first, second) = (parts.eat(Rule::name), parts.eat(Rule::name));
        let (list, body) = (parts.eat(Rule::settings), parts.eat(Rule::body));
        let Some(first) = first else {
            if list.is_none() && body.is_none() {
                return Outcome::Expects(STATEMENT);
            }
            let error = self.unexpected(Check::UnexpectedToken, STATEMENT, node.span());
            self.diagnostics
                .push(error.advise("start the statement with `vertex NAME` or `job NAME`"));
            return Outcome::Reported;
        };
        if !matches!(first.text(), "vertex" | "job") {
            // It may be the start of an edge.
            self.mention(Vocabulary::Vertices, Name::new(&first));
        }
        let expected = match (&list, &body) {
            (None, None) => "`[` or `;`",
            _ => "`;`",
        };
        let stray = statement.stray.filter(|&stray| &self.text[stray] != ",");
        let (keyword, name) = match (first.text(), second.as_ref().map(Name::new)) {
            (keyword @ ("vertex" | "job"), Some(name)) => (keyword, Some(name)),
            (keyword @ ("vertex" | "job"), None) => {
                let found = stray.filter(|_| list.is_none() && body.is_none());
                self.missing_name(keyword, first.span(), found);
                if keyword == "vertex" || found.is_some() {
                    return Outcome::Reported;
                }
                (keyword, None)
            }
            (_, Some(name)) => match self.unknown_keyword(&first, name, stray) {
                Some(keyword) => (keyword, Some(name)),
                None => return Outcome::Reported,
            },
            (_, None) if stray.is_some() && list.is_none() => return Outcome::Expects("`->`"),
            (_, None) => {
                self.missing_keyword(&first);
                ("vertex", Some(Name::new(&first)))
            }
        };
        let keys = match keyword {
            "vertex" => Vocabulary::VertexSettings,
            _ => Vocabulary::JobSettings,
        };
        let mut declaration = Declaration {
            statement: statement.span,
            name,
            label: statement.label,
            list: self.list(keys, list),
            body: body.as_ref().and_then(|body| self.body(body)),
            has_errors: stray.is_some(),
        };
        declaration.list.has_errors |= declaration.has_errors;
        declaration.has_errors |= body.is_some() && declaration.body.is_none();
        let is_unclosed = declaration
            .list
            .span
            .is_some_and(|list| !self.text[list].ends_with(']'));
        if keyword == "vertex" {
            self.tree.vertices.push(declaration);
        } else {
            if let Some(body) = body.filter(|_| declaration.body.is_some()) {
                let error = self.unexpected(Check::UnexpectedToken, "`;`", body.span());
                self.diagnostics
                    .push(error.advise("only a vertex has a body"));
            }
            self.tree.jobs.push(declaration);
        }
        if is_unclosed {
            Outcome::Reported
        } else {
            Outcome::Expects(expected)
        }
    }

    fn body(&mut self, node: &Node) -> Option<Span> {
        let mut parts = node.children();
        let equals = parts.eat(Rule::equals)?;
        let Some(code) = parts.eat(Rule::body_code) else {
            let error = Diagnostic::new(
                Check::MissingBody,
                format!("expected a body after `{}`", equals.text()),
            )
            .label(equals.span(), "nothing follows")
            .advise("write the operators of the vertex, as in `= words.map(..)`");
            self.diagnostics.push(error);
            return None;
        };
        self.check_equals(&equals);
        Some(code.span())
    }

    fn missing_name(&mut self, keyword: &str, span: Span, found: Option<Span>) {
        let expected = format!("a name after `{keyword}`");
        let error = match found {
            Some(found) => self
                .unexpected(Check::MissingName, &expected, found)
                .advise("a name is a Rust identifier, such as `word_count`"),
            None => Diagnostic::new(Check::MissingName, format!("expected {expected}"))
                .label(span, "has no name")
                .advise(format!("name it, as in `{keyword} word_count`"))
                .edit(span.after(), " word_count"),
        };
        self.diagnostics.push(error);
    }

    fn missing_keyword(&mut self, name: &Node) {
        let message = format!("expected `vertex` before {}", quoted(name.text()));
        let error = Diagnostic::new(Check::MissingKeyword, message)
            .label(name.span(), "neither declared nor connected here")
            .advise("start the statement with `vertex`");
        self.diagnostics
            .push(error.edit(name.span().before(), "vertex "));
    }

    /// Reports `WORD NAME` where `WORD` is not a keyword. Returns the likely keyword.
    fn unknown_keyword(
        &mut self,
        word: &Node,
        name: Name,
        stray: Option<Span>,
    ) -> Option<&'static str> {
        let span = word.span();
        let meant = match word.text() {
            "let" | "node" | "operator" | "task" => Some("vertex"),
            "graph" | "pipeline" => Some("job"),
            word => nearest(word, ["vertex", "job"]),
        };
        let error = self.unexpected(Check::MissingKeyword, STATEMENT, span);
        self.diagnostics.push(match (meant, stray) {
            (Some(keyword), _) => error.suggest(span, keyword),
            (None, Some(stray)) if self.text[stray].starts_with('-') => {
                error.advise("an edge needs no keyword, and its names are one word each")
            }
            (None, _) => error.advise(format!(
                "write `vertex {name}` to declare a vertex, or `{} -> {name}` for an edge",
                word.text(),
                name = &self.text[name.span],
            )),
        });
        meant
    }
}
