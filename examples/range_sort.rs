//! Sorts the lines of files into one file, in parallel and within a memory budget.
//!
//! `cargo run --release --example range_sort -- OUTPUT INPUT...` orders lines by their bytes. It reads
//! the input twice, so that cannot be a pipe. Without arguments, it sorts made-up lines under a tiny
//! budget and checks the result.

use std::fs;
use std::path::{Path, PathBuf};

use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::report::Report;

/// A sorted random sample of the lines: those that draw the greatest numbers.
fn sample(inputs: &[PathBuf]) -> Result<Vec<String>, jobgraph::Error> {
    let job = job_graph! {
        vertex sample [parallelism = 2] = read_lines(inputs)
            .map(|line| (fastrand::u64(..), line.to_owned()))
            .top_k(500)
            .map(|(_, line)| line)
            .collect();
    };
    let mut sample = job.run()?.sample;
    sample.sort();
    Ok(sample)
}

/// Each subtask sorts one range of the lines, and a file holds its subtasks' output in their order.
fn sort(inputs: &[PathBuf], output: &Path, options: RunOptions) -> Result<Report, jobgraph::Error> {
    let sample = sample(inputs)?;
    let range_of = |line: &String, ranges: usize| {
        sample.partition_point(|sampled| sampled < line) * ranges / (sample.len() + 1)
    };
    let job = job_graph! {
        job range_sort;

        vertex lines [parallelism = 2] = read_lines(inputs).owned();
        vertex sorted [parallelism = 4] = lines.sort().write_lines(output);

        lines -[custom(range_of)]-> sorted;
    };
    Ok(job.options(options).run_with_report()?.1)
}

fn main() -> Result<(), BoxError> {
    let arguments: Vec<PathBuf> = std::env::args_os().skip(1).map(PathBuf::from).collect();
    let report = match arguments.split_first() {
        Some((output, inputs)) => sort(inputs, output, RunOptions::new())?,
        None => check_made_up_lines()?,
    };
    println!("{report}");
    Ok(())
}

fn check_made_up_lines() -> Result<Report, BoxError> {
    let (folder, mut random) = (tempfile::tempdir()?, fastrand::Rng::with_seed(7));
    let (input, output) = (folder.path().join("input"), folder.path().join("sorted"));
    let mut lines: Vec<_> = (0..100_000)
        .map(|_| format!("{:x}", random.u64(..)))
        .collect();
    fs::write(&input, lines.join("\n"))?;

    let report = sort(&[input], &output, RunOptions::new().memory(1 << 20))?;
    lines.sort();
    assert!(fs::read_to_string(output)?.lines().eq(lines));
    Ok(report)
}

#[test]
fn agrees_with_a_sort_in_memory() -> Result<(), BoxError> {
    check_made_up_lines().map(drop)
}
