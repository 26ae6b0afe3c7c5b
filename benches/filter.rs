//! Copies five million lines from standard input to a pipe, beside awk.

mod support;

use std::fs::File;
use std::io;
use std::path::Path;
use std::process::{Command, Stdio};

use jobgraph::BoxError;
use jobgraph::prelude::*;

use support::{arguments, children_cpu_seconds, median, scratch_folder};

const LINES: u64 = 5_000_000;
const ROUNDS: usize = 11;

fn cpu_seconds_of(command: &mut Command, input: &Path) -> Result<f64, BoxError> {
    let before = children_cpu_seconds();
    let command = command.stdin(File::open(input)?).stdout(Stdio::piped());
    let mut child = command.spawn()?;
    let mut output = child.stdout.take().ok_or("the output is no pipe")?;
    let bytes = io::copy(&mut output, &mut io::sink())?;
    assert!(child.wait()?.success());
    assert_eq!(bytes, input.metadata()?.len());
    Ok(children_cpu_seconds() - before)
}

fn main() -> Result<(), BoxError> {
    if arguments() == ["copy"] {
        job_graph! { vertex lines = read_stdin().print(); }.run()?;
        return Ok(());
    }
    let folder = scratch_folder();
    let input = folder.path().join("lines");
    let lines = from_iter(0..LINES).map(|n| format!("{n} GET /items/{} 200", n % 1_000));
    job_graph! { vertex lines = lines.write_lines(&input); }.run()?;

    let (program, mut ours, mut awk) = (std::env::current_exe()?, Vec::new(), Vec::new());
    for _ in 0..ROUNDS {
        ours.push(cpu_seconds_of(Command::new(&program).arg("copy"), &input)?);
        awk.push(cpu_seconds_of(Command::new("awk").arg("{print}"), &input)?);
    }
    let (ours, awk) = (median(ours), median(awk));
    println!("CPU seconds, medians of {ROUNDS}: jobgraph {ours:.2}, awk {awk:.2}");
    Ok(())
}
