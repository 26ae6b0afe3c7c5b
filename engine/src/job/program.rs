//! A shape with its bodies and hooks, and the check that they fit together.

use std::path::PathBuf;
use std::sync::{Arc, Mutex};

use jobgraph_runtime::graph::{JobEdge, JobGraph, JobVertex, JobVertexId, Routing};
use jobgraph_runtime::plan::ExecutionGraph;

use super::RunOptions;
use crate::base::{BoxError, Error, Mode, Stop, catch_panic, lock, print_line};
use crate::checkpoint::Layout;
use crate::memory::{Memory, StateStorage};
use crate::stream::{Connection, DescribedBody, Description, SourceDescription};
use crate::task::SplitHint;

pub(crate) struct Program<'a> {
    pub(super) graph: JobGraph,
    pub(super) bodies: Vec<(JobVertexId, Box<dyn DescribedBody + 'a>)>,
    pub(super) hooks: Vec<Hook<'a>>,
}

pub(super) struct Hook<'a> {
    pub(super) vertex: String,
    pub(super) time: HookTime,
    pub(super) run: Box<dyn Fn() -> Result<(), BoxError> + Send + Sync + 'a>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum HookTime {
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

    pub(super) fn check<'p>(&'p self, options: &'p RunOptions) -> Result<CheckedJob<'p>, Error> {
        let plan = self.graph.expand()?;
        options.state.check()?;
        let mut bodies = vec![None; self.graph.vertices().len()];
        for (id, body) in &self.bodies {
            let Some(slot) = bodies.get_mut(id.index()) else {
                return refuse("a body's vertex is not of this graph");
            };
            if slot.replace(&**body).is_some() {
                let vertex = self.graph.vertex(*id);
                return refuse(format!("vertex `{vertex}` has two bodies"));
            }
        }
        let mut vertices = Vec::new();
        for (vertex, body) in self.graph.vertices().zip(bodies) {
            let Some(body): Option<&dyn DescribedBody> = body else {
                return refuse(format!("vertex `{vertex}` has no body"));
            };
            let description = body.describe();
            check_body(vertex, &description)?;
            vertices.push(CheckedVertex {
                body,
                description,
                hooks: Vec::new(),
            });
        }
        for hook in &self.hooks {
            let name = &hook.vertex;
            let Some(vertex) = self.graph.vertex_named(name) else {
                return refuse(format!(
                    "a hook is for `{name}`, but there is no such vertex"
                ));
            };
            vertices[vertex.id().index()].hooks.push(hook);
        }
        let is_unbounded = vertices
            .iter()
            .any(|vertex| vertex.description.has_unbounded_source);
        let mode = options.mode(is_unbounded);
        for (vertex, checked) in self.graph.vertices().zip(&vertices) {
            check_caches(vertex, &checked.description, mode)?;
        }
        let sinks = vertices
            .iter()
            .filter_map(|each| each.description.committer);
        let checkpoints = options.state.checkpoints.iter();
        let outputs = (sinks.filter_map(|sink| sink.output_path()))
            .chain(checkpoints.map(|checkpoints| &*checkpoints.folder));
        Ok(CheckedJob {
            output_paths: outputs.map(PathBuf::from).collect(),
            is_unbounded,
            notes: Arc::default(),
            graph: self.graph.clone(),
            plan,
            options,
            mode,
            vertices,
        })
    }
}

fn refuse<T>(reason: impl Into<String>) -> Result<T, Error> {
    Err(Error::Refused(reason.into()))
}

fn check_body(vertex: JobVertex<'_>, body: &Description<'_>) -> Result<(), Error> {
    if let Some(reason) = &body.refusal {
        return refuse(format!("in vertex `{vertex}`, {reason}"));
    }
    let is_unread = |edge: &JobEdge<'_>| !body.inputs.contains(&edge.id());
    if let Some(edge) = vertex.inputs().find(is_unread) {
        return refuse(format!(
            "the body of `{vertex}` does not read the edge `{edge}`"
        ));
    }
    if body.inputs.len() != vertex.inputs().len() {
        return refuse(format!(
            "the body of `{vertex}` reads a stream that no edge brings to it"
        ));
    }
    for edge in vertex.outputs() {
        let Some(connection) = body.outputs.iter().find(|taken| taken.edge == edge.id()) else {
            return refuse(format!(
                "the output of `{vertex}` does not take the edge `{edge}`"
            ));
        };
        check_connection(edge, connection)?;
    }
    if body.outputs.len() != vertex.outputs().len() {
        return refuse(format!(
            "the output of `{vertex}` takes an edge twice, or one that does not leave it"
        ));
    }
    Ok(())
}

fn check_caches(vertex: JobVertex<'_>, body: &Description<'_>, mode: Mode) -> Result<(), Error> {
    if body.writes_cache && mode.takes_snapshots {
        return refuse(format!(
            "`{vertex}` ends in `cache`, which needs a batch job: bounded, and without checkpoints"
        ));
    }
    // Such an edge gives each subtask other keys than the cache does.
    let has_hash_input = vertex.inputs().any(|edge| edge.routing() == Routing::Hash);
    if body.reads_keyed_cache && has_hash_input && vertex.parallelism().is_none() {
        return refuse(format!(
            "`{vertex}` reads a keyed cache beside a `hash` edge, so its parallelism cannot be `auto`; give it a number"
        ));
    }
    Ok(())
}

fn check_connection(edge: JobEdge<'_>, connection: &Connection) -> Result<(), Error> {
    if !connection.routings.contains(&edge.routing()) {
        let (routing, method) = (edge.routing().keyword(), connection.method);
        return refuse(format!(
            "the edge `{edge}` is `{routing}`, so `{method}` cannot take it"
        ));
    }
    if edge.is_blocking() && !connection.is_bounded {
        return refuse(format!(
            "the edge `{edge}` waits for the end of a stream that has none; make it `pipelined`"
        ));
    }
    Ok(())
}

/// A program that has been checked. Every executor starts from this.
pub(crate) struct CheckedJob<'p> {
    pub(crate) graph: JobGraph,
    pub(crate) plan: ExecutionGraph,
    pub(crate) options: &'p RunOptions,
    pub(crate) mode: Mode,
    /// What the sources have noted for the report.
    pub(crate) notes: Arc<Mutex<Vec<String>>>,
    pub(super) is_unbounded: bool,
    output_paths: Arc<[PathBuf]>,
    vertices: Vec<CheckedVertex<'p>>,
}

pub(crate) struct CheckedVertex<'p> {
    pub(crate) body: &'p dyn DescribedBody,
    pub(crate) description: Description<'p>,
    pub(super) hooks: Vec<&'p Hook<'p>>,
}

impl<'p> CheckedJob<'p> {
    pub(crate) fn vertex(&self, id: JobVertexId) -> &CheckedVertex<'p> {
        &self.vertices[id.index()]
    }

    /// What each vertex keeps in a checkpoint, by id.
    pub(crate) fn layouts(&self) -> Result<Vec<Layout>, Error> {
        let layout = |vertex: JobVertex<'_>| {
            let layout = catch_panic(|| Ok(self.vertex(vertex.id()).description.layout()));
            layout.map_err(|stop| vertex_error(&self.graph, vertex.id(), stop))
        };
        self.graph.vertices().map(layout).collect()
    }

    pub(crate) fn split_hint(
        &self,
        source: &SourceDescription<'_>,
        parallelism: usize,
    ) -> SplitHint {
        SplitHint {
            parallelism,
            bytes_per_task: self.graph.bytes_per_task(),
            has_checkpoints: self.mode.takes_snapshots,
            has_watermarks: self.mode.advances_time && source.has_watermarks,
            output_paths: self.output_paths.clone(),
            notes: self.notes.clone(),
            claims: source.discovers_splits.then(Arc::default),
        }
    }

    /// Adds a note that the user must not miss.
    pub(crate) fn warn(&self, note: String) {
        warn(&note);
        lock(&self.notes).push(note);
    }

    /// The budget of this process.
    pub(crate) fn memory(&self, state_storage: StateStorage) -> Arc<Memory> {
        Memory::new(
            self.options.memory,
            self.options.spill_folder.clone(),
            state_storage,
        )
    }
}

pub(crate) fn vertex_error(graph: &JobGraph, vertex: JobVertexId, stop: Stop) -> Error {
    Error::Vertex {
        vertex: graph.vertex(vertex).name().to_owned(),
        cause: stop.into_cause(),
    }
}

/// Logs a warning or, in a program without a log, prints it to standard error.
pub(super) fn warn(warning: &str) {
    tracing::warn!("{warning}");
    if !tracing::dispatcher::has_been_set() {
        print_line(warning);
    }
}
