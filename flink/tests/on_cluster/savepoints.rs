//! State that outlives a run: savepoints, stops and clients that come back.

use std::fs;
use std::time::Duration;

use jobgraph::checkpoint::Summary;
use jobgraph::flink::is_subtask;
use jobgraph::prelude::*;
use jobgraph::{Error, JobHandle};

use crate::support::*;

const PATIENCE: Duration = Duration::from_secs(120);

/// Counts the lines of `in`, and keeps `padding` bytes for each.
fn counting(parallelism: u32, padding: usize, options: RunOptions) -> Job<'static, ()> {
    let job = job_graph! {
        job counting [parallelism = { parallelism }];
        vertex keys = read_lines("in").watch(Duration::from_millis(50)).map(|key| (key.to_owned(), ()));
        vertex counts = keys
            .running_fold((0, String::new()), move |(count, text), ()| match count {
                0 => (1, "x".repeat(padding)),
                _ => (count + 1, text),
            })
            .map(|(key, (count, text))| format!("{key} {count} {}", text.len()))
            .write_lines("out");
        keys -[hash]-> counts;
    };
    job.options(options.memory(64 << 20)).map(drop)
}

fn checkpoints(folder: &str) -> RunOptions {
    let checkpoints = Checkpoints::new(folder).interval(Duration::from_millis(500));
    let restarts = RestartPolicy::fixed_delay(3, Duration::from_secs(1));
    RunOptions::new()
        .checkpoints(checkpoints.retain(1))
        .restart(restarts)
}

/// Gives each key its `round`th line, and waits for the output.
fn add_round(round: usize, keys: usize) {
    fs::create_dir_all("in").unwrap();
    fs::write(
        "in/.next",
        String::from_iter((0..keys).map(|key| format!("{key}\n"))),
    )
    .unwrap();
    fs::rename("in/.next", format!("in/{round}")).unwrap();
    wait_until(|| committed_lines("out").len() >= round * keys);
}

fn expected(rounds: usize, keys: usize, padding: usize) -> Vec<String> {
    let round = |count| (0..keys).map(move |key| format!("{key} {count} {padding}"));
    sorted((1..=rounds).flat_map(round).collect())
}

/// Runs a job while `steer` does, in the client only.
fn steer(job: Job<'_, ()>, steer: impl FnOnce(JobHandle) + Send + 'static) -> Result<(), Error> {
    let handle = job.handle();
    if !is_subtask() {
        fs::create_dir_all("in").unwrap();
    }
    let steering = meanwhile(|| steer(handle));
    let outcome = job.run();
    if let Some(steering) = steering.filter(|_| matches!(outcome, Ok(()) | Err(Error::Detached))) {
        steering.join().unwrap();
    }
    outcome
}

fn bytes_in(folder: &str) -> u64 {
    let files = fs::read_dir(folder).unwrap().flatten();
    files
        .flat_map(|file| file.metadata())
        .map(|file| file.len())
        .sum()
}

#[test]
fn large_state_moves_to_the_cluster_and_back() {
    const KEYS: usize = 20_000;
    const PADDING: usize = 10_500;
    let run = |job, rounds: &'static [usize], savepoint: &'static str| {
        steer(job, move |job| {
            for &round in rounds {
                if round == 3 {
                    kill_a_task_manager();
                }
                add_round(round, KEYS);
            }
            if rounds.len() > 1 {
                let files = fs::read_dir("shared").unwrap().flatten();
                let is_checkpoint = |file: &fs::DirEntry| {
                    file.file_name()
                        .to_string_lossy()
                        .starts_with("checkpoint-")
                };
                assert!(
                    files.filter(is_checkpoint).count() <= 3,
                    "old ones are removed as it runs"
                );
            }
            assert!(job.stop_with_savepoint(savepoint, PATIENCE).unwrap().bytes > 200 << 20);
        })
    };
    if !is_subtask() {
        run(counting(2, PADDING, checkpoints("here")), &[1], "first").unwrap();
    }
    let remote = counting(3, PADDING, checkpoints("shared").restore("first"));
    run(remote.on(flink()), &[2, 3, 4], "second").unwrap();
    assert!(bytes_in("shared/data") <= fs::metadata("second").unwrap().len());
    run(
        counting(1, PADDING, checkpoints("back").restore("second")),
        &[5],
        "third",
    )
    .unwrap();
    assert!(committed_lines("out") == expected(5, KEYS, PADDING));
}

#[test]
fn a_client_detaches_comes_back_stops_and_resumes() {
    const KEYS: usize = 100;
    let job = |parallelism| counting(parallelism, 1, checkpoints("state")).on(flink());
    let detached = steer(job(2), |job| {
        add_round(1, KEYS);
        job.detach();
    });
    assert!(matches!(detached, Err(Error::Detached)), "{detached:?}");
    if !is_subtask() {
        add_round(2, KEYS);
        let local = counting(2, 1, checkpoints("state")).run();
        assert!(
            local
                .unwrap_err()
                .to_string()
                .contains("another job is using")
        );
    }
    assert!(
        job(3)
            .run()
            .unwrap_err()
            .to_string()
            .contains("with another graph")
    );

    let attached = steer(job(2), |job| {
        let savepoint = job.savepoint("savepoint", PATIENCE).unwrap();
        assert_eq!(Summary::read("savepoint").unwrap().id, savepoint.id);
        assert!(
            job.stop_with_savepoint("savepoint", PATIENCE).is_err(),
            "the file is there"
        );
        add_round(3, KEYS);
        job.stop(PATIENCE).unwrap();
    });
    attached.unwrap();
    let resumed = steer(job(3), |job| {
        add_round(4, KEYS);
        assert!(job.report().unwrap().checkpoints().restored.is_some());
        job.stop(PATIENCE).unwrap();
    });
    resumed.unwrap();
    assert_eq!(committed_lines("out"), expected(4, KEYS, 1));
}

#[test]
fn a_job_that_has_finished_writes_nothing_more() {
    for _ in 0..2 {
        let job = job_graph! {
            vertex numbers = from_iter(1..=3).map(|n| n.to_string());
            vertex written = numbers.write_lines("out");
            vertex kept = numbers.collect();
            numbers -> written;
            numbers -> kept;
        };
        let outputs = job.options(checkpoints("state")).on(flink()).run().unwrap();
        assert_eq!(outputs.kept, ["1", "2", "3"]);
    }
    assert_eq!(committed_lines("out"), ["1", "2", "3"]);
}
