//! Running totals over a growing file, exactly once, however often the process is killed.
//!
//! ```sh
//! touch sales.txt
//! cargo run --release --example running_totals -- sales.txt totals state
//! echo 'apples 3' >> sales.txt      # in another terminal
//! cat totals/part-*
//! ```
//!
//! Kill it at any time and run the same command again. Type `why` to see what the job waits for,
//! `report` for its figures, or `stop FILE` to stop it with a savepoint.

use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::source::tail_lines;
use jobgraph::{BoxError, JobHandle};

fn main() -> Result<(), BoxError> {
    let arguments: Vec<_> = std::env::args_os().skip(1).collect();
    let [input, output, state] = &arguments[..] else {
        eprintln!("usage: running_totals INPUT_FILE OUTPUT_FOLDER CHECKPOINT_FOLDER");
        std::process::exit(2);
    };

    let job = job_graph! {
        job running_totals;

        vertex sales = tail_lines(input).filter_map(parse);
        vertex totals [parallelism = 2] = sales
            .running_fold(0_i128, |total, amount| total + i128::from(amount))
            .map(|(product, total)| format!("{product} {total}"))
            .write_lines(output);

        sales -[hash]-> totals;
    };

    let handle = job.handle();
    std::thread::spawn(move || obey(&handle));
    let checkpoints = Checkpoints::new(state).interval(Duration::from_secs(1));
    let options = RunOptions::new().checkpoints(checkpoints);
    let (_, report) = job.options(options).run_with_report()?;
    println!("{report}");
    Ok(())
}

/// A bad line is skipped, since it would fail the job again after every restart.
fn parse(line: &str) -> Option<(String, i64)> {
    let fields = line.trim().rsplit_once(char::is_whitespace);
    let sale = fields
        .and_then(|(product, amount)| Some((product.trim().to_owned(), amount.parse().ok()?)));
    if sale.is_none() && !line.trim().is_empty() {
        eprintln!("skipped {line:?}: expected a product and a whole amount, such as `apples 3`");
    }
    sale
}

fn obey(job: &JobHandle) {
    for command in std::io::stdin().lines().map_while(Result::ok) {
        let answer = match command
            .trim()
            .split_once(' ')
            .unwrap_or((command.trim(), ""))
        {
            ("why", "") => job.diagnose().map(|diagnosis| diagnosis.to_string()),
            ("report", "") => job.report().map(|report| report.to_string()),
            ("stop", file) if !file.is_empty() => {
                let stopped = job.stop_with_savepoint(file, Duration::from_secs(60));
                stopped.err().map(|error| error.to_string())
            }
            _ => Some("type `why`, `report` or `stop FILE`".to_owned()),
        };
        if let Some(answer) = answer {
            println!("{answer}");
        }
    }
}
