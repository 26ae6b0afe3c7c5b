//! A `running_reduce` over 2 GiB of state in 20 million keys, with checkpoints.
//!
//! `cargo bench --bench state` runs it under a budget of 256 MiB and in memory, each in a process of its
//! own. Name `disk` or `memory` after `--`, and perhaps a number of keys, to run only that.

mod support;

use std::ops::Range;
use std::path::Path;
use std::sync::atomic::AtomicU64;
use std::sync::atomic::Ordering::Relaxed;
use std::time::{Duration, Instant};

use jobgraph::prelude::*;
use jobgraph::source::{Sender, channel};
use jobgraph::{BoxError, JobHandle};
use support::keys::{KeyOf, each_once, scramble, skewed, uniform};

/// With its key, 104 bytes that encoding cannot shrink.
type State = [u64; 12];

/// Some records, and how their keys are chosen.
type Burst = (Range<u64>, KeyOf);

const BURST: u64 = 1000;
const PARALLELISM: u32 = 2;

fn main() -> Result<(), BoxError> {
    let arguments = support::arguments();
    let keys = arguments
        .get(1)
        .map_or(Ok(20_000_000), |keys| keys.parse())?;
    let memory = match arguments.first().map(String::as_str) {
        Some("disk") => 256 << 20,
        Some("memory") => 32 << 30,
        _ => {
            ["disk", "memory"]
                .iter()
                .for_each(|place| println!("{place}:\n{}", support::run_alone(&[place])));
            return Ok(());
        }
    };
    let folder = support::scratch_folder();
    let options = |seconds| {
        let checkpoints = Checkpoints::new(folder.path()).interval(Duration::from_secs(seconds));
        RunOptions::new().memory(memory).checkpoints(checkpoints)
    };
    drive(keys, PARALLELISM, options(10), |job| {
        job.rate("new keys", 0..keys, each_once)?;
        job.rate("uniform keys", 0..keys / 2, uniform)?;
        job.rate("skewed keys", 0..keys, skewed)
    })?;
    println!("peak memory: {} MiB", support::peak_mebibytes());
    drive(keys, PARALLELISM, options(2), |job| {
        job.small_changes(folder.path())
    })?;
    let before = support::bytes_read();
    drive(keys, 8, options(10), |job| job.send(0..BURST, uniform))?;
    let (read, peak) = (support::bytes_read() - before, support::peak_mebibytes());
    println!(
        "a restore at parallelism 8 read {} MiB; peak memory of all three runs: {peak} MiB",
        read >> 20
    );
    Ok(())
}

struct Running<'r> {
    keys: u64,
    bursts: Sender<Burst>,
    handle: JobHandle,
    /// The longest time between two results of one subtask, in microseconds.
    longest_pause: &'r AtomicU64,
}

fn drive(
    keys: u64,
    parallelism: u32,
    options: RunOptions,
    script: impl FnOnce(&Running<'_>) -> Result<(), BoxError>,
) -> Result<(), BoxError> {
    thread_local!(static LAST_TICK: std::cell::Cell<Option<Instant>> = const { std::cell::Cell::new(None) });
    let ((bursts, input), longest_pause) = (channel::<Burst>(1), AtomicU64::new(0));
    let job = job_graph! {
        vertex records = input.flat_map(|(numbers, key)| numbers.map(move |n| (key(n, keys), [scramble(n) >> 8 | 1 << 55; 12])));
        vertex totals [parallelism = { parallelism }] = records
            .running_reduce(|total: State, more: State| std::array::from_fn(|field| total[field].max(more[field])))
            .filter(|(key, _)| *key < TICKING_KEYS)
            .for_each(|_| {
                let pause = LAST_TICK.replace(Some(Instant::now())).map(|last| last.elapsed());
                longest_pause.fetch_max(pause.unwrap_or_default().as_micros() as u64, Relaxed);
            });
        records -[hash]-> totals;
    };
    let running = Running {
        keys,
        bursts,
        handle: job.handle(),
        longest_pause: &longest_pause,
    };
    std::thread::scope(|scope| {
        let job = scope.spawn(|| job.options(options).run());
        script(&running)?;
        drop(running);
        Ok(job.join().expect("the job does not panic").map(drop)?)
    })
}

/// Records of these keys are sent every millisecond, to show the pauses of every subtask.
const TICKING_KEYS: u64 = 16;

impl Running<'_> {
    fn processed(&self) -> u64 {
        let report = self.handle.report();
        report.map_or(0, |report| {
            report
                .vertices()
                .map(|vertex| vertex.counters().records_in)
                .sum()
        })
    }

    /// Returns once all the records have been processed.
    fn send(&self, numbers: Range<u64>, key: KeyOf) -> Result<(), BoxError> {
        let goal = self.processed() + numbers.end - numbers.start;
        for start in numbers.clone().step_by(BURST as usize) {
            self.bursts
                .send((start..numbers.end.min(start + BURST), key))?;
        }
        while self.processed() < goal {
            std::thread::sleep(Duration::from_millis(1));
        }
        Ok(())
    }

    fn rate(&self, name: &str, numbers: Range<u64>, key: KeyOf) -> Result<(), BoxError> {
        let (start, count) = (Instant::now(), (numbers.end - numbers.start) as f64);
        self.send(numbers, key)?;
        println!(
            "{name}: {:.2} million records a second",
            count / start.elapsed().as_secs_f64() / 1e6
        );
        Ok(())
    }

    /// Returns the size of the next checkpoint that starts.
    fn await_checkpoint(&self) -> Result<u64, BoxError> {
        let stats = || {
            self.handle
                .report()
                .map(|report| report.checkpoints().clone())
                .unwrap_or_default()
        };
        let begun = stats().completed + u64::from(stats().in_flight);
        while stats().completed <= begun {
            self.send(0..TICKING_KEYS, each_once)?;
        }
        Ok(stats().latest.ok_or("no checkpoint was completed")?.bytes)
    }

    fn small_changes(&self, folder: &Path) -> Result<(), BoxError> {
        const ROUNDS: u64 = 12;
        let (state_bytes, changed) = (self.keys as f64 * 104.0, self.keys / 100);
        self.await_checkpoint()?;
        let (written_before, mut shares, mut largest_folder) =
            (support::bytes_written(), Vec::new(), 0);
        self.longest_pause.store(0, Relaxed);
        for round in 1..=ROUNDS {
            self.send(round << 32..(round << 32) + changed, uniform_with_ticks)?;
            shares.push(100.0 * self.await_checkpoint()? as f64 / state_bytes);
            let files = std::fs::read_dir(folder.join("data"))?.flatten();
            largest_folder = largest_folder.max(
                files
                    .filter_map(|file| Some(file.metadata().ok()?.len()))
                    .sum(),
            );
        }
        let with_merges = 100.0 * (support::bytes_written() - written_before) as f64
            / ROUNDS as f64
            / state_bytes;
        let (most, pause) = (
            shares.iter().copied().fold(0.0, f64::max),
            self.longest_pause.load(Relaxed) / 1000,
        );
        println!(
            "1% changed, {ROUNDS} times: a checkpoint wrote at most {most:.1}%, and the process {with_merges:.1}% a round"
        );
        println!(
            "the longest pause was {pause} ms, and the folder held at most {:.1} times the state",
            largest_folder as f64 / state_bytes
        );
        Ok(())
    }
}

fn uniform_with_ticks(n: u64, keys: u64) -> u64 {
    if n.is_multiple_of(50) {
        n / 50 % TICKING_KEYS
    } else {
        uniform(n, keys)
    }
}
