//! Nodes, clusters and links with plain text, shared by the DOT and Mermaid writers.

use super::fold::{Band, Cell, Fold};
use super::words;
use crate::graph::JobEdge;
use crate::plan::{ExecutionGraph, IntermediateResult};
use std::collections::HashMap;
use std::ops::Range;

const FOLD: Fold = Fold(8);
const LABEL_LINES: usize = 4;
const LABEL_COLUMNS: usize = 48;
const UNINITIALIZED: &str = "regions undecided";

/// How much of a plan [`dot`](super::dot()) and [`mermaid`](super::mermaid()) draw.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash)]
#[non_exhaustive]
pub enum Level {
    /// Vertices and edges, with a box around the vertices that share regions.
    #[default]
    Vertex,
    /// Subtasks, partitions and groups, with a box around each region. More than eight subtasks of
    /// a vertex fold into ranges.
    Subtask,
}

#[derive(Default)]
pub struct Drawing {
    /// A node's id is its position.
    pub nodes: Vec<Node>,
    pub clusters: Vec<Cluster>,
    /// The nodes that are in no cluster.
    pub unclustered: Vec<usize>,
    pub links: Vec<Link>,
}

pub struct Node {
    pub kind: Kind,
    pub lines: Vec<String>,
}

#[derive(Clone, Copy)]
pub enum Kind {
    Task,
    Undecided,
    Partition,
    Group,
}

pub struct Cluster {
    pub title: String,
    pub nodes: Vec<usize>,
}

pub struct Link {
    pub from: usize,
    pub to: usize,
    pub label: Option<String>,
    pub is_dashed: bool,
}

/// A vertex's cells, each with its node and its cluster.
type Placed = Vec<(Cell, usize, usize)>;

impl Drawing {
    pub fn new(plan: &ExecutionGraph, level: Level) -> Self {
        let mut drawing = Drawing::default();
        match level {
            Level::Vertex => drawing.add_vertices(plan),
            Level::Subtask => {
                let placed = drawing.add_subtasks(plan);
                for result in plan.results() {
                    let [producers, consumers] =
                        [result.producer(), result.consumer()].map(|end| &placed[end.id().index()]);
                    drawing.add_result(result, producers, consumers);
                }
            }
        }
        drawing
    }

    fn add_vertices(&mut self, plan: &ExecutionGraph) {
        for stage in plan.stages() {
            self.add_cluster(match stage.regions().len() as u32 {
                0 => UNINITIALIZED.to_owned(),
                regions => {
                    let slots = words::slots(stage.regions());
                    format!("{}, {slots}", words::counted(regions, "region"))
                }
            });
        }
        for vertex in plan.vertices() {
            let mut lines = vec![vertex.name().to_owned()];
            lines.extend(abridge(vertex.job_vertex().label().unwrap_or_default()));
            lines.extend(words::settings(vertex));
            let kind = vertex.parallelism().map_or(Kind::Undecided, |_| Kind::Task);
            self.add_node(kind, lines, Some(vertex.stage().id().index()));
        }
        self.links.extend(plan.job_graph().edges().map(|edge| Link {
            from: edge.source().id().index(),
            to: edge.target().id().index(),
            label: Some(edge_text(edge)),
            is_dashed: edge.is_blocking(),
        }));
    }

    fn add_subtasks(&mut self, plan: &ExecutionGraph) -> Vec<Placed> {
        let mut clusters: HashMap<(usize, Option<Band>), usize> = HashMap::new();
        let mut vertices = Vec::new();
        for vertex in plan.vertices() {
            let kind = vertex.parallelism().map_or(Kind::Undecided, |_| Kind::Task);
            let mut placed = Vec::new();
            for cell in FOLD.cells(vertex) {
                let key = (vertex.stage().id().index(), cell.band.clone());
                let cluster = *clusters.entry(key).or_insert_with(|| {
                    let title = cell.band.as_ref().map(|band| band.summary(plan));
                    self.add_cluster(title.unwrap_or(UNINITIALIZED.to_owned()))
                });
                let node = self.add_node(kind, vec![cell.name(vertex)], Some(cluster));
                placed.push((cell, node, cluster));
            }
            vertices.push(placed);
        }
        vertices
    }

    /// Draws an edge as producers, their partitions, the groups of those, and consumers.
    fn add_result(
        &mut self,
        result: IntermediateResult<'_>,
        producers: &Placed,
        consumers: &Placed,
    ) {
        let edge = result.edge();
        let link = |from, to| Link {
            from,
            to,
            label: None,
            is_dashed: edge.is_blocking(),
        };
        let mut partitions = Vec::new();
        for (cell, producer, cluster) in producers {
            let name = cell
                .indices
                .as_ref()
                .map(|indices| words::numbered("partition", indices));
            let lines = vec![name.unwrap_or("partitions".to_owned())];
            let partition = self.add_node(Kind::Partition, lines, Some(*cluster));
            self.links.push(Link {
                is_dashed: false,
                ..link(*producer, partition)
            });
            partitions.push(partition);
        }

        for groups in fold_groups(result, producers, consumers) {
            let mut lines = vec![edge_text(edge)];
            lines.push(match groups.count {
                0 => "groups undecided".to_owned(),
                1 => format!("group of {} → {}", groups.partitions, groups.consumers),
                count => words::counted(count, "group"),
            });
            let (writers, readers) = (groups.producer_cells, groups.consumer_cells);
            let mut ends = producers[writers.clone()]
                .iter()
                .chain(&consumers[readers.clone()]);
            let first_cluster = producers[writers.start].2;
            let cluster = ends
                .all(|&(_, _, cluster)| cluster == first_cluster)
                .then_some(first_cluster);
            let group = self.add_node(Kind::Group, lines, cluster);
            self.links
                .extend(partitions[writers].iter().map(|&from| link(from, group)));
            self.links
                .extend(consumers[readers].iter().map(|&(_, to, _)| link(group, to)));
        }
    }

    fn add_cluster(&mut self, title: String) -> usize {
        self.clusters.push(Cluster {
            title,
            nodes: Vec::new(),
        });
        self.clusters.len() - 1
    }

    fn add_node(&mut self, kind: Kind, lines: Vec<String>, cluster: Option<usize>) -> usize {
        let node = self.nodes.len();
        self.nodes.push(Node { kind, lines });
        cluster
            .map_or(&mut self.unclustered, |at| &mut self.clusters[at].nodes)
            .push(node);
        node
    }
}

/// Neighbouring groups of one result that join the same cells.
struct Groups {
    /// 0 while a parallelism is undecided.
    count: u32,
    /// The size of the first group.
    partitions: usize,
    consumers: usize,
    producer_cells: Range<usize>,
    consumer_cells: Range<usize>,
}

fn fold_groups(
    result: IntermediateResult<'_>,
    producers: &Placed,
    consumers: &Placed,
) -> Vec<Groups> {
    let mut folded: Vec<Groups> = Vec::new();
    for group in result.groups() {
        let (written, read) = (group.indices(), group.consumer_group().indices());
        let cells = (
            cells_over(producers, &written),
            cells_over(consumers, &read),
        );
        match folded.last_mut() {
            Some(last) if (&last.producer_cells, &last.consumer_cells) == (&cells.0, &cells.1) => {
                last.count += 1;
            }
            _ => folded.push(Groups {
                count: 1,
                partitions: written.len(),
                consumers: read.len(),
                producer_cells: cells.0,
                consumer_cells: cells.1,
            }),
        }
    }
    if folded.is_empty() {
        folded.push(Groups {
            count: 0,
            partitions: 0,
            consumers: 0,
            producer_cells: 0..producers.len(),
            consumer_cells: 0..consumers.len(),
        });
    }
    folded
}

fn cells_over(cells: &Placed, indices: &Range<u32>) -> Range<usize> {
    let count = |is_before: &dyn Fn(&Range<u32>) -> bool| {
        cells.partition_point(|(cell, ..)| cell.indices.as_ref().is_some_and(is_before))
    };
    count(&|cell| cell.end <= indices.start)..count(&|cell| cell.start < indices.end)
}

/// `hash by customer as left`
fn edge_text(edge: JobEdge<'_>) -> String {
    let routing = words::cut(&words::routing(edge), LABEL_COLUMNS);
    words::with_stream_name(routing.replace(is_unprintable, " "), edge)
}

/// The start of a label. Flink's descriptions of SQL operators run to thousands of characters.
fn abridge(label: &str) -> impl Iterator<Item = String> {
    let lines = label.lines().filter(|line| !line.trim().is_empty());
    lines
        .take(LABEL_LINES + 1)
        .enumerate()
        .map(|(number, line)| {
            let columns = if number < LABEL_LINES {
                LABEL_COLUMNS
            } else {
                0
            };
            words::cut(line, columns).replace(is_unprintable, " ")
        })
}

/// XML has no way to write these, so an SVG with one would not open.
fn is_unprintable(character: char) -> bool {
    character.is_control() || matches!(character, '\u{fffe}' | '\u{ffff}')
}
