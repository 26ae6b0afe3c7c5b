//! File sources and sinks, as a job uses them.

mod bytes;
mod changes;
mod csv;
mod csv_errors;
mod csv_quotes;
mod csv_reference;
#[cfg(target_os = "linux")]
mod file_system;
mod formats;
mod gzip;
#[expect(dead_code, reason = "the streaming tests use the rest")]
#[path = "../streaming/support.rs"]
mod jobs;
mod json;
mod lines;
mod listing;
mod lost_output;
mod parquet;
mod parquet_types;
mod partitions;
mod paths;
#[cfg(unix)]
mod pipes;
#[cfg(unix)]
mod rotation;
mod round_trip;
mod sinks;
#[cfg(unix)]
mod standard_streams;
mod streaming;
mod support;
mod watch;
mod watermarks;
mod zstd;
