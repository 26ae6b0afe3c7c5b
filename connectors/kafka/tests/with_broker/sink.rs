//! Writing topics.

use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::read;
use jobgraph_kafka::{KafkaSink, ProducerRecord};
use rdkafka::Message;
use rdkafka::consumer::Consumer;
use rdkafka::producer::{BaseProducer, Producer};

use crate::support::*;

fn copy(from: &Topic, sink: KafkaSink, options: RunOptions) -> Job<'static, ()> {
    let job = job_graph! {
        vertex copy [parallelism = 2] = read(kafka().source([&from.0]))
            .map(ProducerRecord::from)
            .write(sink);
    };
    job.options(options).map(drop)
}

fn topics(name: &str) -> (Topic, Topic, tempfile::TempDir) {
    let topic = |end| Topic::new(&format!("{name}-{end}"), 2);
    (topic("in"), topic("out"), tempfile::tempdir().unwrap())
}

fn rarely(folder: &Path) -> RunOptions {
    RunOptions::new().checkpoints(Checkpoints::new(folder).interval(Duration::from_hours(1)))
}

#[test]
fn a_batch_job_writes_all_or_nothing() {
    let topic = Topic::new("batch", 3);
    let run = |restarts| {
        let has_failed = AtomicBool::new(false);
        let job = job_graph! {
            vertex numbers = from_iter(0..1_000)
                .try_map(|n| match n == 900 && !has_failed.swap(true, Ordering::SeqCst) {
                    true => Err("once"),
                    false => Ok(ProducerRecord::new(n)),
                })
                .write(kafka().sink(&topic.0).json());
        };
        let options =
            RunOptions::new().restart(RestartPolicy::fixed_delay(restarts, Duration::ZERO));
        job.options(options).run().is_ok()
    };
    assert!(!run(0));
    assert_eq!(topic.values(), [""; 0]);
    assert!(run(1));
    assert_eq!(
        topic.values(),
        sorted(Vec::from_iter((0..1_000).map(|n| n.to_string())))
    );
    assert!(run(1), "a batch job may run again");
}

#[test]
fn a_batch_job_returns_when_its_output_shows() {
    let (topic, reader) = (Topic::new("visible", 64), consumer("any"));
    let end = |partition| {
        reader
            .fetch_watermarks(&topic.0, partition, PATIENCE)
            .unwrap()
            .1
    };
    for round in 1..=5 {
        let job = job_graph! {
            vertex each = from_iter(0..64)
                .map(|n| ProducerRecord::new(n).partition(n))
                .write(kafka().sink(&topic.0).json());
        };
        job.run().unwrap();
        // A record and its transaction's marker.
        assert!((0..64).all(|partition| end(partition) == 2 * round));
    }
}

#[test]
fn a_key_goes_to_the_partition_of_the_java_client() {
    let topic = Topic::new("keys", 7);
    let record = ProducerRecord::new(None).key("foobar");
    job_graph! { vertex one = from_iter([record]).write(kafka().sink(&topic.0)); }
        .run()
        .unwrap();
    // The murmur2 hash of the key is -790332482.
    assert_eq!(
        topic.records()[0].partition(),
        (-790_332_482 & i32::MAX) % 7
    );
}

#[test]
fn a_restore_sends_nothing_twice_and_clears_an_open_transaction() {
    let (input, output, state) = topics("again");
    let job = || copy(&input, kafka().sink(&output.0), rarely(state.path()));
    let stop_after_one = |job: &jobgraph::JobHandle| {
        until(|| {
            job.report()
                .is_some_and(|report| report.vertex("copy").unwrap().counters().records_out == 1)
        });
        stop(job);
    };
    input.send(0, &["first"]);
    drive(job(), stop_after_one).unwrap();
    // As a process leaves it that is killed in a commit.
    let killed: BaseProducer = config()
        .set("transactional.id", "jobgraph-again-out-0")
        .create()
        .unwrap();
    killed.init_transactions(PATIENCE).unwrap();
    killed.begin_transaction().unwrap();
    (0..2).for_each(|partition| output.send_with(&killed, partition, &["half"]));
    killed.flush(PATIENCE).unwrap();
    input.send(1, &["second"]);
    drive(job(), stop_after_one).unwrap();
    until(|| output.values().len() >= 2);
    assert_eq!(output.values(), ["first", "second"]);
}

#[test]
fn a_second_copy_cannot_write_beside_the_first() {
    let (input, output, state) = topics("twice");
    let job = |options| copy(&input, kafka().sink(&output.0), options);
    let (folder, savepoint) = (
        |name| checkpointing(&state.path().join(name)),
        state.path().join("savepoint"),
    );
    input.send(0, &["a"]);
    let first = drive(job(folder("first")), |first| {
        until(|| output.values() == ["a"]);
        assert!(
            message(job(folder("first")).run())
                .contains("another job is using the checkpoint folder")
        );
        assert!(
            message(job(folder("fresh")).run())
                .contains("another job has written as the Kafka sink")
        );
        input.send(1, &["b"]);
        until(|| output.values() == ["a", "b"]);

        first.savepoint(&savepoint, PATIENCE).unwrap();
        let second = drive(job(folder("second").restore(&savepoint)), |second| {
            until(|| {
                second
                    .report()
                    .is_some_and(|report| report.checkpoints().completed > 0)
            });
            input.send(0, &["c"]);
            until(|| output.values().len() >= 3 && first.status().unwrap().is_terminal());
            stop(second);
        });
        second.unwrap();
    });
    assert!(message(first).contains("another run has taken over"));
    let restarted = drive(job(folder("first")), |_| ());
    assert!(message(restarted).contains("another run has taken over"));
    assert_eq!(output.values(), ["a", "b", "c"]);
}

#[test]
fn at_least_once_needs_no_checkpoint() {
    let (input, output, _) = topics("eager");
    let error = message(copy(&input, kafka().sink(&output.0), RunOptions::new()).run());
    assert!(
        error.contains("or make the sink `at_least_once`"),
        "{error}"
    );
    input.send(0, &["now"]);
    let job = copy(
        &input,
        kafka().sink(&output.0).at_least_once(),
        RunOptions::new(),
    );
    let outcome = drive(job, |job| {
        until(|| output.values() == ["now"]);
        stop(job);
    });
    outcome.unwrap();
}

#[test]
fn a_record_that_is_too_large_is_an_error_in_both_modes() {
    let topic = Topic::new("large", 1);
    let failure = |sink: KafkaSink| {
        let record = ProducerRecord::new(Some(vec![0; 2_000_000]));
        message(job_graph! { vertex one = from_iter([record]).write(sink); }.run())
    };
    assert!(failure(kafka().sink(&topic.0)).contains("`message.max.bytes` is 1000000"));
    let generous = || kafka().set("message.max.bytes", "3000000").sink(&topic.0);
    for error in [failure(generous()), failure(generous().at_least_once())] {
        assert!(
            error.contains("cannot write to `large`") && error.contains("too large"),
            "{error}"
        );
    }
}

#[test]
fn a_record_may_name_a_partition_that_exists() {
    let topic = Topic::new("named", 3);
    let write = |partition| {
        let record = ProducerRecord::new(None).key("k").partition(partition);
        job_graph! { vertex one = from_iter([record]).write(kafka().sink(&topic.0)); }.run()
    };
    write(2).unwrap();
    assert_eq!(topic.records()[0].partition(), 2);
    assert!(message(write(3)).contains("has the partition 3, and the topic has 3"));
}

#[test]
fn a_commit_log_that_forgets_is_refused() {
    let (topic, _log) = (
        Topic::new("forgetful", 1),
        Topic::new("jobgraph-forgetful", 1),
    );
    let job = job_graph! { vertex one = from_iter([ProducerRecord::new(None)]).write(kafka().sink(&topic.0)); };
    assert!(message(job.run()).contains("set its `cleanup.policy` to `compact`"));
}
