//! Errors and notes from reading a Flink plan.

use std::fmt;

/// Why a JSON document is not a plan that can be read.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[non_exhaustive]
pub enum PlanError {
    /// The text is not JSON, or a field is missing or has the wrong type.
    #[error("invalid Flink plan: {message}")]
    #[non_exhaustive]
    Json {
        /// What is wrong, and where.
        message: String,
        /// The line of the fault, from 1.
        line: usize,
        /// The column of the fault, from 1.
        column: usize,
    },
    /// The document is JSON of some other kind.
    #[error("this JSON is not a Flink plan: it has no `plan` and no `nodes`")]
    NotAPlan,
    /// The document comes from `getExecutionPlan()`, and lists operators instead of vertices.
    #[error(
        "this is the output of `getExecutionPlan()`, which has no exchanges, so regions cannot be derived from it"
    )]
    StreamGraph,
    /// The document is the error that Flink sent in place of a plan.
    #[error("Flink replied with an error instead of a plan: {message}")]
    #[non_exhaustive]
    ErrorReply {
        /// The first line of Flink's message.
        message: String,
    },
    /// The plan lists no node.
    #[error("the plan has no vertices")]
    Empty,
    /// Two nodes have one id.
    #[error("two nodes of the plan have the id `{id}`")]
    #[non_exhaustive]
    DuplicateNode {
        /// The id.
        id: String,
    },
    /// An input names a node that the plan does not list.
    #[error("`{vertex}` reads from node `{id}`, which is not in the plan")]
    #[non_exhaustive]
    UnknownInput {
        /// The vertex that has the input.
        vertex: String,
        /// The id that no node has.
        id: String,
    },
    /// An input's exchange is not pipelined, blocking or hybrid.
    #[error("an input of `{vertex}` has the unknown exchange `{exchange}`")]
    #[non_exhaustive]
    UnknownExchange {
        /// The vertex that has the input.
        vertex: String,
        /// The exchange, as written.
        exchange: String,
    },
    /// [`JobPlan::rescale`](super::JobPlan::rescale) was given a name that no vertex has.
    #[error("the plan has no vertex named `{name}`")]
    #[non_exhaustive]
    UnknownVertex {
        /// The name.
        name: String,
    },
}

impl PlanError {
    /// What to do about it, where that is known.
    pub fn help(&self) -> Option<&'static str> {
        match self {
            Self::NotAPlan | Self::StreamGraph | Self::ErrorReply { .. } => Some(
                "fetch `/jobs/:id/plan` or `/jobs/:id` from Flink's REST API; `/jobs/overview` lists the ids",
            ),
            Self::Json { .. } => Some(
                "the file must hold Flink's whole JSON reply, unchanged and with nothing around it",
            ),
            Self::Empty => Some("a job that is still starting has none: fetch its plan again"),
            _ => None,
        }
    }
}

/// Something that Flink's JSON does not tell, or that the graph shows differently.
///
/// It displays as a sentence for the user.
#[derive(Debug, Clone, PartialEq, Eq)]
#[non_exhaustive]
pub enum PlanNote {
    /// The JSON has no slot groups, so all vertices share one.
    NoSlotGroups,
    /// The job is running, and Flink has yet to make vertices of some operators.
    #[non_exhaustive]
    Partial {
        /// How many operators are left out.
        pending_operators: usize,
    },
    /// A batch plan ends in a vertex that is not a sink, as that of a running job does.
    #[non_exhaustive]
    MaybePartial {
        /// The first such vertex.
        vertex: String,
    },
    /// A hybrid exchange is shown as blocking.
    #[non_exhaustive]
    HybridExchange {
        /// The producer.
        from: String,
        /// The consumer.
        to: String,
    },
    /// An edge whose ship strategy is missing or unknown is shown as all-to-all.
    #[non_exhaustive]
    UnknownShipStrategy {
        /// The producer.
        from: String,
        /// The consumer.
        to: String,
        /// The strategy as written, if there is one.
        strategy: Option<String>,
    },
    /// A forward edge whose ends differ in parallelism is shown as `rescale`.
    #[non_exhaustive]
    UnequalForward {
        /// The producer.
        from: String,
        /// The consumer.
        to: String,
    },
    /// A vertex was rescaled past its maximum parallelism, which is therefore dropped.
    #[non_exhaustive]
    AboveMaxParallelism {
        /// The vertex.
        vertex: String,
        /// The maximum in the JSON.
        max_parallelism: i64,
    },
    /// The reply of `/jobs/:id` has no slot groups, as before Flink 1.20, so all vertices share one.
    SlotGroupsNotReported,
}

impl fmt::Display for PlanNote {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::NoSlotGroups => f.write_str(
                "this JSON does not tell slot groups or maximum parallelism, so slots and network memory assume one group; the reply of `/jobs/:id` has both, from Flink 1.20 on",
            ),
            Self::SlotGroupsNotReported => f.write_str(
                "this JSON does not tell slot groups, which Flink reports from 1.20 on, so slots and network memory assume one group; if the job has more, print the graph with `--format jg` and set `slot_group` there",
            ),
            Self::Partial { pending_operators } => write!(
                f,
                "the plan is partial: it lacks the operators that are still pending ({pending_operators}); fetch it again when the job has finished"
            ),
            Self::MaybePartial { vertex } => write!(
                f,
                "the plan may be partial: nothing reads `{vertex}`, and a running adaptive job lists only the vertices created so far; `/jobs/:id` counts the pending operators"
            ),
            Self::HybridExchange { from, to } => write!(
                f,
                "the hybrid exchange `{from} -> {to}` is treated as blocking; Flink may start `{to}` earlier"
            ),
            Self::UnknownShipStrategy { from, to, strategy: Some(strategy) } => write!(
                f,
                "`{from} -> {to}` has the unknown ship strategy `{strategy}`, and is treated as all-to-all"
            ),
            Self::UnknownShipStrategy { from, to, strategy: None } => write!(
                f,
                "`{from} -> {to}` has no ship strategy, and is treated as all-to-all"
            ),
            Self::UnequalForward { from, to } => write!(
                f,
                "the ends of the forward edge `{from} -> {to}` differ in parallelism, so it is treated as `rescale`"
            ),
            Self::AboveMaxParallelism { vertex, max_parallelism } => write!(
                f,
                "`{vertex}` is now above its maximum parallelism of {max_parallelism}; Flink cannot restore its state into such a job"
            ),
        }
    }
}
