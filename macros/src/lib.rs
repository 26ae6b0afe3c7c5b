//! The procedural macros of jobgraph. Use them through the `jobgraph` crate, which documents them.
//!
//! `job_graph!` prints its tokens as text, has `jobgraph-grammar` parse and check that text, and
//! emits calls to the public builder. It knows no syntax and no rule of a graph itself. The same
//! expansion serves an editor: see `outline` and `invalid`.
//!
//! Each macro takes the path of the `jobgraph` crate as its first token. The wrappers there pass
//! `$crate`, so users may give the dependency any name.

mod bodies;
mod edges;
mod fragments;
mod include;
mod invalid;
mod names;
mod outline;
mod outputs;
mod printed;
mod report;
mod shape;

use jobgraph_grammar::Options;
use jobgraph_grammar::lower::{self, Dialect};
use printed::Printed;
use proc_macro2::{Span, TokenStream, TokenTree};
use quote::quote_spanned;

/// Expands `jobgraph::job_graph!`.
#[proc_macro]
pub fn job_graph(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let (root, tokens) = split_root(input.into());
    let (tokens, fragments) = fragments::split_off(tokens);
    let printed = Printed::new(tokens).with_fragments(fragments);
    let mut analysis = lower::analyze(
        printed.text(),
        printed.span(),
        Dialect::Macro,
        &Options::new(),
    );
    analysis.assume_missing_edges(printed.text());

    let outline = outline::expand(&root, &analysis, &printed);
    let graph = if analysis.model.has_bodies() {
        bodies::expand(&root, &analysis, &printed)
    } else {
        shape::expand(&root, &analysis.model, &printed)
    };
    let (errors, warnings): (Vec<_>, Vec<_>) = analysis
        .findings
        .iter()
        .partition(|finding| finding.is_error());
    let errors = errors
        .iter()
        .map(|error| report::error_at_tokens(error, &printed));
    let warnings = warnings
        .iter()
        .map(|warning| report::warning_at_tokens(warning, &printed));
    let graph = invalid::with_errors(&graph, errors, warnings);
    quote_spanned!(Span::mixed_site()=> { #outline #graph }).into()
}

/// Expands `jobgraph::include_job_graph!`.
#[proc_macro]
pub fn include_job_graph(input: proc_macro::TokenStream) -> proc_macro::TokenStream {
    let (root, tokens) = split_root(input.into());
    include::expand(&root, tokens).into()
}

fn split_root(input: TokenStream) -> (Option<TokenTree>, TokenStream) {
    let mut tokens = input.into_iter();
    (tokens.next(), tokens.collect())
}
