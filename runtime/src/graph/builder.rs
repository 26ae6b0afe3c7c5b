use super::{Edge, JobEdgeId, JobGraph, JobVertexId, Number, Parallelism, Vertex, Warning};

/// Collects a job's settings, vertices and edges. Start one with [`JobGraph::builder`].
///
/// ```
/// # use jobgraph_runtime::graph::*;
/// let mut graph = JobGraph::builder();
/// graph.name("chain").parallelism(4);
/// let mut last = graph.vertex(Vertex::new("source"));
/// for step in 0..10 {
///     let next = graph.vertex(Vertex::new(format!("step_{step}")));
///     graph.edge(Edge::new(last, next).all_to_all().blocking());
///     last = next;
/// }
/// assert_eq!(graph.build().vertices().len(), 11);
/// ```
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct JobGraphBuilder {
    pub(crate) name: Option<String>,
    pub(crate) parallelism: Option<Parallelism>,
    pub(crate) slots: Option<Number>,
    pub(crate) bytes_per_task: Option<Number>,
    pub(crate) allowed: Vec<Warning>,
    pub(crate) vertices: Vec<Vertex>,
    pub(crate) edges: Vec<Edge>,
}

impl JobGraphBuilder {
    /// Names the job, with an identifier.
    pub fn name(&mut self, name: impl Into<String>) -> &mut Self {
        self.name = Some(name.into());
        self
    }

    /// Sets the parallelism of vertices that neither state one nor get one from their forward
    /// group. The default is 1.
    pub fn parallelism(&mut self, parallelism: impl Into<Parallelism>) -> &mut Self {
        self.parallelism = Some(parallelism.into());
        self
    }

    /// Asserts that every region fits in this many slots.
    pub fn slots(&mut self, slots: impl Into<Number>) -> &mut Self {
        self.slots = Some(slots.into());
        self
    }

    /// Sets how much one subtask of an `auto` vertex should read. The default is 16 MiB.
    pub fn bytes_per_task(&mut self, bytes: impl Into<Number>) -> &mut Self {
        self.bytes_per_task = Some(bytes.into());
        self
    }

    /// Silences a warning in the whole job.
    pub fn allow(&mut self, warning: Warning) -> &mut Self {
        warning.add_to(&mut self.allowed);
        self
    }

    /// Adds a vertex.
    pub fn vertex(&mut self, vertex: Vertex) -> JobVertexId {
        self.vertices.push(vertex);
        JobVertexId::from_index(self.vertices.len() - 1)
    }

    /// Adds an edge.
    pub fn edge(&mut self, edge: Edge) -> JobEdgeId {
        self.edges.push(edge);
        JobEdgeId::from_index(self.edges.len() - 1)
    }

    /// Changes the settings of a vertex that was added before.
    ///
    /// # Panics
    /// If `id` is not a vertex of this graph.
    pub fn update_vertex(
        &mut self,
        id: JobVertexId,
        change: impl FnOnce(Vertex) -> Vertex,
    ) -> &mut Self {
        let vertex = &mut self.vertices[id.index()];
        *vertex = change(vertex.clone());
        self
    }

    /// Changes the settings of an edge that was added before.
    ///
    /// # Panics
    /// If `id` is not an edge of this graph.
    pub fn update_edge(&mut self, id: JobEdgeId, change: impl FnOnce(Edge) -> Edge) -> &mut Self {
        let edge = &mut self.edges[id.index()];
        *edge = change(edge.clone());
        self
    }

    /// Finishes the graph, valid or not. [`JobGraph::check`] says which.
    pub fn build(self) -> JobGraph {
        JobGraph::new(self)
    }
}
