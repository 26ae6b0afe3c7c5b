//! Calls in flight, open chunks, counters and caches, through failures and rescaling.

use std::sync::mpsc;
use std::time::Duration;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::stream::{Emitter, Operator, Unbounded};

use crate::support::*;

#[test]
fn each_record_counts_once() {
    const STEP: u64 = 500;
    let job = job_graph! {
        vertex keys = from_iter(0..KEYS).map(|key| (key, 10 * key));
        vertex kept [parallelism = 2] = keys.cache();
        keys -[hash]-> kept;
    };
    let tens = job.run().unwrap().kept;
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::default());
    let (fuse, vault, mut random) = (
        Fuse::default(),
        Vault::default(),
        fastrand::Rng::with_seed(1),
    );
    let job = |parallelism: u32| {
        let job = job_graph! {
            job enrich [parallelism = { parallelism }];
            vertex numbers = feed
                .numbers::<Unbounded>()
                .counter("read", |_| 1)
                .map_blocking(5, |n| (n % KEYS, n))
                .map_async(3, std::future::ready);
            vertex rows = numbers
                .join(read_cache(&tens))
                .distinct()
                .try_inspect(|row| fuse.burn(row))
                .counter("odd", |(_, (n, _))| n % 2 == 1)
                .map(|(_, row)| row)
                .chunks(7)
                .write(&vault);
            numbers -[hash]-> rows;
        };
        job.options(retrying(checkpointing(folder.path())))
    };
    for (step, parallelism) in [(1, 2), (2, 3), (3, 1)] {
        let stopped = drive(job(parallelism), |job| {
            fuse.light(random.u64(1..STEP));
            feed.release(step * STEP);
            until_report(job, |report| {
                let counters = report.user_counters();
                report.restarts() == 1 && counters.get("read") == Some(&(step * STEP))
            });
            job.stop(PATIENCE).unwrap();
        });
        stopped.unwrap();
        assert!(vault.committed().iter().all(|chunk| chunk.len() == 7));
    }
    let (_, report) = drive(job(1), |_| _ = feed.close()).unwrap();
    let rows = Vec::from_iter((0..3 * STEP).map(|n| (n, n % KEYS * 10)));
    assert_eq!(sorted(vault.committed().concat()), rows);
    let counters = Vec::from_iter(report.user_counters());
    assert_eq!(counters, [("odd", 3 * STEP / 2), ("read", 3 * STEP)]);
    assert!(report.to_string().contains("counter odd: 750"), "{report}");
}

#[test]
fn counters_can_be_added_and_removed_between_runs() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::default());
    let run = |names: &[&str], count: u64| {
        feed.release(count);
        let plain = feed.numbers::<Unbounded>().boxed();
        let counted = names.iter().fold(plain, |numbers, name| {
            numbers.counter(name, |_| true).boxed()
        });
        let job = job_graph! { vertex all = counted.collect(); };
        let stopped = drive(job.options(checkpointing(folder.path())), |job| {
            until_report(job, |report| {
                report.vertex("all").unwrap().counters().records_out == 10
            });
            job.stop(PATIENCE).unwrap();
        });
        Vec::from_iter(stopped.unwrap().1.user_counters().into_values())
    };
    assert!(run(&[], 10).is_empty());
    assert_eq!(run(&["b"], 20), [10]);
    assert_eq!(run(&["a", "b"], 30), [10, 20]);
    assert_eq!(run(&["a"], 40), [20]);
    assert_eq!(run(&["c"], 50), [10]);
}

#[test]
fn two_counters_of_a_vertex_cannot_share_a_name() {
    let job = job_graph! { vertex all = from_iter([1]).counter("n", |_| 1).counter("n", |_| 1).collect(); };
    let error = job.run().unwrap_err().to_string();
    assert!(error.contains("has the name of another counter"), "{error}");
}

struct UntilIdle;

impl Operator<u32> for UntilIdle {
    type Out = u32;
    type State = Vec<u32>;

    fn process(
        &mut self,
        held: &mut Vec<u32>,
        n: u32,
        _: &mut Emitter<'_, u32>,
    ) -> Result<(), BoxError> {
        held.push(n);
        Ok(())
    }

    fn idle(
        &mut self,
        held: &mut Vec<u32>,
        out: &mut Emitter<'_, u32>,
    ) -> Result<Option<Duration>, BoxError> {
        out.emit_all(held);
        Ok(None)
    }
}

#[test]
fn a_lone_record_comes_out_without_further_input() {
    let (sender, records) = jobgraph::source::channel(1);
    let (results, received) = mpsc::channel();
    let job = job_graph! {
        vertex pairs = records;
        vertex totals = pairs
            .running_reduce(|a: u32, b| a + b)
            .map(|(_, total)| total)
            .apply(|_| UntilIdle)
            .map_blocking(4, |total| total)
            .chunks_timeout(100, Duration::from_millis(1))
            .for_each(|chunk| results.send(chunk).unwrap());
        pairs -[hash]-> totals;
    };
    let script = |_: &_| {
        for total in 1..=20 {
            sender.send(('a', 1)).unwrap();
            assert_eq!(received.recv_timeout(PATIENCE), Ok(vec![total]));
        }
        drop(sender);
    };
    drive(job, script).unwrap();
}

#[test]
fn a_name_for_state_passes_over_a_counter() {
    let job = job_graph! {
        vertex words = from_iter(["a bc"])
            .split(|line, emit| line.split(' ').for_each(emit))
            .counter("letters", |word| word.len())
            .name_state("position")
            .collect();
    };
    let (_, report) = job.run_with_report().unwrap();
    assert_eq!(report.user_counters()["letters"], 3);
}
