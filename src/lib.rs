//! Parallel data pipelines written inline in Rust and checked by the compiler.
//!
//! ```
//! use jobgraph::prelude::*;
//!
//! let job = job_graph! {
//!     vertex words [parallelism = 2] = from_iter(["to be or", "not to be"])
//!         .split(|line, emit| line.split_whitespace().for_each(emit))
//!         .tally();
//!
//!     vertex counts [parallelism = auto] = words.reduce(|a, b| a + b).sort().collect();
//!
//!     words -[hash, blocking]-> counts;
//! };
//! assert_eq!(job.run()?.counts[0], ("be".to_owned(), 2));
//! # Ok::<(), jobgraph::Error>(())
//! ```
//!
//! | To | Start at |
//! |---|---|
//! | write a job | [`job_graph!`], [`source`], [`stream::Stream`] and [`sink`] |
//! | use windows and timers | [`time`], and [`testing`] to step through them |
//! | keep a result for later jobs | [`Cache`] |
//! | run it | [`Job`], [`RunOptions`], [`JobHandle`], [`checkpoint`] and [`report`] |
//! | build one in a loop | [`JobGraph::builder`] and [`JobBuilder`] |
//! | plan or draw a graph | [`parse`], [`JobGraph::expand`], [`plan`] and [`view`] |
//! | drive an executor of your own | [`scheduler`] |

#[doc(no_inline)]
pub use jobgraph_runtime::graph::{
    Edge, Exchange, InvalidGraph, JobEdgeId, JobGraph, JobGraphBuilder, JobVertexId, Parallelism,
    Pattern, Routing, Vertex, Warning,
};
pub use jobgraph_runtime::{graph, plan, scheduler};

#[cfg(any(feature = "flink", feature = "flink-plan"))]
#[doc(inline)]
pub use jobgraph_flink as flink;

#[cfg(feature = "kafka")]
#[doc(inline)]
pub use jobgraph_kafka as kafka;

#[cfg(feature = "parquet")]
#[doc(inline)]
pub use jobgraph_parquet as parquet;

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
mod settings;
#[doc(hidden)]
pub mod __private {
    pub use crate::macros::same_bytes;
    pub use crate::settings::{edge, job, parallelism, vertex, warning};
    pub use jobgraph_engine::stream::Unsuspected;
    pub use jobgraph_macros::{include_job_graph, job_graph};
}

pub mod view;

#[doc(inline)]
pub use jobgraph_engine::{
    BoxError, Cache, Cause, Error, Executor, Job, JobBuilder, JobHandle, Output, RestartPolicy,
    RunOptions, SinkResult, Subtask, SubtaskFailure, checkpoint, report, sink, source, stream,
    testing, time,
};

pub mod prelude;

#[cfg(all(doctest, feature = "kafka"))]
#[doc = include_str!("../docs/kafka.md")]
struct KafkaPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/planning.md")]
struct PlanningPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/files.md")]
struct FilesPage;

#[cfg(doctest)]
#[doc = include_str!("../README.md")]
struct Readme;

#[cfg(doctest)]
#[doc = include_str!("../docs/reuse.md")]
struct ReusePage;

#[cfg(doctest)]
#[doc = include_str!("../docs/running.md")]
struct RunningPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/streaming.md")]
struct StreamingPage;

#[cfg(doctest)]
#[doc = include_str!("../docs/time.md")]
struct TimePage;

#[cfg(doctest)]
#[doc = include_str!("../docs/tutorial.md")]
struct TutorialPage;
