//! Keeps the fragments of `macro_rules!` whole, so that `r % $n` does not become `r % 1 + 1`.
//!
//! A fragment arrives as a group without delimiters. rustc ignores such a group once a procedural
//! macro has taken it out of its stream, but honours it in a stream that is passed on as it came.

use proc_macro2::{Delimiter, TokenStream, TokenTree};

/// Splits off the last token of the input, in which `job_graph!` repeats each token in brackets of
/// its own. Returns the input, and a stream for each of its outermost fragments.
pub fn split_off(input: TokenStream) -> (TokenStream, Vec<TokenStream>) {
    let mut tokens = Vec::from_iter(input);
    let repeated = tokens.pop().filter(|_| tokens.iter().any(is_fragment));
    let streams = (repeated.into_iter().flat_map(inside).flatten())
        .filter_map(inside)
        .filter(|stream| stream.clone().into_iter().any(|token| is_fragment(&token)));
    (tokens.into_iter().collect(), streams.collect())
}

pub fn is_fragment(token: &TokenTree) -> bool {
    matches!(token, TokenTree::Group(group) if group.delimiter() == Delimiter::None)
}

/// Whether `tokens[index]` is a fragment that could merge with its neighbours.
///
/// `$module::item` is meant to merge.
pub fn must_stay_whole(tokens: &[&TokenTree], index: usize) -> bool {
    let is_colon =
        |token: &TokenTree| matches!(token, TokenTree::Punct(punct) if punct.as_char() == ':');
    let is_path = || {
        let mut parts = inside(tokens[index].clone()).into_iter().flatten();
        parts.all(|part| is_colon(&part) || matches!(part, TokenTree::Ident(_)))
    };
    let is_continued = tokens.get(index + 1).is_some_and(|next| is_colon(next));
    is_fragment(tokens[index]) && tokens.len() > 1 && !(is_continued && is_path())
}

fn inside(token: TokenTree) -> Option<TokenStream> {
    match token {
        TokenTree::Group(group) => Some(group.stream()),
        _ => None,
    }
}
