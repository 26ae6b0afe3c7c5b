//! From Flink's nodes and inputs to vertices and edges.

use std::collections::HashMap;

use jobgraph_runtime::graph::{Edge, Exchange, JobVertexId, Parallelism, Routing, Vertex, Warning};

use super::names::{identifier, vertex_names};
use super::reply::{Input, Node, Reply};
use super::{JobPlan, PlanError, PlanNote};

const UNDECIDED: i64 = -1;

#[derive(Debug, Clone)]
pub(super) struct PlanVertex {
    pub name: String,
    pub parallelism: Parallelism,
    label: String,
    max_parallelism: Option<i64>,
    slot_group: Option<String>,
    has_inputs: bool,
    has_outputs: bool,
}

#[derive(Debug, Clone)]
pub(super) struct PlanEdge {
    pub source: usize,
    pub target: usize,
    /// Its place among the inputs of its target.
    pub position: usize,
    routing: Routing,
    exchange: Exchange,
    keys: Option<String>,
}

pub(super) fn lower(reply: &Reply) -> Result<JobPlan, PlanError> {
    let nodes = &reply.plan.nodes;
    if nodes.is_empty() {
        return Err(PlanError::Empty);
    }
    let index_of = index_by_id(nodes)?;
    let mut plan = JobPlan {
        name: reply.plan.name.as_deref().and_then(identifier),
        vertices: nodes
            .iter()
            .zip(vertex_names(nodes))
            .map(PlanVertex::new)
            .collect(),
        edges: Vec::new(),
        notes: Vec::new(),
    };
    add_details(&mut plan, reply, &index_of);
    for (target, node) in nodes.iter().enumerate() {
        for (position, input) in node.inputs().iter().enumerate() {
            let source = *index_of
                .get(&*input.id)
                .ok_or_else(|| PlanError::UnknownInput {
                    vertex: plan.vertices[target].name.clone(),
                    id: input.id.clone(),
                })?;
            add_edge(&mut plan, (source, target), position, input)?;
        }
    }
    plan.notes.extend(partial_note(reply, &plan.vertices));
    Ok(plan)
}

fn index_by_id(nodes: &[Node]) -> Result<HashMap<&str, usize>, PlanError> {
    let mut index_of = HashMap::with_capacity(nodes.len());
    for (index, node) in nodes.iter().enumerate() {
        if index_of.insert(&*node.id, index).is_some() {
            return Err(PlanError::DuplicateNode {
                id: node.id.clone(),
            });
        }
    }
    Ok(index_of)
}

/// Flink gives its slot groups random ids, so they are numbered in the order of `vertices`.
fn add_details(plan: &mut JobPlan, reply: &Reply, index_of: &HashMap<&str, usize>) {
    let mut groups = HashMap::new();
    for id in reply
        .details
        .iter()
        .filter_map(|details| details.slot_sharing_group_id.as_ref())
    {
        let number = groups.len() + 1;
        groups.entry(id).or_insert(number);
    }
    if reply.details.is_empty() {
        plan.notes.push(PlanNote::NoSlotGroups);
    } else if groups.is_empty() {
        plan.notes.push(PlanNote::SlotGroupsNotReported);
    }
    for details in &reply.details {
        let Some(&index) = index_of.get(&*details.id) else {
            continue;
        };
        let group = details
            .slot_sharing_group_id
            .as_ref()
            .filter(|_| groups.len() > 1);
        let vertex = &mut plan.vertices[index];
        vertex.max_parallelism = details.max_parallelism.filter(|&maximum| maximum > 0);
        vertex.slot_group = group.map(|id| format!("group_{}", groups[id]));
    }
}

fn add_edge(
    plan: &mut JobPlan,
    (source, target): (usize, usize),
    position: usize,
    input: &Input,
) -> Result<(), PlanError> {
    let from = || plan.vertices[source].name.clone();
    let to = || plan.vertices[target].name.clone();
    // Ignore the suffix of `pipelined_bounded`, `blocking_persistent` or `hybrid_full`.
    let exchange = match input.exchange.to_ascii_lowercase().split('_').next() {
        Some("pipelined") => Exchange::Pipelined,
        Some("blocking") => Exchange::Blocking,
        Some("hybrid") => {
            plan.notes.push(PlanNote::HybridExchange {
                from: from(),
                to: to(),
            });
            Exchange::Blocking
        }
        _ => {
            let exchange = input.exchange.clone();
            return Err(PlanError::UnknownExchange {
                vertex: to(),
                exchange,
            });
        }
    };
    let routing = input
        .ship_strategy
        .as_deref()
        .and_then(routing)
        .unwrap_or_else(|| {
            let strategy = input.ship_strategy.clone();
            plan.notes.push(PlanNote::UnknownShipStrategy {
                from: from(),
                to: to(),
                strategy,
            });
            Routing::Rebalance
        });
    plan.vertices[source].has_outputs = true;
    plan.edges.push(PlanEdge {
        source,
        target,
        position,
        routing,
        exchange,
        keys: input.ship_strategy.as_deref().and_then(keys),
    });
    Ok(())
}

/// SQL appends them: `HASH[a, b]`.
fn keys(ship_strategy: &str) -> Option<String> {
    let keys = ship_strategy.split_once('[')?.1.strip_suffix(']')?;
    (!keys.is_empty()).then(|| keys.to_owned())
}

fn routing(ship_strategy: &str) -> Option<Routing> {
    let kind = ship_strategy
        .split(|c: char| !c.is_ascii_alphabetic())
        .next()?;
    Some(match &*kind.to_ascii_uppercase() {
        "FORWARD" => Routing::Forward,
        "RESCALE" => Routing::Rescale,
        "REBALANCE" | "SHUFFLE" => Routing::Rebalance,
        "HASH" => Routing::Hash,
        "BROADCAST" => Routing::Broadcast,
        // `GLOBAL` is wired all-to-all, and picks the first consumer for every record.
        "CUSTOM" | "GLOBAL" | "RANGE" => Routing::Custom,
        _ => return None,
    })
}

fn partial_note(reply: &Reply, vertices: &[PlanVertex]) -> Option<PlanNote> {
    if let Some(pending_operators) = reply.pending_operators {
        return (pending_operators > 0).then_some(PlanNote::Partial { pending_operators });
    }
    // A Flink whose `/jobs/:id` counts no pending operators makes all vertices at the start.
    if !reply.details.is_empty() {
        return None;
    }
    reply
        .plan
        .job_type
        .as_ref()
        .filter(|job_type| job_type.eq_ignore_ascii_case("batch"))?;
    // Only DataStream and SQL jobs grow as they run, and only their descriptions end in `<br/>`.
    let (_, unread) = reply
        .plan
        .nodes
        .iter()
        .zip(vertices)
        .find(|(node, vertex)| {
            let is_sink = ["Sink", "Writer", "Committer"]
                .iter()
                .any(|word| vertex.label.contains(word));
            let grows = node
                .description
                .as_ref()
                .is_some_and(|text| text.ends_with("<br/>"));
            grows && !vertex.has_outputs && !is_sink
        })?;
    Some(PlanNote::MaybePartial {
        vertex: unread.name.clone(),
    })
}

impl PlanVertex {
    fn new((node, name): (&Node, String)) -> Self {
        Self {
            name,
            parallelism: match node.parallelism {
                UNDECIDED => Parallelism::Auto,
                fixed => fixed.into(),
            },
            label: node.label(),
            max_parallelism: None,
            slot_group: None,
            has_inputs: !node.inputs().is_empty(),
            has_outputs: false,
        }
    }

    /// The maximum that the JSON states, if a rescale has passed it.
    pub fn exceeded_maximum(&self) -> Option<i64> {
        let Parallelism::Fixed(parallelism) = self.parallelism else {
            return None;
        };
        self.max_parallelism
            .filter(|&maximum| parallelism > maximum.into())
    }

    pub fn to_vertex(&self) -> Vertex {
        let mut vertex = Vertex::new(&self.name).parallelism(self.parallelism);
        if !self.label.is_empty() && self.label != self.name {
            vertex = vertex.label(&self.label);
        }
        if let (Some(maximum), None) = (self.max_parallelism, self.exceeded_maximum()) {
            vertex = vertex.max_parallelism(maximum);
        }
        if let Some(group) = &self.slot_group {
            vertex = vertex.slot_group(group);
        }
        // A source chained to its sink has no edges, which is normal in Flink.
        if !self.has_inputs && !self.has_outputs {
            vertex = vertex.allow(Warning::IsolatedVertex);
        }
        vertex
    }
}

impl PlanEdge {
    /// Flink keeps such an edge pointwise after a rescale, and still calls it `FORWARD`.
    pub fn is_unequal_forward(&self, vertices: &[PlanVertex]) -> bool {
        let ends = (
            vertices[self.source].parallelism,
            vertices[self.target].parallelism,
        );
        self.routing == Routing::Forward
            && matches!(ends, (Parallelism::Fixed(from), Parallelism::Fixed(to)) if from != to)
    }

    pub fn to_edge(&self, vertices: &[PlanVertex]) -> Edge {
        let routing = if self.is_unequal_forward(vertices) {
            Routing::Rescale
        } else {
            self.routing
        };
        let edge = Edge::new(
            JobVertexId::from_index(self.source),
            JobVertexId::from_index(self.target),
        )
        .routing(routing)
        .exchange(self.exchange);
        match &self.keys {
            Some(keys) => edge.label(format!("by {keys}")),
            None => edge,
        }
    }
}
