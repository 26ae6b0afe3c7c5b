//! Emits the engine calls that build a job from a graph with bodies.
//!
//! rustc checks the types. Each call that can fail is placed at the user's token that asked for
//! it, so that the error lands there.

use crate::invalid::{missing, muted, placed};
use crate::names::{end, generated, is_snake_case, start, stream_of, value_of};
use crate::outputs::{self, is_sink};
use crate::printed::{Printed, idents};
use crate::{edges, shape};
use jobgraph_grammar::lower::{
    Amount, Analysis, Borrow, Choice, Edge, Model, Span as TextSpan, Vertex,
};
use jobgraph_runtime::graph::{JobVertex, Setting};
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use std::collections::HashSet;

/// Statements and a last expression, whose value is the `Job`.
pub fn expand(root: &impl ToTokens, analysis: &Analysis, printed: &Printed) -> TokenStream {
    let Analysis { model, graph, .. } = analysis;
    let shape = shape::declare(root, model, printed);
    let mut scope = Scope {
        model,
        printed,
        is_evaluated: vec![false; model.vertices.len()],
        possible_streams: match analysis.has_errors() {
            true => words_outside_rust_code(model, printed),
            false => HashSet::new(),
        },
    };
    let vertices = graph.topological_order().map(|vertex| {
        let (body, edges) = (scope.body(vertex), edges::expand(vertex, model, printed));
        scope.is_evaluated[vertex.id().index()] = true;
        quote_spanned!(Span::mixed_site()=> #body #edges)
    });
    let job = outputs::expand(analysis, printed);
    let has_borrows = model
        .vertices
        .iter()
        .any(|vertex| !vertex.borrows.is_empty());
    let borrow_checks = has_borrows
        .then(|| quote_spanned!(Span::mixed_site()=> use #root::__private::Unsuspected as _;));
    quote_spanned! {Span::mixed_site()=>
        use #root::JobBuilder as __JobBuilder;
        #shape
        let mut __job = __JobBuilder::new(__graph.build());
        #(#vertices)*
        #borrow_checks
        #job
    }
}

/// What a body can see.
struct Scope<'a> {
    model: &'a Model<'a>,
    printed: &'a Printed,
    /// Only on a cycle does a vertex come before one of its producers.
    is_evaluated: Vec<bool>,
    /// In an invalid graph, any of its words may have been meant as the name of a stream.
    possible_streams: HashSet<String>,
}

impl Scope<'_> {
    /// Evaluates a body, with each of its inputs bound to the name of its stream.
    fn body(&self, vertex: JobVertex) -> TokenStream {
        let index = vertex.id().index();
        let written = &self.model.vertices[index];
        let (mut names, mut bindings, mut bound) = (Vec::new(), Vec::new(), HashSet::new());
        for input in vertex.inputs() {
            let stream = match self.is_evaluated[input.source().id().index()] {
                true => stream_of(input).into_token_stream(),
                false => missing(),
            };
            if let Some((name, binding)) =
                self.binding(&self.model.edges[input.id().index()], &stream)
                && bound.insert(name.to_string())
            {
                names.push(name);
                bindings.push(binding);
            }
        }
        if vertex.inputs().len() == 0 {
            // A source often has the name of the variable that it reads.
            bound.insert(written.name.text.to_owned());
        }
        for mut name in self.stray_streams(written) {
            if bound.insert(name.to_string()) {
                name.set_span(start(name.span()));
                let stream = missing();
                bindings.push(quote_spanned!(Span::mixed_site()=> let #name = #stream;));
                names.push(name);
            }
        }
        let shadows = names.into_iter().map(generated);

        let code = self.code(written);
        let place = self.printed.first(written.name.span);
        let (store, body) = placed(&Ident::new("__body", Span::mixed_site()), place);
        // Unlike a method's name, a path can underline the vertex without having its span.
        let method = Ident::new(if is_sink(vertex) { "sink" } else { "vertex" }, end(place));
        let function = quote_spanned!(start(place)=> __JobBuilder::#method);
        let value = value_of(vertex);
        quote_spanned! {Span::mixed_site()=>
            let #value = {
                // Shadow any unit struct or constant of the same name, which `let` would treat as a
                // pattern.
                #(fn #shadows() {})*
                #(#bindings)*
                let __body = #code
                #store
                #function(&mut __job, __vertices[#index], #body)
            };
        }
    }

    /// Binds a stream. The grammar reports one that is never named; rustc, one that is shadowed.
    fn binding(&self, edge: &Edge, stream: &TokenStream) -> Option<(Ident, TokenStream)> {
        let mut name = self.printed.name(edge.stream())?;
        let place = start(name.span());
        // An editor then goes from the body to the vertex, and renames both together.
        if edge.settings.get(Setting::Name).is_none() {
            let declaration = self
                .printed
                .first(self.model.vertices[edge.source].name.span);
            name.set_span(name.span().located_at(declaration));
        }
        let allow = (!is_snake_case(&name))
            .then(|| quote_spanned!(Span::mixed_site()=> #[allow(non_snake_case)]));
        let reason = format!(
            "the records of the edge to `{}` would be lost: read the stream, or remove the edge",
            edge.target_name.text
        );
        let deny = quote_spanned!(place=> #[deny(unused_variables, reason = #reason)]);
        let stream = muted(stream);
        let binding = quote_spanned!(Span::mixed_site()=> #allow #deny let #name = #stream.0;);
        Some((name, binding))
    }

    /// The names in a body that may mean a stream which no edge brings.
    fn stray_streams(&self, vertex: &Vertex) -> Vec<Ident> {
        let Some(body) = vertex.body.filter(|_| !self.possible_streams.is_empty()) else {
            return Vec::new();
        };
        let mut names = idents(self.printed.tokens(body));
        names.retain(|name| {
            let is_keyword = || syn::parse2::<Ident>(name.to_token_stream()).is_err();
            self.possible_streams.contains(&name.to_string()) && !is_keyword()
        });
        names
    }

    /// The user's code with its `;`, and with a test at each place where it seems to borrow.
    fn code(&self, vertex: &Vertex) -> TokenStream {
        let Some(mut rest) = vertex.body else {
            let body = missing();
            return quote_spanned!(Span::mixed_site()=> #body;);
        };
        let (printed, mut code) = (self.printed, TokenStream::new());
        // Reuse the span of the user's `;`, so that incomplete code gets rustc's usual error.
        let semicolon = quote_spanned!(printed.next(rest)=> ;);
        for &borrow in &vertex.borrows {
            let (test, dot) = match borrow {
                Borrow::ByClosure(dot) => ("refuse_borrowing_closure", Some(dot)),
                Borrow::InRecords(dot) => ("refuse_borrowed_records", dot),
            };
            let (split, place) = match dot {
                Some(dot) => (dot.start, printed.next(dot)),
                None => (rest.end, printed.first(vertex.name.span)),
            };
            let test = Ident::new(test, start(place));
            code.extend(printed.tokens(TextSpan::new(rest.start, split)));
            code.extend(quote_spanned!(test.span()=> .#test()));
            rest.start = split;
        }
        code.extend([printed.tokens(rest), semicolon]);
        code
    }
}

fn words_outside_rust_code(model: &Model, printed: &Printed) -> HashSet<String> {
    let bodies = model.vertices.iter().filter_map(|vertex| vertex.body);
    let settings = model
        .all_settings()
        .filter_map(|stated| match stated.choice {
            Choice::Number(_, Amount::RunTime) => Some(stated.value),
            _ => stated.choice.function(),
        });
    let mut code: Vec<_> = bodies.chain(settings).collect();
    code.sort_unstable_by_key(|span| span.start);
    let is_in_code = |span: TextSpan| {
        let later = code.partition_point(|code| code.start <= span.start);
        code[..later]
            .last()
            .is_some_and(|code| span.end <= code.end)
    };
    let words = printed.idents().filter(|&(span, _)| !is_in_code(span));
    words.map(|(_, ident)| ident.to_string()).collect()
}
