//! Names, keywords, and errors about unexpected tokens.

use super::node::Node;
use super::{Name, Reader};
use crate::report::{Check, Diagnostic};
use crate::span::Span;
use crate::spelling::quoted;

/// The words that Rust 2024 takes as an identifier only after `r#`.
const KEYWORDS: &[&str] = &[
    "abstract", "as", "async", "await", "become", "box", "break", "const", "continue", "do", "dyn",
    "else", "enum", "extern", "false", "final", "fn", "for", "gen", "if", "impl", "in", "let",
    "loop", "macro", "match", "mod", "move", "mut", "override", "priv", "pub", "ref", "return",
    "static", "struct", "trait", "true", "try", "type", "typeof", "unsafe", "unsized", "use",
    "virtual", "where", "while", "yield",
];

const NEVER_NAMES: [&str; 5] = ["_", "self", "Self", "super", "crate"];

/// A name as source text must spell it.
pub(crate) fn spelled(name: &str) -> String {
    let prefix = if is_keyword(name) { "r#" } else { "" };
    format!("{prefix}{name}")
}

/// The words of some text that was not parsed, also those in its strings and comments.
pub(crate) fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|character| !is_in_word(character))
        .filter(|word| !word.is_empty())
}

/// The word, string or character that `text[span]` starts with.
pub(crate) fn first_token(text: &str, span: Span) -> Span {
    let text = &text[span];
    let length = match text.chars().next() {
        Some('"') => text[1..].find('"').map_or(1, |length| length + 2),
        Some(first) if is_in_word(first) => words(text).next().map_or(0, str::len),
        first => first.map_or(0, char::len_utf8),
    };
    Span::new(span.start, span.start + length)
}

fn is_keyword(word: &str) -> bool {
    KEYWORDS.binary_search(&word).is_ok()
}

fn is_in_word(character: char) -> bool {
    character == '_'
        || character.is_alphanumeric()
        || (!character.is_ascii() && pest::unicode::XID_CONTINUE(character))
}

impl<'a> Name<'a> {
    pub(super) fn new(node: &Node<'a>) -> Self {
        let text = node.text();
        Self {
            text: text.strip_prefix("r#").unwrap_or(text),
            span: node.span(),
        }
    }

    /// How Rust code spells it, unless not even `r#` makes it an identifier.
    pub fn in_rust(self) -> Option<String> {
        (!NEVER_NAMES.contains(&self.text)).then(|| spelled(self.text))
    }

    /// An error if this name is a Rust keyword.
    pub(crate) fn keyword_error(self) -> Option<Diagnostic> {
        let text = self.text;
        let is_raw = self.span.range().len() > text.len();
        let replacement = match text {
            _ if !is_raw && is_keyword(text) => spelled(text),
            _ if NEVER_NAMES.contains(&text) => format!("{text}_"),
            _ => return None,
        };
        let error = Diagnostic::new(
            Check::KeywordAsName,
            format!("expected a name, found the Rust keyword `{text}`"),
        )
        .label(self.span, "a Rust keyword")
        .advise(format!("write `{replacement}`, or choose another name"));
        Some(error.edit(self.span, replacement))
    }
}

impl Reader<'_> {
    /// An error at the first token of `found`.
    pub(super) fn unexpected(&self, check: Check, expected: &str, found: Span) -> Diagnostic {
        let token = first_token(self.text, found);
        let description = match self.text[token].chars().next() {
            Some(first) if !first.is_ascii_graphic() && !is_in_word(first) => {
                format!("the character U+{:04X}", u32::from(first))
            }
            _ => quoted(&self.text[token]),
        };
        Diagnostic::new(check, format!("expected {expected}, found {description}"))
            .label(token, format!("expected {expected}"))
    }

    /// An error about a `:` or the like, which is then read as `=`.
    pub(super) fn check_equals(&mut self, equals: &Node) {
        let (span, found) = (equals.span(), equals.text());
        if found != "=" {
            let spaced = self.text[..span.start].ends_with(' ');
            let error = Diagnostic::new(
                Check::MissingEquals,
                format!("expected `=`, found `{found}`"),
            )
            .label(span, "expected `=`")
            .advise("write `=`");
            self.diagnostics
                .push(error.edit(span, if spaced { "=" } else { " =" }));
        }
    }
}
