//! Tests of the model, the planner and the scheduler, through their public API.

mod chaos;
mod checks;
mod decisions;
mod fixes;
mod random;
mod regions;
mod scale;
mod scheduling;
mod support;
mod topology;
