//! A job says when `collect` gets a result from each subtask.

use jobgraph::prelude::*;
use std::process::Command;

const CHILD: &str = "JOBGRAPH_TEST_CHILD";

fn run_jobs() {
    let job = job_graph! {
        job loud [parallelism = 2];
        vertex numbers [parallelism = 1] = from_iter(0..6);
        vertex sorted = numbers.sort().collect();
        vertex top = numbers.top_k_by_key(1, |number| *number).collect();
        vertex sum = numbers.aggregate(0, |sum, number| sum + number).collect();
        vertex decided [parallelism = auto, min_parallelism = 3] = numbers.sort().collect();
        vertex top_of_ranges = numbers.top_k(1).collect();

        vertex serial [parallelism = 1] = numbers.sort().collect();
        vertex decided_serial [parallelism = auto] = numbers.sort().collect();
        vertex ranges = numbers.sort().collect();
        vertex allowed [allow(result_per_subtask)] = numbers.sort().collect();
        vertex mapped = numbers.top_k(1).map(|number| number + 1).collect();
        vertex united = numbers.union(from_iter(0..6).sort()).collect();
        vertex discarded = numbers.sort().for_each(drop);
        vertex partial = numbers.aggregate(0, |sum, number| sum + number);
        vertex merged [parallelism = 1] = partial.aggregate(0, |sum, part| sum + part).collect();

        numbers -> sorted, top, sum, serial, allowed, mapped, united, discarded, partial;
        numbers -[rebalance, blocking]-> decided, decided_serial;
        numbers -[custom(|number, _| number / 3)]-> ranges, top_of_ranges;
        partial -> merged;
    };
    let outputs = job.run().unwrap();
    assert_eq!(outputs.ranges, [0, 1, 2, 3, 4, 5]);
    assert_eq!((outputs.sum.len(), outputs.merged), (2, vec![15]));

    let job = job_graph! {
        job quiet [parallelism = 2, allow(result_per_subtask)];
        vertex anywhere = from_iter(0..6).sort().collect();
    };
    job.run().unwrap();
}

#[test]
fn a_result_for_each_subtask_is_announced_unless_it_is_meant() {
    if std::env::var_os(CHILD).is_some() {
        run_jobs();
        return run_jobs();
    }
    let mut child = Command::new(std::env::current_exe().unwrap());
    let output = child.arg("per_subtask::").env(CHILD, "1").output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let text = String::from_utf8(output.stderr).unwrap();
    let vertices: Vec<_> = text
        .lines()
        .filter_map(|line| line.split('`').nth(1))
        .collect();
    assert_eq!(
        vertices,
        ["sorted", "top", "sum", "decided", "top_of_ranges"]
    );
    assert_eq!(
        text.lines().next().unwrap(),
        "jobgraph: `sorted` returns 2 sorted runs, since `sort` works within each subtask; for one, \
         give the vertex `parallelism = 1`, or send each subtask a range over a `custom` edge; \
         `allow(result_per_subtask)` among its settings silences this"
    );
    assert!(text.contains("`decided` returns 3 sorted runs"), "{text}");
}
