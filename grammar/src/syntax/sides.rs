//! The lists of vertices on the sides of an arrow.

use super::node::{Children, Rule};
use super::{Name, Reader, Vocabulary};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::quoted;
use std::collections::HashSet;

pub(super) struct Side<'a> {
    pub names: Vec<Name<'a>>,
    last_comma: Option<Span>,
}

impl<'a> Reader<'a> {
    pub(super) fn side(&mut self, parts: &mut Children<'a>) -> Side<'a> {
        let (mut names, mut last_comma) = (Vec::with_capacity(1), None);
        while let Some(name) = parts.eat(Rule::name).as_ref().map(Name::new) {
            self.mention(Vocabulary::Vertices, name);
            names.push(name);
            match parts.eat(Rule::separator) {
                Some(comma) => last_comma = Some(comma.span()),
                None => break,
            }
        }
        Side { names, last_comma }
    }

    /// The targets of the arrow before `side`, and the sources of the arrow after it.
    ///
    /// Between two arrows, a comma stands for `;`: people read `A -> B, C -> D` as two edges, and
    /// as a list it would make four.
    pub(super) fn between_arrows(&mut self, mut side: Side<'a>) -> (Vec<Name<'a>>, Vec<Name<'a>>) {
        let Some(comma) = side.last_comma else {
            return (side.names.clone(), side.names);
        };
        let error = self
            .comma_for_semicolon(comma)
            .note("a list may start or end a chain, as in `A -> B, C; B, C -> D;`");
        self.diagnostics.push(error);
        let sources = side.names.split_off(side.names.len() - 1);
        (self.distinct(side.names), sources)
    }

    /// Reports and drops each name that the list has already.
    pub(super) fn distinct(&mut self, mut names: Vec<Name<'a>>) -> Vec<Name<'a>> {
        if names.len() < 2 {
            return names;
        }
        let (mut seen, mut previous) = (HashSet::new(), names[0].span);
        names.retain(|name| {
            let is_new = seen.insert(name.text);
            if !is_new && !self.diagnostics.is_full() {
                let message = format!("vertex {} is listed twice", quoted(name.text));
                let error = Diagnostic::new(Check::DuplicateVertex, message)
                    .label(name.span, "listed again here")
                    .advise("remove it; a second edge between two vertices needs its own arrow");
                self.diagnostics
                    .push(error.edit(previous.after().to(name.span), ""));
            }
            previous = name.span;
            is_new
        });
        names
    }
}
