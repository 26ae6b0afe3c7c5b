//! A file sink's bytes in the report are those of its files.

use std::fs;
use std::path::Path;

use jobgraph::prelude::*;
use jobgraph::sink::FileSink;

use crate::jobs::checkpointing;
use crate::support::{Folder, sale};

/// The size of a file, or of the visible files below a folder.
fn size(path: &Path) -> u64 {
    let Ok(entries) = fs::read_dir(path) else {
        return fs::metadata(path).unwrap().len();
    };
    let entries = entries.map(Result::unwrap);
    let visible =
        entries.filter(|entry| !entry.file_name().to_str().unwrap().starts_with(['.', '_']));
    visible.map(|entry| size(&entry.path())).sum()
}

#[track_caller]
fn check<O>(job: Job<'_, O>, output: &Path) {
    let (_, report) = job.run_with_report().unwrap();
    let counted = report.vertex("sink").unwrap().counters().bytes_out;
    assert!(counted > 0);
    assert_eq!(counted, size(output), "{}", output.display());
}

#[test]
fn in_every_format_and_compression() {
    let (folder, sales) = (Folder::new(), || {
        from_iter((0..5000).map(|id| sale(id, "pen", None)))
    });
    for name in ["out.txt", "out.txt.gz", "out.txt.zst"] {
        let path = folder.path(name);
        check(
            job_graph! { vertex sink = from_iter(0..50_000).write_lines(&path); },
            &path,
        );
    }
    let [csv, json, parquet] =
        ["out.csv", "out.jsonl", "out.parquet"].map(|name| folder.path(name));
    check(job_graph! { vertex sink = sales().write_csv(&csv); }, &csv);
    check(
        job_graph! { vertex sink = sales().write_json_lines(&json); },
        &json,
    );
    check(
        job_graph! { vertex sink = sales().write_parquet(&parquet); },
        &parquet,
    );
}

#[test]
fn in_partitions_and_in_the_parts_of_a_streaming_job() {
    let folder = Folder::new();
    let (partitions, parts) = (folder.path("partitions"), folder.path("parts"));
    let numbers = || generate(|index, count| (index..50_000).step_by(count));
    let sink = FileSink::lines(&partitions).partition_by("digit", |number: &usize| number % 10);
    check(
        job_graph! { vertex sink [parallelism = 2] = numbers().write(sink); },
        &partitions,
    );

    let job = job_graph! { vertex sink [parallelism = 2] = numbers().write_lines(&parts); };
    check(
        job.options(checkpointing(&folder.path("checkpoints"))),
        &parts,
    );
}
