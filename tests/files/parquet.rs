//! Reading Parquet: columns, splits and errors. `tests/interop` reads the files of other programs.

use std::fs;
use std::path::PathBuf;
use std::sync::atomic::{AtomicU64, Ordering};
use std::time::Duration;

use jobgraph::parquet::Compression;
use jobgraph::prelude::*;
use jobgraph::sink::{Encoder, FileSink, OutputFormat};
use jobgraph::stream::Record;
use serde::{Deserialize, Serialize};

use crate::jobs::{Fuse, retrying, sorted};
use crate::support::{Folder, Sale, collect, collect_in_splits, lines, sale};

pub fn write<T: Record + Clone + Sync>(folder: &Folder, name: &str, rows: &[T]) -> PathBuf {
    let path = folder.path(name);
    job_graph! { vertex rows = from_iter(rows.to_vec()).write_parquet(&path); }
        .run()
        .unwrap();
    path
}

/// The numbers below `groups * rows`, in that many row groups.
fn numbers(folder: &Folder, groups: u32, rows: u64) -> PathBuf {
    let path = folder.path("numbers.parquet");
    let numbers = |index: usize, _| index as u64 * rows..(index as u64 + 1) * rows;
    let job = job_graph! { vertex numbers [parallelism = { groups }] = generate(numbers).write_parquet(&path); };
    job.run().unwrap();
    path
}

#[test]
fn columns_match_as_in_csv() {
    #[derive(Clone, Serialize, Deserialize)]
    struct Export {
        #[serde(rename = "Unit Price")]
        price: i32,
        other: bool,
        #[serde(rename = "ITEM")]
        item: u64,
        id: String,
    }
    let folder = Folder::new();
    let row = Export {
        price: 3,
        other: true,
        item: 42,
        id: "7".to_owned(),
    };
    let path = write(&folder, "a.parquet", &[row]);
    assert_eq!(
        collect(read_parquet::<Sale>(&path)).unwrap(),
        [sale(7, "42", Some(3.0))]
    );

    #[derive(Deserialize)]
    struct Sparse {
        #[serde(alias = "other")]
        flag: bool,
        absent: Option<u8>,
    }
    let read = read_parquet::<Sparse>(&path).map(|row| (row.flag, row.absent));
    assert_eq!(collect(read).unwrap(), [(true, None)]);
    let values = read_parquet::<serde_json::Value>(&path).map(|row| row.to_string());
    assert_eq!(
        collect(values).unwrap(),
        [r#"{"ITEM":42,"Unit Price":3,"id":"7","other":true}"#]
    );
}

#[test]
fn columns_that_do_not_fit_fail_the_job() {
    #[derive(Serialize, Deserialize)]
    struct Missing {
        id: u32,
        shop: String,
    }
    #[derive(Serialize, Deserialize)]
    struct Foreign {
        shop: Option<String>,
    }
    #[derive(Serialize, Deserialize)]
    struct Twice {
        #[serde(alias = "item")]
        id: String,
        unit_price: Option<f64>,
    }
    let folder = Folder::new();
    let path = &write(&folder, "a.parquet", &[sale(1, "tea", None)]);
    let missing = collect(read_parquet::<Missing>(path).keep_bad_records());
    assert_eq!(
        folder.message(missing),
        "`a.parquet`: missing column `shop`"
    );
    assert_eq!(
        folder.message(collect(read_parquet::<Foreign>(path))),
        "`a.parquet`: the file has none of the fields `shop`, but `id, item, unit_price`"
    );
    assert_eq!(
        folder.message(collect(read_parquet::<Twice>(path))),
        "`a.parquet`: the columns `id` and `item` fit the same field"
    );
    let message = folder.message(collect(read_parquet::<(u32, String)>(path)));
    assert!(message.contains("3 columns for a tuple of 2"), "{message}");
}

#[test]
fn a_column_that_the_type_lacks_is_not_read() {
    #[derive(Deserialize)]
    struct Id {
        id: u32,
    }
    let folder = Folder::new();
    let path = folder.path("a.parquet");
    let sink = FileSink::parquet(&path).compression(Compression::None);
    job_graph! { vertex rows = from_iter([sale(1, "spoil me", None)]).write(sink); }
        .run()
        .unwrap();
    let mut bytes = fs::read(&path).unwrap();
    let text = bytes
        .windows(8)
        .position(|text| text == b"spoil me")
        .unwrap();
    bytes[text] = 0xFF;
    fs::write(&path, bytes).unwrap();
    assert_eq!(
        collect(read_parquet::<Id>(&path).map(|row| row.id)).unwrap(),
        [1]
    );
    let message = folder.message(collect(read_parquet::<Sale>(&path)));
    assert!(
        message.starts_with("`a.parquet`: the Parquet file is damaged"),
        "{message}"
    );
}

#[test]
fn a_bad_record_has_its_row_and_its_field() {
    let folder = Folder::new();
    let rows = [(Some(1), vec![2]), (None, vec![]), (Some(3), vec![4, 300])];
    let path = &write::<(Option<i64>, Vec<i64>)>(&folder, "a.parquet", &rows);
    assert_eq!(
        folder.message(collect(read_parquet::<(u8, Vec<u8>)>(path))),
        "`a.parquet`, row 2: field `0`: the value is null; read it into an `Option`"
    );
    let read = collect(read_parquet::<(u8, Vec<u8>)>(path).keep_bad_records()).unwrap();
    assert_eq!((read.len(), &read[0]), (3, &Ok((1, vec![2]))));
    let bad = read[2].as_ref().unwrap_err();
    assert_eq!(
        (bad.line(), bad.field(), bad.text()),
        (3, Some("1[1]"), "0: 3, 1: [4, 300]")
    );
}

#[test]
fn a_truncated_file_or_another_format_is_named() {
    let folder = Folder::new();
    let path = numbers(&folder, 1, 100);
    let bytes = fs::read(&path).unwrap();
    for other in [
        &bytes[..0],
        &bytes[..bytes.len() / 2],
        &bytes[..bytes.len() - 1],
        b"id,item\n1,tea\n",
    ] {
        let message = folder.message(collect(read_parquet::<u64>(
            folder.write("cut.parquet", other),
        )));
        let start = "`cut.parquet`: this is no Parquet file, or it is truncated or damaged";
        assert!(message.starts_with(start), "{message}");
    }
    assert!(
        folder
            .message(lines(path))
            .ends_with("read it with `read_parquet`")
    );
}

#[test]
fn any_damage_gives_records_or_an_error_that_names_the_file() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(15));
    let rows = Vec::from_iter((0..40).map(|id| (sale(id, "tea", Some(0.5)), vec![id; 2])));
    let bytes = fs::read(write(&folder, "a.parquet", &rows)).unwrap();
    for _ in 0..150 {
        let mut damaged = bytes.clone();
        damaged[random.usize(..bytes.len())] = random.u8(..);
        let read = collect(read_parquet::<(Sale, Vec<u32>)>(
            folder.write("b.parquet", damaged),
        ));
        assert!(read.is_ok() || folder.message(read).starts_with("`b.parquet`"));
    }
}

#[test]
fn subtasks_share_a_file_by_its_row_groups() {
    let folder = Folder::new();
    let (path, all) = (numbers(&folder, 5, 3_000), Vec::from_iter(0..15_000));
    assert_eq!(collect(read_parquet::<u64>(&path)).unwrap(), all);
    for split_bytes in [1, 40_000, 1 << 20] {
        assert_eq!(
            sorted(collect_in_splits(read_parquet::<u64>(&path), split_bytes).unwrap()),
            all
        );
    }
    let job = job_graph! {
        job firsts [bytes_per_task = 1];
        vertex firsts [parallelism = 5] = read_parquet::<u64>(&path).take(1).collect();
    };
    assert_eq!(
        sorted(job.run().unwrap().firsts),
        [0, 3_000, 6_000, 9_000, 12_000]
    );
}

#[test]
fn a_restart_goes_on_inside_a_row_group() {
    let (folder, fuse, reads) = (Folder::new(), Fuse::default(), AtomicU64::new(0));
    let (path, handle) = (
        numbers(&folder, 2, 50_000),
        std::sync::OnceLock::<jobgraph::JobHandle>::new(),
    );
    let has_failed = std::sync::Once::new();
    let watch = |number: &u64| {
        reads.fetch_add(1, Ordering::Relaxed);
        let completed = || {
            handle
                .get()
                .unwrap()
                .report()
                .unwrap()
                .checkpoints()
                .completed
        };
        // Slowly, until a checkpoint lies inside the first group.
        if *number > 0 && !has_failed.is_completed() {
            std::thread::sleep(Duration::from_millis(1));
            if completed() >= 3 {
                has_failed.call_once(|| fuse.light(1));
            }
        }
        fuse.burn(number)
    };
    let job =
        job_graph! { vertex numbers = read_parquet::<u64>(&path).try_inspect(watch).collect(); };
    handle.set(job.handle()).unwrap();
    let options = retrying(crate::jobs::checkpointing(&folder.path("state")));
    assert!(job.options(options).run().unwrap().numbers == Vec::from_iter(0..100_000));
    assert!(reads.into_inner() > 100_000);
}

#[test]
fn a_file_that_changes_fails_the_job() {
    let folder = Folder::new();
    let path = numbers(&folder, 2, 5_000);
    let job = job_graph! {
        vertex numbers = read_parquet::<u64>(&path).filter(|n| *n == 0).try_for_each(|_| fs::write(&path, "other"));
    };
    let message = folder.message(job.run());
    assert!(
        message.contains("was truncated, replaced or removed"),
        "{message}"
    );
}

#[test]
fn the_summaries_in_a_folder_are_passed_over() {
    let folder = Folder::new();
    write(&folder, "d/part-0.parquet", &[1_u8]);
    write(&folder, "d/_common_metadata", &[2_u8]);
    let summary = write(&folder, "d/_metadata", &[3_u8]);
    assert_eq!(collect(read_parquet::<u8>(folder.path("d"))).unwrap(), [1]);
    assert_eq!(collect(read_parquet::<u8>(summary)).unwrap(), [3]);
    folder.write("text/_metadata", "mine");
    assert_eq!(lines(folder.path("text")).unwrap(), ["mine"]);
}

#[test]
fn each_row_group_counts_towards_the_footer() {
    fn footers(mut encoder: impl Encoder<Sale>) -> [usize; 2] {
        [(); 2].map(|()| {
            encoder
                .encode(&sale(1, "tea", None), &mut Vec::new())
                .unwrap();
            encoder.flush(&mut Vec::new()).unwrap();
            encoder.footer_bytes()
        })
    }
    FileSink::parquet("unused").map_format(|format| {
        let [one, two] = footers(OutputFormat::<Sale>::encoder(&format).unwrap());
        assert!(one > 1_000 && two == 2 * one);
    });
}
