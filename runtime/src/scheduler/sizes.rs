use crate::graph::{JobEdgeId, JobVertexId};
use std::collections::BTreeMap;

/// How much data a [simulated](super::simulate) job handles. What is left out is empty.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
#[must_use]
pub struct Sizes {
    pub(super) edges: BTreeMap<JobEdgeId, EdgeBytes>,
    pub(super) splits: BTreeMap<JobVertexId, u64>,
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum EdgeBytes {
    Total(u64),
    BySubpartition(Vec<u64>),
}

impl Sizes {
    /// Gives an edge this many bytes, spread evenly.
    pub fn total(mut self, edge: JobEdgeId, bytes: u64) -> Self {
        self.edges.insert(edge, EdgeBytes::Total(bytes));
        self
    }

    /// Gives each subpartition of an edge its bytes, summed over the producers.
    pub fn subpartitions(mut self, edge: JobEdgeId, bytes: impl Into<Vec<u64>>) -> Self {
        self.edges
            .insert(edge, EdgeBytes::BySubpartition(bytes.into()));
        self
    }

    /// Gives an `auto` source this many input splits.
    pub fn splits(mut self, source: JobVertexId, splits: u64) -> Self {
        self.splits.insert(source, splits);
        self
    }
}
