//! Parallel data pipelines written inline in Rust and checked by the compiler.

pub use jobgraph_runtime::{graph, plan};
#[doc(no_inline)]
pub use jobgraph_runtime::graph::{
    Edge, Exchange, InvalidGraph, JobEdgeId, JobGraph, JobGraphBuilder, JobVertexId, Parallelism,
    Pattern, Routing, Vertex, Warning,
};

#[cfg(feature = "flink-plan")]
#[doc(inline)]
pub use jobgraph_flink as flink;
