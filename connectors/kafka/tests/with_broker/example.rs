//! The example `page_views` as a process, through all that can happen to one.

use std::collections::BTreeMap;
use std::path::Path;
use std::process::{Child, Command};
use std::time::Duration;
use std::{env, fs, thread};

use jobgraph::checkpoint::Summary;
use rdkafka::producer::{BaseProducer, Producer};

use crate::support::*;

const PARTITIONS: i32 = 4;
const MINUTE: i64 = 60_000;
const TRANSACTION_TIMEOUT: Duration = Duration::from_secs(5);

struct Pipeline {
    input: Topic,
    output: Topic,
    state: tempfile::TempDir,
    producer: BaseProducer,
    random: fastrand::Rng,
    minutes: i64,
    expected: BTreeMap<(i64, String), u64>,
}

/// Is killed when it is dropped.
struct Process(Child);

impl Drop for Process {
    fn drop(&mut self) {
        _ = self.0.kill();
        _ = self.0.wait();
    }
}

fn signal(name: &str, process: impl ToString) {
    let sent = Command::new("kill")
        .args([name, process.to_string().trim()])
        .status();
    assert!(sent.unwrap().success());
}

impl Pipeline {
    fn new(name: &str) -> Self {
        Pipeline {
            input: Topic::new(&format!("{name}-views"), PARTITIONS),
            output: Topic::new(&format!("{name}-counts"), 2),
            state: tempfile::tempdir().unwrap(),
            producer: config().set("enable.idempotence", "true").create().unwrap(),
            random: fastrand::Rng::with_seed(1),
            minutes: 0,
            expected: BTreeMap::new(),
        }
    }

    fn start(&self, parallelism: u32, flink: Option<String>) -> Process {
        let tests = env::current_exe().unwrap();
        let mut command = Command::new(
            tests
                .ancestors()
                .nth(2)
                .unwrap()
                .join("examples/page_views"),
        );
        command
            .args([&brokers(), &self.input.0, &self.output.0])
            .arg(self.state.path());
        command
            .arg(parallelism.to_string())
            .env_remove("FLINK_ADDRESS");
        command.arg(format!(
            "transaction.timeout.ms={}",
            TRANSACTION_TIMEOUT.as_millis()
        ));
        Process(
            command
                .envs(flink.map(|address| ("FLINK_ADDRESS", address)))
                .spawn()
                .unwrap(),
        )
    }

    /// Sends the views of one more minute, out of order by up to four seconds.
    fn send_minute(&mut self) {
        let minute = self.minutes * MINUTE;
        for view in 0..2_000 {
            let page = format!("page-{}", self.random.u32(..500));
            let time = minute + view * 28 + self.random.i64(0..4_000);
            self.send(view as i32 % PARTITIONS, &page, time);
            *self.expected.entry((minute, page)).or_default() += 1;
        }
        self.minutes += 1;
        self.producer.flush(PATIENCE).unwrap();
    }

    fn send(&self, partition: i32, page: &str, time: i64) {
        let view = format!(r#"{{"page": "{page}", "time": {time}}}"#);
        self.input.send_with(&self.producer, partition, &[&view]);
    }

    fn last_checkpoint(&self) -> u64 {
        Summary::read(self.state.path()).map_or(0, |summary| summary.id)
    }

    /// Returns just after a checkpoint is stored, when its commit is about to begin.
    fn await_checkpoint(&self, process: &mut Process) {
        let before = self.last_checkpoint();
        until(|| {
            assert_eq!(process.0.try_wait().unwrap(), None);
            self.last_checkpoint() > before
        });
    }

    /// Closes the last window, waits for it, and stops the job with SIGTERM.
    fn finish(self, mut process: Process) {
        (0..PARTITIONS)
            .for_each(|partition| self.send(partition, "last", (self.minutes + 9) * MINUTE));
        self.producer.flush(PATIENCE).unwrap();
        let line = |((minute, page), views)| {
            format!(r#"{{"page":"{page}","minute":{minute},"views":{views}}}"#)
        };
        let expected = sorted(self.expected.into_iter().map(line).collect());
        let last_minute = format!(r#""minute":{},"#, (self.minutes - 1) * MINUTE);
        let of_last = |lines: &[String]| {
            lines
                .iter()
                .filter(|line| line.contains(&last_minute))
                .count()
        };
        until(|| of_last(&self.output.values()) >= of_last(&expected));
        signal("-TERM", process.0.id());
        until(|| process.0.try_wait().unwrap().is_some());
        assert!(process.0.wait().unwrap().success());
        let results = self.output.values();
        let difference = results
            .iter()
            .zip(&expected)
            .find(|(result, expected)| result != expected);
        assert_eq!((difference, results.len()), (None, expected.len()));
    }
}

fn broker(command: &str) {
    let script = Path::new(env!("CARGO_MANIFEST_DIR")).join("broker");
    assert!(
        Command::new(script)
            .arg(command)
            .status()
            .unwrap()
            .success()
    );
}

/// The sleeps pick moments to strike at. No outcome depends on them.
#[test]
fn each_result_comes_once_through_kills_rescaling_and_outages() {
    let mut pipeline = Pipeline::new("kills");
    for round in 0..20 {
        let mut process = pipeline.start([2, 3, 1][round / 7], None);
        pipeline.send_minute();
        if round % 5 != 4 {
            pipeline.await_checkpoint(&mut process);
        }
        if round == 8 {
            pipeline.send_minute();
            broker("stop");
            broker("start");
            pipeline.send_minute();
            pipeline.await_checkpoint(&mut process);
        }
        if round == 12 {
            signal("-STOP", process.0.id());
            thread::sleep(TRANSACTION_TIMEOUT * 3 / 2);
            signal("-CONT", process.0.id());
            pipeline.send_minute();
            pipeline.await_checkpoint(&mut process);
        }
        let latest = if round % 5 == 4 { 1_000 } else { 30 };
        thread::sleep(Duration::from_millis(pipeline.random.u64(..latest)));
        drop(process);
        if round == 16 {
            thread::sleep(TRANSACTION_TIMEOUT * 3 / 2);
        }
    }
    let last = pipeline.start(1, None);
    pipeline.finish(last);
}

#[test]
#[ignore = "needs a cluster: `test-with-broker --flink`"]
fn each_result_comes_once_on_flink_through_a_lost_task_manager() {
    let mut pipeline = Pipeline::new("flink");
    let mut process = pipeline.start(4, env::var("TEST_FLINK_ADDRESS").ok());
    (0..3).for_each(|_| pipeline.send_minute());
    until(|| !pipeline.output.values().is_empty());
    pipeline.send_minute();
    pipeline.await_checkpoint(&mut process);
    let cluster = env::var("FLINK_CLUSTER_FOLDER").unwrap();
    signal(
        "-KILL",
        fs::read_to_string(format!("{cluster}/taskmanager-2.pid")).unwrap(),
    );
    (0..3).for_each(|_| pipeline.send_minute());
    let output = Topic(pipeline.output.0.clone());
    pipeline.finish(process);
    // Each attempt of a subtask has noted its own count.
    let log = Topic(format!("jobgraph-{}", output.0)).records();
    let keys = log.iter().filter_map(rdkafka::Message::key);
    let writers =
        std::collections::BTreeSet::from_iter(keys.filter(|key| key.starts_with(b"writer-")));
    assert!(writers.len() > 4, "the job has not restarted");
}
