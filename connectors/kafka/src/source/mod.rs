//! The source: a split for each partition.

mod decode;
mod offsets;
mod reader;

use std::collections::HashMap;
use std::fmt;
use std::marker::PhantomData;
use std::sync::{Arc, Mutex, Weak};
use std::time::Duration;

use jobgraph_engine::sink::Commit;
use jobgraph_engine::source::{Claim, Source, SplitHint, SplitReader};
use jobgraph_engine::stream::{Bounded, Extent, Unbounded};
use jobgraph_engine::{BoxError, Subtask};
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use crate::client::{self, Consumer, FIRST_CONTACT};
use crate::{BadValue, ConsumerRecord, Kafka, KafkaError, Payload, lock};
use decode::Decoder;
use reader::PartitionReader;

/// A subtask reads nothing while it looks for partitions, so it does not wait long for a broker.
const DISCOVERY_TIMEOUT: Duration = Duration::from_secs(1);

/// Where a job starts in each partition, unless it is restored. A partition that appears later is read
/// from its start.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
#[non_exhaustive]
pub enum Start {
    /// At the first record that is left.
    Earliest,
    /// After the records that are there when the job starts.
    Latest,
    /// At the first record whose timestamp is this or later, in milliseconds since 1970.
    Timestamp(i64),
    /// At the offset of the source's [`group`](KafkaSource::group) or, where it has none, the earliest.
    GroupOffsets,
}

/// Reads topics, with values of type `V`, and emits an `R` for each committed record. Pass it to
/// [`read`](jobgraph_engine::source::read).
///
/// ```no_run
/// use jobgraph::prelude::*;
/// use jobgraph::source::read;
/// # use jobgraph_kafka::Kafka;
///
/// let amounts = Kafka::at("127.0.0.1:9092").source(["amounts"]).until_end().json::<u64>();
/// let job = job_graph! { vertex large = read(amounts).map(|record| record.value).top_k(3).collect(); };
/// println!("{:?}", job.run()?.large);
/// # Ok::<(), jobgraph::Error>(())
/// ```
#[must_use]
pub struct KafkaSource<V = Payload, R = ConsumerRecord<V>, E = Unbounded> {
    topics: Topics,
    decoder: Decoder<V, R>,
    extent: PhantomData<fn() -> E>,
}

/// What a source is, whatever its types.
struct Topics {
    kafka: Kafka,
    names: Vec<String>,
    group: Option<String>,
    start: Start,
    discovery_interval: Duration,
    /// For listing and committing.
    control: Mutex<Option<Arc<Consumer>>>,
    /// By subtask and attempt. The open readers of one share it.
    consumers: Mutex<HashMap<(usize, u32), Weak<Consumer>>>,
    /// The splits that were read to their end in this process.
    finished: Mutex<Vec<PartitionOffset>>,
    /// What the group was last told.
    committed: Mutex<Vec<PartitionOffset>>,
}

/// What is left to read of a partition. Checkpoints store it, so it must not change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct PartitionOffset {
    topic: String,
    partition: i32,
    offset: i64,
    end: Option<i64>,
}

impl Kafka {
    /// A source of the records in these topics, without end, from the earliest on.
    pub fn source(&self, topics: impl IntoIterator<Item: Into<String>>) -> KafkaSource {
        let mut names = Vec::from_iter(topics.into_iter().map(Into::into));
        names.sort();
        names.dedup();
        KafkaSource {
            topics: Topics {
                kafka: self.clone(),
                names,
                group: self.setting("group.id").map(str::to_owned),
                start: Start::Earliest,
                discovery_interval: Duration::from_secs(30),
                control: Mutex::default(),
                consumers: Mutex::default(),
                finished: Mutex::default(),
                committed: Mutex::default(),
            },
            decoder: Decoder::new(decode::bytes),
            extent: PhantomData,
        }
    }
}

impl<V, R, E> KafkaSource<V, R, E> {
    /// The consumer group that is told the offsets after each checkpoint, for lag monitors. The source
    /// does not join it, and a restored job goes by its checkpoint alone.
    pub fn group(mut self, group: impl Into<String>) -> Self {
        self.topics.group = Some(group.into());
        self
    }

    /// The default is [`Start::Earliest`].
    pub fn start(mut self, start: Start) -> Self {
        self.topics.start = start;
        self
    }

    fn with<V2, R2, E2>(self, decoder: Decoder<V2, R2>) -> KafkaSource<V2, R2, E2> {
        KafkaSource {
            topics: self.topics,
            decoder,
            extent: PhantomData,
        }
    }
}

impl<V, R> KafkaSource<V, R> {
    /// How often it looks for new partitions. The default is 30 s.
    pub fn discovery_interval(mut self, interval: Duration) -> Self {
        self.topics.discovery_interval = interval;
        self
    }

    /// Stops at the records that are committed when the job starts, as a batch job needs.
    pub fn until_end(self) -> KafkaSource<V, R, Bounded> {
        let decoder = self.decoder;
        self.with(decoder)
    }
}

impl<E> KafkaSource<Payload, ConsumerRecord, E> {
    /// Reads each value as UTF-8.
    pub fn text(self) -> KafkaSource<String, ConsumerRecord<String>, E> {
        self.with(Decoder::new(decode::text))
    }

    /// Reads each value as JSON. A tombstone reads as `null`, so it fits an `Option`.
    pub fn json<T: DeserializeOwned>(self) -> KafkaSource<T, ConsumerRecord<T>, E> {
        self.with(Decoder::new(decode::json))
    }
}

impl<V, E> KafkaSource<V, ConsumerRecord<V>, E> {
    /// Emits an `Err` for a value that does not fit, where the job would fail.
    pub fn keep_bad_records(self) -> KafkaSource<V, Result<ConsumerRecord<V>, BadValue>, E> {
        let decoder = self.decoder.keeping_bad_records();
        self.with(decoder)
    }
}

impl<V, R, E> fmt::Debug for KafkaSource<V, R, E> {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let mut source = formatter.debug_struct("KafkaSource");
        source
            .field("topics", &self.topics.names)
            .finish_non_exhaustive()
    }
}

impl<V, R, E: Extent> Source for KafkaSource<V, R, E> {
    type Item = R;
    type Split = PartitionOffset;
    type Extent = E;

    fn identity(&self) -> Option<String> {
        Some(format!("`{}`", self.topics.names.join("`, `")))
    }

    fn discovery_interval(&self) -> Option<Duration> {
        Some(self.topics.discovery_interval)
    }

    fn splits(&self, hint: &SplitHint) -> Result<Vec<PartitionOffset>, BoxError> {
        Ok(self.topics.list(hint, E::IS_BOUNDED)?)
    }

    fn open(
        &self,
        split: PartitionOffset,
        subtask: &Subtask,
    ) -> Result<impl SplitReader<Self>, BoxError> {
        let consumer = self.topics.consumer_of(subtask, &split.topic)?;
        Ok(PartitionReader::open(self, consumer, split, subtask)?)
    }

    fn commit(&self, mut positions: Vec<PartitionOffset>, commit: &Commit) -> Result<(), BoxError> {
        // A checkpoint may be older than the end of a split.
        if commit.checkpoint().is_none() {
            positions.append(&mut lock(&self.topics.finished));
        }
        // Nothing rests on the group's offsets while there are checkpoints.
        match self.topics.commit(positions) {
            Err(error) if commit.checkpoint().is_some() => tracing::warn!("{error}"),
            outcome => outcome?,
        }
        Ok(())
    }
}

impl Topics {
    fn list(&self, hint: &SplitHint, has_end: bool) -> Result<Vec<PartitionOffset>, KafkaError> {
        self.check()?;
        let (control, mut new) = (self.control()?, Vec::new());
        for topic in &self.names {
            let partitions = match hint.is_job_running() {
                false => {
                    client::partitions(&control, topic, self.kafka.timeout.min(FIRST_CONTACT))?
                }
                true => client::partitions(&control, topic, DISCOVERY_TIMEOUT)
                    .inspect_err(|error| tracing::warn!("{error}"))
                    .unwrap_or_default(),
            };
            let is_new =
                |partition: &i32| hint.claim(format!("{topic}/{partition}"), 0) == Claim::New;
            new.extend(
                partitions
                    .into_iter()
                    .filter(is_new)
                    .map(|partition| (&**topic, partition)),
            );
        }
        let start = if hint.is_job_running() {
            Start::Earliest
        } else {
            self.start
        };
        offsets::splits(&control, &new, start, has_end)
    }

    fn check(&self) -> Result<(), KafkaError> {
        let reason = match (self.start, &self.group) {
            _ if self.names.is_empty() => "a Kafka source needs a topic",
            (Start::GroupOffsets, None) => "`Start::GroupOffsets` needs the source's `group`",
            _ => return Ok(()),
        };
        Err(KafkaError::Refused(reason.to_owned()))
    }

    fn commit(&self, positions: Vec<PartitionOffset>) -> Result<(), KafkaError> {
        let mut committed = lock(&self.committed);
        if self.group.is_some() && !positions.is_empty() && *committed != positions {
            offsets::commit(&*self.control()?, &positions)?;
            *committed = positions;
        }
        Ok(())
    }

    fn control(&self) -> Result<Arc<Consumer>, KafkaError> {
        let mut control = lock(&self.control);
        // This is how long a commit waits for a broker, and checkpoints with it.
        let create = || self.consumer(&[("session.timeout.ms", "5000")]);
        let consumer = control.take().map_or_else(create, Ok)?;
        Ok(control.insert(consumer).clone())
    }

    fn consumer_of(&self, subtask: &Subtask, topic: &str) -> Result<Arc<Consumer>, KafkaError> {
        let key = (subtask.index(), subtask.attempt());
        if let Some(consumer) = lock(&self.consumers).get(&key).and_then(Weak::upgrade) {
            return Ok(consumer);
        }
        let consumer = self.consumer(&[])?;
        // A restored job has listed nothing, and would wait in silence at a wrong address.
        client::partitions(&consumer, topic, self.kafka.timeout)?;
        let mut consumers = lock(&self.consumers);
        consumers.retain(|_, consumer| consumer.strong_count() > 0);
        consumers.insert(key, Arc::downgrade(&consumer));
        Ok(consumer)
    }

    fn consumer(&self, fixed: &[(&str, &str)]) -> Result<Arc<Consumer>, KafkaError> {
        let group = self.group.iter().map(|group| ("group.id", &**group));
        let fixed = Vec::from_iter(group.chain(fixed.iter().copied()));
        client::consumer(&self.kafka, &fixed).map(Arc::new)
    }
}
