//! Gives a shape its bodies.

use std::collections::{BTreeMap, BTreeSet};
use std::marker::PhantomData;
use std::sync::Mutex;

use jobgraph_runtime::graph::{JobGraph, JobVertex, JobVertexId, Routing, Warning};
use jobgraph_runtime::plan::ExecutionVertexId;

use super::fanout::{Edges, Fanout};
use super::program::warn;
use super::{Job, Output, Program, vertex_error};
use crate::base::{Error, lock, opaque_debug};
use crate::exchange::Batch;
use crate::stream::sink::IsSink;
use crate::stream::{Chain, Description, Extent, Fused, IsStream, PerSubtask};

/// Gives each vertex of a [`JobGraph`] its body. `job_graph!` lowers to these calls; make them by hand
/// for a graph that is built in a loop.
///
/// ```
/// use jobgraph::prelude::*;
/// use jobgraph::{Edge, JobBuilder, JobGraph, Vertex};
///
/// let mut shape = JobGraph::builder();
/// let stages: Vec<_> = (0..4).map(|n| shape.vertex(Vertex::new(format!("stage{n}")))).collect();
/// let edges: Vec<_> = stages.windows(2).map(|pair| shape.edge(Edge::new(pair[0], pair[1]))).collect();
///
/// let mut job = JobBuilder::new(shape.build());
/// let mut output = job.vertex(stages[0], from_iter(1..=3));
/// for n in 1..3 {
///     output = job.vertex(stages[n], output.connect(edges[n - 1]).map(|x| x * 10));
/// }
/// let result = job.sink(stages[3], output.connect(edges[2]).collect());
/// assert_eq!(job.build(result).run()?, [100, 200, 300]);
/// # Ok::<(), jobgraph::Error>(())
/// ```
pub struct JobBuilder<'a> {
    program: Program<'a>,
}

impl<'a> JobBuilder<'a> {
    /// Starts from a shape. Whatever does not fit it is an error from [`Job::run`].
    pub fn new(graph: JobGraph) -> Self {
        JobBuilder {
            program: Program::new(graph),
        }
    }

    /// Sets the body of a vertex that edges leave.
    pub fn vertex<T: 'a, E: Extent>(
        &mut self,
        vertex: JobVertexId,
        body: impl IsStream<Item = T, Extent = E> + 'a,
    ) -> Output<'a, T, E> {
        let (chain, fanout) = (body.into_chain(), Fanout::new());
        let mut description = Description::default();
        chain.describe(&mut description);
        let timeless = description.timeless;
        let edges = Edges::<T, E>(fanout.share(), PhantomData);
        self.program
            .bodies
            .push((vertex, Box::new(Fused(chain, edges))));
        Output::new(fanout, timeless)
    }

    /// Sets the body of a vertex that ends in a sink.
    pub fn sink<O: 'a>(
        &mut self,
        vertex: JobVertexId,
        body: impl IsSink<'a, Output = O>,
    ) -> SinkResult<'a, O> {
        let ending = body.into_ending();
        let description = ending.body.describe();
        let per_subtask = description.per_subtask.filter(|_| description.collects);
        drop(description);
        self.program.bodies.push((vertex, ending.body));
        let (graph, output) = (self.program.graph.clone(), ending.output);
        SinkResult(Box::new(move |collected| {
            let subtask = |index| ExecutionVertexId::new(vertex, index);
            let own = collected.extract_if(subtask(0)..=subtask(u32::MAX), |_, _| true);
            let batches: Vec<_> = own.map(|(_, batch)| batch).collect();
            // Only now is an `auto` parallelism known.
            if let Some(operator) = per_subtask.filter(|_| batches.len() > 1) {
                warn_of_partial_results(&graph, graph.vertex(vertex), operator, batches.len());
            }
            output(batches).map_err(|stop| vertex_error(&graph, vertex, stop))
        }))
    }

    /// Makes the job, which returns `result` from `run`.
    pub fn build<O>(self, result: SinkResult<'a, O>) -> Job<'a, O> {
        Job::new(self.program, result)
    }
}

fn warn_of_partial_results(
    graph: &JobGraph,
    vertex: JobVertex<'_>,
    operator: PerSubtask,
    subtasks: usize,
) {
    let warning = Warning::ResultPerSubtask;
    let is_allowed = graph.allowed().contains(&warning) || vertex.allowed().contains(&warning);
    // The user's own routing is the way to sort in parallel: a range for each subtask.
    let has_ranges = vertex
        .inputs()
        .any(|edge| edge.routing() == Routing::Custom);
    let (name, results, fix) = match operator {
        _ if is_allowed => return,
        PerSubtask::Sort if has_ranges => return,
        PerSubtask::Sort => (
            "sort",
            "sorted runs",
            "send each subtask a range over a `custom` edge",
        ),
        PerSubtask::TopK => (
            "top_k",
            "top lists",
            "repeat the `top_k` in such a vertex after it",
        ),
        PerSubtask::Aggregate => (
            "aggregate",
            "results",
            "merge them in such a vertex after it",
        ),
    };
    let text = format!(
        "`{vertex}` returns {subtasks} {results}, since `{name}` works within each subtask; for one, \
         give the vertex `parallelism = 1`, or {fix}; `allow({warning})` among its settings \
         silences this"
    );
    // A loop runs the same job many times.
    static SAID: Mutex<BTreeSet<String>> = Mutex::new(BTreeSet::new());
    if lock(&SAID).insert(text.clone()) {
        warn(&text);
    }
}

impl std::fmt::Debug for JobBuilder<'_> {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        formatter
            .debug_struct("JobBuilder")
            .field("graph", &self.program.graph)
            .finish_non_exhaustive()
    }
}

/// What each subtask of a `collect` has gathered.
pub(crate) type Collected = BTreeMap<ExecutionVertexId, Batch>;

type Assemble<'a, O> = dyn FnOnce(&mut Collected) -> Result<O, Error> + Send + 'a;

/// Stands for what one or more sinks will have produced when the job has run.
#[must_use = "pass it to `JobBuilder::build`"]
pub struct SinkResult<'a, O>(pub(super) Box<Assemble<'a, O>>);

impl<'a, O: 'a> SinkResult<'a, O> {
    /// Both results, as a pair.
    pub fn and<P: 'a>(self, other: SinkResult<'a, P>) -> SinkResult<'a, (O, P)> {
        SinkResult(Box::new(|collected| {
            Ok(((self.0)(collected)?, (other.0)(collected)?))
        }))
    }

    pub(super) fn map<P>(self, f: impl FnOnce(O) -> P + Send + 'a) -> SinkResult<'a, P> {
        SinkResult(Box::new(|collected| (self.0)(collected).map(f)))
    }
}

/// The results of any number of like sinks, as a vector.
impl<'a, O: 'a> FromIterator<SinkResult<'a, O>> for SinkResult<'a, Vec<O>> {
    fn from_iter<I: IntoIterator<Item = SinkResult<'a, O>>>(results: I) -> Self {
        let results: Vec<_> = results.into_iter().collect();
        SinkResult(Box::new(|collected| {
            let results = results.into_iter();
            results.map(|result| (result.0)(collected)).collect()
        }))
    }
}

opaque_debug!(SinkResult<'_, O>);
