//! jobgraph's side of `check.py`, which runs this between its writing and its reading.

use std::collections::BTreeMap;
use std::path::PathBuf;

use jobgraph::parquet::{ColumnType, Compression, ParquetOutput};
use jobgraph::prelude::*;
use jobgraph::sink::{FileSink, Sink};
use jobgraph::stream::{Chain, Record, Stream};
use serde::{Deserialize, Serialize};

/// As in `check.py`.
const ROWS: usize = 5_000;
const NAMES: [&str; 5] = ["tea", "a/b", "../x", "é 50%=", "k:v"];

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Place {
    city: String,
    zip: Option<u16>,
}

#[derive(Debug, PartialEq, Serialize, Deserialize)]
struct Row {
    id: u64,
    name: String,
    price: Option<f64>,
    even: bool,
    day: String,
    moment: String,
    local: Option<String>,
    tags: Vec<Option<i32>>,
    places: Option<Vec<Place>>,
    counts: BTreeMap<String, i64>,
}

fn row(id: usize) -> Row {
    let zip = (!id.is_multiple_of(5)).then_some(id as u16);
    Row {
        id: id as u64,
        name: NAMES[id % 5].to_owned(),
        price: (!id.is_multiple_of(3)).then_some((id as f64 - 100.0) / 100.0),
        even: id.is_multiple_of(2),
        day: format!("1969-12-{:02}", id % 28 + 1),
        moment: format!("2026-01-31T12:00:{:02}.000123Z", id % 60),
        local: (!id.is_multiple_of(4)).then(|| format!("2026-01-31T{:02}:30:00", id % 24)),
        tags: [Some(-1), None, Some(id as i32)][..id % 4].to_vec(),
        places: (!id.is_multiple_of(7)).then(|| {
            vec![Place {
                city: "Oslo".to_owned(),
                zip,
            }]
        }),
        counts: (0..id % 3)
            .map(|key| (format!("k{key}"), id as i64))
            .collect(),
    }
}

fn path(name: &str) -> PathBuf {
    PathBuf::from(std::env::var_os("INTEROP_FOLDER").expect("run tests/interop/check.py"))
        .join(name)
}

fn collect<T: Record>(source: Stream<impl Chain<Item = T>>) -> Vec<T> {
    let job = job_graph! {
        job reading [bytes_per_task = 1];
        vertex records = source.collect();
    };
    job.run().unwrap().records
}

#[test]
fn their_tables_are_read() {
    let files = Vec::from_iter(
        std::fs::read_dir(path("theirs"))
            .unwrap()
            .map(|entry| entry.unwrap().path()),
    );
    assert!(files.len() > 10);
    for file in files {
        let count = if file.to_string_lossy().contains("empty") {
            0
        } else {
            ROWS
        };
        let rows = collect(read_parquet::<Row>(&file));
        assert_eq!(rows.len(), count, "{file:?}");
        for (id, read) in rows.into_iter().enumerate() {
            assert_eq!(read, row(id), "{file:?}");
        }
    }
}

#[test]
fn their_other_types_are_read_as_text_and_as_numbers() {
    let texts = collect(read_parquet::<Vec<String>>(path("other-types.parquet")));
    let expected = [
        "-12345678901234567890.123456789",
        "0.10",
        "00112233-4455-6677-8899-aabbccddeeff",
        "01:02:03.500",
        "2026-01-31T12:00:00.123456789",
        "18446744073709551615",
        "bytes",
        "",
    ];
    assert_eq!(texts, [expected]);
    type Numbers = (f64, f32, [u8; 16], u32, i64, u64, Vec<u8>, Option<bool>);
    let (large, small, uuid, time, moment, most, bytes, null) =
        collect(read_parquet::<Numbers>(path("other-types.parquet"))).remove(0);
    assert_eq!(
        (large, small, uuid[1]),
        (expected[0].parse().unwrap(), 0.1, 0x11)
    );
    assert_eq!(
        (time, moment, most),
        (3_723_500, 1_769_860_800_123, u64::MAX)
    );
    assert_eq!((&*bytes, null), (&b"bytes"[..], None));
}

#[test]
fn the_timestamps_of_spark_do_not_wrap() {
    type Times = (u8, (u8, Vec<String>), String);
    let (_, (_, first), last) = collect(read_parquet::<Times>(path("int96.parquet"))).remove(0);
    assert_eq!(first, ["0001-01-01T00:00:00"]);
    assert_eq!(last, "9999-12-31T23:59:59.999999");
}

#[test]
fn a_summary_is_no_data() {
    assert_eq!(collect(read_parquet::<Row>(path("summarized"))).len(), ROWS);
    let job =
        job_graph! { vertex rows = read_parquet::<Row>(path("summarized/_metadata")).collect(); };
    let message = job.run().err().unwrap().to_string();
    assert!(message.contains("this is a summary"), "{message}");
}

#[test]
fn their_compressed_text_is_read() {
    for name in ["duckdb.csv.zst", "pyarrow.csv.zst", "duckdb.csv.gz"] {
        let ids = collect(read_csv::<u64>(path(name)).header(true));
        assert_eq!(ids, Vec::from_iter(0..ROWS as u64), "{name}");
    }
}

fn write<T>(count: usize, record: fn(usize) -> T, sink: impl Sink<T>) {
    let records = move |index, subtasks| {
        (index * count / subtasks..(index + 1) * count / subtasks).map(record)
    };
    job_graph! { vertex rows [parallelism = 3] = generate(records).write(sink); }
        .run()
        .unwrap();
}

fn parquet(name: &str) -> FileSink<ParquetOutput> {
    FileSink::parquet(path(name))
        .column_type("day", ColumnType::Date)
        .column_type("moment", ColumnType::Timestamp)
        .column_type("local", ColumnType::LocalTimestamp)
}

#[test]
fn our_files_are_written() {
    use Compression::{Brotli, Gzip, Lz4, Snappy, Zstd};
    for compression in [Compression::None, Snappy, Zstd, Gzip, Lz4, Brotli] {
        write(
            ROWS,
            row,
            parquet(&format!("ours/{compression:?}.parquet")).compression(compression),
        );
    }
    write(0, row, parquet("ours/empty.parquet"));
    write(ROWS, row, parquet("ours/parts").in_parts());
    let partitioned = parquet("ours/partitions")
        .partition_by("word", |row: &Row| row.name.clone())
        .partition_by("date", |row| row.day.clone());
    write(ROWS, row, partitioned);
    let by_name = parquet("ours/by-name").partition_by("name", |row: &Row| row.name.clone());
    write(ROWS, row, by_name.compression(Zstd));
    for name in ["ours/ids.csv.zst", "ours/ids.csv.gz"] {
        write(ROWS, |id| id, FileSink::csv(path(name)).columns(["id"]));
    }
    assert_eq!(
        collect(read_parquet::<Row>(path("ours/partitions"))).len(),
        ROWS
    );
}
