//! What most jobs need: `use jobgraph::prelude::*;`.

#[doc(no_inline)]
pub use crate::checkpoint::Checkpoints;
#[doc(no_inline)]
pub use crate::source::{from_iter, generate, read_lines, tail_lines};
#[doc(no_inline)]
pub use crate::{Job, RestartPolicy, RunOptions, include_job_graph, job_graph};
