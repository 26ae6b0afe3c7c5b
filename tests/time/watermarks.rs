//! How watermarks travel through a running job, and what it says of them.

use std::sync::Mutex;

use jobgraph::JobHandle;
use jobgraph::prelude::*;
use jobgraph::report::{Holder, Report};
use jobgraph::testing::ManualClock;
use jobgraph::time::Window;

use crate::ms;
use crate::splits::Splits;
use crate::support::*;

fn watermark(report: &Report, vertex: &str) -> Option<i64> {
    report.vertex(vertex)?.watermark()?.time()
}

#[track_caller]
fn until_watermark(job: &JobHandle, vertex: &str, time: i64) {
    until_report(job, |report| watermark(report, vertex) == Some(time));
}

/// The start and count of each window of 10 ms, and the late times.
type Counted = (Vec<(i64, u64)>, Vec<i64>);

fn counting<'a>(splits: &'a Splits, fuse: &'a Fuse, parallelism: u32) -> Job<'a, Counted> {
    let job = job_graph! {
        job counting [parallelism = { parallelism }];
        vertex times = splits.times()
            .event_time(|time| *time, ms(0))
            .idle_timeout(ms(1000))
            .try_inspect(|time| fuse.burn(time))
            .map(|time| ((), time));
        vertex counts = times.window(EventTime, tumbling(ms(10))).count().keep_late_records();
        vertex results = counts.map(|((), (window, count)): ((), (Window, u64))| (window.start, count)).collect();
        vertex late = counts.map(|((), time)| time).collect();
        times -[hash]-> counts;
        counts -[select(|count| count.ok())]-> results;
        counts -[select(|count| count.err())]-> late;
    };
    job.map(|outputs| (sorted(outputs.results), sorted(outputs.late)))
}

/// No split goes idle until the test moves the clock.
fn with(clock: &ManualClock) -> RunOptions {
    RunOptions::new().clock(clock)
}

#[test]
fn they_pass_every_kind_of_edge_behind_their_records() {
    let (splits, fired) = (Splits::new(2), Mutex::new(Vec::new()));
    let job = job_graph! {
        job edges [parallelism = 2];
        vertex times = splits.times().event_time(|time| *time, ms(0));
        vertex forwarded = times;
        vertex rescaled [parallelism = 4] = forwarded;
        vertex rebalanced [parallelism = 3] = rescaled;
        vertex selected = rebalanced;
        vertex everywhere = selected;
        vertex gathered [parallelism = 1] = everywhere.map(|time| (time % 2, ()));
        vertex counts = gathered
            .window(EventTime, tumbling(ms(1000)))
            .count()
            .for_each(|(key, (window, count))| fired.lock().unwrap().push((window.start, key, count)));
        times -[forward]-> forwarded -[rescale]-> rescaled -[rebalance]-> rebalanced;
        rebalanced -[select(|time| (time % 10 != 0).then_some(*time))]-> selected;
        selected -[broadcast]-> everywhere -[all_to_all]-> gathered -[hash]-> counts;
    };
    drive(job, |job| {
        (0..2).for_each(|split| splits.send(split, 0..=2000));
        until_watermark(job, "counts", 1999);
        let expected = [(0, 0, 1600), (0, 1, 2000), (1000, 0, 1600), (1000, 1, 2000)];
        assert_eq!(sorted(fired.lock().unwrap().clone()), expected);
        splits.end_all();
    })
    .unwrap();
}

#[test]
fn the_slowest_split_holds_time_back_and_is_named() {
    for (parallelism, subtask) in [(1, 0), (2, 1), (3, 1)] {
        let (splits, fuse) = (Splits::new(2), Fuse::default());
        let job = counting(&splits, &fuse, parallelism).options(with(&ManualClock::new()));
        let (counted, _) = drive(job, |job| {
            splits.send(0, [5, 500]);
            splits.send(1, [7]);
            until_watermark(job, "results", 6);
            let diagnosis = job.diagnose().unwrap();
            let (_, holder) = diagnosis
                .report()
                .vertex("results")
                .unwrap()
                .held_back_by()
                .unwrap();
            assert_eq!(*holder, Holder::Split("part 1".into()));
            let line =
                format!("`counts`: watermark 6, held back by split `part 1` of `times[{subtask}]`");
            assert!(diagnosis.to_string().contains(&line), "{diagnosis}");
            assert!(diagnosis.report().to_string().contains(&line));
            splits.send(1, [8]);
            splits.end_all();
        })
        .unwrap();
        assert_eq!(counted, (vec![(0, 3), (500, 1)], vec![]));
    }
}

#[test]
fn an_idle_split_lets_time_go_on_and_what_it_brings_late_is_kept_and_counted() {
    for parallelism in [1, 2] {
        let (splits, fuse, clock) = (Splits::new(2), Fuse::default(), ManualClock::new());
        let job = counting(&splits, &fuse, parallelism).options(with(&clock));
        let (counted, report) = drive(job, |job| {
            (0..2).for_each(|split| splits.send(split, [1]));
            until_watermark(job, "counts", 0);
            clock.set(600);
            splits.send(0, [25]);
            until_report(job, |report| {
                report.vertex("counts").unwrap().counters().records_in == 3
            });
            clock.set(1000);
            until_watermark(job, "counts", 24);
            splits.send(1, [3, 22]);
            splits.end_all();
        })
        .unwrap();
        assert_eq!(counted, (vec![(0, 2), (20, 2)], vec![3]));
        assert!(
            report.to_string().contains("`counts`: 1 late record"),
            "{report}"
        );
    }
}

/// Flink would close every window here (FLINK-38477).
#[test]
fn a_finished_split_beside_an_idle_one_does_not_end_time() {
    for parallelism in [1, 2] {
        let (splits, fuse, clock) = (Splits::new(2), Fuse::default(), ManualClock::new());
        let job = counting(&splits, &fuse, parallelism).options(with(&clock));
        let (counted, _) = drive(job, |job| {
            splits.send(0, [1, 2]);
            splits.end(0);
            splits.send(1, [3]);
            until_watermark(job, "counts", 2);
            clock.set(1000);
            until_report(job, |report| {
                report
                    .vertex("counts")
                    .unwrap()
                    .watermark()
                    .unwrap()
                    .is_idle()
            });
            let report = job.report().unwrap().to_string();
            assert!(
                report.contains("`counts`: watermark 2, and all its inputs are idle"),
                "{report}"
            );
            splits.send(1, [4]);
            splits.end(1);
        })
        .unwrap();
        assert_eq!(counted, (vec![(0, 4)], vec![]));
    }
}

#[test]
fn a_window_that_has_fired_stays_closed_and_late_records_count_once_after_a_restart_and_a_restore()
{
    let (folder, splits, fuse) = (
        tempfile::tempdir().unwrap(),
        Splits::new(1),
        Fuse::default(),
    );
    let (savepoint, clock) = (folder.path().join("savepoint"), ManualClock::new());
    let options = retrying(with(&clock).checkpoints(often(&folder.path().join("state"))));
    let late = |report: &Report| report.vertex("counts").unwrap().counters().records_late;
    drive(counting(&splits, &fuse, 2).options(options), |job| {
        splits.send(0, [1, 15]);
        until_watermark(job, "counts", 14);
        splits.send(0, [2]);
        until_report(job, |report| late(report) == 1);
        next_checkpoint(job);
        fuse.light(2);
        splits.send(0, [3, 4]);
        until_report(job, |report| report.restarts() == 1 && late(report) == 3);
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    })
    .unwrap();
    splits.send(0, [5, 16]);
    splits.end_all();
    let restored = counting(&splits, &fuse, 3).options(with(&clock).restore(savepoint));
    let (counted, report) = drive(restored, |_| {}).unwrap();
    assert_eq!(counted, (vec![(0, 1), (10, 2)], vec![2, 3, 4, 5]));
    assert_eq!(late(&report), 4);
}

#[test]
fn both_sides_of_a_union_hold_time_back() {
    let (left, right) = (Splits::new(1), Splits::new(1));
    let job = job_graph! {
        vertex lefts = left.times().event_time(|time| *time, ms(0));
        vertex rights = right.times().event_time(|time| *time, ms(2));
        vertex both = lefts.union(rights).collect();
        lefts -> both;
        rights -> both;
    };
    drive(job, |job| {
        left.send(0, [100]);
        until_watermark(job, "lefts", 99);
        let line = "`both`: no watermark yet, held back by split `part 0` of `rights[0]`";
        until_report(job, |report| report.to_string().contains(line));
        right.send(0, [50]);
        until_watermark(job, "both", 47);
        right.end_all();
        until_watermark(job, "both", 99);
        left.end_all();
    })
    .unwrap();
}

#[test]
fn event_time_after_an_edge_takes_the_input_as_one_split() {
    let splits = Splits::new(2);
    let job = job_graph! {
        vertex times = splits.times();
        vertex timed = times.event_time(|time| *time, ms(5)).collect();
        times -> timed;
    };
    drive(job, |job| {
        splits.send(0, [100]);
        until_watermark(job, "timed", 94);
        assert_eq!(watermark(&job.report().unwrap(), "times"), None);
        splits.end_all();
    })
    .unwrap();
}
