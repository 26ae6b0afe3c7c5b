//! Emits the struct that a job returns, with a field for each sink.

use crate::invalid;
use crate::names::{generated, is_snake_case, value_of};
use crate::printed::Printed;
use jobgraph_grammar::lower::Analysis;
use jobgraph_runtime::graph::JobVertex;
use proc_macro2::{Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};
use std::collections::HashSet;

/// An expression whose value is the `Job`.
pub fn expand(Analysis { model, graph, .. }: &Analysis, printed: &Printed) -> TokenStream {
    let mut taken = HashSet::new();
    let (sinks, names): (Vec<_>, Vec<_>) = (graph.vertices().zip(&model.vertices))
        .filter(|(vertex, declared)| is_sink(*vertex) && taken.insert(declared.name.text))
        .filter_map(|(vertex, declared)| Some((vertex, printed.name(declared.name)?)))
        .unzip();
    if sinks.is_empty() {
        return invalid::missing();
    }
    let (results, pattern) = paired(&sinks);
    let values = sinks.iter().map(|&sink| value_of(sink));
    let types: Vec<_> = (1..=sinks.len())
        .map(|number| match number {
            1 => format_ident!("Output"),
            _ => format_ident!("Output{number}"),
        })
        .collect();
    // An editor renames only a public field that is the user's token. rustc then lints its case.
    let fields = names
        .iter()
        .cloned()
        .map(|name| match is_snake_case(&name) {
            true => name,
            false => generated(name),
        });
    let initializers = names.iter().cloned().map(generated);
    // Renaming a sink from any of its places must reach the field, and the other way round.
    let in_edges = sinks.iter().flat_map(|sink| sink.inputs());
    let in_edges =
        in_edges.filter_map(|edge| printed.name(model.edges[edge.id().index()].target_name));
    quote_spanned! {Span::mixed_site()=>
        {
            #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq)]
            struct Outputs<#(#types),*> {
                #(pub #fields: #types,)*
            }
            __job.build(#results).map(|#pattern| {
                let __outputs = Outputs { #(#initializers: #values,)* };
                #(let _ = &__outputs.#in_edges;)*
                __outputs
            })
        }
    }
}

pub fn is_sink(vertex: JobVertex) -> bool {
    vertex.outputs().len() == 0
}

/// Joins the results of sinks into a tree of pairs, and gives the pattern that takes it apart.
/// The tree is balanced, so that many sinks stay within rustc's recursion limit.
fn paired(sinks: &[JobVertex]) -> (TokenStream, TokenStream) {
    if let [sink] = *sinks {
        let value = value_of(sink).into_token_stream();
        return (value.clone(), value);
    }
    let (left, right) = sinks.split_at(sinks.len() / 2);
    let ((left, left_pattern), (right, right_pattern)) = (paired(left), paired(right));
    (
        quote_spanned!(Span::mixed_site()=> #left.and(#right)),
        quote_spanned!(Span::mixed_site()=> (#left_pattern, #right_pattern)),
    )
}
