//! What an invalid graph expands to.

use crate::printed::{Printed, idents};
use crate::report;
use jobgraph_grammar::lower::{Amount, Analysis, Choice, Model, Span as TextSpan};
use proc_macro2::{Ident, Span, TokenStream};
use quote::quote_spanned;
use std::collections::HashSet;

/// The errors, and the user's Rust code beside them, so that the editor still understands it.
///
/// rustc gives `compile_error!` a type about which it reports nothing more. The streams and the
/// macro's value get that type, so neither the bodies nor the code after the macro add errors.
pub fn expand(analysis: &Analysis, printed: &Printed) -> TokenStream {
    let errors = analysis
        .findings
        .iter()
        .map(|error| report::error_at_tokens(error, printed));
    let fragments = fragments(&analysis.model);
    let is_rust = |span: TextSpan| {
        let later = fragments.partition_point(|fragment| fragment.start <= span.start);
        fragments[..later]
            .last()
            .is_some_and(|fragment| span.end <= fragment.end)
    };
    // Any word of the graph may have been meant as the name of a stream.
    let words = printed.idents().filter(|&(span, _)| !is_rust(span));
    let words: HashSet<_> = words.map(|(_, ident)| ident.to_string()).collect();
    let uses = fragments.iter().map(|&fragment| {
        let code = printed.tokens(fragment);
        let mut bound = HashSet::new();
        let is_stream =
            |ident: &Ident| words.contains(&ident.to_string()) && bound.insert(ident.to_string());
        let streams = idents(code.clone())
            .into_iter()
            .filter(can_bind)
            .filter(is_stream);
        let streams: Vec<_> = streams.collect();
        quote_spanned! {Span::mixed_site()=>
            {
                #(fn #streams() {})*
                #(let #streams = __invalid;)*
                __invalid.check(#code);
            }
        }
    });
    quote_spanned! {Span::mixed_site()=>
        {
            #(let __invalid = #errors;)*
            #(#uses)*
            __invalid
        }
    }
}

/// The Rust code in the graph, in the order of the text.
fn fragments(model: &Model) -> Vec<TextSpan> {
    let in_settings = model
        .all_settings()
        .filter_map(|stated| match stated.choice {
            Choice::Number(_, Amount::RunTime) => Some(stated.value),
            _ => stated.choice.function(),
        });
    let bodies = model.vertices.iter().filter_map(|vertex| vertex.body);
    let mut fragments: Vec<_> = bodies.chain(in_settings).collect();
    fragments.sort();
    fragments
}

/// Whether it is not a keyword.
fn can_bind(ident: &Ident) -> bool {
    syn::parse2::<Ident>(quote::quote!(#ident)).is_ok()
}
