//! The cost of a wide edge, and checkpoints behind slow consumers: `cargo bench --bench edges`.
//!
//! Name `wide` or `slow` after `--` to run only that.

mod support;

use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::{BoxError, Edge, Exchange, JobBuilder, JobGraph, Routing, Vertex};

const PAIRS: u64 = 20_000_000;
const ROUNDS: usize = 5;

fn main() -> Result<(), BoxError> {
    let arguments = support::arguments();
    let is_wanted = |name: &str| arguments.is_empty() || arguments.iter().any(|word| word == name);
    for parallelism in [2, 128, 512].into_iter().filter(|_| is_wanted("wide")) {
        let (mut pipelined, mut blocking) = (Vec::new(), Vec::new());
        for _ in 0..ROUNDS {
            pipelined.push(all_to_all(parallelism, Exchange::Pipelined)?);
            blocking.push(all_to_all(parallelism, Exchange::Blocking)?);
        }
        let [pipelined, blocking] = [pipelined, blocking].map(support::median);
        let ratio = pipelined / blocking;
        println!(
            "parallelism {parallelism:3}: pipelined {pipelined:.2}, blocking {blocking:.2} CPU seconds; ratio {ratio:.2}"
        );
    }
    if is_wanted("slow") {
        slow_consumers()?;
    }
    Ok(())
}

/// Returns the CPU seconds.
fn all_to_all(parallelism: u32, exchange: Exchange) -> Result<f64, BoxError> {
    let mut shape = JobGraph::builder();
    let [from, to] =
        ["pairs", "counts"].map(|name| shape.vertex(Vertex::new(name).parallelism(parallelism)));
    let edge = shape.edge(
        Edge::new(from, to)
            .routing(Routing::Hash)
            .exchange(exchange),
    );
    let mut job = JobBuilder::new(shape.build());
    let pairs = generate(|index, parts| (index as u64..PAIRS).step_by(parts).map(|n| (n, n)));
    let pairs = job.vertex(from, pairs).hash(edge);
    let counts = job.sink(
        to,
        pairs
            .aggregate(0, |count, _: (u64, u64)| count + 1)
            .collect(),
    );
    let start = support::cpu_seconds();
    assert_eq!(job.build(counts).run()?.iter().sum::<u64>(), PAIRS);
    Ok(support::cpu_seconds() - start)
}

/// An endless source feeds eight subtasks that take 20 ms a record.
fn slow_consumers() -> Result<(), BoxError> {
    let folder = support::scratch_folder();
    let job = job_graph! {
        vertex numbers = generate(|_, _| 0_u64..).unbounded();
        vertex slow [parallelism = 8] = numbers.for_each(|_| std::thread::sleep(Duration::from_millis(20)));
        numbers -[rebalance]-> slow;
    };
    let checkpoints = Checkpoints::new(folder.path()).interval(Duration::from_secs(1));
    let handle = job.handle();
    let running = std::thread::spawn(|| {
        job.options(RunOptions::new().checkpoints(checkpoints))
            .run()
            .map(drop)
    });
    std::thread::sleep(Duration::from_secs(20));
    let report = handle.report().ok_or("the job has not started")?;
    handle.cancel();
    _ = running.join();
    let (stats, done) = (
        report.checkpoints(),
        report
            .vertices()
            .map(|vertex| vertex.counters().records_in)
            .sum::<u64>(),
    );
    let last = stats.latest.ok_or("no checkpoint was completed")?.duration;
    println!(
        "slow consumers: {} checkpoints in 20 s, the last in {last:.0?}; {done} of at most 8,000 records",
        stats.completed
    );
    Ok(())
}
