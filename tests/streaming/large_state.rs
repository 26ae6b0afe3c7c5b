//! State beyond the budget, in jobs with checkpoints.

use std::collections::HashMap;
use std::fs;
use std::hash::{Hash, Hasher};
use std::path::{Path, PathBuf};
use std::sync::atomic::Ordering::SeqCst;
use std::sync::atomic::{AtomicBool, AtomicU64};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::stream::{Bounded, Key};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};

use crate::support::*;

/// Each number of a feed stands for this many records.
const BURST: u64 = 100;
const KEY_COUNT: u64 = 9001;

/// Six splits read side by side, so only a function of the number of a key's records is repeatable.
fn keys_of(number: u64) -> impl Iterator<Item = u64> {
    (number * BURST..(number + 1) * BURST).map(|n| n.wrapping_mul(7919) % KEY_COUNT)
}

fn counts_after(numbers: u64) -> HashMap<u64, u64> {
    let mut counts = HashMap::new();
    (0..numbers)
        .flat_map(keys_of)
        .for_each(|key| *counts.entry(key).or_default() += 1);
    counts
}

fn data_files(folder: &Path) -> Vec<PathBuf> {
    let files = fs::read_dir(folder.join("data")).into_iter().flatten();
    files.map(|file| file.unwrap().path()).collect()
}

fn spilled(report: &Report, vertex: &str) -> u64 {
    let attempts = report.vertex(vertex).unwrap().attempts().iter();
    attempts.map(|attempt| attempt.counters.bytes_spilled).sum()
}

type Results = (Vec<(u64, u64)>, Vec<(u64, u64)>, Vec<u64>);

/// Has each kind of large state. The running count forgets every third count, and starts again.
fn everything<'a>(
    feed: &'a Feed,
    vault: &'a Vault<(u64, u64)>,
    fails_at: &'a AtomicU64,
    parallelism: u32,
) -> Job<'a, Results> {
    let job = job_graph! {
        job everything [parallelism = { parallelism }];
        vertex keys [parallelism = 6] = feed.numbers::<Bounded>().flat_map(keys_of).map(|key| (key, 1_u64));
        vertex running = keys
            .process_by_key(|&key, state: Option<Value>, _, out| {
                let count = state.map_or(0, |state| state["count"].as_u64().unwrap()) + 1;
                out.emit((key, count));
                (count < 3).then(|| json!({ "count": count }))
            })
            .try_inspect(|_| match fails_at.fetch_update(SeqCst, SeqCst, |left| left.checked_sub(1)) {
                Ok(1) => Err("injected failure"),
                _ => Ok(()),
            })
            .write(vault);
        vertex groups = keys.group().map(|(key, ones)| (key, ones.len() as u64)).collect();
        vertex table = from_iter(0..2 * KEY_COUNT).map(|n| (n % KEY_COUNT, format!("{n:020}")));
        vertex joined = keys.join(table).map_values(|(_, text)| text.parse::<u64>().unwrap()).reduce(|a, b| a + b).collect();
        vertex ordered [parallelism = 1] = keys.map(|(key, _)| key).sort().collect();
        keys -[hash]-> running;
        keys -[hash]-> groups;
        keys -[hash]-> joined;
        table -[hash]-> joined;
        keys -> ordered;
    };
    job.map(|outputs| {
        (
            sorted(outputs.groups),
            sorted(outputs.joined),
            outputs.ordered,
        )
    })
}

#[test]
fn every_operator_is_exact_through_failures_rescaling_and_savepoints() {
    const STEP: u64 = 90;
    for seed in 0..2 {
        let (mut random, root) = (fastrand::Rng::with_seed(seed), tempfile::tempdir().unwrap());
        let (feed, vault, fails_at) = (Feed::default(), Vault::default(), AtomicU64::new(0));
        let (mut folder, mut savepoint, mut has_spilled) =
            (root.path().join("0"), None::<PathBuf>, false);
        let options = |folder: &Path, savepoint: Option<PathBuf>, memory| {
            let checkpoints = Checkpoints::new(folder).interval(Duration::from_millis(100));
            let restart = RestartPolicy::fixed_delay(u32::MAX, Duration::ZERO);
            let options = RunOptions::new()
                .checkpoints(checkpoints)
                .restart(restart)
                .memory(memory);
            savepoint.into_iter().fold(options, RunOptions::restore)
        };
        for step in 1..=4 {
            let memory = if step == 2 + seed { 1 << 30 } else { 1 };
            let job = everything(&feed, &vault, &fails_at, random.u32(1..=3));
            let (job, stop) = (
                job.options(options(&folder, savepoint.take(), memory)),
                root.path().join(format!("stop {step}")),
            );
            let (_, report) = drive(job, |job| {
                fails_at.store(random.u64(1..STEP * BURST / 12), SeqCst);
                feed.release(step * STEP);
                until_report(job, |report| report.restarts() == 1);
                next_checkpoint(job);
                job.stop_with_savepoint(&stop, PATIENCE).unwrap();
            })
            .unwrap();
            has_spilled |= spilled(&report, "joined") > 0 && spilled(&report, "ordered") > 0;
            // A savepoint needs nothing from the folder.
            if step % 2 == seed {
                fs::remove_dir_all(&folder).unwrap();
                (folder, savepoint) = (root.path().join(step.to_string()), Some(stop));
            }
        }
        let job = everything(feed.close(), &vault, &fails_at, 2);
        let (groups, joined, ordered) = job.options(options(&folder, savepoint, 1)).run().unwrap();

        let counts = sorted(Vec::from_iter(counts_after(4 * STEP)));
        let sums = counts
            .iter()
            .map(|&(key, count)| (key, count * (2 * key + KEY_COUNT)));
        let running = counts
            .iter()
            .flat_map(|&(key, count)| (0..count).map(move |n| (key, n % 3 + 1)));
        assert!(
            has_spilled && groups == counts && joined.into_iter().eq(sums),
            "seed {seed}"
        );
        assert!(
            ordered == sorted((0..4 * STEP).flat_map(keys_of).collect()),
            "seed {seed}"
        );
        assert!(
            vault.committed() == sorted(running.collect()),
            "seed {seed}"
        );
    }
}

/// Adds 1 to the count of each key, and returns the sum of the new counts.
fn count<K: Key + Clone>(
    keys: impl Iterator<Item = K>,
    parallelism: u32,
    options: RunOptions,
) -> Result<(u64, Report), jobgraph::Error> {
    let (sender, batches) = jobgraph::source::channel(1);
    sender.send(Vec::from_iter(keys)).unwrap();
    drop(sender);
    let sum = AtomicU64::new(0);
    let job = job_graph! {
        vertex keys = batches.flat_map(|keys| keys).map(|key| (key, [1_u64; 24]));
        vertex counts [parallelism = { parallelism }] = keys
            .running_reduce(|total, one| total.map(|count| count + one[0]))
            .for_each(|(_, counts)| _ = sum.fetch_add(counts[0], SeqCst));
        keys -[hash]-> counts;
    };
    let (_, report) = job.options(options).run_with_report()?;
    Ok((sum.into_inner(), report))
}

fn at_the_end(folder: &Path, memory: usize) -> RunOptions {
    let checkpoints = Checkpoints::new(folder).interval(Duration::MAX).retain(2);
    RunOptions::new().checkpoints(checkpoints).memory(memory)
}

#[test]
fn a_checkpoint_writes_what_has_changed_and_the_folder_stays_bounded() {
    for memory in [1, 1 << 30] {
        let folder = tempfile::tempdir().unwrap();
        let size = || -> u64 {
            data_files(folder.path())
                .iter()
                .map(|file| file.metadata().unwrap().len())
                .sum()
        };
        count(0..10_000, 2, at_the_end(folder.path(), memory)).unwrap();
        let whole = size();
        let (sum, report) = count(0..100, 3, at_the_end(folder.path(), memory)).unwrap();
        assert_eq!(sum, 200);
        assert!(
            report.checkpoints().latest.unwrap().bytes < whole / 20,
            "{report}"
        );

        fs::write(
            folder.path().join("data/state0000000000000000"),
            "left by a kill",
        )
        .unwrap();
        for round in 2..10 {
            let (sum, _) = count(0..10_000, 2, at_the_end(folder.path(), memory)).unwrap();
            assert_eq!(sum, round * 10_000 + 100);
        }
        assert!(size() < 7 * whole, "{} of {whole}", size());
        assert!(!folder.path().join("data/state0000000000000000").exists());
    }
}

#[test]
fn a_damaged_data_file_is_passed_over_or_named() {
    let folder = tempfile::tempdir().unwrap();
    let options = || at_the_end(folder.path(), 1 << 30);
    let damage = |file: &Path| {
        let mut bytes = fs::read(file).unwrap();
        bytes[100] ^= 1;
        fs::write(file, bytes).unwrap();
    };
    count(0..10_000, 1, options()).unwrap();
    let first = data_files(folder.path()).remove(0);
    count(0..100, 1, options()).unwrap();
    damage(
        data_files(folder.path())
            .iter()
            .find(|file| **file != first)
            .unwrap(),
    );
    let (sum, report) = count(0..100, 1, options()).unwrap();
    assert_eq!((sum, report.checkpoints().restored), (200, Some(1)));

    damage(&first);
    let error = count(0..100, 1, options()).unwrap_err().to_string();
    assert!(
        error.contains(&format!("{}` is damaged", first.display())),
        "{error}"
    );
    fs::remove_file(&first).unwrap();
    let error = count(0..100, 1, options()).unwrap_err().to_string();
    assert!(error.contains("is missing or cut short"), "{error}");
}

#[test]
fn keys_whose_hash_has_changed_are_routed_anew() {
    static IS_NEW_BUILD: AtomicBool = AtomicBool::new(false);
    #[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
    struct Id(u32);
    impl Hash for Id {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            (self.0, IS_NEW_BUILD.load(SeqCst)).hash(hasher);
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let run = |parallelism| {
        count(
            (0..10_000).map(Id),
            parallelism,
            at_the_end(folder.path(), 1),
        )
        .unwrap()
        .0
    };
    assert_eq!(run(2), 10_000);
    IS_NEW_BUILD.store(true, SeqCst);
    assert_eq!((run(3), run(2)), (20_000, 30_000));
}

#[test]
fn one_key_with_another_hash_among_many_is_noticed() {
    static IS_NEW_BUILD: AtomicBool = AtomicBool::new(false);
    #[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
    struct Id(u32);
    impl Hash for Id {
        fn hash<H: Hasher>(&self, hasher: &mut H) {
            (self.0, self.0 == 5000 && IS_NEW_BUILD.load(SeqCst)).hash(hasher);
        }
    }
    let folder = tempfile::tempdir().unwrap();
    let run = || count((0..10_000).map(Id), 1, at_the_end(folder.path(), 1));
    run().unwrap();
    IS_NEW_BUILD.store(true, SeqCst);
    let error = run().unwrap_err().to_string();
    assert!(error.contains("no longer hash as they did"), "{error}");
}

#[test]
fn restored_state_that_fits_stays_in_memory() {
    let folder = tempfile::tempdir().unwrap();
    let run = |keys| count(0..keys, 1, at_the_end(folder.path(), 24 << 20)).unwrap();
    (0..3).for_each(|round| _ = run(10_000 - 3000 * round));
    let (sum, report) = run(10_000);
    assert_eq!((sum, spilled(&report, "counts")), (31_000, 0));
}

#[test]
fn a_join_key_with_more_rows_than_the_budget_finds_them_all() {
    let folder = tempfile::tempdir().unwrap();
    let job = job_graph! {
        vertex rows = from_iter(0..100_000_u64).map(|n| ((), n));
        vertex probes = from_iter([((), ()); 2]);
        vertex found = probes.join(rows).map(|(_, (_, row))| row).collect();
        rows -[hash]-> found;
        probes -[hash]-> found;
    };
    let (outputs, report) = job
        .options(at_the_end(folder.path(), 1))
        .run_with_report()
        .unwrap();
    assert!(outputs.found.into_iter().eq((0..100_000).chain(0..100_000)));
    assert!(spilled(&report, "found") > 0);
}

#[test]
#[cfg(unix)]
fn a_data_file_that_cannot_be_opened_is_not_taken_for_damage() {
    let folder = tempfile::tempdir().unwrap();
    let run = |keys| count(0..keys, 1, at_the_end(folder.path(), 1 << 30));
    run(10_000).unwrap();
    let first = data_files(folder.path());
    run(100).unwrap();
    let newest = data_files(folder.path())
        .into_iter()
        .find(|file| !first.contains(file))
        .unwrap();
    // Permissions do not stop root, but a link to itself does.
    fs::remove_file(&newest).unwrap();
    std::os::unix::fs::symlink(&newest, &newest).unwrap();
    let error = run(100).unwrap_err().to_string();
    assert!(
        error.contains(&format!("cannot read `{}`", newest.display())),
        "{error}"
    );
}

#[test]
fn running_results_come_out_in_order_while_state_is_on_disk() {
    let (sender, numbers) = jobgraph::source::channel::<u64>(1);
    let (emitted, results) = std::sync::mpsc::channel();
    let job = job_graph! {
        vertex keys = numbers.flat_map(keys_of).map(|key| (key, [1_u64; 8]));
        vertex counts = keys.running_reduce(|total, _| total.map(|count| count + 1)).for_each(|(key, counts)| emitted.send((key, counts[0])).unwrap());
        keys -[hash]-> counts;
    };
    let (_, report) = drive(job.options(RunOptions::new().memory(1)), |_| {
        let mut counts = HashMap::<u64, u64>::new();
        for number in 0..200 {
            sender.send(number).unwrap();
            for key in keys_of(number) {
                *counts.entry(key).or_default() += 1;
                assert_eq!(results.recv_timeout(PATIENCE), Ok((key, counts[&key])));
            }
        }
        drop(sender);
    })
    .unwrap();
    assert!(spilled(&report, "counts") > 0);
}
