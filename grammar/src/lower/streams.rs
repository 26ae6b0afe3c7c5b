//! Checks that each body reads the streams that its edges bring.
//!
//! Bodies are not parsed, so these checks only look for names in them. rustc checks the rest.

use super::{Diagnostic, Edge, Model, Span, Vertex};
use crate::report::{Check, Diagnostics};
use crate::spelling::nearest;
use crate::syntax::{first_token, spelled, words};
use jobgraph_runtime::graph::{JobGraph, JobVertex, Setting};
use std::collections::{HashMap, HashSet};

pub(super) fn check(text: &str, model: &Model, graph: &JobGraph, diagnostics: &mut Diagnostics) {
    let streams = Streams { text, model, graph };
    for vertex in graph.vertices() {
        let declared = streams.declared(vertex);
        let Some(body) = declared.body.filter(|_| !declared.has_edge_errors) else {
            continue;
        };
        if vertex.inputs().len() > 0 {
            streams.check_inputs(vertex, body, diagnostics);
        } else if let Some(error) = streams.missing_edge(vertex, body) {
            diagnostics.push(error);
        }
    }
}

struct Streams<'a> {
    text: &'a str,
    model: &'a Model<'a>,
    graph: &'a JobGraph,
}

impl Streams<'_> {
    fn check_inputs(&self, vertex: JobVertex, body: Span, diagnostics: &mut Diagnostics) {
        let mentioned: HashSet<_> = words(&self.text[body]).collect();
        let streams: HashSet<_> = vertex.inputs().map(|edge| edge.stream_name()).collect();
        let others = || {
            mentioned
                .difference(&streams)
                .copied()
                .filter(|word| self.graph.vertex_named(word).is_none())
        };
        let mut unnamed = HashMap::new();
        // The runtime reports a self-loop, and the clashes that involve `as`.
        for input in vertex
            .inputs()
            .filter(|input| input.source().id() != vertex.id())
        {
            if diagnostics.is_full() {
                return;
            }
            let edge = &self.model.edges[input.id().index()];
            let name = input.stream_name();
            if edge.settings.get(Setting::Name).is_none()
                && let Some(first) = unnamed.insert(edge.source, edge)
            {
                diagnostics.push(duplicate_stream(first, edge));
            } else if !mentioned.contains(name) && nearest(name, others()).is_none() {
                // A misspelt stream is left to rustc, which points at it in the body.
                diagnostics.push(self.unused_stream(edge, body));
            }
        }
    }

    fn unused_stream(&self, edge: &Edge, body: Span) -> Diagnostic {
        let (source, target, stream) = (edge.source_name, edge.target_name, edge.stream());
        let message = format!(
            "the body of `{}` never reads the stream `{}`",
            target.text, stream.text
        );
        let error = Diagnostic::new(Check::UnusedStream, message)
            .label(stream.span, "its records would be lost");
        let upstream = self.model.vertices[edge.source].body;
        if upstream
            .and_then(|body| self.receiver(body))
            .is_some_and(|(_, read)| read.id().index() == edge.target)
        {
            let (source, target) = (&self.text[source.span], &self.text[target.span]);
            return error.advise(format!(
                "records flow from left to right: write `{target} -> {source}`"
            ));
        }
        let is_input = |read: JobVertex| {
            read.outputs()
                .any(|output| output.target().id().index() == edge.target)
        };
        match self
            .receiver(body)
            .filter(|&(_, read)| !is_input(read) && read.id().index() != edge.target)
        {
            Some((_, read)) => error.advise(format!(
                "it reads `{read}`: start the edge there, or use `{}`",
                stream.text
            )),
            None => error.advise(format!(
                "use `{}` in the body of `{}`, or remove the edge",
                stream.text, target.text
            )),
        }
    }

    /// A body that starts with `other.`, where nothing reads `other`, lacks the edge between them.
    fn missing_edge(&self, vertex: JobVertex, body: Span) -> Option<Diagnostic> {
        let (span, source) = self.receiver(body)?;
        let is_unread = source.outputs().len() == 0 && !self.declared(source).has_edge_errors;
        // An edge the wrong way round is reported as an unused stream.
        let is_reversed = vertex
            .outputs()
            .any(|edge| edge.target().id() == source.id());
        if !is_unread || is_reversed || source.id() == vertex.id() {
            return None;
        }
        let edge = format!("{} -> {};", spelled(source.name()), spelled(vertex.name()));
        let error = Diagnostic::new(
            Check::MissingEdge,
            format!("`{vertex}` reads `{source}`, but no edge connects them"),
        )
        .label(span, "not an input of this vertex")
        .advise(format!("add the edge `{edge}`"));
        Some(error.edit(self.declared(vertex).statement.before(), edge + " "))
    }

    /// The vertex that a body starts with, as in `words.map(..)`.
    fn receiver(&self, body: Span) -> Option<(Span, JobVertex<'_>)> {
        let span = first_token(self.text, body);
        let is_receiver = self.text[span.end..body.end].trim_start().starts_with('.');
        Some((
            span,
            self.graph
                .vertex_named(&self.text[span])
                .filter(|_| is_receiver)?,
        ))
    }

    fn declared(&self, vertex: JobVertex) -> &Vertex<'_> {
        &self.model.vertices[vertex.id().index()]
    }
}

fn duplicate_stream(first: &Edge, second: &Edge) -> Diagnostic {
    let (name, target) = (second.source_name.text, second.target_name.text);
    Diagnostic::new(
        Check::DuplicateStream,
        format!("`{target}` has two inputs named `{name}`"),
    )
    .label(second.arrow, "this input has no name of its own")
    .label(first.arrow, format!("this input is also named `{name}`"))
    .advise("name one of them with `as`, as in `-[as left]->`")
}
