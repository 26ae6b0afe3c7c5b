//! Emits the engine calls that build a job from a graph with bodies.
//!
//! rustc checks the types. Each call that can fail gets the span of the user's token that asked
//! for it, so that the error lands there.

use crate::printed::Printed;
use crate::shape;
use jobgraph_grammar::lower::{Analysis, Model, Stated};
use jobgraph_runtime::graph::{JobEdge, JobVertex, Routing, Setting};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, format_ident, quote_spanned};

/// Statements and a last expression, whose value is the `Job`.
pub fn expand(root: &impl ToTokens, analysis: &Analysis, printed: &Printed) -> TokenStream {
    let Analysis { model, graph, .. } = analysis;
    let shape = shape::declare(root, model, printed);
    let vertices = graph.topological_order().map(|vertex| {
        let (body, edges) = (
            body(vertex, model, printed),
            outputs(vertex, model, printed),
        );
        quote_spanned!(Span::mixed_site()=> #body #edges)
    });
    let sinks: Vec<_> = graph.vertices().filter(|&vertex| is_sink(vertex)).collect();
    let (results, pattern) = paired(&sinks);
    let values = sinks.iter().map(|&sink| value_of(sink));
    let fields = sinks
        .iter()
        .map(|sink| generated(printed.ident(model.vertices[sink.id().index()].name.span)));
    let fields: Vec<_> = fields.collect();
    let types: Vec<_> = (0..sinks.len())
        .map(|index| format_ident!("T{index}"))
        .collect();
    quote_spanned! {Span::mixed_site()=>
        #shape
        let mut __job = #root::JobBuilder::new(__graph.build());
        #(#vertices)*
        {
            #[derive(::core::clone::Clone, ::core::fmt::Debug, ::core::cmp::PartialEq, ::core::cmp::Eq)]
            struct Outputs<#(#types),*> {
                #(#fields: #types,)*
            }
            __job.build(#results).map(|#pattern| Outputs { #(#fields: #values,)* })
        }
    }
}

/// Evaluates a body, with each of its inputs bound to the name of its stream.
fn body(vertex: JobVertex, model: &Model, printed: &Printed) -> TokenStream {
    let index = vertex.id().index();
    let written = &model.vertices[index];
    let name_of = |edge: JobEdge| printed.ident(model.edges[edge.id().index()].stream().span);
    let shadows = vertex.inputs().map(|edge| generated(name_of(edge)));
    let bindings = vertex
        .inputs()
        .map(|edge| binding(&name_of(edge), &stream_of(edge)));

    let place = printed.first(written.name.span);
    let body = Ident::new("__body", place);
    // Reuse the span of the user's `;`, so that incomplete code gets rustc's usual error.
    let code = written.body.map(|code| {
        let tokens = printed.tokens(code);
        quote_spanned!(printed.next(code)=> #tokens;)
    });
    let method = Ident::new(if is_sink(vertex) { "sink" } else { "vertex" }, place);
    let value = value_of(vertex);
    quote_spanned! {Span::mixed_site()=>
        let #value = {
            // Shadow any unit struct or constant of the same name, which `let` would treat as a
            // pattern.
            #(fn #shadows() {})*
            #(#bindings)*
            let #body = #code
            __job.#method(__vertices[#index], #body)
        };
    }
}

/// Binds a stream. The grammar reports one that is never named; rustc, one that is shadowed.
fn binding(name: &Ident, stream: &Ident) -> TokenStream {
    let text = name.to_string();
    let is_snake_case = !text.contains(char::is_uppercase) && !text.contains("__");
    let allow =
        (!is_snake_case).then(|| quote_spanned!(Span::mixed_site()=> #[allow(non_snake_case)]));
    let reason = "the records of this edge would be lost: read the stream, or remove the edge";
    let deny = quote_spanned!(name.span()=> #[deny(unused_variables, reason = #reason)]);
    quote_spanned!(Span::mixed_site()=> #allow #deny let #name = #stream;)
}

/// Makes the stream of each edge out of a vertex.
///
/// The last edge without `select` takes the output by value, so only the others need `Clone`.
fn outputs(vertex: JobVertex, model: &Model, printed: &Printed) -> TokenStream {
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
        let (index, function) = (edge.id().index(), function(routing));
        let arguments = quote_spanned!(Span::mixed_site()=> __edges[#index], #function);
        let (stream, value) = (
            stream_of(edge),
            call(&output, method, &arguments, place(error_setting)),
        );
        quote_spanned!(Span::mixed_site()=> let #stream = #value;)
    });
    streams.collect()
}

/// `receiver.method(arguments)`, with errors in the receiver or the call reported at `place`.
fn call(
    receiver: &TokenStream,
    method: &str,
    arguments: &impl ToTokens,
    place: Span,
) -> TokenStream {
    let [output, method] = ["__output", method].map(|name| Ident::new(name, place));
    let call = quote_spanned!(place=> #output.#method(#arguments));
    quote_spanned!(Span::mixed_site()=> { let #output = #receiver; #call })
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

fn is_sink(vertex: JobVertex) -> bool {
    vertex.outputs().len() == 0
}

/// The user's name with macro hygiene, so that lints on unused or badly cased names skip it.
fn generated(mut name: Ident) -> Ident {
    name.set_span(Span::mixed_site().located_at(name.span()));
    name
}

fn value_of(vertex: JobVertex) -> Ident {
    format_ident!("__vertex{}", vertex.id().index(), span = Span::mixed_site())
}

fn stream_of(edge: JobEdge) -> Ident {
    format_ident!("__stream{}", edge.id().index(), span = Span::mixed_site())
}
