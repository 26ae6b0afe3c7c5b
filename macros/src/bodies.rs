//! The calls to the engine that make a job of a graph with bodies.
//!
//! rustc checks the types. Each call that can fail gets the span of the user's token that asked
//! for it, so that the error lands there.

use crate::printed::Printed;
use crate::shape;
use jobgraph_grammar::lower::{Analysis, Choice, Edge, Model};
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
    let code = model.vertices[index].body.map(|body| printed.tokens(body));
    let name_of = |edge: JobEdge| printed.ident(model.edges[edge.id().index()].stream().span);
    let shadows = vertex.inputs().map(|edge| generated(name_of(edge)));
    let bindings = vertex.inputs().map(|edge| {
        let (name, stream) = (name_of(edge), stream_of(edge));
        let is_snake_case =
            !edge.stream_name().contains(char::is_uppercase) && !edge.stream_name().contains("__");
        let allow =
            (!is_snake_case).then(|| quote_spanned!(Span::mixed_site()=> #[allow(non_snake_case)]));
        quote_spanned!(Span::mixed_site()=> #allow #[deny(unused_variables)] let #name = #stream;)
    });
    let place = printed.first(model.vertices[index].name.span);
    let method = Ident::new(if is_sink(vertex) { "sink" } else { "vertex" }, place);
    let value = value_of(vertex);
    quote_spanned! {Span::mixed_site()=>
        let #value = {
            // A function hides a unit struct or a constant of its name, which `let` would match.
            #(fn #shadows() {})*
            #(#bindings)*
            __job.#method(__vertices[#index], #code)
        };
    }
}

/// Makes the stream of each edge out of a vertex.
///
/// The last edge that takes all records takes the output itself, so only the others need `Clone`.
fn outputs(vertex: JobVertex, model: &Model, printed: &Printed) -> TokenStream {
    let written = |edge: JobEdge| &model.edges[edge.id().index()];
    let mut edges: Vec<_> = vertex.outputs().collect();
    edges.sort_by_key(|&edge| written(edge).settings.select().is_none());
    let output = value_of(vertex);
    let streams = edges.iter().enumerate().map(|(position, &edge)| {
        let written = written(edge);
        let select = written.settings.select().map(|select| {
            let function = select
                .choice
                .function()
                .map(|function| printed.tokens(function));
            quote_spanned!(printed.first(select.key)=> .select(#function))
        });
        let is_shared = select.is_none() && position + 1 < edges.len();
        let tee =
            is_shared.then(|| quote_spanned!(printed.first(written.source_name.span)=> .tee()));
        let blocking = edge
            .is_blocking()
            .then(|| quote_spanned!(place(written, Setting::Exchange, printed)=> .blocking()));
        let (stream, route) = (stream_of(edge), route(edge, written, printed));
        quote_spanned!(Span::mixed_site()=> let #stream = #output #select #tee #blocking #route;)
    });
    streams.collect()
}

fn route(edge: JobEdge, written: &Edge, printed: &Printed) -> TokenStream {
    let stated = written
        .settings
        .get(Setting::Routing)
        .map(|stated| &stated.choice);
    let function = stated
        .and_then(Choice::function)
        .map(|function| printed.tokens(function));
    let method = match edge.routing() {
        Routing::Hash if function.is_some() => "hash_by",
        routing @ (Routing::Hash | Routing::Broadcast | Routing::Custom) => routing.keyword(),
        _ => "connect",
    };
    let method = Ident::new(method, place(written, Setting::Routing, printed));
    let index = edge.id().index();
    quote_spanned!(Span::mixed_site()=> .#method(__edges[#index], #function))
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

/// The word of a setting, or else the start of the arrow.
fn place(edge: &Edge, setting: Setting, printed: &Printed) -> Span {
    printed.first(
        edge.settings
            .get(setting)
            .map_or(edge.arrow, |stated| stated.key),
    )
}

/// The user's name, marked as the macro's, so that lints about unused or badly cased names pass it.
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
