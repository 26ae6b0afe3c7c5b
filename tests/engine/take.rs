//! `take`, and what it stops.

use jobgraph::prelude::*;

use crate::support::{Flaky, retrying, sorted, tiny, watched};

#[test]
fn each_subtask_passes_its_first_records() {
    let taken = |count| {
        let job = job_graph! {
            vertex first [parallelism = 2] =
                generate(|index, _| [10 * index, 10 * index + 1]).take(count).collect();
        };
        job.run().unwrap().first
    };
    assert_eq!(taken(0), [0; 0]);
    assert_eq!(taken(1), [0, 10]);
    assert_eq!(taken(3), [0, 1, 10, 11]);
}

#[test]
#[expect(clippy::infinite_iter, reason = "`take` must end it")]
fn nothing_upstream_runs_after_the_last_record() {
    watched(|| {
        let job = job_graph! {
            vertex parsed = from_iter(["1", "2", "x"]).try_map(str::parse::<u8>).take(2).collect();
            vertex endless = from_iter([1_u64]).flat_map(|n| n..).take(5).take(2).collect();
            vertex deaf = from_iter([1_u64]).process((), |_, n, out| (n..).for_each(|n| out.emit(n))).take(2).collect();
            vertex total = generate(|_, _| 1_u64..).take(4).aggregate(0, |a, b| a + b).take(9).collect();
        };
        let output = job.run().unwrap();
        assert_eq!((output.parsed, output.total), (vec![1, 2], vec![10]));
        assert_eq!([output.endless, output.deaf], [[1, 2]; 2]);
    });
}

#[test]
fn a_failure_at_the_last_record_counts() {
    let job =
        job_graph! { vertex one = from_iter([1, 2]).take(1).try_for_each(|_| Err("refused")); };
    assert!(job.run().err().unwrap().to_string().ends_with("refused"));
}

#[test]
fn endless_vertices_upstream_stop() {
    watched(|| {
        for options in [RunOptions::new(), tiny()] {
            let job = job_graph! {
                vertex numbers [parallelism = 3] = generate(|_, _| [0_u64]).flat_map(|n| n..);
                vertex pairs [parallelism = 6] = numbers.map(|n| (n, ()));
                vertex first [parallelism = 2] = pairs.take(1_000).collect();
                numbers -[rescale]-> pairs -[hash]-> first;
            };
            assert_eq!(job.options(options).run().unwrap().first.len(), 2_000);
        }
    });
}

#[test]
fn a_producer_that_stops_may_hold_a_part_filled_batch() {
    watched(|| {
        let job = job_graph! {
            vertex numbers = generate(|_, _| 0_u64..);
            vertex first [parallelism = 2] = numbers.take(1).collect();
            numbers -[rebalance]-> first;
        };
        assert_eq!(job.run().unwrap().first, [0, 1]);
    });
}

#[test]
fn a_producer_goes_on_for_its_other_consumers() {
    watched(|| {
        let job = job_graph! {
            vertex numbers = generate(|_, _| 0..100_000_u64);
            vertex first = numbers.take(2).collect();
            vertex all = numbers.aggregate(0, |count, _| count + 1).collect();
            vertex stored = numbers.take(3).collect();
            numbers -> first;
            numbers -> all;
            numbers -[blocking]-> stored;
        };
        let output = job.options(tiny()).run().unwrap();
        assert_eq!((output.first, output.stored), (vec![0, 1], vec![0, 1, 2]));
        assert_eq!(output.all, [100_000]);
    });
}

#[test]
fn one_input_ends_while_another_goes_on() {
    watched(|| {
        let job = job_graph! {
            vertex keys = generate(|_, _| 0_u64..).map(|n| (n, ()));
            vertex rows = generate(|_, _| 0..50_000_u64).map(|n| (n, ()));
            vertex joined = rows.join(keys.take(3)).map(|(key, _)| key).collect();
            keys -[hash]-> joined;
            rows -[hash]-> joined;
        };
        assert_eq!(sorted(job.options(tiny()).run().unwrap().joined), [0, 1, 2]);
    });
}

#[test]
fn a_restart_counts_anew() {
    watched(|| {
        let flaky = Flaky::times(2);
        let job = job_graph! {
            vertex numbers = generate(|_, _| 0_u64..);
            vertex first = numbers.take(3);
            vertex checked = first.sort().try_inspect(|_| flaky.call()).collect();
            numbers -> first -> checked;
        };
        assert_eq!(job.options(retrying(2)).run().unwrap().checked, [0, 1, 2]);
    });
}
