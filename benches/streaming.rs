//! The cost of checkpoints, the latency of a lone record, an idle job's CPU, and memory over time.
//!
//! `cargo bench --bench streaming` takes about twelve minutes. Name some of `throughput`, `latency`,
//! `idle` and `memory` after `--` to run only those. The last two read Linux's `/proc`.

use std::hint::black_box;
use std::path::Path;
use std::sync::mpsc;
use std::thread::{scope, sleep};
use std::time::{Duration, Instant};

use jobgraph::prelude::*;
use jobgraph::source::{channel, tail_lines};
use jobgraph::{BoxError, Error, JobHandle};

const KEYS: u64 = 100_000;
const SECOND: Duration = Duration::from_secs(1);

type Outcome<T = ()> = Result<T, BoxError>;

fn main() -> Outcome {
    let wanted: Vec<_> = std::env::args()
        .skip(1)
        .filter(|word| !word.starts_with('-'))
        .collect();
    let benchmarks = [
        ("throughput", throughput as fn(&Path) -> Outcome),
        ("latency", latency),
        ("idle", idle),
        ("memory", memory),
    ];
    for (name, benchmark) in benchmarks {
        if wanted.is_empty() || wanted.iter().any(|word| word == name) {
            // Not the system's temporary folder, which may be in memory.
            benchmark(tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR"))?.path())?;
        }
    }
    Ok(())
}

fn every_second(folder: &Path) -> RunOptions {
    RunOptions::new().checkpoints(Checkpoints::new(folder.join("checkpoints")).interval(SECOND))
}

/// Runs a job for as long as `watch` takes.
fn during<O: Send, T>(job: Job<'_, O>, watch: impl FnOnce(&JobHandle) -> Outcome<T>) -> Outcome<T> {
    let handle = job.handle();
    scope(|scope| {
        let running = scope.spawn(|| job.run());
        let watched = watch(&handle);
        handle.cancel();
        match running.join().expect("the job does not panic") {
            Ok(_) | Err(Error::Cancelled) => watched,
            Err(error) => Err(error.into()),
        }
    })
}

/// Visits all keys, in an order that defeats the cache.
fn key_of(n: u64) -> u64 {
    n.wrapping_mul(7919) % KEYS
}

fn percentile(mut values: Vec<f64>, percent: usize) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() * percent / 100]
}

fn throughput(folder: &Path) -> Outcome {
    const ROUNDS: usize = 7;
    let rate = |options| {
        let job = job_graph! {
            vertex events = generate(|_, _| 0_u64..).unbounded().map(|n| (key_of(n), n));
            vertex totals [parallelism = 2] = events
                .running_fold(0_u64, u64::wrapping_add)
                .for_each(|total| _ = black_box(total));
            events -[hash]-> totals;
        };
        during(job.options(options), |job| {
            let after = |pause| -> Outcome<_> {
                sleep(pause);
                Ok(job.report().ok_or("the job has not started")?)
            };
            let (start, end) = (after(SECOND / 2)?, after(4 * SECOND)?);
            let [before, all] = [&start, &end].map(|report| {
                report
                    .vertices()
                    .map(|vertex| vertex.counters().records_in)
                    .sum::<u64>()
            });
            let seconds = (end.elapsed() - start.elapsed()).as_secs_f64();
            Ok((
                (all - before) as f64 / seconds / 1e6,
                end.checkpoints().clone(),
            ))
        })
    };
    let mut ratios = Vec::new();
    for round in 0..ROUNDS {
        let (plain, _) = rate(RunOptions::new())?;
        let (checkpointed, stats) = rate(every_second(&folder.join(round.to_string())))?;
        let last = stats.latest.ok_or("no checkpoint was completed")?;
        println!(
            "throughput: {plain:.1} M records/s without checkpoints, {checkpointed:.1} with {} of {} KiB in {:.1?}",
            stats.completed,
            last.bytes >> 10,
            last.duration
        );
        ratios.push(checkpointed / plain);
    }
    let cost = 100.0 * (1.0 - percentile(ratios, 50));
    println!("throughput: a checkpoint every second costs {cost:.1}% (median of {ROUNDS} pairs)");
    Ok(())
}

fn latency(folder: &Path) -> Outcome {
    let (sender, probes) = channel(16);
    let (arrived, arrivals) = mpsc::channel();
    let job = job_graph! {
        vertex first = probes.map(|n: u64| (n, n));
        vertex second [parallelism = 2] = first.running_reduce(u64::max);
        vertex third [parallelism = 1] = second.try_for_each(|(n, _)| arrived.send(n));
        first -[hash]-> second -[rebalance]-> third;
    };
    let ours = during(job.options(every_second(folder)), |_| {
        round_trips(|n| Ok(sender.send(n)?), &arrivals)
    })?;

    let (sender, mut arrivals) = mpsc::channel();
    for _ in 0..3 {
        let (next, output) = mpsc::channel();
        let input = std::mem::replace(&mut arrivals, output);
        std::thread::spawn(move || input.iter().try_for_each(|n| next.send(n)));
    }
    let peer = round_trips(|n| Ok(sender.send(n)?), &arrivals)?;
    for (name, times) in [("three vertices", ours), ("three bare threads", peer)] {
        let [median, tail] = [50, 99].map(|percent| percentile(times.clone(), percent));
        println!("latency: {name}: median {median:.3} ms, 99th percentile {tail:.3} ms");
    }
    Ok(())
}

/// In milliseconds. The pauses let every thread fall asleep.
fn round_trips(send: impl Fn(u64) -> Outcome, arrivals: &mpsc::Receiver<u64>) -> Outcome<Vec<f64>> {
    let trip = |n| {
        sleep(Duration::from_millis(3));
        let start = Instant::now();
        send(n)?;
        assert_eq!(arrivals.recv_timeout(10 * SECOND)?, n);
        Ok(start.elapsed().as_secs_f64() * 1e3)
    };
    (0..2000).map(trip).collect()
}

fn idle(folder: &Path) -> Outcome {
    const WINDOW: Duration = Duration::from_secs(15);
    let input = folder.join("input");
    std::fs::write(&input, "a\nb\n")?;
    let job = job_graph! {
        vertex lines = tail_lines(&input).map(|line| (line.to_owned(), 1_u64));
        vertex counts [parallelism = 2] = lines.running_reduce(|a, b| a + b).map(|count| count.1);
        vertex output [parallelism = 1] = counts.write_lines(folder.join("output"));
        lines -[hash]-> counts -[rebalance]-> output;
    };
    let used = during(job.options(every_second(folder)), |_| {
        sleep(2 * SECOND);
        let before = cpu_time()?;
        sleep(WINDOW);
        Ok(cpu_time()? - before)
    })?;
    let share = 100.0 * used.div_duration_f64(WINDOW);
    println!("idle: {share:.2}% of a core, watching a file with a checkpoint every second");
    Ok(())
}

/// Of the threads that are alive.
fn cpu_time() -> Outcome<Duration> {
    let mut total = Duration::ZERO;
    for thread in std::fs::read_dir("/proc/self/task")? {
        total += Duration::from_nanos(first_number(&thread?.path().join("schedstat"), "")?);
    }
    Ok(total)
}

fn first_number(file: &Path, label: &str) -> Outcome<u64> {
    let text = std::fs::read_to_string(file)?;
    let number = text
        .split_once(label)
        .and_then(|(_, rest)| rest.split_whitespace().next());
    Ok(number.ok_or("the figure is missing")?.parse()?)
}

/// About 200,000 records a second, through keyed state and into files.
fn memory(folder: &Path) -> Outcome {
    let (sender, bursts) = channel(16);
    let job = job_graph! {
        vertex events = bursts.flat_map(|burst: u64| burst * 2000..(burst + 1) * 2000).map(|n| (key_of(n).to_string(), n));
        vertex totals [parallelism = 2] = events.running_fold(0_u64, u64::wrapping_add).map(|total| total.1);
        vertex output [parallelism = 1] = totals.filter(|total| total % 1000 == 0).write_lines(folder.join("output"));
        events -[hash]-> totals -[rebalance]-> output;
    };
    during(job.options(every_second(folder)), |job| {
        let (start, mut bursts, mut sizes) = (Instant::now(), 0.., Vec::new());
        for minute in 1..=10 {
            for burst in bursts
                .by_ref()
                .take_while(|_| start.elapsed() < minute * 60 * SECOND)
            {
                sender.send(burst)?;
                sleep(Duration::from_millis(10));
            }
            let size = first_number(Path::new("/proc/self/status"), "VmRSS:")? as f64 / 1024.0;
            println!("memory: {size:.1} MiB after minute {minute}");
            sizes.push(size);
        }
        println!("{}", job.report().ok_or("the job has not started")?);
        println!(
            "memory: the last minute has {:.2} times that of the first",
            sizes[9] / sizes[0]
        );
        Ok(())
    })
}
