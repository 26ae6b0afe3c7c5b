use super::resolve::{Resolved, resolve};
use super::{
    InvalidGraph, JobEdge, JobEdgeId, JobGraphBuilder, JobVertex, JobVertexId, Number, Parallelism,
    Problem, Vertex, Warning,
};
use crate::algorithms::Lists;
use crate::plan::ExecutionGraph;
use std::cmp::Reverse;
use std::collections::{BinaryHeap, HashMap};
use std::fmt;
use std::sync::{Arc, OnceLock};

const DEFAULT_BYTES_PER_TASK: u64 = 16 << 20;

/// A job's vertices and edges. It is immutable and cheap to clone.
///
/// Two graphs are equal if they state the same things in the same order. The `stated_` methods
/// return settings as written.
#[derive(Clone)]
pub struct JobGraph {
    pub(crate) data: Arc<Data>,
}

pub(crate) struct Data {
    pub stated: JobGraphBuilder,
    /// Replaces edge ends that are not in this graph, so that accessors do not panic on them.
    pub placeholder: Option<JobVertexId>,
    pub inputs: Lists<JobEdgeId>,
    pub outputs: Lists<JobEdgeId>,
    pub order: Vec<JobVertexId>,
    /// How many vertices at the start of `order` are neither on nor behind a cycle.
    pub sorted: usize,
    pub forward_groups: Lists<JobVertexId>,
    pub resolved: Vec<Resolved>,
    by_name: OnceLock<HashMap<String, JobVertexId>>,
}

impl JobGraph {
    /// Starts an empty graph.
    pub fn builder() -> JobGraphBuilder {
        JobGraphBuilder::default()
    }

    /// Every error and warning, with errors first. Allowed warnings are left out, and so are the
    /// checks that need an [unknown](Number::Unknown) number.
    pub fn check(&self) -> Vec<Problem> {
        crate::check::problems(self)
    }

    /// Plans the job: its subtasks, the groups that connect them, and their regions. Stages that
    /// depend on an `auto` parallelism are left for the scheduler to add.
    ///
    /// # Errors
    /// The errors of [`check`](Self::check), and one for each number that is still unknown.
    pub fn expand(&self) -> Result<ExecutionGraph, InvalidGraph> {
        let structure = crate::check::validate(self)?;
        Ok(ExecutionGraph::new(self.clone(), Arc::new(structure)))
    }

    /// The job's name.
    pub fn name(&self) -> Option<&str> {
        self.data.stated.name.as_deref()
    }

    /// The number of slots that every region must fit in.
    pub fn slots(&self) -> Option<u32> {
        self.stated_slots()?.within(u32::MAX)
    }

    /// How much one subtask of an `auto` vertex should read.
    pub fn bytes_per_task(&self) -> u64 {
        let stated = self
            .stated_bytes_per_task()
            .and_then(|bytes| bytes.within(u64::MAX));
        stated.unwrap_or(DEFAULT_BYTES_PER_TASK)
    }

    /// The job's `parallelism`, as written.
    pub fn stated_parallelism(&self) -> Option<Parallelism> {
        self.data.stated.parallelism
    }

    /// The job's `slots`, as written.
    pub fn stated_slots(&self) -> Option<Number> {
        self.data.stated.slots
    }

    /// The job's `bytes_per_task`, as written.
    pub fn stated_bytes_per_task(&self) -> Option<Number> {
        self.data.stated.bytes_per_task
    }

    /// The warnings that are silenced in the whole job.
    pub fn allowed(&self) -> &[Warning] {
        &self.data.stated.allowed
    }

    /// Whether some parallelism is decided while the job runs.
    pub fn is_dynamic(&self) -> bool {
        self.vertices().any(JobVertex::is_auto)
    }

    /// A vertex. Its methods panic if `id` is not of this graph.
    pub fn vertex(&self, id: JobVertexId) -> JobVertex<'_> {
        JobVertex { graph: self, id }
    }

    /// The first vertex with this name.
    pub fn vertex_named(&self, name: &str) -> Option<JobVertex<'_>> {
        let by_name = self.data.by_name.get_or_init(|| {
            self.vertices()
                .rev()
                .map(|vertex| (vertex.name().to_owned(), vertex.id()))
                .collect()
        });
        by_name.get(name).map(|&id| self.vertex(id))
    }

    /// An edge. Its methods panic if `id` is not of this graph.
    pub fn edge(&self, id: JobEdgeId) -> JobEdge<'_> {
        JobEdge { graph: self, id }
    }

    /// The vertices, in the order added.
    pub fn vertices(
        &self,
    ) -> impl ExactSizeIterator<Item = JobVertex<'_>> + DoubleEndedIterator + Clone {
        (0..self.data.stated.vertices.len() as u32).map(|index| self.vertex(JobVertexId(index)))
    }

    /// The edges, in the order added.
    pub fn edges(
        &self,
    ) -> impl ExactSizeIterator<Item = JobEdge<'_>> + DoubleEndedIterator + Clone {
        (0..self.data.stated.edges.len() as u32).map(|index| self.edge(JobEdgeId(index)))
    }

    /// Every vertex, after those that it reads from. Ties go to the one added first. Vertices on
    /// or behind a cycle come last.
    pub fn topological_order(
        &self,
    ) -> impl ExactSizeIterator<Item = JobVertex<'_>> + DoubleEndedIterator + Clone {
        self.data.order.iter().map(|&id| self.vertex(id))
    }

    /// A builder that holds this graph, to make a variant of it. Ids stay the same.
    pub fn to_builder(&self) -> JobGraphBuilder {
        self.data.stated.clone()
    }

    /// A copy in which one vertex has another parallelism. A number also drops the vertex's
    /// `min_parallelism`, which only `auto` can have.
    ///
    /// # Panics
    /// If `id` is not a vertex of this graph.
    #[must_use]
    pub fn with_parallelism(&self, id: JobVertexId, parallelism: impl Into<Parallelism>) -> Self {
        let parallelism = parallelism.into();
        let mut builder = self.to_builder();
        let vertex = &mut builder.vertices[id.index()];
        vertex.parallelism = Some(parallelism);
        vertex
            .min_parallelism
            .take_if(|_| parallelism != Parallelism::Auto);
        builder.build()
    }

    pub(super) fn new(mut stated: JobGraphBuilder) -> Self {
        let placeholder = replace_foreign_vertices(&mut stated);
        let count = stated.vertices.len();
        let edges = stated.edges.iter().zip((0..).map(JobEdgeId));
        let inputs = Lists::grouped(
            count,
            edges.clone().map(|(edge, id)| (edge.target.index(), id)),
        );
        let outputs = Lists::grouped(count, edges.map(|(edge, id)| (edge.source.index(), id)));
        let (order, sorted) = sort_topologically(&stated, &inputs, &outputs);
        let (forward_groups, resolved) = resolve(&stated, &order);
        let by_name = OnceLock::new();
        let data = Data {
            stated,
            placeholder,
            inputs,
            outputs,
            order,
            sorted,
            forward_groups,
            resolved,
            by_name,
        };
        Self {
            data: Arc::new(data),
        }
    }
}

impl PartialEq for JobGraph {
    fn eq(&self, other: &Self) -> bool {
        self.data.stated == other.data.stated
    }
}

impl Eq for JobGraph {}

impl fmt::Debug for JobGraph {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.debug_tuple("JobGraph").field(&self.data.stated).finish()
    }
}

fn replace_foreign_vertices(job: &mut JobGraphBuilder) -> Option<JobVertexId> {
    let placeholder = JobVertexId::from_index(job.vertices.len());
    let mut needed = false;
    for end in job
        .edges
        .iter_mut()
        .flat_map(|edge| [&mut edge.source, &mut edge.target])
    {
        if *end >= placeholder {
            *end = placeholder;
            needed = true;
        }
    }
    needed.then(|| job.vertex(Vertex::new("?")))
}

/// Kahn's algorithm. Also says how many vertices it reached.
fn sort_topologically(
    job: &JobGraphBuilder,
    inputs: &Lists<JobEdgeId>,
    outputs: &Lists<JobEdgeId>,
) -> (Vec<JobVertexId>, usize) {
    let ids = (0..job.vertices.len()).map(JobVertexId::from_index);
    let mut waiting: Vec<usize> = inputs.iter().map(<[_]>::len).collect();
    let mut ready: BinaryHeap<_> = ids
        .clone()
        .filter(|id| waiting[id.index()] == 0)
        .map(Reverse)
        .collect();
    let mut order = Vec::with_capacity(waiting.len());
    while let Some(Reverse(id)) = ready.pop() {
        order.push(id);
        for edge in &outputs[id.index()] {
            let target = job.edges[edge.index()].target;
            waiting[target.index()] -= 1;
            if waiting[target.index()] == 0 {
                ready.push(Reverse(target));
            }
        }
    }
    let sorted = order.len();
    order.extend(ids.filter(|id| waiting[id.index()] > 0));
    (order, sorted)
}
