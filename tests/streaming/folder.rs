//! The checkpoint folder, and the options that are refused.

use std::fs;
use std::path::{Path, PathBuf};
use std::time::Duration;

use jobgraph::Error;
use jobgraph::checkpoint::CheckpointError;
use jobgraph::prelude::*;
use jobgraph::report::Report;

use crate::support::*;

/// Adds to a total, and ends with exactly one more checkpoint in the folder.
fn add(amount: u64, options: RunOptions) -> Result<(u64, Report), Error> {
    let (sender, amounts) = jobgraph::source::channel(1);
    sender.send(amount).unwrap();
    drop(sender);
    let job = job_graph! { vertex all = amounts.collect(); };
    job.map(|outputs| outputs.all.iter().sum())
        .options(options)
        .run_with_report()
}

fn only_at_the_end(folder: &Path) -> RunOptions {
    RunOptions::new().checkpoints(Checkpoints::new(folder).interval(Duration::MAX).retain(2))
}

fn file(folder: &Path, id: u64) -> PathBuf {
    folder.join(format!("checkpoint-{id:010}"))
}

fn names(folder: &Path) -> Vec<String> {
    let files = fs::read_dir(folder).unwrap();
    sorted(
        files
            .map(|file| file.unwrap().file_name().into_string().unwrap())
            .collect(),
    )
}

#[test]
fn the_newest_checkpoints_are_retained_and_other_files_left_alone() {
    let root = tempfile::tempdir().unwrap();
    let folder = &root.path().join("not/yet/there");
    add(1, only_at_the_end(folder)).unwrap();
    fs::write(folder.join("checkpoint-0000000001.backup"), "mine").unwrap();
    fs::write(folder.join("checkpoint-9"), "mine").unwrap();
    add(2, only_at_the_end(folder)).unwrap();
    let (total, report) = add(4, only_at_the_end(folder)).unwrap();
    let stats = report.checkpoints();
    assert_eq!((total, stats.restored, stats.completed), (7, Some(2), 1));
    assert_eq!(
        stats.latest.unwrap().bytes,
        fs::metadata(file(folder, 3)).unwrap().len()
    );
    assert_eq!(
        names(folder),
        [
            "checkpoint-0000000001.backup",
            "checkpoint-0000000002",
            "checkpoint-0000000003",
            "checkpoint-9",
            "lock"
        ]
    );
}

#[test]
fn torn_and_corrupt_checkpoints_are_reported_and_passed_over() {
    let root = tempfile::tempdir().unwrap();
    let folder = root.path();
    for amount in [1, 2] {
        add(amount, only_at_the_end(folder)).unwrap();
    }
    let mut bytes = fs::read(file(folder, 2)).unwrap();
    fs::write(
        folder.join("checkpoint-0000000003.x.unfinished"),
        &bytes[..20],
    )
    .unwrap();
    bytes[20] ^= 1;
    fs::write(file(folder, 2), bytes).unwrap();

    let (total, report) = add(4, only_at_the_end(folder)).unwrap();
    assert_eq!((total, report.checkpoints().latest.unwrap().id), (5, 4));
    let [torn, corrupt] = report.notes() else {
        panic!("{report}")
    };
    assert!(
        torn.contains("torn") && torn.contains("0000000003"),
        "{torn}"
    );
    assert!(corrupt.contains("0000000002` is damaged"), "{corrupt}");
    assert!(
        file(folder, 1).exists(),
        "a damaged checkpoint does not count as retained"
    );

    add(8, only_at_the_end(folder)).unwrap();
    assert_eq!(
        names(folder),
        ["checkpoint-0000000004", "checkpoint-0000000005", "lock"]
    );
}

#[test]
fn a_job_never_starts_over_because_all_its_checkpoints_are_damaged() {
    let folder = tempfile::tempdir().unwrap();
    fs::write(file(folder.path(), 1), "").unwrap();
    let error = add(1, only_at_the_end(folder.path())).unwrap_err();
    assert!(
        matches!(error, Error::Checkpoint(CheckpointError::NoneIntact { .. })),
        "{error}"
    );
}

#[test]
fn a_savepoint_yields_to_the_checkpoints_that_went_on_from_it() {
    let (folder, elsewhere) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    add(100, only_at_the_end(elsewhere.path())).unwrap();
    add(1000, only_at_the_end(folder.path())).unwrap();
    let options = only_at_the_end(folder.path()).restore(file(elsewhere.path(), 1));
    assert_eq!(add(1, options.clone()).unwrap().0, 101);
    assert_eq!(add(2, only_at_the_end(folder.path())).unwrap().0, 103);
    let (total, report) = add(4, options).unwrap();
    assert_eq!(total, 107);
    assert!(
        report.notes()[0].starts_with("resumed from checkpoint 3"),
        "{report}"
    );
}

#[test]
fn two_live_jobs_cannot_share_a_folder() {
    let (folder, feed, vault) = (tempfile::tempdir().unwrap(), Feed::of(10), Vault::default());
    let job = || counting(&feed, &vault, 1).options(checkpointing(folder.path()));
    drive(job(), |first| {
        next_checkpoint(first);
        let error = drive(job(), |_| {}).unwrap_err();
        assert!(
            matches!(
                error,
                Error::Checkpoint(CheckpointError::FolderInUse { .. })
            ),
            "{error}"
        );
        first
            .stop_with_savepoint(folder.path().join("savepoint"), PATIENCE)
            .unwrap();
        drive(job(), |_| _ = feed.close()).unwrap();
    })
    .unwrap();
    assert_eq!(vault.committed(), counts_of(10));
}

#[test]
fn bad_options_are_refused_with_their_cause() {
    let folder = tempfile::tempdir().unwrap();
    let text = folder.path().join("notes.txt");
    fs::write(&text, "not a savepoint").unwrap();
    let with = |checkpoints| RunOptions::new().checkpoints(checkpoints);
    let cases = [
        (
            with(often(folder.path()).retain(0)),
            "`retain` of checkpoints must be more than zero",
        ),
        (
            with(often(folder.path()).max_in_flight(0)),
            "`max_in_flight`",
        ),
        (
            with(often(folder.path()).interval(Duration::ZERO)),
            "`interval`",
        ),
        (
            with(often(folder.path()).timeout(Duration::ZERO)),
            "`timeout`",
        ),
        (with(often(&text)), "cannot use the checkpoint folder"),
        (
            RunOptions::new().restore(&text),
            "does not begin as a checkpoint or savepoint does",
        ),
        (
            RunOptions::new().restore(folder.path().join("missing")),
            "cannot read",
        ),
    ];
    for (options, cause) in cases {
        let message = add(1, options).unwrap_err().to_string();
        assert!(message.contains(cause), "{message}");
    }
}

#[test]
fn an_auto_vertex_is_decided_at_the_start_and_keeps_its_parallelism() {
    let (folder, feed, vault) = (
        tempfile::tempdir().unwrap(),
        Feed::of(100),
        Vault::default(),
    );
    let run = |slots, script: &dyn Fn(&jobgraph::JobHandle)| {
        let job = job_graph! {
                   vertex numbers [parallelism = auto] = feed.numbers::<jobgraph::stream::Unbounded>().map(|n| (n % KEYS, 1_u64));
                   vertex counts [parallelism = 2] = numbers.running_reduce(|a, b| a + b).write(&vault);
        numbers -[hash]-> counts;
        };
        let (_, report) = drive(
            job.options(checkpointing(folder.path()).slots(slots)),
            script,
        )
        .unwrap();
        report.vertex("numbers").unwrap().parallelism()
    };
    let stop = |job: &jobgraph::JobHandle| {
        feed.await_reading(50);
        job.stop_with_savepoint(folder.path().join("savepoint"), PATIENCE)
            .unwrap();
    };
    assert_eq!(run(3, &stop), Some(3));
    feed.release(200);
    assert_eq!(run(8, &|_| _ = feed.close()), Some(3));
    assert_eq!(vault.committed(), counts_of(200));
}

#[test]
fn a_folder_is_not_resumed_with_another_input_or_output() {
    let root = tempfile::tempdir().unwrap();
    let run = |input: &str, output: &str| {
        let (input, output) = (root.path().join(input), root.path().join(output));
        let job = job_graph! { vertex copy = read_lines(input).write_lines(output); };
        job.options(only_at_the_end(&root.path().join("state")))
            .run()
            .map(drop)
    };
    for name in ["a.txt", "b.txt"] {
        fs::write(root.path().join(name), name).unwrap();
    }
    run("a.txt", "a").unwrap();
    for (input, output, named) in [
        ("b.txt", "b", "b.txt`"),
        ("b.txt", "a", "b.txt`"),
        ("a.txt", "b", "b`"),
    ] {
        let error = run(input, output).unwrap_err();
        assert!(
            matches!(error, Error::Checkpoint(CheckpointError::OtherJob { .. })),
            "{error}"
        );
        assert!(error.to_string().contains(named), "{error}");
    }
    assert!(!root.path().join("b").exists());
    run("a.txt", "a").unwrap();
}

#[test]
fn output_of_a_checkpoint_that_cannot_be_written_is_discarded() {
    let (root, feed, vault) = (tempfile::tempdir().unwrap(), Feed::of(10), Vault::default());
    let (folder, savepoint) = (root.path().join("state"), root.path().join("savepoint"));
    let job = counting(&feed, &vault, 1).options(only_at_the_end(&folder));
    let failed = drive(job, |job| {
        until_report(job, |report| {
            report.vertex("counts").unwrap().counters().records_out == 10
        });
        fs::write(file(&folder, 1), "in the way").unwrap();
        job.savepoint(&savepoint, PATIENCE).unwrap_err();
    });
    assert!(matches!(
        failed,
        Err(Error::Checkpoint(CheckpointError::Io { .. }))
    ));
    assert!(vault.committed().is_empty() && !vault.has_open_transactions());
    assert!(
        !savepoint.exists(),
        "it would count on the discarded output"
    );
}

#[test]
fn state_that_cannot_be_restored_completes_no_checkpoint() {
    #[derive(Clone, serde::Serialize, serde::Deserialize)]
    #[serde(try_from = "u8")]
    struct Small(u8);
    impl TryFrom<u8> for Small {
        type Error = &'static str;

        fn try_from(number: u8) -> Result<Self, Self::Error> {
            (number < 100).then_some(Small(number)).ok_or("too large")
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let job = job_graph! {
        vertex numbers = from_iter(0..=100).map(|n| (n, n));
        vertex latest = numbers.running_fold(Small(0), |_, n| Small(n)).for_each(drop);
        numbers -[hash]-> latest;
    };
    let error = job
        .options(only_at_the_end(folder.path()))
        .run()
        .unwrap_err();
    assert!(error.to_string().contains("too large"), "{error}");
    assert_eq!(names(folder.path()), ["lock"]);
}
