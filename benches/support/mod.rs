//! What the benchmarks read from Linux about their own process.

#![allow(dead_code, reason = "each benchmark uses some of it")]

pub mod keys;

use std::process::Command;

/// The arguments after `--`.
pub fn arguments() -> Vec<String> {
    std::env::args()
        .skip(1)
        .filter(|word| word != "--bench")
        .collect()
}

/// Runs this benchmark again in a process of its own, so that its peak and its CPU time are its own.
pub fn run_alone(arguments: &[&str]) -> String {
    let program = std::env::current_exe().expect("the benchmark has a path");
    let output = Command::new(program)
        .args(arguments)
        .output()
        .expect("the benchmark starts");
    assert!(
        output.status.success(),
        "{}",
        String::from_utf8_lossy(&output.stderr)
    );
    String::from_utf8_lossy(&output.stdout)
        .trim_end()
        .to_owned()
}

fn figure(file: &str, label: &str) -> u64 {
    let text = std::fs::read_to_string(file).expect("this needs Linux");
    let number = text
        .split_once(label)
        .and_then(|(_, rest)| rest.split_whitespace().next());
    number
        .and_then(|number| number.parse().ok())
        .expect("the figure is there")
}

pub fn peak_mebibytes() -> u64 {
    figure("/proc/self/status", "VmHWM:") >> 10
}

pub fn bytes_read() -> u64 {
    figure("/proc/self/io", "rchar:")
}

pub fn bytes_written() -> u64 {
    figure("/proc/self/io", "wchar:")
}

/// Of all threads, also those that have ended.
pub fn cpu_seconds() -> f64 {
    user_and_system_seconds(11)
}

/// Of the child processes that have been waited for.
pub fn children_cpu_seconds() -> f64 {
    user_and_system_seconds(13)
}

fn user_and_system_seconds(first_field: usize) -> f64 {
    let stat = std::fs::read_to_string("/proc/self/stat").expect("this needs Linux");
    let fields = stat
        .rsplit(')')
        .next()
        .unwrap_or_default()
        .split_whitespace();
    let ticks = fields
        .skip(first_field)
        .take(2)
        .filter_map(|ticks| ticks.parse::<f64>().ok());
    ticks.sum::<f64>() / 100.0
}

/// Not the system's temporary folder, which may be in memory.
pub fn scratch_folder() -> tempfile::TempDir {
    tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).expect("the target folder is writable")
}

pub fn median(mut values: Vec<f64>) -> f64 {
    values.sort_by(f64::total_cmp);
    values[values.len() / 2]
}
