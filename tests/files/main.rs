//! File sources and sinks, as a job uses them.

mod csv;
mod csv_errors;
mod gzip;
mod json;
mod lines;
mod paths;
#[cfg(unix)]
mod pipes;
mod sinks;
mod streaming;
mod support;
