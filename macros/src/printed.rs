//! Prints tokens as text for the grammar, and maps spans of that text back to tokens.

use crate::fragments::{is_fragment, must_stay_whole};
use jobgraph_grammar::lower::{Name, Span as TextSpan};
use proc_macro2::{Delimiter, Group, Ident, Spacing, Span, TokenStream, TokenTree};
use std::collections::HashMap;
use syn::parse::{ParseStream, Parser};

/// Groups nested deeper than this can only be Rust, and rarely name a stream. The language needs two.
const LANGUAGE_DEPTH: usize = 4;

/// The text of a macro's input.
///
/// A deeper group, or a fragment, is printed as a placeholder: its identifiers in braces.
#[derive(Default)]
pub struct Printed {
    text: String,
    /// Each token with its text, in order. A group comes before what it holds.
    trees: Vec<(TextSpan, TokenTree)>,
    /// The same, flattened: a group appears as its two delimiters.
    leaves: Vec<(TextSpan, Span)>,
    /// The outermost fragments of `macro_rules!` as rustc gave them, by where their text starts.
    fragments: HashMap<usize, TokenStream>,
}

impl Printed {
    pub fn new(tokens: TokenStream) -> Self {
        let mut printed = Self::default();
        printed.print_all(tokens, 0);
        printed
    }

    /// Takes a stream for each outermost [fragment](crate::fragments), in order.
    pub fn with_fragments(mut self, streams: Vec<TokenStream>) -> Self {
        let outermost = self.outermost(self.span());
        let starts = outermost.filter(|(_, tree)| is_fragment(tree));
        self.fragments = starts.map(|(text, _)| text.start).zip(streams).collect();
        self
    }

    pub fn text(&self) -> &str {
        &self.text
    }

    pub fn span(&self) -> TextSpan {
        TextSpan::new(0, self.text.len())
    }

    /// The user's own tokens that were printed at `span`.
    pub fn tokens(&self, span: TextSpan) -> TokenStream {
        let (texts, trees): (Vec<_>, Vec<_>) = self.outermost(span).unzip();
        let mut tokens = TokenStream::new();
        for (index, &tree) in trees.iter().enumerate() {
            if !must_stay_whole(&trees, index) {
                tokens.extend([tree.clone()]);
            } else if let Some(fragment) = self.fragments.get(&texts[index].start) {
                tokens.extend([fragment.clone()]);
            } else if let Some(all) = self.group_filled_by(span) {
                return all.stream();
            } else {
                tokens.extend([tree.clone()]);
            }
        }
        tokens
    }

    /// The group that holds just the tokens at `span`, as `hash(..)` holds its function.
    fn group_filled_by(&self, span: TextSpan) -> Option<&Group> {
        let first = self
            .trees
            .partition_point(|(printed, _)| printed.start < span.start);
        match self.trees[..first].last()? {
            (printed, TokenTree::Group(group)) if printed.end > span.end => {
                let rest = TextSpan::new(span.end, printed.end);
                self.outermost(rest).next().is_none().then_some(group)
            }
            _ => None,
        }
    }

    fn outermost(&self, span: TextSpan) -> impl Iterator<Item = (TextSpan, &TokenTree)> {
        let first = self
            .trees
            .partition_point(|(printed, _)| printed.start < span.start);
        let within = self.trees[first..]
            .iter()
            .take_while(move |(printed, _)| printed.start < span.end);
        let mut end = span.start;
        let outermost = within.filter(move |(printed, _)| {
            let is_outermost = printed.start >= end;
            end = end.max(printed.end);
            is_outermost
        });
        outermost.map(|(printed, tree)| (*printed, tree))
    }

    /// The user's token for a name, with `r#` if it needs that. Some keywords cannot have it.
    pub fn name(&self, name: Name) -> Option<Ident> {
        let index = (self.trees).partition_point(|(printed, _)| printed.start < name.span.start);
        let (printed, TokenTree::Ident(ident)) = self.trees.get(index)? else {
            return None;
        };
        let spelling = name.in_rust().filter(|_| *printed == name.span)?;
        Some(match spelling.strip_prefix("r#") {
            Some(keyword) => Ident::new_raw(keyword, ident.span()),
            None if name.text == &self.text()[name.span] => ident.clone(),
            None => Ident::new(&spelling, ident.span()),
        })
    }

    /// The same for a word whose case does not matter, if it is in capitals as Flink's are.
    pub fn lower_case_name(&self, name: Name) -> Option<Ident> {
        if name.text.contains(char::is_lowercase) {
            return self.name(name);
        }
        let text = &name.text.to_ascii_lowercase();
        self.name(Name { text, ..name })
    }

    /// The identifiers that were printed as such, each with its text.
    pub fn idents(&self) -> impl Iterator<Item = (TextSpan, &Ident)> {
        self.trees.iter().filter_map(|(printed, tree)| match tree {
            TokenTree::Ident(ident) => Some((*printed, ident)),
            _ => None,
        })
    }

    /// The first token of `span`.
    pub fn first(&self, span: TextSpan) -> Span {
        self.ends(span).0
    }

    /// The token after `span`, or its last one if the input ends there.
    pub fn next(&self, span: TextSpan) -> Span {
        let after = self
            .leaves
            .partition_point(|(printed, _)| printed.start < span.end);
        self.leaves
            .get(after)
            .map_or(self.ends(span).1, |&(_, next)| next)
    }

    /// The first and the last token of `span`. For an empty span, both are a token boundary.
    pub fn ends(&self, span: TextSpan) -> (Span, Span) {
        let first = self
            .leaves
            .partition_point(|(printed, _)| printed.end <= span.start);
        let after = self
            .leaves
            .partition_point(|(printed, _)| printed.start < span.end);
        if first < after {
            return (self.leaves[first].1, self.leaves[after - 1].1);
        }
        let edge = match (self.leaves[..first].last(), self.leaves.get(first)) {
            (_, Some((printed, next))) if printed.start == span.start => {
                next.unwrap().start().into()
            }
            (Some((_, previous)), _) => previous.unwrap().end().into(),
            _ => Span::call_site(),
        };
        (edge, edge)
    }

    fn print_all(&mut self, tokens: TokenStream, depth: usize) {
        let tokens: Vec<_> = tokens.into_iter().collect();
        let mut rest = &tokens[..];
        while let [token, others @ ..] = rest {
            if let Some((comment, length)) = doc_comment(rest) {
                self.text += &comment;
                rest = &rest[length..];
            } else {
                self.print(token, depth);
                rest = others;
            }
        }
    }

    fn print(&mut self, token: &TokenTree, depth: usize) {
        let (index, start) = (self.trees.len(), self.text.len());
        self.trees
            .push((TextSpan::new(start, start), token.clone()));
        match token {
            TokenTree::Group(group) => self.print_group(group, depth),
            _ => self.print_leaf(&token.to_string(), token.span()),
        }
        self.trees[index].0.end = self.text.len();
        // A slash stays apart, so that no two tokens read as the start of a comment.
        let is_joined = matches!(token, TokenTree::Punct(punct) if punct.spacing() == Spacing::Joint && punct.as_char() != '/');
        if !is_joined {
            self.text.push(' ');
        }
    }

    fn print_group(&mut self, group: &Group, depth: usize) {
        let (open, close) = match group.delimiter() {
            Delimiter::Bracket if depth < LANGUAGE_DEPTH => ("[", "]"),
            Delimiter::Brace if depth < LANGUAGE_DEPTH => ("{", "}"),
            Delimiter::Parenthesis if depth < LANGUAGE_DEPTH => ("(", ")"),
            _ => {
                let names: Vec<_> = idents(group.stream())
                    .iter()
                    .map(Ident::to_string)
                    .collect();
                self.print_leaf("{", group.span_open());
                self.text += &names.join(" ");
                return self.print_leaf("}", group.span_close());
            }
        };
        self.print_leaf(open, group.span_open());
        self.print_all(group.stream(), depth + 1);
        self.print_leaf(close, group.span_close());
    }

    fn print_leaf(&mut self, text: &str, span: Span) {
        let start = self.text.len();
        self.text += text;
        self.leaves
            .push((TextSpan::new(start, self.text.len()), span));
    }
}

/// The identifiers in `tokens`, at any depth and in no particular order.
pub fn idents(tokens: TokenStream) -> Vec<Ident> {
    let (mut idents, mut pending) = (Vec::new(), vec![tokens]);
    while let Some(tokens) = pending.pop() {
        for token in tokens {
            match token {
                TokenTree::Ident(ident) => idents.push(ident),
                TokenTree::Group(group) => pending.push(group.stream()),
                TokenTree::Punct(_) | TokenTree::Literal(_) => {}
            }
        }
    }
    idents
}

/// The comment that the compiler turned into the attribute at the start of `tokens`, and the
/// number of tokens in that attribute.
fn doc_comment(tokens: &[TokenTree]) -> Option<(String, usize)> {
    use TokenTree::{Group, Punct};
    match tokens {
        [Punct(hash), Group(attribute), ..] if hash.as_char() == '#' => {
            let text = doc_text(attribute)?;
            // Only a block comment has several lines. Its text is tidied when it is parsed.
            let is_block = text.contains('\n') && !text.contains("/*") && !text.contains("*/");
            let comment = if is_block {
                format!("/** {text} */")
            } else {
                let line = |line: &str| format!("/// {}\n", line.strip_prefix(' ').unwrap_or(line));
                text.split('\n').map(line).collect()
            };
            Some((comment, 2))
        }
        [Punct(hash), Punct(bang), Group(attribute), ..]
            if (hash.as_char(), bang.as_char()) == ('#', '!') =>
        {
            doc_text(attribute).map(|_| (String::new(), 3))
        }
        _ => None,
    }
}

fn doc_text(attribute: &Group) -> Option<String> {
    let parser = |input: ParseStream| {
        let name: Ident = input.parse()?;
        input.parse::<syn::Token![=]>()?;
        let text: syn::LitStr = input.parse()?;
        Ok((name == "doc").then(|| text.value()))
    };
    parser.parse2(attribute.stream()).ok()?
}

#[cfg(test)]
mod tests;
