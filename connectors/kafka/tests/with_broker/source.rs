//! Reading topics.

use std::path::Path;
use std::sync::Mutex;
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::read;
use jobgraph::{Error, JobHandle};
use jobgraph_kafka::{KafkaSource, ProducerRecord, Start};
use rdkafka::Offset;
use rdkafka::producer::{BaseProducer, Producer};

use crate::support::*;

fn values(source: KafkaSource) -> Result<Vec<String>, Error> {
    let job = job_graph! {
        vertex values [parallelism = 2] = read(source.until_end().text()).map(|record| record.value).collect();
    };
    Ok(sorted(job.run()?.values))
}

/// Reads without end, and gives `steer` a way to wait for so many values.
fn follow(
    source: KafkaSource,
    state: &Path,
    parallelism: u32,
    steer: impl FnOnce(&JobHandle, &dyn Fn(usize)),
) -> Result<Vec<String>, Error> {
    let seen = Mutex::new(Vec::new());
    let job = job_graph! {
        vertex values [parallelism = { parallelism }] = read(source.discovery_interval(Duration::from_millis(50)).text())
            .for_each(|record| seen.lock().unwrap().push(record.value));
    };
    let await_values = |count| until(|| seen.lock().unwrap().len() >= count);
    drive(job.options(checkpointing(state)).map(drop), |job| {
        steer(job, &await_values)
    })?;
    Ok(sorted(seen.into_inner().unwrap()))
}

fn stop_after(count: usize) -> impl FnOnce(&JobHandle, &dyn Fn(usize)) {
    move |job, await_values| {
        await_values(count);
        stop(job);
    }
}

fn transactional(id: &str) -> BaseProducer {
    let producer: BaseProducer = config().set("transactional.id", id).create().unwrap();
    producer.init_transactions(PATIENCE).unwrap();
    producer
}

#[test]
fn every_part_of_a_record_comes_back_under_each_compression() {
    for codec in ["none", "gzip", "snappy", "lz4", "zstd"] {
        let topic = Topic::new(&format!("parts-{codec}"), 1);
        let full = ProducerRecord::new(Some(vec![0xFF; 999]))
            .key("k")
            .timestamp(1_500);
        let records = [
            full.header("a", "1").header("a", ""),
            ProducerRecord::new(None),
        ];
        let sink = kafka()
            .set("compression.type", codec)
            .sink(&topic.0)
            .at_least_once();
        job_graph! { vertex all = from_iter(records).write(sink); }
            .run()
            .unwrap();

        let job =
            job_graph! { vertex all = read(kafka().source([&topic.0]).until_end()).collect(); };
        let [full, tombstone] = &job.run().unwrap().all[..] else {
            panic!("expected two records");
        };
        assert_eq!((&full.topic, full.partition, full.offset), (&topic.0, 0, 0));
        assert_eq!(
            (full.timestamp, full.key.as_deref()),
            (1_500, Some(&b"k"[..]))
        );
        assert_eq!(full.value, Some(vec![0xFF; 999]));
        let header = |value: &str| ("a".to_owned(), Some(value.into()));
        assert_eq!(full.headers, [header("1"), header("")]);
        assert_eq!((&tombstone.key, &tombstone.value), (&None, &None));
    }
}

#[test]
fn it_starts_where_it_is_told() {
    let topic = Topic::new("starts", 3);
    let record = |time: i64| {
        ProducerRecord::new(time.to_string())
            .key("k")
            .timestamp(time)
    };
    let sink = kafka().sink(&topic.0).text();
    job_graph! { vertex all = from_iter([1_000, 2_000, 3_000]).map(record).write(sink); }
        .run()
        .unwrap();
    let from = |start| values(kafka().source([&topic.0]).start(start)).unwrap();
    let at = |seconds: i64| Start::Timestamp(1000 * seconds);
    assert_eq!(from(Start::Earliest), ["1000", "2000", "3000"]);
    assert_eq!(from(at(2)), ["2000", "3000"]);
    assert_eq!(from(at(4)), [""; 0]);
    assert_eq!(from(Start::Latest), [""; 0]);
}

#[test]
fn a_batch_job_goes_on_from_the_offsets_of_its_group() {
    let (one, other) = (Topic::new("daily-1", 2), Topic::new("daily-2", 1));
    let source = || {
        kafka()
            .source([&one.0, &other.0])
            .start(Start::GroupOffsets)
    };
    one.send(0, &["a"]);
    other.send(0, &["b"]);
    assert_eq!(values(source().group("daily")).unwrap(), ["a", "b"]);
    one.send(1, &["c"]);
    assert_eq!(values(source().group("daily")).unwrap(), ["c"]);
    assert!(message(values(source())).contains("needs the source's `group`"));
}

#[test]
fn only_committed_records_are_read() {
    let (topic, producer) = (Topic::new("committed", 1), transactional("committed"));
    for (value, is_kept) in [("kept", true), ("aborted", false)] {
        producer.begin_transaction().unwrap();
        topic.send_with(&producer, 0, &[value]);
        producer.flush(PATIENCE).unwrap();
        match is_kept {
            true => producer.commit_transaction(PATIENCE).unwrap(),
            false => producer.abort_transaction(PATIENCE).unwrap(),
        }
    }
    producer.begin_transaction().unwrap();
    topic.send_with(&producer, 0, &["open"]);
    producer.flush(PATIENCE).unwrap();
    assert_eq!(values(kafka().source([&topic.0])).unwrap(), ["kept"]);
}

#[test]
fn new_partitions_are_read_once_across_restores() {
    let (topic, state) = (Topic::new("growing", 1), tempfile::tempdir().unwrap());
    let source = || {
        kafka()
            .source([&topic.0])
            .start(Start::Latest)
            .group("growing")
    };
    topic.send(0, &["before"]);
    let first = follow(source(), state.path(), 3, |job, await_values| {
        until(|| topic.group_offset("growing", 0) == Offset::Offset(1));
        topic.grow_to(3);
        (0..3).for_each(|partition| topic.send(partition, &["first"]));
        stop_after(3)(job, await_values);
    });
    assert_eq!(first.unwrap(), ["first"; 3]);
    assert_eq!(topic.group_offset("growing", 2), Offset::Offset(1));
    topic.grow_to(5);
    (0..5).for_each(|partition| topic.send(partition, &["second"]));
    assert_eq!(
        follow(source(), state.path(), 2, stop_after(5)).unwrap(),
        ["second"; 5]
    );
}

#[test]
fn a_removed_offset_is_an_error_with_a_way_on() {
    let (topic, state) = (Topic::new("retention", 1), tempfile::tempdir().unwrap());
    topic.send(0, &["read"]);
    follow(kafka().source([&topic.0]), state.path(), 1, stop_after(1)).unwrap();
    topic.send(0, &["lost", "left"]);
    topic.remove_before(2);
    let error = message(follow(
        kafka().source([&topic.0]),
        state.path(),
        1,
        |_, _| (),
    ));
    assert!(
        error.contains("partition 0 of `retention` no longer has offset 1"),
        "{error}"
    );
    let skipping = kafka()
        .set("auto.offset.reset", "earliest")
        .source([&topic.0]);
    assert_eq!(
        follow(skipping, state.path(), 1, stop_after(1)).unwrap(),
        ["left"]
    );
}

#[test]
fn the_marker_of_a_transaction_is_neither_lag_nor_a_loss() {
    let (topic, state) = (Topic::new("markers", 1), tempfile::tempdir().unwrap());
    let (source, producer) = (
        || kafka().source([&topic.0]).group("markers"),
        transactional("markers"),
    );
    producer.begin_transaction().unwrap();
    topic.send_with(&producer, 0, &["first"]);
    producer.commit_transaction(PATIENCE).unwrap();
    let without_lag = follow(source(), state.path(), 1, |job, _| {
        until(|| topic.group_offset("markers", 0) == Offset::Offset(2));
        stop(job);
    });
    assert_eq!(without_lag.unwrap(), ["first"]);
    topic.remove_before(2);
    topic.send(0, &["second"]);
    assert_eq!(
        follow(source(), state.path(), 1, stop_after(1)).unwrap(),
        ["second"]
    );
}

#[test]
fn a_bad_value_fails_the_job_or_is_kept() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    struct Sale {
        cents: u32,
    }
    let topic = Topic::new("sales", 1);
    topic.send(0, &["\u{feff}{\"cents\": 5}\r\n", r#"{"cents": "n/a"}"#]);
    let sales = || kafka().source([&topic.0]).until_end().json::<Sale>();
    let error = message(job_graph! { vertex sales = read(sales()).for_each(drop); }.run());
    assert!(
        error.contains("`sales`, partition 0, offset 1: field `cents`: invalid type"),
        "{error}"
    );

    let job = job_graph! { vertex sales = read(sales().keep_bad_records()).collect(); };
    let [Ok(good), Err(bad)] = &job.run().unwrap().sales[..] else {
        panic!("expected a good record and a bad one");
    };
    assert_eq!(good.value.cents, 5);
    assert_eq!(bad.record.value, Some(br#"{"cents": "n/a"}"#.to_vec()));
}

#[test]
fn each_partition_has_a_watermark() {
    let (topic, state) = (Topic::new("watermarks", 2), tempfile::tempdir().unwrap());
    topic.send(0, &["1", "900000"]);
    let counts = Mutex::new(Vec::new());
    let job = job_graph! {
        vertex times = read(kafka().source([&topic.0]).json::<i64>())
            .map(|record| ((), record.value))
            .event_time(|(_, time)| *time, Duration::ZERO);
        vertex windows = times
            .window(EventTime, tumbling(Duration::from_secs(1)))
            .count()
            .for_each(|(_, (_, count))| counts.lock().unwrap().push(count));
        times -[hash]-> windows;
    };
    let outcome = drive(job.options(checkpointing(state.path())).map(drop), |job| {
        let sent = || Some(job.report()?.vertex("times")?.counters().records_out);
        until(|| sent() == Some(2) && job.diagnose().unwrap().to_string().contains("watermarks-1"));
        topic.send(1, &["2", "900000"]);
        until(|| !counts.lock().unwrap().is_empty());
        stop(job);
    });
    outcome.unwrap();
    assert_eq!(counts.into_inner().unwrap(), [2]);
}

#[test]
fn a_missing_topic_is_named_and_not_created() {
    for _ in 0..2 {
        let error = message(values(kafka().source(["misspelt"])));
        assert!(error.contains("there is no topic `misspelt`"), "{error}");
    }
}
