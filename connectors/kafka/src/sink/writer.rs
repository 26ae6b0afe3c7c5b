//! What one subtask does with its records: keep them for a checkpoint, or send them.

use std::time::Duration;

use jobgraph_engine::sink::SinkWriter;
use jobgraph_engine::{BoxError, Subtask};
use serde::{Deserialize, Serialize};

use super::producer::{Outgoing, Producer};
use super::{KafkaSink, Target};
use crate::{KafkaError, ProducerRecord, client};

/// librdkafka's default.
const MAX_RECORD_BYTES: usize = 1_000_000;
/// Beyond this, a subtask slows down until the next checkpoint. It cannot wait, since the barrier is
/// behind its input.
const SLOWING_BYTES: usize = 128 << 20;
const SLOWED_NANOSECONDS_A_BYTE: u64 = 250;
const MAX_PENDING_BYTES: usize = 1 << 30;

/// Records that wait for their commit. Checkpoints store it, so it must not change.
#[derive(Serialize, Deserialize)]
pub struct PendingRecords {
    /// The sink's topic and name.
    pub(super) sink: (String, String),
    /// Picks the transactional id. Whoever commits these records does it under the same one.
    pub(super) producer: u32,
    /// Random for each attempt of a subtask.
    pub(super) writer: u64,
    /// How many records that attempt has written before these.
    pub(super) first: u64,
    pub(super) records: Vec<Outgoing>,
}

pub(super) struct Writer<'s, V> {
    sink: &'s KafkaSink<V>,
    max_record_bytes: usize,
    /// At least once, nothing is pending.
    direct: Option<Producer>,
    pending: PendingRecords,
    pending_bytes: usize,
    written_bytes: u64,
    /// How many the topic had when a record last named one beyond them.
    partitions: i32,
    has_checkpoints: bool,
}

impl<'s, V> Writer<'s, V> {
    pub(super) fn open(sink: &'s KafkaSink<V>, subtask: &Subtask) -> Result<Self, KafkaError> {
        let kafka = &sink.target.kafka;
        let limit = kafka
            .setting("message.max.bytes")
            .and_then(|bytes| bytes.parse().ok());
        let direct = (!sink.is_exactly_once).then(|| Producer::new(kafka, None));
        Ok(Writer {
            sink,
            max_record_bytes: limit.unwrap_or(MAX_RECORD_BYTES),
            direct: direct.transpose()?,
            pending: PendingRecords {
                sink: (sink.target.topic.clone(), sink.target.name.clone()),
                // On a cluster, each subtask's process commits for itself.
                producer: if subtask.is_remote() {
                    subtask.index() as u32
                } else {
                    0
                },
                writer: fastrand::u64(..),
                first: 0,
                records: Vec::new(),
            },
            pending_bytes: 0,
            written_bytes: 0,
            partitions: 0,
            has_checkpoints: subtask.has_checkpoints(),
        })
    }

    /// In a checkpoint, a record that cannot be sent would fail every restore.
    fn check(&mut self, record: &Outgoing) -> Result<(), KafkaError> {
        let Target { kafka, topic, .. } = &self.sink.target;
        let (bytes, limit) = (record.size(), self.max_record_bytes);
        if bytes > limit {
            let topic = topic.clone();
            return Err(KafkaError::TooLarge {
                topic,
                bytes,
                limit,
            });
        }
        if record.partition >= Some(self.partitions) {
            let partitions =
                client::partitions(&client::consumer(kafka, &[])?, topic, kafka.timeout)?;
            self.partitions = partitions.len() as i32;
        }
        let fault = match record.partition {
            Some(partition) if !(0..self.partitions).contains(&partition) => {
                format!(
                    "the partition {partition}, and the topic has {}",
                    self.partitions
                )
            }
            _ if record.timestamp.is_some_and(i64::is_negative) => {
                "a timestamp before 1970".to_owned()
            }
            _ => return Ok(()),
        };
        Err(KafkaError::Refused(format!(
            "a record for `{topic}` has {fault}"
        )))
    }

    fn hold(&mut self, record: Outgoing) -> Result<(), KafkaError> {
        let bytes = record.size() + size_of::<Outgoing>();
        self.pending.records.push(record);
        self.pending_bytes += bytes;
        if self.pending_bytes > MAX_PENDING_BYTES {
            return Err(KafkaError::Refused(format!(
                "a subtask holds over 1 GiB for `{}` until its commit; take checkpoints more often, or \
                 make the sink `at_least_once`",
                self.sink.target.topic
            )));
        }
        if self.has_checkpoints && self.pending_bytes > SLOWING_BYTES {
            std::thread::sleep(Duration::from_nanos(
                bytes as u64 * SLOWED_NANOSECONDS_A_BYTE,
            ));
        }
        Ok(())
    }
}

impl<V> SinkWriter<ProducerRecord<V>> for Writer<'_, V> {
    type Pending = PendingRecords;

    fn write(&mut self, record: ProducerRecord<V>) -> Result<(), BoxError> {
        let record = Outgoing {
            key: record.key,
            value: (self.sink.encode)(record.value)?,
            timestamp: record.timestamp,
            partition: record.partition,
            headers: record.headers,
        };
        self.check(&record)?;
        self.written_bytes += record.size() as u64;
        let topic = &self.sink.target.topic;
        match &self.direct {
            Some(producer) => producer
                .send(topic, &record)
                .map_err(|failure| failure.error)?,
            None => self.hold(record)?,
        }
        Ok(())
    }

    fn flush(&mut self) -> Result<(), BoxError> {
        let served = self.direct.iter().try_for_each(Producer::serve);
        Ok(served.map_err(|failure| failure.error)?)
    }

    fn bytes_written(&self) -> u64 {
        self.written_bytes
    }

    fn prepare(&mut self) -> Result<Option<PendingRecords>, BoxError> {
        let flushed = self.direct.iter().try_for_each(Producer::flush);
        flushed.map_err(|failure| failure.error)?;
        let next = PendingRecords {
            sink: self.pending.sink.clone(),
            first: self.pending.first + self.pending.records.len() as u64,
            records: Vec::new(),
            ..self.pending
        };
        self.pending_bytes = 0;
        let full = std::mem::replace(&mut self.pending, next);
        Ok(Some(full).filter(|full| !full.records.is_empty()))
    }
}
