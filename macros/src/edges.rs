//! Emits the calls that send a vertex's records over its edges.

use crate::invalid::{missing, placed};
use crate::names::{start, stream_of, value_of};
use crate::printed::Printed;
use jobgraph_grammar::lower::{Model, Stated};
use jobgraph_runtime::graph::{JobEdge, JobVertex, Routing, Setting};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};

/// Makes the stream of each edge out of a vertex.
///
/// The last edge without `select` takes the output by value, so only the others need `Clone`.
pub fn expand(vertex: JobVertex, model: &Model, printed: &Printed) -> TokenStream {
    let written = |edge: JobEdge| &model.edges[edge.id().index()];
    let mut edges: Vec<_> = vertex.outputs().collect();
    edges.sort_by_key(|&edge| written(edge).settings.select().is_none());
    // Errors about the record type point at the producer, so rustc prints one for all its edges.
    let producer = printed.first(model.vertices[vertex.id().index()].name.span);
    let streams = edges.iter().enumerate().map(|(position, &edge)| {
        let settings = &written(edge).settings;
        let place =
            |stated: Option<&Stated>| stated.map_or(producer, |stated| printed.first(stated.key));
        let function = |stated: Option<&Stated>| Some(printed.tokens(stated?.choice.function()?));

        let (select, routing) = (settings.select(), settings.get(Setting::Routing));
        let mut output = value_of(vertex).into_token_stream();
        let borrowed = quote_spanned!(Span::mixed_site()=> &#output);
        if select.is_some() {
            output = call(&borrowed, "select", &function(select), place(select));
        } else if position + 1 < edges.len() {
            output = call(&borrowed, "tee", &TokenStream::new(), producer);
        }
        if edge.is_blocking() {
            output = call(
                &output,
                "blocking",
                &TokenStream::new(),
                place(settings.get(Setting::Exchange)),
            );
        }
        let (method, error_setting) = match (edge.routing(), function(routing)) {
            (Routing::Hash, Some(_)) => ("hash_by", routing),
            (Routing::Hash, None) => ("hash", routing),
            (Routing::Custom, _) => ("custom", routing),
            (Routing::Broadcast, _) => ("broadcast", select),
            _ => ("connect", select),
        };
        let function = function(routing).or_else(|| (method == "custom").then(missing));
        let index = edge.id().index();
        let arguments = quote_spanned!(Span::mixed_site()=> __edges[#index], #function);
        let (stream, value) = (
            stream_of(edge),
            call(&output, method, &arguments, place(error_setting)),
        );
        quote_spanned!(Span::mixed_site()=> let #stream = #value;)
    });
    streams.collect()
}

/// `output.method(arguments)`, with errors in the output or the call reported at `place`.
fn call(output: &TokenStream, method: &str, arguments: &impl ToTokens, place: Span) -> TokenStream {
    let (store, output) = placed(output, place);
    let method = Ident::new(method, start(place));
    let call = quote_spanned!(place=> #output.#method(#arguments));
    quote_spanned!(Span::mixed_site()=> { #store #call })
}
