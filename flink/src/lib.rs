//! Apache Flink's plans and clusters for jobgraph.

#[cfg(feature = "plan")]
mod plan;

#[cfg(feature = "plan")]
pub use plan::{JobPlan, PlanError, PlanNote, plan_json};
