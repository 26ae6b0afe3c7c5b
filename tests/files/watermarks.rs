//! File sources in a job with event time.

use std::path::Path;
use std::sync::OnceLock;
use std::time::Duration;

use jobgraph::JobHandle;
use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Stream};

use crate::parquet::write;
use crate::support::Folder;

#[test]
fn small_files_whose_times_overlap_have_no_late_records() {
    let folder = Folder::new();
    let text: String = (0..2_000).map(|time| format!("{time}\n")).collect();
    for name in ["a", "b"] {
        folder.write(&format!("csv/{name}"), &text);
        write(
            &folder,
            &format!("parquet/{name}"),
            &Vec::from_iter(0..2_000_i64),
        );
    }
    assert_eq!(window_sizes(read_csv(folder.path("csv"))), [1_000; 4]);
    assert_eq!(
        window_sizes(read_parquet(folder.path("parquet"))),
        [1_000; 4]
    );
}

fn window_sizes(times: Stream<impl Chain<Item = i64>>) -> Vec<u32> {
    let folder = Folder::new();
    let job = job_graph! {
        vertex times = times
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
    job.options(options).run().unwrap().counts
}

#[test]
fn the_report_names_the_file_that_holds_the_watermark_back() {
    let folder = Folder::new();
    let text: String = (0..50_000).map(|time| format!("{time}\n")).collect();
    let path = folder.write("times.csv", text);
    assert_is_named(read_csv(&path), &path);
    let path = write(&folder, "times.parquet", &Vec::from_iter(0..50_000_i64));
    assert_is_named(read_parquet(&path), &path);
}

fn assert_is_named(times: Stream<impl Chain<Item = i64>>, path: &Path) {
    let (folder, handle) = (Folder::new(), OnceLock::<JobHandle>::new());
    let holder = format!("held back by split `{}` of `times[0]`", path.display());
    let report = || handle.get().unwrap().report().unwrap().to_string();
    let job = job_graph! {
        vertex times = times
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
