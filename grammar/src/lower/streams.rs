//! Checks that each body reads the streams that its edges bring.
//!
//! Bodies are not parsed, so these checks only look for names in them. rustc checks the rest.

use super::{Diagnostic, Edge, Model, Span};
use crate::report::{Check, Diagnostics};
use crate::spelling::nearest;
use crate::syntax::{Code, words};
use jobgraph_runtime::graph::{JobGraph, JobVertex, Setting};
use std::collections::{HashMap, HashSet};

/// Returns the vertices at both ends of each edge that is not read.
pub(super) fn check(
    text: &str,
    model: &Model,
    graph: &JobGraph,
    code: &[Code],
    diagnostics: &mut Diagnostics,
) -> HashSet<usize> {
    let streams = Streams {
        text,
        model,
        graph,
        code,
    };
    let mut unread = HashSet::new();
    for (vertex, declared) in graph.vertices().zip(&model.vertices) {
        if let Some(body) = declared.body.filter(|_| !declared.has_edge_errors) {
            unread.extend(streams.check_inputs(vertex, body, diagnostics));
        }
    }
    unread
}

struct Streams<'a> {
    text: &'a str,
    model: &'a Model<'a>,
    graph: &'a JobGraph,
    code: &'a [Code<'a>],
}

impl Streams<'_> {
    fn check_inputs(
        &self,
        vertex: JobVertex,
        body: Span,
        diagnostics: &mut Diagnostics,
    ) -> Vec<usize> {
        let mentioned: HashSet<_> = words(&self.text[body]).collect();
        let streams: HashSet<_> = vertex.inputs().map(|edge| edge.stream_name()).collect();
        let others = || {
            mentioned
                .difference(&streams)
                .copied()
                .filter(|word| self.graph.vertex_named(word).is_none())
        };
        let (mut unnamed, mut unread) = (HashMap::new(), Vec::new());
        // The runtime reports a self-loop, and the clashes that involve `as`.
        for input in vertex
            .inputs()
            .filter(|input| input.source().id() != vertex.id())
        {
            if diagnostics.is_full() {
                break;
            }
            let edge = &self.model.edges[input.id().index()];
            let name = input.stream_name();
            if edge.settings.get(Setting::Name).is_none()
                && let Some(first) = unnamed.insert(edge.source, edge)
            {
                diagnostics.push(duplicate_stream(first, edge));
                unread.extend([edge.source, edge.target]);
            } else if !mentioned.contains(name) && nearest(name, others()).is_none() {
                // A misspelt stream is left to rustc, which points at it in the body.
                diagnostics.push(self.unused_stream(edge));
                unread.extend([edge.source, edge.target]);
            }
        }
        unread
    }

    fn unused_stream(&self, edge: &Edge) -> Diagnostic {
        let (source, target, stream) = (edge.source_name, edge.target_name, edge.stream());
        let message = format!(
            "the body of `{}` never reads the stream `{}`",
            target.text, stream.text
        );
        let error = Diagnostic::new(Check::UnusedStream, message)
            .label(stream.span, "its records would be lost");
        if self
            .receiver(edge.source)
            .is_some_and(|read| read.id().index() == edge.target)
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
            .receiver(edge.target)
            .filter(|&read| !is_input(read) && read.id().index() != edge.target)
        {
            Some(read) => error.advise(format!(
                "it reads `{read}`: start the edge there, or use `{}`",
                stream.text
            )),
            None => error.advise(format!(
                "use `{}` in the body of `{}`, or remove the edge",
                stream.text, target.text
            )),
        }
    }

    /// The vertex that the body of `index` starts with, as in `words.map(..)`.
    fn receiver(&self, index: usize) -> Option<JobVertex<'_>> {
        self.graph.vertex_named(self.code[index].receiver()?.text)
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
