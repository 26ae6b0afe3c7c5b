//! Reads and writes Parquet files. Use it through the `parquet` feature of `jobgraph`.
//!
//! ```
//! use jobgraph::prelude::*;
//! use serde::{Deserialize, Serialize};
//!
//! #[derive(Serialize, Deserialize)]
//! struct Square { n: u32, square: u64 }
//!
//! #[derive(Deserialize)]
//! struct Area { square: f64 }
//!
//! # let folder = tempfile::tempdir()?;
//! # let path = folder.path().join("squares.parquet");
//! let squares = from_iter(2..=3).map(|n| Square { n, square: u64::from(n * n) });
//! job_graph! { vertex squares = squares.write_parquet(&path); }.run()?;
//!
//! let job = job_graph! { vertex areas = read_parquet::<Area>(&path).map(|area| area.square).collect(); };
//! assert_eq!(job.run()?.areas, [4.0, 9.0]);
//! # Ok::<(), jobgraph::BoxError>(())
//! ```

mod chunks;
mod read;
mod write;

pub use read::{ParquetInput, read_parquet};
pub use write::{
    ColumnType, Compression, NewParquetSink, ParquetOptions, ParquetOutput, WriteParquet,
};
