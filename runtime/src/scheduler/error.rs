use crate::graph::{JobEdge, JobEdgeId, JobVertexId};
use crate::plan::{ExecutionAttemptId, ExecutionState, Stage, StageId, UnknownSubtask};
use crate::wording::{counted, list, size};

/// A region needs more slots than there are.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("{region}, but the limit is {available}")]
#[non_exhaustive]
pub struct NotEnoughSlots {
    /// The stage that the region is in.
    pub stage: StageId,
    /// The slots that it needs, at least.
    pub needed: u32,
    /// The slots that there are.
    pub available: u32,
    region: String,
}

impl NotEnoughSlots {
    pub(super) fn check(stage: Stage, available: Option<u32>) -> Result<(), Self> {
        let Some(available) = available else {
            return Ok(());
        };
        let needed = stage.min_slots_bound();
        if needed <= available {
            return Ok(());
        }
        let at_least = if stage
            .vertices()
            .any(|vertex| vertex.parallelism().is_none())
        {
            "at least "
        } else {
            ""
        };
        let region = format!(
            "a region of {} needs {at_least}{}",
            list(stage.vertices()),
            counted(needed, "slot")
        );
        Err(Self {
            stage: stage.id(),
            needed,
            available,
            region,
        })
    }
}

/// A simulation needs more memory than the process can get.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error(
    "simulating {} of blocking partitions takes {}, which is past the memory limit of this process",
    counted(*.groups, "group"),
    size(.bytes.next_multiple_of(1 << 20))
)]
#[non_exhaustive]
pub struct NotEnoughMemory {
    /// The groups of all blocking edges whose consumers are decided.
    pub groups: u64,
    /// About what they take.
    pub bytes: u64,
}

/// A list of sizes does not have one for each subpartition.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[error("edge `{name}` has {}, but its list of sizes has {found}", counted(*.expected, "subpartition"))]
#[non_exhaustive]
pub struct WrongSizeCount {
    /// The edge.
    pub edge: JobEdgeId,
    /// How many subpartitions it has.
    pub expected: u32,
    /// How many sizes were given.
    pub found: usize,
    name: String,
}

impl WrongSizeCount {
    pub(super) fn new(edge: JobEdge, expected: u32, found: usize) -> Self {
        Self {
            edge: edge.id(),
            expected,
            found,
            name: edge.to_string(),
        }
    }
}

/// An executor reported something that cannot have happened. The scheduler is left unchanged.
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum EventError {
    /// The subtask does not exist.
    #[error(transparent)]
    UnknownSubtask(#[from] UnknownSubtask),
    /// The attempt does not exist yet.
    #[error("attempt {} of this subtask was never deployed", .0.attempt)]
    UnknownAttempt(ExecutionAttemptId),
    /// The attempt is in a state that cannot lead to the reported one.
    #[error("an attempt that is {from} cannot become {to}")]
    InvalidTransition {
        /// The attempt.
        execution: ExecutionAttemptId,
        /// The state that it is in.
        from: ExecutionState,
        /// The state that was reported.
        to: ExecutionState,
    },
    /// The subtask does not write to the edge, or the edge stores nothing that could be lost.
    #[error("edge number {} is not such an output of this subtask", .0.index())]
    WrongEdge(JobEdgeId),
    /// The sizes do not match the edge.
    #[error(transparent)]
    WrongSizeCount(#[from] WrongSizeCount),
    /// The scheduler did not ask for this vertex's splits, or already has them.
    #[error("vertex number {} does not wait for a count of splits", .0.index())]
    UnexpectedSplits(JobVertexId),
}

/// Why a job cannot be [simulated](super::simulate).
#[derive(Clone, Debug, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum SimulationError {
    /// A region does not fit.
    #[error(transparent)]
    NotEnoughSlots(#[from] NotEnoughSlots),
    /// The sizes do not match an edge.
    #[error(transparent)]
    WrongSizeCount(#[from] WrongSizeCount),
    /// The sizes name an edge of another graph.
    #[error("the graph has no edge number {}", .0.index())]
    UnknownEdge(JobEdgeId),
    /// The groups do not fit in memory.
    #[error(transparent)]
    NotEnoughMemory(#[from] NotEnoughMemory),
}
