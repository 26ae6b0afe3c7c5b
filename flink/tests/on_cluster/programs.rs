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

#[test]
fn a_loop_of_jobs_shares_caches_through_the_folder() {
    let cluster = || flink().shared_folder("caches");
    let job = job_graph! {
        vertex numbers = from_iter(0..50_000_u64).map(|n| (n, n));
        vertex kept [parallelism = 2] = numbers.cache();
        numbers -[hash]-> kept;
    };
    let mut sums = job.on(cluster()).run().unwrap().kept;
    for parallelism in [3, 2] {
        let job = job_graph! {
            vertex ones = from_iter(0..50_000_u64).map(|n| (n, 1));
            vertex kept [parallelism = { parallelism }] = read_cache(&sums)
                .join(ones)
                .map_values(|(sum, one)| sum + one)
                .counter("joined", |_| 1)
                .cache();
            ones -[hash]-> kept;
        };
        let (outputs, report) = job.on(cluster()).run_with_report().unwrap();
        assert_eq!(report.user_counters()["joined"], 50_000);
        sums = outputs.kept;
    }
    let folders = || std::fs::read_dir("caches").unwrap().count();
    let job = job_graph! { vertex all = read_cache(&sums).collect(); };
    let expected = Vec::from_iter((0..50_000).map(|n| (n, n + 2)));
    assert_eq!(sorted(job.run().unwrap().all), expected);
    assert_eq!(folders(), 1);
    drop(sums);
    assert_eq!(folders(), 0);
}
