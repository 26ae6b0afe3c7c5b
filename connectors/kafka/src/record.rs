//! Records as a job reads and writes them.

use serde::{Deserialize, Serialize};

/// A key or a value as it is stored. A value of `None` is a tombstone.
pub type Payload = Option<Vec<u8>>;

/// A record that was read.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[non_exhaustive]
pub struct ConsumerRecord<V = Payload> {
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
    pub key: Payload,
    /// Its value.
    pub value: V,
    /// In order. A name may repeat.
    pub headers: Vec<(String, Payload)>,
}

impl<V> ConsumerRecord<V> {
    /// A record with nothing but a value, for tests.
    pub fn new(value: V) -> Self {
        ConsumerRecord {
            topic: String::new(),
            partition: 0,
            offset: 0,
            timestamp: -1,
            key: None,
            value,
            headers: Vec::new(),
        }
    }
}

/// Keeps the key, the value, the timestamp and the headers.
impl<V> From<ConsumerRecord<V>> for ProducerRecord<V> {
    fn from(record: ConsumerRecord<V>) -> Self {
        ProducerRecord {
            key: record.key,
            value: record.value,
            timestamp: Some(record.timestamp).filter(|&time| time >= 0),
            partition: None,
            headers: record.headers,
        }
    }
}

/// A record to write.
///
/// ```
/// # use jobgraph_kafka::ProducerRecord;
/// let record = ProducerRecord::new(3).key("home").header("unit", "views");
/// ```
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[must_use]
pub struct ProducerRecord<V = Payload> {
    #[serde(with = "serde_bytes")]
    pub(crate) key: Payload,
    pub(crate) value: V,
    pub(crate) timestamp: Option<i64>,
    pub(crate) partition: Option<i32>,
    pub(crate) headers: Vec<(String, Payload)>,
}

impl<V> ProducerRecord<V> {
    /// A record without a key, for any partition.
    pub fn new(value: V) -> Self {
        ProducerRecord {
            key: None,
            value,
            timestamp: None,
            partition: None,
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

    /// Picks the partition, whatever the key.
    pub fn partition(mut self, partition: i32) -> Self {
        self.partition = Some(partition);
        self
    }

    /// Adds a header.
    pub fn header(mut self, name: impl Into<String>, value: impl Into<Vec<u8>>) -> Self {
        self.headers.push((name.into(), Some(value.into())));
        self
    }
}

/// A record whose value does not fit its type. Any sink can write it.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize, thiserror::Error)]
#[error(
    "`{}`, partition {}, offset {}: {}{reason}",
    record.topic,
    record.partition,
    record.offset,
    field.as_ref().map_or(String::new(), |field| format!("field `{field}`: "))
)]
#[non_exhaustive]
pub struct BadValue {
    /// The record, unchanged but for headers whose names are not UTF-8.
    pub record: ConsumerRecord,
    /// The field that is at fault, if one is, such as `ids[1]`.
    pub field: Option<String>,
    /// What is wrong.
    pub reason: String,
}
