//! A thousand calls of 20 ms in one subtask, 50 at a time, beside 50 bare threads.

mod support;

use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use jobgraph::BoxError;
use jobgraph::prelude::*;

use support::median;

const CALLS: usize = 1000;
const LIMIT: usize = 50;
const LATENCY: Duration = Duration::from_millis(20);
const RUNS: usize = 5;

fn main() -> Result<(), BoxError> {
    let runtime = tokio::runtime::Runtime::new()?;
    let threads = || {
        let share = || (0..CALLS / LIMIT).for_each(|_| sleep(LATENCY));
        scope(|scope| (0..LIMIT).for_each(|_| _ = scope.spawn(share)));
        Ok(CALLS)
    };
    let blocking = || {
        let call = |_| sleep(LATENCY);
        let job =
            job_graph! { vertex done = from_iter(0..CALLS).map_blocking(LIMIT, call).collect(); };
        Ok(job.run()?.done.len())
    };
    let futures = || {
        let call = |_| runtime.spawn(async { tokio::time::sleep(LATENCY).await });
        let job = job_graph! {
            vertex done = from_iter(0..CALLS).map_async(LIMIT, call).try_map(|joined| joined).collect();
        };
        Ok(job.run()?.done.len())
    };
    let ways: [&dyn Fn() -> Result<usize, jobgraph::Error>; _] = [&threads, &blocking, &futures];
    let mut seconds = ways.map(|_| Vec::new());
    for _ in 0..RUNS {
        for (way, seconds) in ways.iter().zip(&mut seconds) {
            let start = Instant::now();
            assert_eq!(way()?, CALLS);
            seconds.push(start.elapsed().as_secs_f64());
        }
    }
    let [threads, blocking, futures] = seconds.map(median);
    println!(
        "seconds, medians of {RUNS}: threads {threads:.3}, map_blocking {blocking:.3}, map_async {futures:.3}"
    );
    Ok(())
}
