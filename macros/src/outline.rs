//! Shows an editor what the words of a graph mean.
//!
//! An editor knows a token only by what the expansion does with it. So each vertex is declared as
//! an item, and each word that names a vertex or a setting is imported from the module that has
//! such items. That gives completion, documentation, definitions and renaming.
//!
//! The imports are configured out. rust-analyzer resolves them anyway, while rustc neither spends
//! time on them nor repeats our error about a misspelt word.

use crate::names::generated;
use crate::printed::Printed;
use jobgraph_grammar::lower::{Analysis, Vocabulary};
use jobgraph_runtime::graph::{JobEdge, JobVertex};
use jobgraph_runtime::wording::list;
use proc_macro2::{Ident, Span, TokenStream};
use quote::{ToTokens, quote_spanned};
use std::collections::HashSet;

const SETTINGS: [(Vocabulary, &str); 5] = [
    (Vocabulary::JobSettings, "job"),
    (Vocabulary::VertexSettings, "vertex"),
    (Vocabulary::EdgeSettings, "edge"),
    (Vocabulary::Parallelisms, "parallelism"),
    (Vocabulary::Warnings, "warning"),
];

/// A block of items. It must come first, so that nothing before a word depends on that word.
pub fn expand(root: &impl ToTokens, analysis: &Analysis, printed: &Printed) -> TokenStream {
    let mentions = |wanted| {
        let all = analysis.model.mentions.iter();
        all.filter(move |(vocabulary, _)| *vocabulary == wanted)
            .map(|&(_, word)| word)
    };
    let settings = SETTINGS.map(|(vocabulary, module)| {
        let module = Ident::new(module, Span::mixed_site());
        let words = mentions(vocabulary).filter_map(|word| printed.lower_case_name(word));
        quote_spanned!(Span::mixed_site()=> #[cfg(any())] use #root::__private::#module::{#(#words,)*};)
    });
    let in_edges = mentions(Vocabulary::Vertices).filter_map(|name| printed.name(name));
    let vertices = analysis.graph.vertices();
    let in_bodies = vertices.flat_map(|vertex| streams(vertex, analysis, printed));
    let declarations = declarations(analysis, printed);
    quote_spanned! {Span::mixed_site()=>
        {
            #(#settings)*
            #[cfg(any())]
            use vertex::{#(#in_edges,)* #(#in_bodies,)*};
            mod vertex { #declarations }
        }
    }
}

/// Where a body names the vertices that it reads.
fn streams(vertex: JobVertex, Analysis { model, .. }: &Analysis, printed: &Printed) -> Vec<Ident> {
    let declared = &model.vertices[vertex.id().index()];
    let mut names = Vec::new();
    for input in vertex
        .inputs()
        .filter(|input| input.name().is_none() && declared.body.is_some())
    {
        let source = model.edges[input.id().index()].source_name;
        let uses = declared
            .variables
            .iter()
            .filter(|name| name.text == source.text);
        let before = names.len();
        names.extend(uses.filter_map(|&name| printed.name(name)));
        // While the name is being typed, the bodies must stay at the same place in the expansion.
        if names.len() == before {
            names.extend(printed.name(source).map(generated));
        }
    }
    names
}

fn declarations(Analysis { model, graph, .. }: &Analysis, printed: &Printed) -> TokenStream {
    let mut taken = HashSet::new();
    let vertices = graph.vertices().zip(&model.vertices);
    vertices
        .filter(|(_, declared)| !declared.lacks_keyword() && taken.insert(declared.name.text))
        .filter_map(|(vertex, declared)| {
            let (name, description) = (printed.name(declared.name)?, describe(vertex));
            // Of all items, only such a struct may have a name in any case without a lint.
            Some(quote_spanned!(Span::mixed_site()=> #[doc = #description] #[repr(C)] pub struct #name {}))
        })
        .collect()
}

/// One line, so that rustdoc finds no test in a label.
fn describe(vertex: JobVertex) -> String {
    let sentence = |verb: &str, ends: Vec<JobVertex>| match ends.len() {
        0 => String::new(),
        _ => format!(" It {verb} {}.", list(ends.iter())),
    };
    let reads = sentence("reads", vertex.inputs().map(JobEdge::source).collect());
    let feeds = sentence("feeds", vertex.outputs().map(JobEdge::target).collect());
    let label = vertex
        .label()
        .unwrap_or_default()
        .replace(['\n', '\r'], " ");
    format!("A vertex.{reads}{feeds} {label}")
}
