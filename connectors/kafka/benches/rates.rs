//! The source beside a bare `rdkafka` loop, and the sink in both modes. Run it with `test-with-broker --bench`.

use std::hint::black_box;
use std::time::{Duration, Instant};

use futures_executor::block_on;
use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::source::read;
use jobgraph_kafka::{Kafka, KafkaSink, ProducerRecord};
use rdkafka::admin::{AdminClient, AdminOptions, NewTopic, TopicReplication};
use rdkafka::consumer::{BaseConsumer, Consumer};
use rdkafka::producer::{BaseProducer, BaseRecord, Producer};
use rdkafka::{ClientConfig, Message, Offset, TopicPartitionList};

const RECORDS: u64 = 5_000_000;
const PARTITIONS: i32 = 4;
const ROUNDS: usize = 5;
const VALUE: [u8; 100] = [b'x'; 100];
const PATIENCE: Duration = Duration::from_secs(60);

fn bare_read(config: &ClientConfig, topic: &str) -> Result<(), BoxError> {
    let mut config = config.clone();
    config
        .set("group.id", "bare")
        .set("enable.auto.commit", "false");
    // As in the source. The default would make the loop several times slower.
    let consumer: BaseConsumer = config.set("fetch.queue.backoff.ms", "10").create()?;
    let mut list = TopicPartitionList::new();
    for partition in 0..PARTITIONS {
        list.add_partition_offset(topic, partition, Offset::Beginning)?;
    }
    consumer.assign(&list)?;
    for _ in 0..RECORDS {
        let message = consumer.poll(PATIENCE).ok_or("no record")??;
        black_box((message.key(), message.payload()));
    }
    Ok(())
}

fn bare_write(config: &ClientConfig, topic: &str) -> Result<(), BoxError> {
    let producer: BaseProducer = config.clone().set("enable.idempotence", "true").create()?;
    for key in (0..RECORDS).map(u64::to_le_bytes) {
        while producer
            .send(BaseRecord::to(topic).key(&key).payload(&VALUE))
            .is_err()
        {
            producer.poll(Duration::from_millis(1));
        }
    }
    Ok(producer.flush(PATIENCE)?)
}

fn read_all(kafka: &Kafka, topic: &str) -> Result<(), BoxError> {
    let records = read(kafka.source([topic])).take(RECORDS as usize);
    job_graph! { vertex records = records.for_each(|record| drop(black_box(record))); }.run()?;
    Ok(())
}

fn write_all(sink: KafkaSink) -> Result<(), BoxError> {
    let state = tempfile::tempdir()?;
    let record = |n: u64| ProducerRecord::new(Some(VALUE.to_vec())).key(n.to_le_bytes());
    let job = job_graph! { vertex records = from_iter(0..RECORDS).map(record).write(sink); };
    let checkpoints = Checkpoints::new(state.path()).interval(Duration::from_millis(200));
    job.options(RunOptions::new().checkpoints(checkpoints))
        .run()?;
    Ok(())
}

/// In million records a second.
fn rate(work: impl FnOnce() -> Result<(), BoxError>) -> Result<f64, BoxError> {
    let start = Instant::now();
    work()?;
    Ok(RECORDS as f64 / 1e6 / start.elapsed().as_secs_f64())
}

fn median(values: impl Iterator<Item = f64>) -> f64 {
    let mut values = Vec::from_iter(values);
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}

fn main() -> Result<(), BoxError> {
    let Ok(brokers) = std::env::var("KAFKA_BROKERS") else {
        eprintln!("run this through `test-with-broker --bench`");
        return Ok(());
    };
    let (kafka, mut config) = (Kafka::at(&brokers), ClientConfig::new());
    let admin: AdminClient<_> = config.set("bootstrap.servers", brokers).create()?;
    let mut rounds = Vec::new();
    for round in 0..ROUNDS {
        let names = ["bare", "eager", "exact"].map(|name| format!("{name}-{round}"));
        let topics = names
            .each_ref()
            .map(|name| NewTopic::new(name, PARTITIONS, TopicReplication::Fixed(1)));
        block_on(admin.create_topics(&topics, &AdminOptions::new()))?;
        let [bare, eager, exact] = &names;
        rounds.push([
            rate(|| bare_write(&config, bare))?,
            rate(|| write_all(kafka.sink(eager).at_least_once()))?,
            rate(|| write_all(kafka.sink(exact)))?,
            rate(|| bare_read(&config, bare))?,
            rate(|| read_all(&kafka, bare))?,
        ]);
        block_on(admin.delete_topics(&[bare, eager, exact], &AdminOptions::new()))?;
    }
    println!("million records a second, and beside the bare loop; medians of {ROUNDS}");
    let names = [
        "bare producer",
        "sink, at least once",
        "sink, exactly once",
        "bare consumer",
        "source",
    ];
    for (index, name) in names.into_iter().enumerate() {
        let peer = if index < 3 { 0 } else { 3 };
        let own = median(rounds.iter().map(|rates| rates[index]));
        let ratio = median(rounds.iter().map(|rates| rates[index] / rates[peer]));
        println!("{name:<20}{own:6.2}{ratio:6.2}");
    }
    Ok(())
}
