//! Output as a folder: parts and partitions.

use std::fs;
use std::path::Path;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::sink::FileSink;
use jobgraph::stream::Unbounded;

use crate::jobs::{Feed, Fuse, PATIENCE, checkpointing, drive, next_checkpoint, retrying, sorted};
use crate::support::{Folder, Sale, collect, lines, names_in, sale};

/// The visible files below a folder, sorted, each with its text.
fn files(folder: &Path) -> Vec<String> {
    let visible = names_in(folder)
        .into_iter()
        .filter(|name| !name.starts_with('.'));
    let each = visible.flat_map(|name| match fs::read_to_string(folder.join(&name)) {
        Ok(text) => vec![format!("{name}: {}", text.trim_end().replace('\n', " "))],
        Err(_) => Vec::from_iter(
            files(&folder.join(&name))
                .iter()
                .map(|file| format!("{name}/{file}")),
        ),
    });
    each.collect()
}

/// Writes each word into a partition of its own.
fn write(out: &Path, words: &[&str]) -> Result<(), Error> {
    let sink = FileSink::lines(out).partition_by("w", |word: &&str| word.to_string());
    let check = |word: &&str| {
        if *word == "fail" {
            Err("refused")
        } else {
            Ok(())
        }
    };
    job_graph! { vertex words = from_iter(words.to_vec()).try_inspect(check).write(sink); }
        .run()
        .map(drop)
}

#[test]
fn each_subtask_writes_a_part_in_each_of_its_partitions() {
    let folder = Folder::new();
    let sink = FileSink::csv(folder.path("out"))
        .partition_by("item", |sale: &Sale| sale.item.clone())
        .delimiter(b';')
        .partition_by("odd", |sale| sale.id % 2);
    let sales = |index: usize, _| [sale(index as u32, "tea", None), sale(4, "pot", None)];
    job_graph! { vertex sales [parallelism = 2] = generate(sales).write(sink); }
        .run()
        .unwrap();
    assert_eq!(
        files(&folder.path("out")),
        [
            "item=pot/odd=0/part-00000-00000.csv: id;item;unit_price 4;pot;",
            "item=pot/odd=0/part-00001-00000.csv: id;item;unit_price 4;pot;",
            "item=tea/odd=0/part-00000-00000.csv: id;item;unit_price 0;tea;",
            "item=tea/odd=1/part-00001-00000.csv: id;item;unit_price 1;tea;",
        ]
    );
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn a_value_stays_one_name() {
    let folder = Folder::new();
    write(
        &folder.path("out"),
        &["../x", "..", "a/b", "a%2Fb", "", "c\\d=\t", "é ü"],
    )
    .unwrap();
    assert_eq!(
        names_in(&folder.path("out")),
        [
            "w=..",
            "w=..%2Fx",
            "w=__HIVE_DEFAULT_PARTITION__",
            "w=a%252Fb",
            "w=a%2Fb",
            "w=c%5Cd%3D%09",
            "w=é ü"
        ]
    );
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn a_bad_column_or_a_long_value_is_refused() {
    let folder = Folder::new();
    let message = folder.message(write(&folder.path("out"), &[&"é".repeat(127)]));
    assert!(message.ends_with("is longer than 255 bytes"), "{message}");
    for column in ["", "..", "_a", "a/b", "a=b"] {
        let sink = FileSink::lines(folder.path("out")).partition_by(column, u8::clone);
        let message = folder.message(job_graph! { vertex one = from_iter([1]).write(sink); }.run());
        assert!(message.contains("invalid partition column"), "{message}");
    }
    assert_eq!(names_in(folder.root()), [""; 0]);
}

#[test]
fn a_run_replaces_all_earlier_output_or_none() {
    let folder = Folder::new();
    let out = folder.path("out");
    write(&out, &["a", "b"]).unwrap();
    folder.write(".out.staging/whole/w=killed/part-00000-00000.txt", "killed");
    write(&out, &["b", "c"]).unwrap();
    write(&out, &["d", "fail"]).unwrap_err();
    assert_eq!(
        files(&out),
        ["w=b/part-00000-00000.txt: b", "w=c/part-00000-00000.txt: c"]
    );
    write(&out, &[]).unwrap();
    assert_eq!(files(&out), ["part-00000-00000.txt: "]);
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn output_that_a_killed_run_had_moved_aside_comes_back() {
    let folder = Folder::new();
    let out = folder.path("out");
    folder.write(".out.staging/whole/w=new/part-00000-00000.txt", "new");
    folder.write(".out.staging/whole.old/w=a/part-00000-00000.txt", "a");
    write(&out, &["fail"]).unwrap_err();
    assert_eq!(files(&out), ["w=a/part-00000-00000.txt: a"]);
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn a_folder_with_other_files_is_not_replaced() {
    for other in ["notes.txt", "w=a/part-00000-spark.csv", ".git/config"] {
        let folder = Folder::new();
        let kept = folder.write(&format!("out/{other}"), "keep");
        let message = folder.message(write(&folder.path("out"), &["a"]));
        let name = other.trim_end_matches("/config");
        assert!(
            message.contains(&format!("`{name}` in it is no part")),
            "{message}"
        );
        assert!(kept.exists());
    }
    let folder = Folder::new();
    let message = folder.message(write(&folder.write("out", "keep"), &["a"]));
    assert!(message.contains("this is a file"), "{message}");
}

#[cfg(unix)]
#[test]
fn a_link_to_the_folder_stays_a_link() {
    let folder = Folder::new();
    write(&folder.path("real"), &["a"]).unwrap();
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    write(&folder.path("link"), &["b"]).unwrap();
    assert!(folder.path("link").is_symlink());
    assert_eq!(files(&folder.path("real")), ["w=b/part-00000-00000.txt: b"]);
}

#[test]
fn parts_are_compressed_as_the_folder_is_named() {
    let folder = Folder::new();
    let out = folder.path("out.zst");
    let sink = FileSink::lines(&out).in_parts();
    job_graph! { vertex ids [parallelism = 2] = generate(|index, _| [index]).write(sink); }
        .run()
        .unwrap();
    assert_eq!(
        names_in(&out),
        ["part-00000-00000.txt.zst", "part-00001-00000.txt.zst"]
    );
    assert_eq!(lines(&out).unwrap(), ["0", "1"]);
}

/// The records outgrow the sink's memory, and come in the worst order.
#[test]
fn many_partitions_get_one_part_each() {
    let folder = Folder::new();
    let (out, padding) = (folder.path("out"), "x".repeat(20_000));
    let rows = |_, _| (0..2_000_u32).map(|n| (n, padding.clone()));
    let sink = FileSink::parquet(&out).partition_by("n", |row: &(u32, String)| row.0 % 100);
    let open_parts = || {
        let descriptors = fs::read_dir("/proc/self/fd")
            .into_iter()
            .flatten()
            .flatten();
        let paths = descriptors.flat_map(|entry| fs::read_link(entry.path()));
        paths.filter(|path| path.starts_with(folder.root())).count()
    };
    let check = |row: &(u32, String)| assert!(!row.0.is_multiple_of(150) || open_parts() <= 25);
    job_graph! { vertex rows = generate(rows).inspect(check).write(sink); }
        .run()
        .unwrap();
    assert_eq!(names_in(&out).len(), 100);
    assert_eq!(names_in(&out.join("n=7")), ["part-00000-00000.parquet"]);
    let read = collect(read_parquet::<(u32, String)>(&out).map(|row| row.0)).unwrap();
    assert_eq!(sorted(read), Vec::from_iter(0..2_000));
}

fn by_remainder<'a>(feed: &'a Feed, fuse: &'a Fuse, out: &Path) -> Job<'a, ()> {
    let sink = FileSink::parquet(out).partition_by("r", |n: &u64| n % 3);
    let job = job_graph! {
        vertex numbers [parallelism = 2] = feed.numbers::<Unbounded>().try_inspect(|n| fuse.burn(n)).write(sink);
    };
    job.map(drop)
}

#[track_caller]
fn assert_holds_each_number_once(out: &Path, count: u64) {
    for remainder in 0..3 {
        let read = collect(read_parquet::<u64>(out.join(format!("r={remainder}")))).unwrap();
        assert_eq!(sorted(read), Vec::from_iter((remainder..count).step_by(3)));
    }
}

#[test]
fn a_streaming_job_writes_each_record_once_through_failures() {
    let (folder, feed, fuse) = (Folder::new(), Feed::default(), Fuse::default());
    let out = folder.path("out");
    let options = retrying(checkpointing(&folder.path("state")));
    drive(by_remainder(&feed, &fuse, &out).options(options), |job| {
        for round in 1..=3 {
            fuse.light(20);
            feed.release(round * 60);
            feed.await_reading(round * 60 - 1);
            next_checkpoint(job);
        }
        feed.close();
    })
    .unwrap();
    assert_holds_each_number_once(&out, 180);
}

#[test]
fn a_restore_sets_later_parts_of_all_partitions_aside() {
    let (folder, feed, fuse) = (Folder::new(), Feed::of(30), Fuse::default());
    let (out, savepoint) = (folder.path("out"), folder.path("savepoint"));
    drive(by_remainder(&feed, &fuse, &out), |job| {
        feed.await_reading(29);
        job.savepoint(&savepoint, PATIENCE).unwrap();
        feed.release(60);
        feed.close();
    })
    .unwrap();
    let restore = RunOptions::new().restore(&savepoint);
    by_remainder(&feed, &fuse, &out)
        .options(restore)
        .run()
        .unwrap();
    assert_holds_each_number_once(&out, 60);

    let afresh = folder.message(by_remainder(&feed, &fuse, &out).run());
    assert!(afresh.contains("the parts of another run"), "{afresh}");
    let batch = folder.message(write(&out, &["a"]));
    assert!(batch.contains("is no part of a batch job"), "{batch}");
}

#[test]
fn a_streaming_job_does_not_add_to_the_output_of_a_batch_job() {
    let (folder, feed, fuse) = (Folder::new(), Feed::of(1), Fuse::default());
    write(&folder.path("out"), &["a"]).unwrap();
    let message = folder.message(by_remainder(feed.close(), &fuse, &folder.path("out")).run());
    assert!(message.contains("the parts of another run"), "{message}");
}

#[test]
fn a_sink_without_partitions_leaves_the_folders_of_its_readers_alone() {
    let folder = Folder::new();
    let taken = folder.write("out/day=1/part-0000000007-00000-1.txt", "taken");
    let job = job_graph! { vertex line = generate(|_, _| ["new"]).unbounded().write_lines(folder.path("out")); };
    job.run().unwrap();
    assert!(taken.exists());
}
