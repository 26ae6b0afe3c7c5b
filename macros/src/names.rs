//! The names in generated code, and their spans.
//!
//! An editor takes every token with a user's span for that user's token. So a generated name that
//! errors must point through gets the empty span at one end of it. An expression that goes from the
//! start to the end underlines the user's token all the same.

use jobgraph_runtime::graph::{JobEdge, JobVertex};
use proc_macro2::{Ident, Span};
use quote::format_ident;

pub fn start(span: Span) -> Span {
    span.unwrap().start().into()
}

pub fn end(span: Span) -> Span {
    span.unwrap().end().into()
}

/// The user's name with the macro's span, so that neither lints nor editors take it for theirs.
pub fn generated(mut name: Ident) -> Ident {
    name.set_span(Span::mixed_site());
    name
}

pub fn is_snake_case(name: &Ident) -> bool {
    let name = name.to_string();
    !name.contains(char::is_uppercase) && !name.contains("__")
}

/// The variable with a vertex's `Output`, or the result of its sink.
pub fn value_of(vertex: JobVertex) -> Ident {
    format_ident!("__vertex{}", vertex.id().index(), span = Span::mixed_site())
}

pub fn stream_of(edge: JobEdge) -> Ident {
    format_ident!("__stream{}", edge.id().index(), span = Span::mixed_site())
}
