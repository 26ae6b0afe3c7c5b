//! Apache Flink's plans and clusters for jobgraph.

#[cfg(all(feature = "cluster", unix))]
mod cluster;
#[cfg(feature = "plan")]
mod plan;

#[cfg(all(feature = "cluster", unix))]
pub use cluster::{Flink, FlinkError, is_subtask};
#[cfg(feature = "plan")]
pub use plan::{JobPlan, PlanError, PlanNote, plan_json};
