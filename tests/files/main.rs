//! File sources and sinks, as a job uses them.

mod changes;
mod csv;
mod csv_errors;
mod csv_quotes;
mod csv_reference;
#[cfg(target_os = "linux")]
mod file_system;
mod gzip;
mod json;
mod lines;
mod listing;
mod lost_output;
mod paths;
#[cfg(unix)]
mod pipes;
mod round_trip;
mod sinks;
#[cfg(unix)]
mod standard_streams;
mod streaming;
mod support;
mod watermarks;
