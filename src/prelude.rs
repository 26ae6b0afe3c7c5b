//! What most jobs need: `use jobgraph::prelude::*;`.

#[doc(no_inline)]
pub use crate::checkpoint::Checkpoints;
#[cfg(feature = "parquet")]
#[doc(no_inline)]
pub use crate::parquet::{NewParquetSink, ParquetOptions, WriteParquet, read_parquet};
#[cfg(feature = "csv")]
#[doc(no_inline)]
pub use crate::source::read_csv;
#[cfg(feature = "json")]
#[doc(no_inline)]
pub use crate::source::read_json_lines;
#[doc(no_inline)]
pub use crate::source::{from_iter, generate, read_cache, read_lines, read_stdin, tail_lines};
#[doc(no_inline)]
pub use crate::time::{EventTime, ProcessingTime, earlier, later, sessions, sliding, tumbling};
#[doc(no_inline)]
pub use crate::{Job, RestartPolicy, RunOptions, include_job_graph, job_graph};
