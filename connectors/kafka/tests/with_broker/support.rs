//! The broker, as a program that does not use jobgraph sees it.

use std::path::Path;
use std::thread;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use jobgraph::prelude::*;
use jobgraph::{Error, JobHandle};
use jobgraph_kafka::Kafka;
use rdkafka::admin::{AdminClient, AdminOptions, NewPartitions, NewTopic, TopicReplication};
use rdkafka::client::DefaultClientContext;
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::error::KafkaError;
use rdkafka::message::OwnedMessage;
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

pub const PATIENCE: Duration = Duration::from_secs(120);

pub fn brokers() -> String {
    std::env::var("KAFKA_BROKERS").expect("`test-with-broker` sets it")
}

pub fn kafka() -> Kafka {
    Kafka::at(brokers())
}

pub fn config() -> ClientConfig {
    let mut config = ClientConfig::new();
    config.set("bootstrap.servers", brokers());
    config
}

fn admin() -> AdminClient<DefaultClientContext> {
    config().create().unwrap()
}

pub fn consumer(group: &str) -> BaseConsumer {
    let mut config = config();
    config
        .set("group.id", group)
        .set("enable.auto.commit", "false");
    config
        .set("isolation.level", "read_committed")
        .set("fetch.wait.max.ms", "10");
    config.set("enable.partition.eof", "true").create().unwrap()
}

fn partition_count(consumer: &BaseConsumer, topic: &str) -> i32 {
    let metadata = consumer.fetch_metadata(Some(topic), PATIENCE).unwrap();
    metadata.topics()[0].partitions().len() as i32
}

pub struct Topic(pub String);

impl Topic {
    pub fn new(name: &str, partitions: i32) -> Self {
        let topic =
            NewTopic::new(name, partitions, TopicReplication::Fixed(1)).set("retention.ms", "-1");
        let created = block_on(admin().create_topics([&topic], &AdminOptions::new()));
        created.unwrap().remove(0).unwrap();
        let consumer = consumer("any");
        until(|| partition_count(&consumer, name) == partitions);
        Topic(name.to_owned())
    }

    pub fn grow_to(&self, partitions: usize) {
        let more = NewPartitions::new(&self.0, partitions);
        let created = block_on(admin().create_partitions([&more], &AdminOptions::new()));
        created.unwrap().remove(0).unwrap();
        let consumer = consumer("any");
        until(|| partition_count(&consumer, &self.0) == partitions as i32);
    }

    /// As retention does.
    pub fn remove_before(&self, offset: i64) {
        let mut list = TopicPartitionList::new();
        list.add_partition_offset(&self.0, 0, Offset::Offset(offset))
            .unwrap();
        block_on(admin().delete_records(&list, &AdminOptions::new())).unwrap();
    }

    pub fn send(&self, partition: i32, values: &[&str]) {
        let producer: BaseProducer = config().set("enable.idempotence", "true").create().unwrap();
        self.send_with(&producer, partition, values);
        producer.flush(PATIENCE).unwrap();
    }

    pub fn send_with(&self, producer: &BaseProducer, partition: i32, values: &[&str]) {
        for value in values {
            let record = BaseRecord::<(), _>::to(&self.0)
                .partition(partition)
                .payload(*value);
            producer.send(record).unwrap();
        }
    }

    /// What a `read_committed` consumer gets now.
    pub fn records(&self) -> Vec<OwnedMessage> {
        let (consumer, mut list) = (consumer("any"), TopicPartitionList::new());
        let mut open = Vec::from_iter(0..partition_count(&consumer, &self.0));
        for &partition in &open {
            list.add_partition_offset(&self.0, partition, Offset::Beginning)
                .unwrap();
        }
        consumer.assign(&list).unwrap();
        let mut records = Vec::new();
        while !open.is_empty() {
            match consumer.poll(PATIENCE).unwrap() {
                Err(KafkaError::PartitionEOF(ended)) => open.retain(|&other| other != ended),
                record => records.push(record.unwrap().detach()),
            }
        }
        records
    }

    /// Sorted.
    pub fn values(&self) -> Vec<String> {
        let text =
            |record: OwnedMessage| String::from_utf8(record.payload().unwrap().to_vec()).unwrap();
        sorted(self.records().into_iter().map(text).collect())
    }

    pub fn group_offset(&self, group: &str, partition: i32) -> Offset {
        let mut list = TopicPartitionList::new();
        list.add_partition(&self.0, partition);
        let answer = consumer(group).committed_offsets(list, PATIENCE);
        answer.map_or(Offset::Invalid, |offsets| offsets.elements()[0].offset())
    }
}

#[track_caller]
pub fn until(mut holds: impl FnMut() -> bool) {
    let start = Instant::now();
    while !holds() {
        assert!(start.elapsed() < PATIENCE, "it never happened");
        thread::sleep(Duration::from_millis(20));
    }
}

pub fn sorted<T: Ord>(mut values: Vec<T>) -> Vec<T> {
    values.sort();
    values
}

pub fn checkpointing(folder: &Path) -> RunOptions {
    RunOptions::new().checkpoints(Checkpoints::new(folder).interval(Duration::from_millis(50)))
}

/// Runs a job while `steer` does, and cancels it if that panics.
pub fn drive<O: Send>(job: Job<'_, O>, steer: impl FnOnce(&JobHandle)) -> Result<O, Error> {
    let handle = job.handle();
    thread::scope(|scope| {
        let running = scope.spawn(|| job.run());
        let steered = std::panic::catch_unwind(std::panic::AssertUnwindSafe(|| {
            steer(&handle);
            until(|| running.is_finished());
        }));
        handle.cancel();
        let outcome = running.join().unwrap();
        assert!(steered.is_ok(), "the job ended with {:?}", outcome.err());
        outcome
    })
}

pub fn message<O>(outcome: Result<O, Error>) -> String {
    outcome.err().expect("the job has succeeded").to_string()
}

pub fn stop(job: &JobHandle) {
    job.stop(PATIENCE).unwrap();
}
