//! A compacted topic in which a sink notes what it has committed, in the transactions that commit it.
//!
//! It has one partition. Each record is a name and a decimal number, and the last for a name counts.

use std::collections::HashMap;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, ResourceSpecifier, TopicReplication};
use rdkafka::consumer::Consumer as _;
use rdkafka::error::{KafkaError as RawError, RDKafkaErrorCode as Code};
use rdkafka::{Message as _, Offset, TopicPartitionList};

use super::producer::{Failure, Outgoing, Producer};
use crate::client::{self, Context};
use crate::{Kafka, KafkaError};

/// Compaction leaves the newest segment alone, and a start reads all of it.
const SEGMENT_MILLISECONDS: &str = "3600000";
/// librdkafka takes no more.
const MAX_ADMIN_TIMEOUT: Duration = Duration::from_hours(1);

#[derive(Clone, Copy, PartialEq, Eq)]
pub(super) enum Entry {
    /// The run that may write.
    Owner,
    /// The first of the runs that the owner has resumed.
    FirstRun,
    /// There once a job with checkpoints has committed a record.
    Checkpointed,
    /// A random number that this producer wrote when it started.
    Producer(u32),
    /// How many of this writer's records are committed.
    Writer(u64),
}

impl Entry {
    fn name(self) -> String {
        match self {
            Entry::Owner => "owner".to_owned(),
            Entry::FirstRun => "first-run".to_owned(),
            Entry::Checkpointed => "checkpointed".to_owned(),
            Entry::Producer(number) => format!("producer-{number}"),
            Entry::Writer(id) => format!("writer-{id:016x}"),
        }
    }
}

pub(super) struct CommitLog {
    kafka: Kafka,
    topic: String,
    entries: HashMap<String, u64>,
    next: Offset,
}

impl CommitLog {
    pub(super) fn new(kafka: &Kafka, topic: String) -> Self {
        CommitLog {
            kafka: kafka.clone(),
            topic,
            entries: HashMap::new(),
            next: Offset::Beginning,
        }
    }

    pub(super) fn get(&self, entry: Entry) -> Option<u64> {
        self.entries.get(&entry.name()).copied()
    }

    /// The numbers of all producers that have ever started.
    pub(super) fn producers(&self) -> Vec<u32> {
        let number = |name: &String| name.strip_prefix("producer-")?.parse().ok();
        self.entries.keys().filter_map(number).collect()
    }

    /// Commits `entries` together with whatever `send` sends.
    pub(super) fn commit(
        &mut self,
        producer: &Producer,
        entries: &[(Entry, u64)],
        send: impl FnOnce() -> Result<(), Failure>,
    ) -> Result<(), Failure> {
        producer.transaction(|| {
            send()?;
            entries.iter().try_for_each(|(entry, number)| {
                let record = Outgoing {
                    key: Some(entry.name().into()),
                    value: Some(number.to_string().into()),
                    partition: Some(0),
                    ..Outgoing::default()
                };
                producer.send(&self.topic, &record)
            })
        })?;
        let named = entries
            .iter()
            .map(|(entry, number)| (entry.name(), *number));
        self.entries.extend(named);
        Ok(())
    }

    /// Reads what is committed, and waits for `mark` if there is one. An open transaction hides all
    /// that follows it, so only a mark proves that nothing earlier is missing.
    pub(super) fn read(&mut self, mut mark: Option<(Entry, u64)>) -> Result<(), Failure> {
        let settings = [
            ("isolation.level", "read_committed"),
            ("auto.offset.reset", "earliest"),
            ("fetch.wait.max.ms", "10"),
        ];
        let consumer = client::consumer(&self.kafka, &settings)?;
        let failure = |error: RawError| Failure {
            error: (consumer.context()).failure(format!("read `{}`", self.topic), &error),
            may_pass: !client::is_denial(&error),
        };
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.topic, 0, self.next)
            .map_err(failure)?;
        consumer.assign(&list).map_err(failure)?;
        let mut last_news = Instant::now();
        while last_news.elapsed() < self.kafka.timeout {
            match consumer.poll(Duration::from_millis(100)) {
                Some(Ok(record)) => {
                    (self.next, last_news) = (Offset::Offset(record.offset() + 1), Instant::now());
                    let name = record.key_view::<str>().and_then(Result::ok);
                    let number = record
                        .payload_view::<str>()
                        .and_then(|text| text.ok()?.parse().ok());
                    if let Some((name, number)) = name.zip(number) {
                        mark.take_if(|mark| mark.1 == number && mark.0.name() == name);
                        self.entries.insert(name.to_owned(), number);
                    }
                }
                Some(Err(RawError::PartitionEOF(_))) if mark.is_none() => return Ok(()),
                Some(Err(RawError::PartitionEOF(_))) | None => {}
                Some(Err(error)) if client::is_harmless(&error) => {}
                Some(Err(error)) => return Err(failure(error)),
            }
        }
        Err(failure(RawError::MessageConsumption(
            Code::OperationTimedOut,
        )))
    }

    pub(super) fn exists(&self) -> Result<bool, KafkaError> {
        let consumer = client::consumer(&self.kafka, &[])?;
        match client::partitions(&consumer, &self.topic, self.kafka.timeout) {
            Err(KafkaError::NoTopic { .. }) => Ok(false),
            found => found.map(|_| true),
        }
    }

    /// Creates the topic or, if it is there, checks that it forgets nothing.
    pub(super) fn create(&self) -> Result<(), KafkaError> {
        let (kafka, name) = (&self.kafka, &*self.topic);
        let admin = kafka
            .config(&[], &[])?
            .create_with_context(Context::new(kafka));
        let admin: AdminClient<_> = admin.map_err(|error| kafka.refusal(error))?;
        let options =
            AdminOptions::new().request_timeout(Some(kafka.timeout.min(MAX_ADMIN_TIMEOUT)));
        if self.exists()? {
            return self.check_policy(&admin, &options);
        }
        // -1 stands for the brokers' default.
        let topic = NewTopic::new(name, 1, TopicReplication::Fixed(-1));
        let topic = topic
            .set("cleanup.policy", "compact")
            .set("segment.ms", SEGMENT_MILLISECONDS);
        let action = || format!("create the topic `{name}`");
        let created = block_on(admin.create_topics([&topic], &options));
        match created
            .map_err(|error| kafka.failure(action(), error))?
            .pop()
        {
            Some(Err((_, code))) if code != Code::TopicAlreadyExists => {
                Err(kafka.failure(action(), code))
            }
            _ => Ok(()),
        }
    }

    /// A client that may not see the topic's settings has to trust whoever made it.
    fn check_policy(
        &self,
        admin: &AdminClient<Context>,
        options: &AdminOptions,
    ) -> Result<(), KafkaError> {
        let described =
            block_on(admin.describe_configs([&ResourceSpecifier::Topic(&self.topic)], options));
        let settings = described.into_iter().flatten().flatten().next();
        match settings.and_then(|settings| settings.get("cleanup.policy")?.value.clone()) {
            Some(policy) if policy != "compact" => Err(KafkaError::Refused(format!(
                "the topic `{}` would forget what the sink has committed; set its `cleanup.policy` to `compact`",
                self.topic
            ))),
            _ => Ok(()),
        }
    }
}
