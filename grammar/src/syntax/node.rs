//! pest's matches, with spans in the whole text.

use super::generated::Grammar;
use crate::span::Span;
use pest::Parser;
use pest::iterators::{Pair, Pairs};

pub(super) use super::generated::Rule;

/// A match of one rule.
#[derive(Clone)]
pub(super) struct Node<'a> {
    pair: Pair<'a, Rule>,
    /// Where the text that pest was given starts.
    offset: usize,
}

/// The children of a node, which are taken in order.
pub(super) struct Children<'a> {
    pairs: Pairs<'a, Rule>,
    offset: usize,
}

impl<'a> Node<'a> {
    /// Matches a rule that cannot fail against the start of `text[span]`.
    pub fn parse(rule: Rule, text: &'a str, span: Span) -> Self {
        let pair = Grammar::parse(rule, &text[span])
            .ok()
            .and_then(|mut pairs| pairs.next());
        Self {
            pair: pair.expect("the grammar matches every input"),
            offset: span.start,
        }
    }

    pub fn rule(&self) -> Rule {
        self.pair.as_rule()
    }

    pub fn text(&self) -> &'a str {
        self.pair.as_str()
    }

    /// All that the rule consumed. That may end in white space and comments.
    pub fn full_span(&self) -> Span {
        let span = self.pair.as_span();
        Span::new(self.offset + span.start(), self.offset + span.end())
    }

    /// From the node's first token to its last.
    pub fn span(&self) -> Span {
        use Rule::{
            arguments, arrow, body, content, declaration, edges, names, rename, setting, settings,
        };
        let full_span = self.full_span();
        if !matches!(
            self.rule(),
            content
                | edges
                | declaration
                | body
                | arrow
                | settings
                | setting
                | arguments
                | names
                | rename
        ) {
            return full_span;
        }
        // An unclosed, empty bracket has no child node, but still belongs to the span.
        let opener = usize::from(matches!(self.rule(), settings | arguments));
        let first = Span::new(full_span.start, full_span.start + opener);
        let mut spans = self.children().rev().map(|child| child.span());
        full_span.to(spans.find(|span| span.start < span.end).unwrap_or(first))
    }

    pub fn children(&self) -> Children<'a> {
        Children {
            pairs: self.pair.clone().into_inner(),
            offset: self.offset,
        }
    }

    /// Everything below the node, parents first.
    pub fn descendants(&self) -> impl Iterator<Item = Self> + use<'a> {
        let offset = self.offset;
        let pairs = self.pair.clone().into_inner().flatten();
        pairs.map(move |pair| Self { pair, offset })
    }
}

impl<'a> Children<'a> {
    /// Takes the next child if it matched `rule`.
    pub fn eat(&mut self, rule: Rule) -> Option<Node<'a>> {
        (self.pairs.peek()?.as_rule() == rule).then(|| self.next())?
    }

    fn node(&self, pair: Pair<'a, Rule>) -> Node<'a> {
        Node {
            pair,
            offset: self.offset,
        }
    }
}

impl<'a> Iterator for Children<'a> {
    type Item = Node<'a>;

    fn next(&mut self) -> Option<Node<'a>> {
        self.pairs.next().map(|pair| self.node(pair))
    }
}

impl DoubleEndedIterator for Children<'_> {
    fn next_back(&mut self) -> Option<Self::Item> {
        self.pairs.next_back().map(|pair| self.node(pair))
    }
}
