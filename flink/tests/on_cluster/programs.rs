//! Programs that do more than build one job and run it.

use std::io::Read;
use std::time::Duration;

use jobgraph::flink::is_subtask;
use jobgraph::prelude::*;

use crate::support::*;

#[test]
fn a_job_can_depend_on_earlier_ones_and_print_as_it_likes() {
    if is_subtask() {
        assert_eq!(std::io::stdin().read(&mut [0]).unwrap(), 0);
    }
    let mut total = 1;
    for round in 0..2 {
        println!("round {round}");
        let job = job_graph! {
            vertex terms [parallelism = auto] = generate(|index, count| (index..4).step_by(count)).map(|n| {
                println!("\0\u{1}{n}");
                n * total * std::env::var("FACTOR").unwrap().parse::<usize>().unwrap()
            });
            vertex all [parallelism = 1] = terms.collect();
            terms -> all;
        };
        total = job
            .on(flink().env("FACTOR", "10"))
            .run()
            .unwrap()
            .all
            .iter()
            .sum();
    }
    assert_eq!(total, 3600);
}

#[test]
fn a_subtask_that_builds_another_graph_says_so() {
    let width = if is_subtask() { 1 } else { 2 };
    let job = job_graph! { vertex numbers [parallelism = { width }] = from_iter(1..=3).collect(); };
    let error = job.on(flink()).run().unwrap_err().to_string();
    let expected =
        "it has `vertex numbers [parallelism = 1]` for `vertex numbers [parallelism = 2]`";
    assert!(error.contains(expected), "{error}");
}

#[test]
fn a_program_that_never_reaches_its_job_is_stopped() {
    if is_subtask() {
        std::thread::sleep(Duration::MAX);
    }
    let job = job_graph! { vertex numbers = from_iter(1..=3).collect(); };
    let error = job
        .on(flink().start_timeout(Duration::from_secs(1)))
        .run()
        .unwrap_err();
    assert!(
        error
            .to_string()
            .contains("did not reach the job within 1 s"),
        "{error}"
    );
    wait_until(|| subtask_processes() == 0);
}
