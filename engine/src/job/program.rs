//! A shape with its bodies and hooks, and the check that they fit together.

use jobgraph_runtime::graph::{JobEdge, JobGraph, JobVertex, JobVertexId};
use jobgraph_runtime::plan::ExecutionGraph;

use super::{Body, Connection};
use crate::error::{BoxError, Error, Stop};
use crate::record::Block;
use crate::source::SplitHint;
use crate::stream::Description;
use crate::sync::catch_panic;

pub(crate) struct Program<'a> {
    pub(super) graph: JobGraph,
    pub(super) bodies: Vec<(JobVertexId, Box<dyn Body + 'a>)>,
    pub(super) hooks: Vec<Hook<'a>>,
}

pub(super) struct Hook<'a> {
    pub(super) vertex: String,
    pub(super) moment: Moment,
    pub(super) run: Box<dyn Fn() -> Result<(), BoxError> + Send + Sync + 'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(crate) enum Moment {
    BeforeJob,
    AfterJob,
}

impl<'a> Program<'a> {
    pub(super) fn new(graph: JobGraph) -> Self {
        Program {
            graph,
            bodies: Vec::new(),
            hooks: Vec::new(),
        }
    }

    pub(super) fn check(&self) -> Result<(Runnable<'_>, ExecutionGraph), Error> {
        let plan = self.graph.expand()?;
        let mut bodies = vec![None; self.graph.vertices().len()];
        for (id, body) in &self.bodies {
            let slot = bodies
                .get_mut(id.index())
                .ok_or_else(|| refuse("a body's vertex is not of this graph"))?;
            if slot.replace(&**body).is_some() {
                return Err(refuse(format!(
                    "vertex `{}` has two bodies",
                    self.graph.vertex(*id)
                )));
            }
        }
        let mut vertices = Vec::new();
        for (vertex, body) in self.graph.vertices().zip(bodies) {
            let body: &dyn Body =
                body.ok_or_else(|| refuse(format!("vertex `{vertex}` has no body")))?;
            let description = body.describe();
            check_body(vertex, &description)?;
            vertices.push(RunnableVertex {
                body,
                description,
                hooks: Vec::new(),
            });
        }
        for hook in &self.hooks {
            let unknown = || {
                refuse(format!(
                    "a hook is for `{}`, but there is no such vertex",
                    hook.vertex
                ))
            };
            let vertex = self.graph.vertex_named(&hook.vertex).ok_or_else(unknown)?;
            vertices[vertex.id().index()].hooks.push(hook);
        }
        Ok((
            Runnable {
                graph: &self.graph,
                vertices,
            },
            plan,
        ))
    }
}

fn refuse(reason: impl Into<String>) -> Error {
    Error::Refused(reason.into())
}

fn check_body(vertex: JobVertex<'_>, body: &Description<'_>) -> Result<(), Error> {
    if let Some(reason) = &body.refusal {
        return Err(refuse(format!("in vertex `{vertex}`, {reason}")));
    }
    if let Some(edge) = vertex
        .inputs()
        .find(|edge| !body.inputs.contains(&edge.id()))
    {
        return Err(refuse(format!(
            "the body of `{vertex}` does not read the edge `{edge}`"
        )));
    }
    if body.inputs.len() != vertex.inputs().len() {
        return Err(refuse(format!(
            "the body of `{vertex}` reads a stream that no edge brings to it"
        )));
    }
    for edge in vertex.outputs() {
        let connection = body
            .outputs
            .iter()
            .find(|connection| connection.edge == edge.id());
        let unconnected = || {
            refuse(format!(
                "the output of `{vertex}` does not take the edge `{edge}`"
            ))
        };
        check_connection(edge, connection.ok_or_else(unconnected)?)?;
    }
    if body.outputs.len() != vertex.outputs().len() {
        return Err(refuse(format!(
            "the output of `{vertex}` takes an edge twice, or one that does not leave it"
        )));
    }
    Ok(())
}

fn check_connection(edge: JobEdge<'_>, connection: &Connection) -> Result<(), Error> {
    if !connection.routings.contains(&edge.routing()) {
        let (routing, method) = (edge.routing().keyword(), connection.method);
        return Err(refuse(format!(
            "the edge `{edge}` is `{routing}`, so `{method}` cannot take it"
        )));
    }
    if edge.is_blocking() && !connection.is_bounded {
        return Err(refuse(format!(
            "the edge `{edge}` waits for the end of a stream that has none; make it `pipelined`"
        )));
    }
    Ok(())
}

/// A program that has been checked. Every executor starts from this.
pub(crate) struct Runnable<'p> {
    pub(crate) graph: &'p JobGraph,
    vertices: Vec<RunnableVertex<'p>>,
}

pub(crate) struct RunnableVertex<'p> {
    pub(crate) body: &'p dyn Body,
    pub(crate) description: Description<'p>,
    hooks: Vec<&'p Hook<'p>>,
}

impl<'p> Runnable<'p> {
    pub(crate) fn vertex(&self, id: JobVertexId) -> &RunnableVertex<'p> {
        &self.vertices[id.index()]
    }

    pub(crate) fn is_unbounded(&self) -> bool {
        self.vertices
            .iter()
            .any(|vertex| vertex.description.has_unbounded_source)
    }

    /// Runs a vertex's user code on the coordinator.
    pub(crate) fn on_behalf_of<T>(
        &self,
        id: JobVertexId,
        work: impl FnOnce() -> Result<T, Stop>,
    ) -> Result<T, Error> {
        catch_panic(work).map_err(|stop| vertex_error(self.graph, id, stop))
    }

    pub(crate) fn run_hooks(&self, id: JobVertexId, moment: Moment) -> Result<(), Error> {
        let mut hooks = self
            .vertex(id)
            .hooks
            .iter()
            .filter(|hook| hook.moment == moment);
        self.on_behalf_of(id, || {
            hooks.try_for_each(|hook| (hook.run)().map_err(Stop::user))
        })
    }

    /// The splits of each source of a vertex.
    pub(crate) fn list_splits(&self, id: JobVertexId) -> Result<Vec<Vec<Block>>, Error> {
        self.list_splits_for(id, super::cores())
    }

    /// The same, where `slots` subtasks can run at once.
    pub(crate) fn list_splits_for(
        &self,
        id: JobVertexId,
        slots: usize,
    ) -> Result<Vec<Vec<Block>>, Error> {
        let bounds = self.graph.vertex(id).parallelism_range();
        let hint = SplitHint {
            parallelism: slots.clamp(*bounds.start() as usize, *bounds.end() as usize),
            bytes_per_task: self.graph.bytes_per_task(),
        };
        let sources = &self.vertex(id).description.sources;
        self.on_behalf_of(id, || {
            sources.iter().map(|source| source.splits(&hint)).collect()
        })
    }
}

pub(super) fn vertex_error(graph: &JobGraph, vertex: JobVertexId, stop: Stop) -> Error {
    Error::Vertex {
        vertex: graph.vertex(vertex).name().to_owned(),
        cause: stop.into_cause(),
    }
}
