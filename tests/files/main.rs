//! File sources and sinks, as a job uses them.

mod lines;
mod support;
