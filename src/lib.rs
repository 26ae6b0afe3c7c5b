//! Parallel data pipelines written inline in Rust and checked by the compiler.

#[doc(no_inline)]
pub use jobgraph_runtime::graph::{
    Edge, Exchange, InvalidGraph, JobEdgeId, JobGraph, JobGraphBuilder, JobVertexId, Parallelism,
    Pattern, Routing, Vertex, Warning,
};
pub use jobgraph_runtime::{graph, plan, scheduler};

#[cfg(any(feature = "flink", feature = "flink-plan"))]
#[doc(inline)]
pub use jobgraph_flink as flink;

pub use jobgraph_grammar::{ParseError, parse};

/// The language as text: files, diagnostics as data, overrides, and a printer.
///
/// [`parse`] is the short way from text to a graph.
pub mod language {
    pub use crate::macros::Integer;
    pub use jobgraph_grammar::{
        Diagnostic, Edit, InvalidOverride, Label, MAX_SOURCE_BYTES, Options, Override, ParseError,
        Parsed, Position, Severity, Source, check_names, print,
    };
}

mod macros;
#[doc(hidden)]
pub use jobgraph_macros as __private;

pub mod view;

#[doc(inline)]
pub use jobgraph_engine::{
    BoxError, Cause, Error, Executor, IsStream, Job, JobBuilder, JobHandle, Output, RestartPolicy,
    RunOptions, SinkResult, Subtask, SubtaskFailure, checkpoint, report, sink, source, stream,
};

pub mod prelude;

#[cfg(doctest)]
#[doc = include_str!("../docs/planning.md")]
struct PlanningPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
struct FilesPage;
