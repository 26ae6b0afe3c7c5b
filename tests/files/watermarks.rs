//! File sources in a job with event time.

use std::sync::OnceLock;
use std::time::Duration;

use jobgraph::JobHandle;
use jobgraph::prelude::*;

use crate::support::Folder;

#[test]
fn small_files_whose_times_overlap_have_no_late_records() {
    let folder = Folder::new();
    let times: String = (0..2_000).map(|time| format!("{time}\n")).collect();
    folder.write("in/a", &times);
    folder.write("in/b", &times);
    let job = job_graph! {
        vertex times = read_csv::<i64>(folder.path("in"))
            .event_time(|time| *time, Duration::ZERO)
            .map(|_| ((), 1));
        vertex counts = times
            .window(EventTime, tumbling(Duration::from_millis(500)))
            .reduce(|a, b| a + b)
            .map(|(_, (_, count))| count)
            .collect();
        times -[hash]-> counts;
    };
    let options = RunOptions::new()
        .checkpoints(Checkpoints::new(folder.path("state")))
        .flush_interval(Duration::ZERO);
    assert_eq!(job.options(options).run().unwrap().counts, [1_000; 4]);
}

#[test]
fn the_report_names_the_file_that_holds_the_watermark_back() {
    let folder = Folder::new();
    let times: String = (0..50_000).map(|time| format!("{time}\n")).collect();
    let (path, handle) = (folder.write("times", times), OnceLock::<JobHandle>::new());
    let holder = format!("held back by split `{}` of `times[0]`", path.display());
    let report = || handle.get().unwrap().report().unwrap().to_string();
    let job = job_graph! {
        vertex times = read_csv::<i64>(&path)
            .event_time(|time| *time, Duration::ZERO)
            .filter(|time| *time == 40_000)
            .for_each(|_| assert!(report().contains(&holder), "{}", report()));
    };
    handle.set(job.handle()).unwrap();
    let options = RunOptions::new()
        .checkpoints(Checkpoints::new(folder.path("state")))
        .flush_interval(Duration::ZERO);
    job.options(options).run().unwrap();
}
