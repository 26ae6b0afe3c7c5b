//! Chains of edges.

use super::node::{Node, Rule};
use super::statements::{Outcome, Statement};
use super::{Arrow, List, Reader, Vocabulary};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::quoted;

impl<'a> Reader<'a> {
    pub(super) fn edges(&mut self, node: &Node<'a>, statement: &Statement) -> Outcome {
        let mut parts = node.children();
        let first = self.side(&mut parts);
        let is_cut_short = statement
            .stray
            .is_some_and(|stray| &self.text[stray] != ",");
        let mut links = Vec::new();
        let mut outcome = Outcome::Expects("`->` or `;`");
        while let Some(arrow) = parts.eat(Rule::arrow) {
            let (list, side) = (self.arrow(&arrow), self.side(&mut parts));
            let Some(mut list) = list else {
                outcome = Outcome::Reported;
                break;
            };
            if side.names.is_empty() {
                let next = parts.next().map(|next| next.span()).or(statement.stray);
                self.missing_target(arrow.span(), next);
                outcome = Outcome::Reported;
                break;
            }
            list.has_errors |= is_cut_short;
            links.push((arrow.span(), list, side));
        }
        if links.is_empty() {
            if let Outcome::Expects(_) = outcome {
                self.missing_arrow(node.span(), statement.stray);
            }
            return Outcome::Reported;
        }
        let mut sources = self.distinct(first.names);
        let mut links = links.into_iter().peekable();
        while let Some((span, list, side)) = links.next() {
            let (targets, next) = match links.peek() {
                Some(_) => self.between_arrows(side),
                None => (self.distinct(side.names), Vec::new()),
            };
            self.add_arrow(Arrow {
                statement: statement.span,
                sources: std::mem::replace(&mut sources, next),
                span,
                targets,
                list,
            });
        }
        outcome
    }

    /// The settings of an arrow, unless it is too broken to make an edge.
    fn arrow(&mut self, arrow: &Node<'a>) -> Option<List<'a>> {
        let mut parts = arrow.children();
        let before = parts.eat(Rule::shaft).or_else(|| parts.eat(Rule::head));
        let list = self.list(Vocabulary::EdgeSettings, parts.eat(Rule::settings));
        let after = parts.next();
        let Some(brackets) = list.span else {
            return self
                .expect_part(before.as_ref(), arrow.span(), "->")
                .then_some(list);
        };
        if !self.text[brackets].ends_with(']') {
            return None;
        }
        let is = |part: &Option<Node>, text| part.as_ref().is_some_and(|node| node.text() == text);
        let points_forward = match (is(&before, "-"), is(&after, "->")) {
            (true, _) => self.expect_part(after.as_ref(), brackets.after(), "->"),
            (false, true) => self.expect_part(before.as_ref(), brackets.before(), "-"),
            (false, false) => {
                let whole = arrow.span();
                let error = Diagnostic::new(
                    Check::InvalidArrow,
                    "expected `-[` and `]->` around an edge's settings",
                )
                .label(whole, "not an arrow")
                .advise("write `-[settings]->`")
                .edit(whole, format!("-{}->", &self.text[brackets]));
                let backward = [before, after].into_iter().flatten().find(points_backward);
                self.diagnostics
                    .push(backward.as_ref().map_or(error, backward_arrow));
                backward.is_none()
            }
        };
        points_forward.then_some(list)
    }

    /// Checks the `-` or `->` of an arrow. If it is missing, the fix inserts it at `gap`. Returns
    /// `false` if the arrow points backward.
    fn expect_part(&mut self, part: Option<&Node>, gap: Span, expected: &str) -> bool {
        let (span, message) = match part {
            Some(part) if part.text() == expected => return true,
            Some(part) if points_backward(part) => {
                self.diagnostics.push(backward_arrow(part));
                return false;
            }
            Some(part) => (
                part.span(),
                format!("expected `{expected}`, found {}", quoted(part.text())),
            ),
            None if expected == "-" => (gap, "expected `-` before `[`".to_owned()),
            None => (gap, "expected `->` after `]`".to_owned()),
        };
        let error = Diagnostic::new(Check::InvalidArrow, message)
            .label(span, format!("expected `{expected}`"))
            .advise("an edge is `A -> B`, or `A -[settings]-> B`");
        self.diagnostics.push(error.edit(span, expected));
        true
    }

    fn missing_arrow(&mut self, list: Span, found: Option<Span>) {
        let error = match found {
            Some(found) => self.unexpected(Check::UnexpectedToken, "`->`", found),
            None => Diagnostic::new(Check::InvalidArrow, "expected `->` after these vertices")
                .label(list, "connected to nothing"),
        };
        self.diagnostics.push(error.advise(
            "connect them as in `A, B -> C;`, or declare each as in `vertex A; vertex B;`",
        ));
    }

    fn missing_target(&mut self, arrow: Span, found: Option<Span>) {
        let expected = "a vertex after the arrow";
        let error = match found {
            Some(found) => self.unexpected(Check::MissingName, expected, found),
            None => Diagnostic::new(Check::MissingName, format!("expected {expected}"))
                .label(arrow, "leads nowhere"),
        };
        self.diagnostics
            .push(error.advise("an arrow leads to a vertex, as in `A -> B`"));
    }
}

fn points_backward(part: &Node) -> bool {
    part.text().starts_with('<')
}

fn backward_arrow(part: &Node) -> Diagnostic {
    Diagnostic::new(
        Check::InvalidArrow,
        format!("expected `->`, found {}", quoted(part.text())),
    )
    .label(part.span(), "points backward")
    .advise("records flow from left to right: write `A -> B`, not `B <- A`")
}
