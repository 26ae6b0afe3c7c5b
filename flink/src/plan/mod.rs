//! Flink's plan JSON, read into a graph and written from one.

mod error;
mod lower;
mod names;
mod reply;
mod write;

use std::collections::HashMap;

use jobgraph_runtime::graph::{JobGraph, Parallelism};

pub use error::{PlanError, PlanNote};
pub use write::plan_json;

use lower::{PlanEdge, PlanVertex};
use reply::Reply;

/// The plan of a Flink job, from the reply of `/jobs/:id/plan` or `/jobs/:id`.
///
/// Each vertex gets a short name from its description, and keeps the description as its label.
/// Vertices stay in the order of the JSON; their names do not depend on it.
///
/// ```
/// # use jobgraph_flink::JobPlan;
/// let mut plan = JobPlan::from_json(
///     r#"{"plan": {"nodes": [
///         {"id": "a", "parallelism": 2, "description": "Source: Lines<br/>+- Split<br/>"},
///         {"id": "b", "parallelism": 4, "description": "Count<br/>", "inputs": [
///             {"id": "a", "ship_strategy": "HASH", "exchange": "blocking"}
///         ]}
///     ]}}"#,
/// )?;
/// plan.rescale("Count", 200)?;
///
/// let graph = plan.graph();
/// let vertices: Vec<_> = graph.vertices().map(|v| (v.name(), v.parallelism())).collect();
/// assert_eq!(vertices, [("Lines", Some(2)), ("Count", Some(200))]);
/// # Ok::<(), jobgraph_flink::PlanError>(())
/// ```
#[derive(Debug, Clone)]
pub struct JobPlan {
    name: Option<String>,
    vertices: Vec<PlanVertex>,
    edges: Vec<PlanEdge>,
    /// The notes that no rescale changes.
    notes: Vec<PlanNote>,
}

impl JobPlan {
    /// Reads a reply of Flink's REST API, or the `plan` object in it.
    ///
    /// # Errors
    /// If the text is not such a reply. Whether the graph is valid is for
    /// [`JobGraph::check`] to say.
    pub fn from_json(json: &str) -> Result<Self, PlanError> {
        lower::lower(&Reply::parse(json)?)
    }

    /// Gives one vertex another parallelism, as a rescale of the running job would.
    ///
    /// # Errors
    /// If no vertex has that name.
    pub fn rescale(
        &mut self,
        vertex: &str,
        parallelism: impl Into<Parallelism>,
    ) -> Result<(), PlanError> {
        let found = self
            .vertices
            .iter_mut()
            .find(|candidate| candidate.name == vertex);
        let found = found.ok_or_else(|| PlanError::UnknownVertex {
            name: vertex.to_owned(),
        })?;
        found.parallelism = parallelism.into();
        Ok(())
    }

    /// The job as a graph. [`notes`](Self::notes) says where it may differ from the real job.
    pub fn graph(&self) -> JobGraph {
        let mut graph = JobGraph::builder();
        if let Some(name) = &self.name {
            graph.name(name);
        }
        for vertex in &self.vertices {
            graph.vertex(vertex.to_vertex());
        }
        let mut between = HashMap::<_, usize>::new();
        for edge in &self.edges {
            *between.entry((edge.source, edge.target)).or_default() += 1;
        }
        for edge in &self.edges {
            let plain = edge.to_edge(&self.vertices);
            graph.edge(match between[&(edge.source, edge.target)] {
                1 => plain,
                _ => plain.name(format!("input_{}", edge.position)),
            });
        }
        graph.build()
    }

    /// What the JSON does not tell, and what [`graph`](Self::graph) shows differently.
    pub fn notes(&self) -> Vec<PlanNote> {
        let name = |index: usize| self.vertices[index].name.clone();
        let unequal = self
            .edges
            .iter()
            .filter(|edge| edge.is_unequal_forward(&self.vertices));
        let unequal = unequal.map(|edge| PlanNote::UnequalForward {
            from: name(edge.source),
            to: name(edge.target),
        });
        let exceeded = self.vertices.iter().filter_map(|vertex| {
            let max_parallelism = vertex.exceeded_maximum()?;
            Some(PlanNote::AboveMaxParallelism {
                vertex: vertex.name.clone(),
                max_parallelism,
            })
        });
        self.notes
            .iter()
            .cloned()
            .chain(unequal)
            .chain(exceeded)
            .collect()
    }
}
