//! Kills a job's process again and again, and expects the output of an undisturbed run.
//!
//! The victim is this test, started again. It says when it has reached the chosen point, and is then
//! killed, with SIGKILL on Unix.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::{self, File};
use std::io::{BufRead, BufReader, Write};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU32, Ordering::SeqCst};
use std::sync::{LazyLock, mpsc};
use std::time::{Duration, Instant};

use jobgraph::prelude::*;
use jobgraph::sink::{Begin, Commit, FileSink, Sink, SinkWriter};

use jobgraph::{BoxError, Subtask};
use serde::{Deserialize, Serialize, Serializer};

const KILLS: usize = 20;
const PATIENCE: Duration = Duration::from_secs(120);
const FOLDER: &str = "JOBGRAPH_RECOVERY_FOLDER";
const POINT: &str = "JOBGRAPH_RECOVERY_POINT";
const PARALLELISM: &str = "JOBGRAPH_RECOVERY_PARALLELISM";
const REACHED: &str = "reached the point";
const LAST_LINE: &str = "end";

/// A name, and the most visits that may pass before the fatal one.
type Point = (&'static str, u32);

const POINTS: [Point; 8] = [
    ("record", 2000),
    ("snapshot", 300),
    ("prepared", 8),
    ("storing", 4),
    ("before commit", 4),
    ("half committed", 4),
    ("after commit", 4),
    ("restored", 1),
];

#[derive(Clone, Copy)]
struct Size {
    keys: u32,
    lines_at_once: usize,
    memory: usize,
}

#[test]
fn output_is_exactly_once_over_twenty_kills() {
    let size = Size {
        keys: 50,
        lines_at_once: 20,
        memory: 1 << 30,
    };
    survives_kills(size, &POINTS);
}

/// Only Linux shows the names of another process's threads.
#[test]
#[cfg(target_os = "linux")]
fn state_on_disk_survives_twenty_kills_and_kills_during_merges() {
    let size = Size {
        keys: 20_000,
        lines_at_once: 60,
        memory: 1,
    };
    survives_kills(size, &[&[("merging", 3); 4], &POINTS[..]].concat());
}

fn survives_kills(size: Size, points: &[Point]) {
    if let Some(folder) = std::env::var_os(FOLDER) {
        return run(
            size,
            Path::new(&folder),
            std::env::var(PARALLELISM).unwrap().parse().unwrap(),
        );
    }
    let (killed, undisturbed) = (tempfile::tempdir().unwrap(), tempfile::tempdir().unwrap());
    let (folder, mut random) = (killed.path(), fastrand::Rng::with_seed(6));
    let mut input = Input {
        file: File::create(folder.join("input")).unwrap(),
        random: random.fork(),
        size,
    };
    let mut points: Vec<_> = points.iter().cycle().take(KILLS).collect();
    random.shuffle(&mut points);

    let mut visible = BTreeMap::new();
    for (point, visits) in points {
        kill_at(
            point,
            random.u32(1..=*visits),
            random.u32(2..=4),
            folder,
            &mut input,
        );
        let now = parts(folder);
        let is_kept = |(name, text)| now.get(name) == Some(text);
        assert!(
            visible.iter().all(is_kept),
            "committed output changed, with a kill at `{point}`"
        );
        visible = now;
    }
    assert!(
        visible.len() >= KILLS / 2,
        "the victims committed only {} parts",
        visible.len()
    );

    writeln!(input.file, "{LAST_LINE}").unwrap();
    run(size, folder, 2);
    fs::copy(folder.join("input"), undisturbed.path().join("input")).unwrap();
    run(size, undisturbed.path(), 2);
    let (lines, expected) = (totals_by_key(folder), totals_by_key(undisturbed.path()));
    let sales = fs::read_to_string(folder.join("input"))
        .unwrap()
        .lines()
        .count()
        - 1;
    assert_eq!((lines.len(), expected.len()), (sales, sales));
    assert!(
        lines == expected,
        "the output differs from an undisturbed run's"
    );
}

struct Input {
    file: File,
    random: fastrand::Rng,
    size: Size,
}

impl Input {
    fn grow(&mut self) {
        let line = |_| {
            format!(
                "{} {}\n",
                self.random.u32(..self.size.keys),
                self.random.u8(1..)
            )
        };
        let lines: String = (0..self.size.lines_at_once).map(line).collect();
        self.file.write_all(lines.as_bytes()).unwrap();
    }
}

/// Dies with the test, too.
struct Victim(Child);

impl Drop for Victim {
    fn drop(&mut self) {
        self.0.kill().and_then(|()| self.0.wait()).unwrap();
    }
}

fn kill_at(point: &str, visit: u32, parallelism: u32, folder: &Path, input: &mut Input) {
    let mut torn: BTreeSet<_> = torn_files(folder).collect();
    let fatal_torn = torn.len() + visit as usize;
    let mut command = Command::new(std::env::current_exe().unwrap());
    let test = std::thread::current();
    command
        .args(["--nocapture", "--exact", test.name().unwrap()])
        .stdout(Stdio::piped());
    command
        .env(FOLDER, folder)
        .env(POINT, format!("{point}:{visit}"));
    command.env(PARALLELISM, parallelism.to_string());
    let mut victim = Victim(command.spawn().unwrap());
    let output = BufReader::new(victim.0.stdout.take().unwrap());
    let listener = std::thread::spawn(|| {
        output
            .lines()
            .map_while(Result::ok)
            .any(|line| line.ends_with(REACHED))
    });

    // No user code runs while a checkpoint is stored or state is merged, so those points are watched
    // for from outside.
    let mut merges = BTreeSet::new();
    let (start, mut grown) = (Instant::now(), 0);
    while !listener.is_finished() {
        assert!(
            start.elapsed() < PATIENCE,
            "the job never reached `{point}`"
        );
        if start.elapsed().as_millis() / 2 >= grown {
            input.grow();
            grown = start.elapsed().as_millis() / 2 + 1;
        }
        if point == "storing" {
            torn.extend(torn_files(folder));
            if torn.len() >= fatal_torn {
                return;
            }
        } else if point == "merging" {
            merges.extend(merging_threads(&victim.0));
            if merges.len() >= visit as usize {
                return;
            }
        } else {
            std::thread::sleep(Duration::from_millis(1));
        }
    }
    assert!(listener.join().unwrap(), "the job ended before `{point}`");
}

fn files(folder: &Path) -> impl Iterator<Item = PathBuf> + use<> {
    let entries = fs::read_dir(folder).into_iter().flatten();
    entries.map(|entry| entry.unwrap().path())
}

fn torn_files(folder: &Path) -> impl Iterator<Item = PathBuf> {
    let is_torn = |path: &PathBuf| path.extension().is_some_and(|end| end == "unfinished");
    files(&folder.join("checkpoints")).filter(is_torn)
}

fn merging_threads(process: &Child) -> impl Iterator<Item = PathBuf> {
    let name = |thread: &PathBuf| fs::read_to_string(thread.join("comm")).unwrap_or_default();
    let threads = fs::read_dir(format!("/proc/{}/task", process.id()));
    let threads = threads
        .into_iter()
        .flatten()
        .flatten()
        .map(|thread| thread.path());
    threads.filter(move |thread| name(thread).trim() == "state merge")
}

fn parts(folder: &Path) -> BTreeMap<PathBuf, String> {
    let visible = files(&folder.join("output")).filter(|path| path.is_file());
    visible
        .map(|path| (path.clone(), fs::read_to_string(path).unwrap()))
        .collect()
}

/// The sort is stable, so each key's totals must have been committed in order too.
fn totals_by_key(folder: &Path) -> Vec<String> {
    let text: String = parts(folder).into_values().collect();
    let mut lines: Vec<_> = text.lines().map(str::to_owned).collect();
    lines.sort_by(|a, b| a.split(' ').next().cmp(&b.split(' ').next()));
    lines
}

/// Runs until the last line has been read, or until it is killed.
fn run(size: Size, folder: &Path, parallelism: u32) {
    let (ended, end) = mpsc::channel();
    let job = job_graph! {
        vertex sales = tail_lines(folder.join("input")).filter_map(|line| {
            if line == LAST_LINE {
                ended.send(()).unwrap();
            }
            let (key, amount) = line.split_once(' ')?;
            Some((key.to_owned(), amount.parse::<u64>().unwrap()))
        });
        vertex totals [parallelism = { parallelism }] = sales
            .running_fold(Total(0), |total, amount| Total(total.0 + amount))
            .inspect(|_| visit("record"))
            .map(|(key, total)| format!("{key} {}", total.0))
            .write(Watched(FileSink::lines(folder.join("output"))));
        sales -[hash]-> totals;
    };
    let (handle, savepoint) = (job.handle(), folder.join("savepoint"));
    std::thread::spawn(move || {
        let stop = |()| handle.stop_with_savepoint(savepoint, PATIENCE).ok();
        if end.recv_timeout(PATIENCE).ok().and_then(stop).is_none() {
            handle.cancel();
        }
    });
    let checkpoints =
        Checkpoints::new(folder.join("checkpoints")).interval(Duration::from_millis(10));
    job.options(
        RunOptions::new()
            .checkpoints(checkpoints)
            .memory(size.memory),
    )
    .run()
    .unwrap();
}

/// Stops the thread for good if this is the victim's point, and the chosen visit to it.
fn visit(point: &str) {
    static FATAL: LazyLock<Option<(String, AtomicU32)>> = LazyLock::new(|| {
        let chosen = std::env::var(POINT).ok()?;
        let (point, visit) = chosen.split_once(':')?;
        Some((point.to_owned(), AtomicU32::new(visit.parse().ok()?)))
    });
    if let Some((fatal, visits)) = &*FATAL
        && fatal == point
        && visits.fetch_sub(1, SeqCst) == 1
    {
        println!("{REACHED}");
        std::thread::sleep(PATIENCE);
    }
}

#[derive(Clone, Deserialize)]
struct Total(u64);

impl Serialize for Total {
    fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
        visit("snapshot");
        serializer.serialize_newtype_struct("Total", &self.0)
    }
}

/// A sink or its writer, with points to be killed at.
struct Watched<S>(S);

impl<S: Sink<String>> Sink<String> for Watched<S> {
    type Pending = S::Pending;

    fn begin(&self, begin: &Begin) -> Result<(), BoxError> {
        visit("restored");
        self.0.begin(begin)
    }

    fn open(
        &self,
        subtask: &Subtask,
    ) -> Result<impl SinkWriter<String, Pending = S::Pending>, BoxError> {
        self.0.open(subtask).map(Watched)
    }

    fn commit(&self, mut pending: Vec<S::Pending>, commit: &Commit) -> Result<(), BoxError> {
        if pending.is_empty() {
            return self.0.commit(pending, commit);
        }
        let second_half = pending.split_off(pending.len() / 2);
        visit("before commit");
        self.0.commit(pending, commit)?;
        visit("half committed");
        self.0.commit(second_half, commit)?;
        visit("after commit");
        Ok(())
    }

    fn discard(&self, pending: Vec<S::Pending>) {
        self.0.discard(pending);
    }

    fn end(&self) {
        self.0.end();
    }
}

impl<W: SinkWriter<String>> SinkWriter<String> for Watched<W> {
    type Pending = W::Pending;

    fn write(&mut self, line: String) -> Result<(), BoxError> {
        self.0.write(line)
    }

    fn prepare(&mut self) -> Result<Option<W::Pending>, BoxError> {
        self.0.prepare().inspect(|_| visit("prepared"))
    }
}
