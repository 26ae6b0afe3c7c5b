//! The little that can be told about a body without parsing Rust: the variables that it names, and
//! its chain of method calls.

use super::Name;
use super::node::{Node, Rule};
use crate::span::Span;

/// A longer body counts as empty, since pest keeps a match for each token in memory.
const MOST_BYTES: usize = 64 << 10;

/// The tokens of a body, with those in brackets.
#[derive(Default)]
pub(crate) struct Code<'a>(Vec<Token<'a>>);

#[derive(Clone, Copy)]
pub(crate) struct Token<'a> {
    /// Without the `r#` of a name.
    pub text: &'a str,
    pub span: Span,
    is_name: bool,
    /// For an opening bracket, the number of tokens up to the closing one.
    inside: Option<usize>,
}

/// `head.first(..).second(..)`, where the head is a variable or the call of a function.
pub(crate) struct Chain<'c, 'a> {
    /// The variable, or the last segment of the function's path.
    pub head: Name<'a>,
    /// The arguments of the function.
    pub head_arguments: Option<&'c [Token<'a>]>,
    pub calls: Vec<Call<'c, 'a>>,
    pub rest: Rest<'a>,
}

pub(crate) struct Call<'c, 'a> {
    pub dot: Span,
    pub method: Name<'a>,
    pub arguments: &'c [Token<'a>],
}

/// What follows the last call of a chain.
#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Rest<'a> {
    Nothing,
    /// A dot, and then this word or none.
    Field(&'a str),
    Other,
}

impl<'a> Code<'a> {
    pub fn new(text: &'a str, span: Span) -> Self {
        if span.range().len() > MOST_BYTES {
            return Self::default();
        }
        let (mut tokens, mut open) = (Vec::<Token>::new(), Vec::new());
        for node in Node::parse(Rule::code, text, span).children() {
            let Name { text, span } = Name::new(&node);
            match text {
                "(" | "[" | "{" => open.push(tokens.len()),
                ")" | "]" | "}" => {
                    if let Some(opener) = open.pop() {
                        tokens[opener].inside = Some(tokens.len() - opener - 1);
                    }
                }
                _ => {}
            }
            tokens.push(Token {
                text,
                span,
                is_name: node.rule() == Rule::name,
                inside: None,
            });
        }
        Self(tokens)
    }

    pub fn chain(&self) -> Option<Chain<'_, 'a>> {
        Chain::new(&self.0)
    }

    /// The variable that the code starts with, as in `words.map(..)`.
    pub fn receiver(&self) -> Option<Name<'a>> {
        match &self.0[..] {
            [first, dot, ..] if dot.text == "." => first.name(),
            _ => None,
        }
    }

    /// The names that stand where a variable would. No closure can hold a stream, so those are skipped.
    pub fn variables(&self) -> Vec<Name<'a>> {
        let text = |index: usize| self.0.get(index).map_or("", |token| token.text);
        let (mut names, mut index) = (Vec::new(), 0);
        while let Some(token) = self.0.get(index) {
            let before = |distance| index.checked_sub(distance).map_or("", text);
            if token.text == "|" && matches!(before(1), "" | "(" | "," | "=" | "move") {
                while !matches!(text(index), "" | ")" | "]" | "}" | ";") {
                    index += self.0[index].length();
                }
                continue;
            }
            let is_member = before(1) == "." || (before(2), before(1)) == (":", ":");
            if !is_member && !matches!(text(index + 1), "(" | ":" | "!") {
                names.extend(token.name());
            }
            index += 1;
        }
        names
    }
}

impl<'a> Token<'a> {
    pub fn name(&self) -> Option<Name<'a>> {
        let Self { text, span, .. } = *self;
        self.is_name.then_some(Name { text, span })
    }

    /// The number of tokens from this one to the next at its level.
    fn length(&self) -> usize {
        self.inside.map_or(1, |inside| inside + 2)
    }
}

impl<'c, 'a> Chain<'c, 'a> {
    pub fn new(mut tokens: &'c [Token<'a>]) -> Option<Self> {
        while let [_, colon, _, segment, ..] = tokens
            && colon.text == ":"
            && segment.is_name
        {
            tokens = &tokens[3..];
        }
        let head = tokens.first()?.name()?;
        let (head_arguments, mut tokens) = match parentheses(&tokens[1..]) {
            Some((arguments, after)) => (Some(arguments), after),
            None => (None, &tokens[1..]),
        };
        let mut calls = Vec::new();
        while let [dot, method, after @ ..] = tokens
            && let (".", Some(method)) = (dot.text, method.name())
            && let Some((arguments, after)) = parentheses(after)
        {
            calls.push(Call {
                dot: dot.span,
                method,
                arguments,
            });
            tokens = after;
        }
        let rest = match tokens {
            [] => Rest::Nothing,
            [dot] if dot.text == "." => Rest::Field(""),
            [dot, field] if dot.text == "." => Rest::Field(field.text),
            _ => Rest::Other,
        };
        Some(Self {
            head,
            head_arguments,
            calls,
            rest,
        })
    }

    /// The head, if it is a variable.
    pub fn variable(&self) -> Option<Name<'a>> {
        self.head_arguments.is_none().then_some(self.head)
    }
}

/// Splits tokens at the commas that are outside brackets.
pub(crate) fn arguments<'c, 'a>(
    mut tokens: &'c [Token<'a>],
) -> impl Iterator<Item = &'c [Token<'a>]> {
    std::iter::from_fn(move || {
        let mut end = 0;
        while tokens.get(end).is_some_and(|token| token.text != ",") {
            end += tokens[end].length();
        }
        let argument = tokens.get(..end).filter(|_| !tokens.is_empty())?;
        tokens = tokens.get(end + 1..).unwrap_or_default();
        Some(argument)
    })
}

/// What is inside the brackets, if `tokens` are one group that starts with `opener`.
pub(crate) fn enclosed<'c, 'a>(tokens: &'c [Token<'a>], opener: &str) -> Option<&'c [Token<'a>]> {
    let [first, inside @ .., _] = tokens else {
        return None;
    };
    (first.text == opener && first.inside == Some(inside.len())).then_some(inside)
}

/// What is inside and after the `(..)` or `::<..>(..)` that `tokens` start with.
fn parentheses<'c, 'a>(tokens: &'c [Token<'a>]) -> Option<(&'c [Token<'a>], &'c [Token<'a>])> {
    let mut start = 0;
    if tokens.first()?.text == ":" {
        while tokens.get(start)?.text != "(" || tokens[start - 1].text != ">" {
            start += tokens[start].length();
        }
    }
    let inside = tokens[start].inside.filter(|_| tokens[start].text == "(")?;
    let (inside, after) = tokens[start + 1..].split_at_checked(inside)?;
    Some((inside, after.get(1..)?))
}
