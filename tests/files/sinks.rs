//! File sinks in batch jobs.

use std::fs;
use std::path::Path;
use std::sync::atomic::{AtomicBool, Ordering};

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::sink::FileSink;

use crate::support::{Folder, Sale, collect, lines, names_in, one_restart, sale};

fn write_one_line(path: &Path) -> Result<(), Error> {
    job_graph! { vertex line = from_iter(["new"]).write_lines(path); }
        .run()
        .map(drop)
}

#[test]
fn subtasks_make_one_file_in_their_order_with_one_header() {
    let folder = Folder::new();
    let path = folder.path("new/sales.csv");
    let job = job_graph! {
        vertex sales [parallelism = 4] = generate(|index, _| (index % 2 == 1).then_some(index as u32))
            .map(|id| sale(id, "a,\"b\"", None))
            .write_csv(&path);
    };
    job.run().unwrap();
    assert_eq!(
        fs::read_to_string(&path).unwrap(),
        "id,item,unit_price\n1,\"a,\"\"b\"\"\",\n3,\"a,\"\"b\"\"\",\n"
    );
    assert_eq!(names_in(&folder.path("new")), ["sales.csv"]);
}

#[test]
fn what_is_written_reads_back_the_same() {
    let (folder, mut random) = (Folder::new(), fastrand::Rng::with_seed(3));
    let items = ["", " padded ", "two\r\nlines", "\"", "a;b", "語"];
    let sales: Vec<_> = (0..5_000)
        .map(|id| {
            sale(
                id,
                random.choice(items).unwrap(),
                random.bool().then(|| random.f64()),
            )
        })
        .collect();
    let (csv, json) = (folder.path("csv"), folder.path("json"));
    let job = job_graph! {
        vertex a = from_iter(&sales).write(FileSink::csv(&csv).delimiter(b';').header(false));
        vertex b = from_iter(&sales).write_json_lines(&json);
    };
    job.run().unwrap();
    assert!(collect(read_csv::<Sale>(&csv).delimiter(b';').header(false)).unwrap() == sales);
    assert!(collect(read_json_lines::<Sale>(&json)).unwrap() == sales);
}

#[test]
fn a_job_may_replace_its_own_input_even_with_nothing() {
    let folder = Folder::new();
    let path = folder.write("text", "keep\ndrop\n");
    for (wanted, expected) in [("keep", "keep\n"), ("other", "")] {
        let job = job_graph! {
            vertex kept = read_lines(&path).filter(|line| line == wanted).write_lines(&path);
        };
        job.run().unwrap();
        assert_eq!(fs::read_to_string(&path).unwrap(), expected);
    }
}

#[test]
fn a_failed_job_leaves_earlier_output_and_nothing_else() {
    let folder = Folder::new();
    let (first, second) = (folder.write("first", "old\n"), folder.path("second"));
    let job = job_graph! {
        job failing [parallelism = 2];
        vertex numbers = generate(|_, _| 0..50_000);
        vertex done = numbers.write_lines(&first);
        vertex failing = numbers.try_map(|n| u8::try_from(n / 150)).write_lines(&second);
        numbers -> done;
        numbers -[blocking]-> failing;
    };
    assert!(job.run().is_err());
    assert_eq!(lines(&first).unwrap(), ["old"]);
    assert_eq!(names_in(folder.root()), ["first"]);
}

#[test]
fn a_restarted_subtask_writes_once_and_out_of_sight() {
    let (folder, has_failed) = (Folder::new(), AtomicBool::new(false));
    let path = folder.write("numbers", "old\n");
    let job = job_graph! {
        vertex numbers [parallelism = 2] = generate(|index, _| index * 30_000..(index + 1) * 30_000)
            .try_inspect(|&n| {
                if n == 59_999 {
                    assert_eq!(fs::read(&path).unwrap(), b"old\n");
                    has_failed.swap(true, Ordering::SeqCst).then_some(()).ok_or("flaky")?;
                }
                Ok::<_, &str>(())
            })
            .write_lines(&path);
    };
    job.options(one_restart()).run().unwrap();
    assert!(
        lines(&path)
            .unwrap()
            .into_iter()
            .eq((0..60_000).map(|n| n.to_string()))
    );
    assert_eq!(names_in(folder.root()), ["numbers"]);
}

#[test]
fn what_a_killed_run_left_is_removed() {
    let folder = Folder::new();
    folder.write(".out.staging/lock", "");
    folder.write(".out.staging/00000-0000000000000001.txt", "torn");
    write_one_line(&folder.path("out")).unwrap();
    assert_eq!(lines(folder.root()).unwrap(), ["new"]);
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn two_sinks_cannot_share_a_path() {
    let folder = Folder::new();
    let job = job_graph! {
        vertex a = from_iter([1]).write_lines(folder.path("out"));
        vertex b = from_iter([2]).write_lines(folder.path("./out"));
    };
    assert!(
        folder
            .message(job.run())
            .ends_with("another running job is writing here")
    );
    assert_eq!(names_in(folder.root()), [""; 0]);
}

#[test]
fn a_folder_is_not_replaced() {
    let folder = Folder::new();
    folder.write("out/precious", "");
    for name in ["out", "missing/"] {
        let message = folder.message(write_one_line(&folder.path(name)));
        assert!(message.contains("a batch job writes one file"), "{message}");
    }
    assert_eq!(names_in(folder.root()), ["out"]);
}

#[test]
fn a_record_that_csv_cannot_hold_is_an_error() {
    let folder = Folder::new();
    let job =
        job_graph! { vertex rows = from_iter([vec![1], vec![2, 3]]).write_csv(folder.path("f")); };
    assert!(folder.message(job.run()).starts_with("`f`: cannot write: "));
    assert_eq!(names_in(folder.root()), [""; 0]);
}

#[cfg(unix)]
#[test]
fn a_link_and_the_permissions_of_its_file_survive() {
    use std::os::unix::fs::{PermissionsExt, symlink};

    let folder = Folder::new();
    let (file, link) = (folder.write("file", "old\n"), folder.path("link"));
    fs::set_permissions(&file, fs::Permissions::from_mode(0o600)).unwrap();
    symlink(&file, &link).unwrap();
    write_one_line(&link).unwrap();
    assert_eq!(lines(&file).unwrap(), ["new"]);
    assert!(link.is_symlink());
    assert_eq!(
        fs::metadata(&file).unwrap().permissions().mode() & 0o777,
        0o600
    );
}
