//! What an executor needs to know to connect a subtask.

use super::{ExecutionVertex, IntermediateResult};
use crate::graph::{JobEdgeId, Pattern};
use std::ops::Range;

/// What one subtask reads from one edge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct InputGate {
    /// The edge.
    pub edge: JobEdgeId,
    /// The producers whose partitions it reads.
    pub producers: Range<u32>,
    /// The subpartitions that it reads of each.
    pub subpartitions: Range<u32>,
    /// Its position among the consumers of those partitions.
    pub position: u32,
    /// How many consumers those partitions have.
    pub group_size: u32,
    /// Whether those consumers share the records of one subpartition, each taking its `position`
    /// of every `group_size`. That is so on a blocking pointwise edge into an `auto` vertex, whose
    /// producers may have run before the consumers were counted.
    pub shared: bool,
}

/// What one subtask writes to one edge.
#[derive(Clone, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct OutputGate {
    /// The edge.
    pub edge: JobEdgeId,
    /// How many subpartitions it writes.
    pub subpartitions: u32,
    /// The subtasks that read them. It is always known for a pipelined edge. On an all-to-all edge,
    /// [`IntermediateResult::reads`] says which reads which; on a pointwise one they go in order.
    pub consumers: Option<Range<u32>>,
}

impl<'a> ExecutionVertex<'a> {
    /// What it reads from each input, in the order of the edges.
    pub fn input_gates(self) -> impl Iterator<Item = InputGate> + Clone + use<'a> {
        self.consumed_groups().map(move |group| {
            let (result, consumers) = (group.result(), group.consumer_group().indices());
            let position = self.index() - consumers.start;
            let subpartitions = match result.edge().pattern() {
                Pattern::AllToAll => result.read_by(self.index()),
                Pattern::Pointwise if has_one_subpartition(result) => 0..1,
                Pattern::Pointwise => position..position + 1,
            };
            InputGate {
                edge: result.id(),
                producers: group.indices(),
                subpartitions,
                position,
                group_size: consumers.len() as u32,
                shared: has_one_subpartition(result) && consumers.len() > 1,
            }
        })
    }

    /// What it writes to each output, in the order of the edges.
    pub fn output_gates(self) -> impl ExactSizeIterator<Item = OutputGate> + Clone + use<'a> {
        self.produced_partitions().map(|partition| {
            let result = partition.result();
            let consumers = partition.consumer_group().map(|group| group.indices());
            let subpartitions = match (result.subpartition_count(), &consumers) {
                (Some(count), _) => count,
                (None, Some(consumers)) if !has_one_subpartition(result) => consumers.len() as u32,
                (None, _) => 1,
            };
            OutputGate {
                edge: result.id(),
                subpartitions,
                consumers,
            }
        })
    }
}

/// Whether a pointwise partition has one subpartition, however many consumers it gets.
fn has_one_subpartition(result: IntermediateResult) -> bool {
    let edge = result.edge();
    edge.pattern() == Pattern::Pointwise && edge.is_blocking() && edge.target().is_auto()
}
