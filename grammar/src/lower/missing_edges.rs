//! Finds the bodies that read a vertex to which no edge connects them.
//!
//! A body may also mean a local variable by the name of a vertex, and a macro cannot see those. So
//! an edge is reported only where the program would not compile with such a variable either. The
//! exception is a variable that reads a keyed cache for a join, which then needs another name.

use super::operators::{
    is_operator, is_source, is_unfinished_call, keeps_records, needs_key, routing_of_argument,
};
use super::{Choice, Diagnostic, Edge, Model, Name, Settings, Stated};
use crate::report::{Check, Diagnostics};
use crate::syntax::{Call, Chain, Code, Rest, arguments, spelled};
use jobgraph_runtime::graph::{JobGraph, JobVertex, Routing};
use std::collections::HashSet;
use std::rc::Rc;

/// `unread` are the vertices of edges that no body reads. One of those may be the missing edge.
pub(super) fn check(
    model: &Model,
    graph: &JobGraph,
    code: &[Code],
    unread: &HashSet<usize>,
    diagnostics: &mut Diagnostics,
) {
    let bodies = bodies(graph, code);
    let is_in_doubt =
        |index: usize| model.vertices[index].has_edge_errors || unread.contains(&index);
    for (index, body) in bodies.iter().enumerate() {
        if is_in_doubt(index) || diagnostics.is_full() {
            continue;
        }
        for (name, source) in body.unconnected(model, graph) {
            let source = source.id().index();
            if !is_in_doubt(source) && body.surely_reads(name, &bodies[source]) {
                let statement = model.vertices[index].statement;
                let (error, edge) = body.missing_edge(name);
                diagnostics.push(error.edit(statement.before(), edge + " "));
            }
        }
    }
}

/// An edge for each vertex that a body names and is not connected to.
pub(super) fn assumed<'a>(model: &Model<'a>, graph: &JobGraph, code: &[Code<'a>]) -> Vec<Edge<'a>> {
    let mut edges = Vec::new();
    for (target, body) in bodies(graph, code).iter().enumerate() {
        for (name, source) in body.unconnected(model, graph) {
            let routing = body.routing(name).map(|routing| Stated {
                choice: Choice::Routing(routing, None),
                span: name.span,
                key: name.span,
                value: name.span,
            });
            edges.push(Edge {
                source: source.id().index(),
                target,
                source_name: name,
                target_name: model.vertices[target].name,
                arrow: name.span.before(),
                settings: Rc::new(Settings {
                    stated: Vec::from_iter(routing),
                    ..Settings::default()
                }),
                edges_of_arrow: 1,
                statement: name.span,
            });
        }
    }
    edges
}

struct Body<'c, 'a> {
    vertex: JobVertex<'c>,
    inputs: HashSet<&'c str>,
    receiver: Option<Name<'a>>,
    chain: Option<Chain<'c, 'a>>,
}

fn bodies<'c, 'a>(graph: &'c JobGraph, code: &'c [Code<'a>]) -> Vec<Body<'c, 'a>> {
    let body = |(vertex, code): (JobVertex<'c>, &'c Code<'a>)| Body {
        vertex,
        inputs: vertex.inputs().map(|edge| edge.stream_name()).collect(),
        receiver: code.receiver(),
        chain: code.chain(),
    };
    graph.vertices().zip(code).map(body).collect()
}

impl<'c, 'a> Body<'c, 'a> {
    /// The first use of each other vertex's name, unless an edge leads from or to that vertex.
    fn unconnected<'g>(
        &self,
        model: &Model<'a>,
        graph: &'g JobGraph,
    ) -> Vec<(Name<'a>, JobVertex<'g>)> {
        let producers = self.vertex.inputs().map(|edge| edge.source().id());
        let consumers = self.vertex.outputs().map(|edge| edge.target().id());
        let mut known: HashSet<_> = producers.chain(consumers).collect();
        known.insert(self.vertex.id());
        let variables = model.vertices[self.vertex.id().index()].variables.iter();
        variables
            .filter(|name| !self.inputs.contains(name.text))
            .filter_map(|&name| Some((name, graph.vertex_named(name.text)?)))
            .filter(|(_, vertex)| known.insert(vertex.id()))
            .collect()
    }

    fn surely_reads(&self, name: Name, source: &Body) -> bool {
        let is_receiver = self.is_receiver(name);
        let is_unread = source.vertex.outputs().len() == 0;
        (source.starts_with_stream() && source.leads_nowhere())
            || (is_receiver && self.inputs.is_empty() && self.leads_nowhere())
            || (is_receiver && is_unread && self.inputs.is_empty())
            || (is_receiver && self.joins_an_input())
            || (self.starts_with_stream() && self.routing_as_argument(name).is_some())
    }

    fn is_receiver(&self, name: Name) -> bool {
        self.receiver.is_some_and(|first| first.span == name.span)
    }

    /// Whether the chain ends in no sink, though no edge leaves the vertex. That never compiles.
    fn leads_nowhere(&self) -> bool {
        let has_outputs = self.vertex.outputs().len() > 0;
        let Some(chain) = self.chain.as_ref().filter(|_| !has_outputs) else {
            return false;
        };
        match (chain.rest, chain.calls.last()) {
            (Rest::Other, _) => false,
            (Rest::Field(word), None) => is_unfinished_call(word),
            (Rest::Nothing, None) => true,
            (_, Some(call)) => is_operator(call.method.text),
        }
    }

    fn starts_with_stream(&self) -> bool {
        self.chain
            .as_ref()
            .is_some_and(|chain| match chain.variable() {
                Some(name) => self.inputs.contains(name.text),
                None => is_source(chain.head.text),
            })
    }

    /// Whether the chain keeps its key up to a join with an input. Then its head must be keyed.
    fn joins_an_input(&self) -> bool {
        let keeps_key =
            |call: &&Call| keeps_records(call.method.text) || needs_key(call.method.text);
        self.operators().take_while(keeps_key).any(|call| {
            routing_of_argument(call.method.text) == Some(Routing::Hash)
                && other_side(call).is_some_and(|side| self.inputs.contains(side.text))
        })
    }

    /// The routing that `name` needs as the other side of a join or a lookup.
    fn routing_as_argument(&self, name: Name) -> Option<Routing> {
        let is_taken = |call: &&Call| other_side(call).is_some_and(|side| side.span == name.span);
        routing_of_argument(self.operators().find(is_taken)?.method.text)
    }

    /// The calls of the chain, as far as they are the engine's operators.
    fn operators(&self) -> impl Iterator<Item = &Call<'c, 'a>> {
        let calls = self.chain.iter().flat_map(|chain| &chain.calls);
        calls.take_while(|call| is_operator(call.method.text))
    }

    /// The routing that the body's use of `name` calls for.
    fn routing(&self, name: Name) -> Option<Routing> {
        if self.is_receiver(name) {
            let call = self
                .operators()
                .find(|call| !keeps_records(call.method.text))?;
            return needs_key(call.method.text).then_some(Routing::Hash);
        }
        self.routing_as_argument(name)
    }

    /// The error, and the statement that mends it.
    fn missing_edge(&self, name: Name) -> (Diagnostic, String) {
        let (source, vertex) = (name.text, self.vertex);
        let arrow = match self.routing(name) {
            Some(routing) => format!("-[{}]->", routing.keyword()),
            None => "->".to_owned(),
        };
        let edge = format!("{} {arrow} {};", spelled(source), spelled(vertex.name()));
        let error = Diagnostic::new(
            Check::MissingEdge,
            format!("`{vertex}` reads `{source}`, but no edge connects them"),
        )
        .label(name.span, "not an input of this vertex")
        .advise(format!("add the edge `{edge}`"));
        (error, edge)
    }
}

/// The variable that is the first argument of a call, perhaps with operators after it.
fn other_side<'a>(call: &Call<'_, 'a>) -> Option<Name<'a>> {
    let chain = Chain::new(arguments(call.arguments).next()?)?;
    let has_only_operators = chain.calls.iter().all(|call| is_operator(call.method.text));
    chain
        .variable()
        .filter(|_| has_only_operators && chain.rest == Rest::Nothing)
}
