//! A subtask panics, only its region restarts, and every record still counts once.
//!
//! `cargo run --example failover`

use std::fs;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

use jobgraph::BoxError;
use jobgraph::prelude::*;

const SENSORS: u64 = 100;
const READINGS: u64 = 50_000;

fn main() -> Result<(), BoxError> {
    let folder = tempfile::tempdir()?;
    let (input, output) = (
        folder.path().join("readings.csv"),
        folder.path().join("sums"),
    );
    let readings = (0..READINGS).map(|value| format!("{},{value}\n", value % SENSORS));
    fs::write(&input, String::from_iter(readings))?;

    let has_failed = AtomicBool::new(false);
    let fail_once = |sensor| {
        if sensor == 42 && !has_failed.swap(true, Ordering::Relaxed) {
            panic!("a passing fault at sensor {sensor}");
        }
    };
    // The blocking edge cuts the job into five regions: two that read, and three that sum and write.
    let job = job_graph! {
        job failover;

        vertex readings [parallelism = 2] = read_csv::<(u64, u64)>(&input);
        vertex sums [parallelism = 3] = readings
            .reduce(|a, b| a + b)
            .inspect(|&(sensor, _)| fail_once(sensor));
        vertex table = sums.write_csv(&output);

        readings -[hash, blocking]-> sums -[forward]-> table;
    };
    let policy = RestartPolicy::fixed_delay(1, Duration::from_millis(10));
    let (_, report) = job
        .options(RunOptions::new().restart(policy))
        .run_with_report()?;
    println!("{report}");

    let restarted = report.failures()[0].restarted.subtasks();
    let names = restarted.map(|subtask| report.plan().vertex(subtask.vertex).name());
    assert_eq!(Vec::from_iter(names), ["sums", "table"]);

    let job = job_graph! { vertex rows = read_csv::<(u64, u64)>(&output).sort().collect(); };
    let sum_of = |sensor| (sensor..READINGS).step_by(SENSORS as usize).sum();
    let expected: Vec<_> = (0..SENSORS)
        .map(|sensor| (sensor, sum_of(sensor)))
        .collect();
    assert_eq!(job.run()?.rows, expected);
    Ok(())
}

#[test]
fn restarts_one_region() -> Result<(), BoxError> {
    main()
}
