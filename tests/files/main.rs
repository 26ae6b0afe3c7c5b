//! File sources and sinks, as a job uses them.

mod csv;
mod csv_errors;
#[cfg(target_os = "linux")]
mod file_system;
mod gzip;
mod json;
mod lines;
mod lost_output;
mod paths;
#[cfg(unix)]
mod pipes;
mod sinks;
mod streaming;
mod support;
