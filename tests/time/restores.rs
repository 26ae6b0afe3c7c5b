//! Time across a savepoint.

use std::path::Path;

use jobgraph::BoxError;
use jobgraph::checkpoint::CheckpointError;
use jobgraph::prelude::*;
use jobgraph::stream::{Emitter, Operator};
use jobgraph::time::Windows;

use crate::ms;
use crate::splits::Splits;
use crate::support::*;

/// Stops the job once the vertex `windows` has had `records`.
fn stop_after<O: Send>(job: Job<'_, O>, records: u64, savepoint: &Path) {
    drive(job, |job| {
        until_report(job, |report| {
            report.vertex("windows").unwrap().counters().records_in == records
        });
        job.stop_with_savepoint(savepoint, PATIENCE).unwrap();
    })
    .unwrap();
}

/// Counts by `time % 8`. Each subtask makes its own watermark.
fn counting<W>(splits: &Splits, windows: Windows<W>, parallelism: u32) -> Job<'_, u64> {
    let job = job_graph! {
        vertex times = splits.times().map(|time| (time % 8, time));
        vertex windows [parallelism = { parallelism }] = times
            .event_time(|(_, time)| *time, ms(0))
            .window(EventTime, windows)
            .count()
            .map(|(_, (_, count))| count)
            .collect();
        times -[hash]-> windows;
    };
    job.map(|outputs| outputs.windows.iter().sum())
}

#[test]
fn a_subtask_does_not_take_over_a_later_watermark() {
    let (folder, splits) = (tempfile::tempdir().unwrap(), Splits::new(1));
    let savepoint = folder.path().join("savepoint");
    splits.send(0, (0..8).chain([8000]));
    stop_after(counting(&splits, sessions(ms(100)), 2), 9, &savepoint);
    splits.send(0, 8..16);
    splits.end_all();
    for parallelism in [2, 3] {
        let job = counting(&splits, sessions(ms(100)), parallelism);
        let (total, report) = job
            .options(RunOptions::new().restore(&savepoint))
            .run_with_report()
            .unwrap();
        let late = report.vertex("windows").unwrap().counters().records_late;
        assert!(total + late == 17 && late < 8, "{total} and {late} late");
    }
}

#[test]
fn windows_of_another_shape_are_refused() {
    let (folder, splits) = (tempfile::tempdir().unwrap(), Splits::new(1));
    let savepoint = folder.path().join("savepoint");
    splits.send(0, [7]);
    stop_after(counting(&splits, tumbling(ms(5)), 1), 1, &savepoint);
    splits.end_all();
    let restore = || RunOptions::new().restore(&savepoint);
    for job in [
        counting(&splits, tumbling(ms(10)), 1),
        counting(&splits, sessions(ms(5)), 1),
    ] {
        let error = job.options(restore()).run().unwrap_err();
        assert!(
            matches!(
                error,
                jobgraph::Error::Checkpoint(CheckpointError::ChangedState { .. })
            ),
            "{error:?}"
        );
        assert!(
            error
                .to_string()
                .contains("window of 5 ms every 5 ms from 0"),
            "{error}"
        );
    }
    let patient = tumbling(ms(5)).allowed_lateness(ms(100));
    assert_eq!(
        counting(&splits, patient, 1)
            .options(restore())
            .run()
            .unwrap(),
        1
    );
}

/// Emits how many records it has had, at the end.
struct Total;

impl Operator<i64> for Total {
    type Out = i64;
    type State = i64;

    fn process(
        &mut self,
        total: &mut i64,
        _: i64,
        _: &mut Emitter<'_, i64>,
    ) -> Result<(), BoxError> {
        *total += 1;
        Ok(())
    }

    fn finish(&mut self, total: i64, out: &mut Emitter<'_, i64>) -> Result<(), BoxError> {
        out.emit(total);
        Ok(())
    }
}

#[test]
fn what_an_operator_emits_at_the_end_is_not_late() {
    let (folder, splits) = (tempfile::tempdir().unwrap(), Splits::new(1));
    let savepoint = folder.path().join("savepoint");
    let job = || {
        let job = job_graph! {
            vertex times = splits.times().event_time(|time| *time, ms(0));
            vertex windows = times.apply(|_| Total).map(|total| ((), total));
            vertex totals = windows.window(EventTime, tumbling(ms(10))).group().collect();
            times -> windows -[hash]-> totals;
        };
        job.map(|outputs| outputs.totals)
    };
    splits.send(0, [105, 3]);
    stop_after(job(), 2, &savepoint);
    splits.end_all();
    let totals = job()
        .options(RunOptions::new().restore(savepoint))
        .run()
        .unwrap();
    assert_eq!(totals, [((), ((100..110).into(), vec![2]))]);
}

#[test]
fn what_an_operator_emits_at_the_end_does_not_move_another_source() {
    let (ending, other) = (Splits::new(1), Splits::new(1));
    let job = job_graph! {
        vertex times = ending.times().apply(|_| Total).event_time(|_| 1_000_000, ms(0))
            .union(other.times().event_time(|time| *time, ms(0)))
            .map(|time| ((), time));
        vertex windows = times.window(EventTime, tumbling(ms(1))).count().collect();
        times -[hash]-> windows;
    };
    let (outputs, _) = drive(job, |job| {
        ending.end_all();
        for records in 1..=3 {
            until_report(job, |report| {
                report.vertex("windows").unwrap().counters().records_in == records
            });
            other.send(0, [records as i64]);
        }
        other.end_all();
    })
    .unwrap();
    assert_eq!(outputs.windows.len(), 4);
}
