//! Event time in batch jobs.

use std::fs;

use jobgraph::prelude::*;
use jobgraph::time::Side;

use crate::ms;
use crate::support::*;

/// The times fall, so a streaming job would find nearly all of them late.
#[test]
fn times_cross_blocking_edges_and_no_record_is_late() {
    let folder = tempfile::tempdir().unwrap();
    for file in 0..3 {
        let lines = (0..10_000).rev().map(|time| format!("{time}\n"));
        fs::write(
            folder.path().join(file.to_string()),
            String::from_iter(lines),
        )
        .unwrap();
    }
    let streaming = tempfile::tempdir().unwrap();
    for options in [
        RunOptions::new(),
        RunOptions::new().memory(0),
        checkpointing(streaming.path()),
    ] {
        let job = job_graph! {
            job falling [parallelism = 2];
            vertex times = read_lines(folder.path())
                .try_map(|line| line.parse::<i64>())
                .event_time(|time| *time, ms(0))
                .map(|time| (time % 2, ()));
            vertex relay = times;
            vertex counts [parallelism = 3] = relay.window(EventTime, tumbling(ms(100))).count();
            vertex totals [parallelism = 1] = counts
                .map_values(|(_, count)| count)
                .window(EventTime, tumbling(ms(5000)))
                .reduce(|a, b| a + b)
                .map(|(key, (window, total))| (key, window.start, total))
                .collect();
            times -[blocking]-> relay -[hash]-> counts -[hash, blocking]-> totals;
        };
        let (outputs, report) = drive(job.options(options), |_| {}).unwrap();
        let expected = [(0, 0, 7500), (0, 5000, 7500), (1, 0, 7500), (1, 5000, 7500)];
        assert_eq!(sorted(outputs.totals), expected);
        assert_eq!(report.vertex("counts").unwrap().counters().records_late, 0);
    }
}

#[test]
fn times_may_be_given_as_system_times_before_1970_too() {
    let job = job_graph! {
        vertex times = from_iter([std::time::UNIX_EPOCH - std::time::Duration::from_micros(1), std::time::UNIX_EPOCH])
            .event_time(|time| *time, ms(0))
            .map(|_| ((), ()));
        vertex starts = times.window(EventTime, tumbling(ms(10))).count().map(|(_, (window, _))| window.start).collect();
        times -[hash]-> starts;
    };
    assert_eq!(job.run().unwrap().starts, [-10, 0]);
}

#[test]
fn with_checkpoints_event_time_after_a_blocking_edge_makes_nothing_late() {
    let folder = tempfile::tempdir().unwrap();
    let job = job_graph! {
        vertex times [parallelism = 2] = generate(|_, _| 0..20_000_i64);
        vertex timed [parallelism = 1] = times.event_time(|time| *time, ms(0)).map(|_| ((), ()));
        vertex counts = timed.window(EventTime, tumbling(ms(100))).count().map(|(_, (_, count))| count).collect();
        times -[blocking]-> timed -[hash]-> counts;
    };
    let (outputs, _) = drive(job.options(checkpointing(folder.path())), |_| {}).unwrap();
    assert_eq!(outputs.counts, [200; 200]);
}

#[test]
fn a_side_of_a_join_is_written_and_read_as_an_enum() {
    let sides = vec![Side::Left(1), Side::Right('a')];
    let json = serde_json::to_string(&sides).unwrap();
    assert_eq!(json, r#"[{"Left":1},{"Right":"a"}]"#);
    assert_eq!(
        serde_json::from_str::<Vec<Side<u8, char>>>(&json).unwrap(),
        sides
    );
}
