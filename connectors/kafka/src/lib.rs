#![cfg_attr(not(feature = "client"), doc = "Empty without the feature `client`.")]
#![cfg(feature = "client")]
//! Reads and writes Apache Kafka topics. Use it through the `kafka` feature of `jobgraph`.
//!
//! ```no_run
//! use jobgraph::prelude::*;
//! use jobgraph::source::read;
//! # use jobgraph_kafka::{Kafka, ProducerRecord};
//!
//! let kafka = Kafka::at("127.0.0.1:9092");
//! let job = job_graph! {
//!     vertex shout = read(kafka.source(["words"]).text())
//!         .map(|record| ProducerRecord::new(record.value.to_uppercase()))
//!         .write(kafka.sink("loud-words").text());
//! };
//! job.options(RunOptions::new().checkpoints(Checkpoints::new("state"))).run()?;
//! # Ok::<(), jobgraph::Error>(())
//! ```

mod client;
mod cluster;
mod error;
mod record;
mod sink;
mod source;

use std::sync::{Mutex, MutexGuard, PoisonError};

pub use cluster::Kafka;
pub use error::KafkaError;
pub use record::{BadValue, ConsumerRecord, Payload, ProducerRecord};
pub use sink::KafkaSink;
pub use source::{KafkaSource, Start};

/// Ignores poisoning: a panic is an ordinary failure of the job.
fn lock<T>(mutex: &Mutex<T>) -> MutexGuard<'_, T> {
    mutex.lock().unwrap_or_else(PoisonError::into_inner)
}
