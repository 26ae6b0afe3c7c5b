//! A graph in the form of Flink's reply to `/jobs/:id/plan`.

use jobgraph_runtime::graph::{JobEdge, JobGraph, JobVertex};
use serde::Serialize;

/// Writes a graph as Flink's plan JSON, which [`JobPlan`](crate::JobPlan) reads back.
///
/// A node's `operator` is the name of its vertex, and its `description` is the label or else the
/// name. An undecided parallelism is -1. The format has no place for slot groups, co-location
/// or bounds.
///
/// ```
/// # use jobgraph_flink::{JobPlan, plan_json};
/// # use jobgraph_runtime::graph::{JobGraph, Vertex};
/// let mut graph = JobGraph::builder();
/// graph.vertex(Vertex::new("Source").parallelism(2));
///
/// let json = plan_json(&graph.build());
/// assert!(JobPlan::from_json(&json)?.graph().vertex_named("Source").is_some());
/// # Ok::<(), jobgraph_flink::PlanError>(())
/// ```
pub fn plan_json(graph: &JobGraph) -> String {
    let is_batch = graph.is_dynamic() || graph.edges().any(JobEdge::is_blocking);
    let plan = Plan {
        jid: flink_id(0),
        name: graph.name().unwrap_or("job"),
        r#type: if is_batch { "BATCH" } else { "STREAMING" },
        nodes: graph.vertices().map(node).collect(),
    };
    serde_json::to_string_pretty(&Reply { plan }).expect("strings and integers always serialize")
}

#[derive(Serialize)]
struct Reply<'a> {
    plan: Plan<'a>,
}

#[derive(Serialize)]
struct Plan<'a> {
    jid: String,
    name: &'a str,
    r#type: &'static str,
    nodes: Vec<Node<'a>>,
}

#[derive(Serialize)]
struct Node<'a> {
    id: String,
    operator: &'a str,
    parallelism: i64,
    operator_strategy: &'static str,
    description: String,
    optimizer_properties: NoProperties,
    #[serde(skip_serializing_if = "Vec::is_empty")]
    inputs: Vec<Input>,
}

#[derive(Serialize)]
struct NoProperties {}

#[derive(Serialize)]
struct Input {
    id: String,
    num: usize,
    exchange: &'static str,
    ship_strategy: String,
}

fn node(vertex: JobVertex<'_>) -> Node<'_> {
    let text = vertex.label().unwrap_or(vertex.name());
    Node {
        id: vertex_id(vertex),
        operator: vertex.name(),
        parallelism: vertex.parallelism().map_or(-1, i64::from),
        operator_strategy: "",
        description: html_escape::encode_text(text).replace('\n', "<br/>"),
        optimizer_properties: NoProperties {},
        inputs: vertex.inputs().enumerate().map(input).collect(),
    }
}

fn input((num, edge): (usize, JobEdge<'_>)) -> Input {
    Input {
        id: vertex_id(edge.source()),
        num,
        exchange: if edge.is_blocking() {
            "blocking"
        } else {
            "pipelined_bounded"
        },
        ship_strategy: edge.routing().keyword().to_ascii_uppercase(),
    }
}

fn vertex_id(vertex: JobVertex<'_>) -> String {
    flink_id(vertex.id().index() + 1)
}

/// Flink's ids are 16 bytes in hexadecimal.
fn flink_id(number: usize) -> String {
    format!("{number:032x}")
}
