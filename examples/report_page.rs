//! Runs a job in which one subtask fails once, and prints its report as a web page.
//!
//! `cargo run --example report_page > report.html`

use jobgraph::prelude::*;
use jobgraph::view;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

fn main() -> Result<(), Box<dyn std::error::Error>> {
    let has_failed = AtomicBool::new(false);
    let last_digit = |number: usize| {
        if number == 100_000 && !has_failed.swap(true, Ordering::Relaxed) {
            return Err("the lookup timed out");
        }
        Ok((number % 10, number))
    };

    let job = job_graph! {
        job digit_sums;

        vertex numbers [parallelism = 2] = generate(|index, count| (index..400_000).step_by(count));
        vertex digits [parallelism = 2] = numbers.try_map(last_digit);
        vertex sums [parallelism = auto] = digits.reduce(|a, b| a + b).collect();

        numbers -> digits -[hash, blocking]-> sums;
    };
    let restart = RestartPolicy::fixed_delay(1, Duration::from_millis(20));
    let (_, report) = job
        .options(RunOptions::new().restart(restart))
        .run_with_report()?;
    print!("{}", view::html(&report)?);
    Ok(())
}
