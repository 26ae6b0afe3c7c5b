//! Records as a job reads and writes them.

use serde::{Deserialize, Serialize};

/// A key or a value as it is stored. A value of `None` is a tombstone.
pub type Bytes = Option<Vec<u8>>;

/// A record that was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConsumerRecord<V = Bytes> {
    /// Its topic.
    pub topic: String,
    /// Its partition.
    pub partition: i32,
    /// Its place in the partition.
    pub offset: i64,
    /// In milliseconds since 1970, or -1 if it has none.
    pub timestamp: i64,
    /// Its key.
    #[serde(with = "serde_bytes")]
    pub key: Bytes,
    /// Its value.
    pub value: V,
    /// In order. A name may repeat.
    pub headers: Vec<(String, Bytes)>,
}

/// A record to write.
///
/// ```
/// # use jobgraph_kafka::ProducerRecord;
/// let record = ProducerRecord::new(3).key("home").header("unit", "views");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct ProducerRecord<V = Bytes> {
    #[serde(with = "serde_bytes")]
    pub(crate) key: Bytes,
    pub(crate) value: V,
    pub(crate) timestamp: Option<i64>,
    pub(crate) headers: Vec<(String, Vec<u8>)>,
}

impl<V> ProducerRecord<V> {
    /// A record without a key, for any partition.
    pub fn new(value: V) -> Self {
        ProducerRecord {
            key: None,
            value,
            timestamp: None,
            headers: Vec::new(),
        }
    }

    /// The key picks the partition, the same one as in Kafka's Java client.
    pub fn key(mut self, key: impl Into<Vec<u8>>) -> Self {
        self.key = Some(key.into());
        self
    }

    /// In milliseconds since 1970. The default is the time of sending, and 0 means that too.
    pub fn timestamp(mut self, milliseconds: i64) -> Self {
        self.timestamp = Some(milliseconds);
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.into(), value.into()));
        self
    }
}

/// A record whose value does not fit its type. Any sink can write it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error("`{}`, partition {}, offset {}: {reason}", record.topic, record.partition, record.offset)]
#[non_exhaustive]
pub struct BadValue {
    /// The record, unchanged.
    pub record: ConsumerRecord,
    /// What is wrong, with the field if one is at fault.
    pub reason: String,
}
