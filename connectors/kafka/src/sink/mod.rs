//! The sink. Exactly once, records wait in checkpoints and are sent when those complete.

mod commit_log;
mod committer;
mod producer;
mod writer;

use std::fmt;
use std::sync::Mutex;

use jobgraph_engine::sink::{Begin, Commit, Sink, SinkWriter};
use jobgraph_engine::{BoxError, Subtask};
use serde::Serialize;

use crate::client::{self, FIRST_CONTACT};
use crate::{Kafka, KafkaError, Payload, ProducerRecord, lock};
use committer::Committer;
use writer::{PendingRecords, Writer};

type Encode<V> = fn(V) -> Result<Payload, BoxError>;

/// Writes a [`ProducerRecord<V>`] to a topic. Pass it to [`write`](jobgraph_engine::stream::Stream::write).
///
/// A consumer with `isolation.level=read_committed` gets each record once, when its checkpoint is
/// complete or its batch job has succeeded. Until then the record is in memory and in the checkpoint,
/// not in a transaction, so none is lost however long the job is down. The [module](crate) has an example.
#[must_use]
pub struct KafkaSink<V = Payload> {
    target: Target,
    is_exactly_once: bool,
    encode: Encode<V>,
    /// Made at the first commit in this process.
    committer: Mutex<Option<Committer>>,
}

#[derive(Clone)]
struct Target {
    kafka: Kafka,
    topic: String,
    name: String,
}

impl Kafka {
    /// A sink that writes each record to this topic exactly once. The topic must exist.
    pub fn sink(&self, topic: impl Into<String>) -> KafkaSink {
        let topic = topic.into();
        KafkaSink {
            target: Target {
                kafka: self.clone(),
                name: topic.clone(),
                topic,
            },
            is_exactly_once: true,
            encode: Ok,
            committer: Mutex::default(),
        }
    }
}

impl<V> KafkaSink<V> {
    /// Tells this sink from others on the cluster, and must stay the same across restores. The default
    /// is the topic. What has been committed is kept in the compacted topic `jobgraph-NAME`, which the
    /// sink creates, and its transactional ids are `jobgraph-NAME-0` and so on.
    pub fn name(mut self, name: impl Into<String>) -> Self {
        self.target.name = name.into();
        self
    }

    /// Sends each record at once, without transactions. After a failure, those since the last checkpoint
    /// are sent again.
    pub fn at_least_once(mut self) -> Self {
        self.is_exactly_once = false;
        self
    }

    fn with_committer(
        &self,
        work: impl FnOnce(&mut Committer) -> Result<(), KafkaError>,
    ) -> Result<(), BoxError> {
        let mut committer = lock(&self.committer);
        let create = || Committer::new(self.target.clone());
        Ok(work(committer.get_or_insert_with(create))?)
    }
}

impl KafkaSink {
    /// Takes values as text.
    pub fn text(self) -> KafkaSink<String> {
        self.with(|text: String| Ok(Some(text.into_bytes())))
    }

    /// Writes each value as JSON.
    pub fn json<T: Serialize>(self) -> KafkaSink<T> {
        self.with(|value| Ok(Some(serde_json::to_vec(&value)?)))
    }

    fn with<V>(self, encode: Encode<V>) -> KafkaSink<V> {
        KafkaSink {
            target: self.target,
            is_exactly_once: self.is_exactly_once,
            encode,
            committer: self.committer,
        }
    }
}

impl<V> fmt::Debug for KafkaSink<V> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut sink = formatter.debug_struct("KafkaSink");
        sink.field("topic", &self.target.topic)
            .finish_non_exhaustive()
    }
}

impl<V> Sink<ProducerRecord<V>> for KafkaSink<V> {
    type Pending = PendingRecords;

    fn identity(&self) -> Option<String> {
        Some(format!("`{}` as `{}`", self.target.topic, self.target.name))
    }

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        let Target { kafka, topic, .. } = &self.target;
        if self.is_exactly_once && begin.commits_only_on_request() {
            let reason = "exactly once, Kafka is written at checkpoints, and this unbounded job has none; \
                add `RunOptions::checkpoints`, or make the sink `at_least_once`";
            return Err(KafkaError::Refused(reason.to_owned()).into());
        }
        let timeout = kafka.timeout.min(FIRST_CONTACT);
        client::partitions(&client::consumer(kafka, &[])?, topic, timeout)?;
        match self.is_exactly_once {
            true => self.with_committer(|committer| committer.take_over(begin)),
            false => Ok(()),
        }
    }

    fn open(
        &self,
        subtask: &Subtask,
    ) -> Result<impl SinkWriter<ProducerRecord<V>, Pending = PendingRecords>, BoxError> {
        Ok(Writer::open(self, subtask)?)
    }

    fn commit(&self, mut pending: Vec<PendingRecords>, commit: &Commit) -> Result<(), BoxError> {
        let Target { topic, name, .. } = &self.target;
        let is_other = |each: &mut PendingRecords| (&each.sink.0, &each.sink.1) != (topic, name);
        // A job may be restored with another sink, and the earlier one's output still goes there.
        let earlier = Vec::from_iter(pending.extract_if(.., is_other));
        if let Some((topic, name)) = earlier.first().map(|first| first.sink.clone()) {
            let kafka = self.target.kafka.clone();
            Committer::new(Target { kafka, topic, name }).commit(&earlier, commit)?;
        }
        match pending.is_empty() {
            true => Ok(()),
            false => self.with_committer(|committer| committer.commit(&pending, commit)),
        }
    }

    fn end(&self) {
        *lock(&self.committer) = None;
    }
}
