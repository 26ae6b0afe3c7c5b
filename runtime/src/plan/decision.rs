use crate::graph::JobVertexId;

/// The parallelism that was decided for an `auto` forward group, and why.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub struct Decision {
    /// The group's first member in topological order, whose input decided.
    pub leader: JobVertexId,
    /// The parallelism of every member.
    pub parallelism: u32,
    /// What the decision was made from.
    pub basis: Basis,
    /// The limit that changed the parallelism from what the basis asks for, if any.
    pub limit: Option<Limit>,
}

/// What a [`Decision`] was made from.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Basis {
    /// The size of the leader's input.
    #[non_exhaustive]
    Bytes {
        /// The bytes of all inputs but broadcasts.
        total: u64,
        /// How many ranges of about `bytes_per_task` the subpartitions pack into.
        ranges: u32,
    },
    /// The leader is a source with this many input splits.
    Splits(u64),
    /// The leader reads only broadcasts, which more subtasks would not share.
    OnlyBroadcasts,
}

/// What overruled the [`Basis`] of a [`Decision`].
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Limit {
    /// The `min_parallelism` of this member.
    MinParallelism(JobVertexId),
    /// The `max_parallelism` of this member.
    MaxParallelism(JobVertexId),
    /// The regions had to fit in this many slots.
    Slots(u32),
}
