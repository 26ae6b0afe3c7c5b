//! The cluster, as the tests see it.

use std::collections::BTreeSet;
use std::os::unix::fs::{MetadataExt, chown};
use std::path::Path;
use std::process::{self, Command};
use std::time::Duration;
use std::{env, fs, thread};

use jobgraph::flink::{Flink, is_subtask};
use serde_json::Value;

const TIME_LIMIT: Duration = Duration::from_secs(300);

/// Also makes a hang fail the test.
pub fn flink() -> Flink {
    thread::spawn(|| {
        thread::sleep(TIME_LIMIT);
        eprintln!("the test has not ended after {TIME_LIMIT:?}");
        process::exit(1);
    });
    Flink::at(address())
}

fn address() -> String {
    env::var("FLINK_ADDRESS").unwrap_or_default()
}

fn cluster_folder() -> String {
    env::var("FLINK_CLUSTER_FOLDER").expect("`test-on-cluster` sets it")
}

pub fn rest_text(path: &str) -> String {
    let agent: ureq::Agent = ureq::Agent::config_builder().proxy(None).build().into();
    let mut response = agent.get(format!("{}{path}", address())).call().unwrap();
    response.body_mut().read_to_string().unwrap()
}

pub fn rest(path: &str) -> Value {
    serde_json::from_str(&rest_text(path)).unwrap()
}

/// The REST path of the job that started last.
pub fn last_job() -> String {
    let overview = rest("/jobs/overview");
    let jobs = overview["jobs"].as_array().unwrap().iter();
    let last = jobs.max_by_key(|job| job["start-time"].as_i64()).unwrap();
    format!("/jobs/{}", last["jid"].as_str().unwrap())
}

pub fn assert_ran_on_both_task_managers() {
    let (job, mut task_managers) = (last_job(), BTreeSet::new());
    for vertex in rest(&job)["vertices"].as_array().unwrap() {
        let details = rest(&format!(
            "{job}/vertices/{}",
            vertex["id"].as_str().unwrap()
        ));
        let subtasks = details["subtasks"].as_array().unwrap().iter();
        task_managers.extend(subtasks.map(|subtask| subtask["taskmanager-id"].to_string()));
    }
    assert_eq!(task_managers.len(), 2, "{task_managers:?}");
}

pub fn kill_a_task_manager() {
    let pid = fs::read_to_string(format!("{}/taskmanager-2.pid", cluster_folder())).unwrap();
    let kill = Command::new("sh")
        .args(["-c", r#"kill -KILL "$0""#, pid.trim()])
        .status();
    assert!(kill.unwrap().success());
}

/// Starts those that were killed.
pub fn replace_task_managers() {
    let script = concat!(env!("CARGO_MANIFEST_DIR"), "/cluster");
    assert!(
        Command::new(script)
            .arg("start")
            .status()
            .unwrap()
            .success()
    );
}

/// Makes a folder that the TaskManagers can write to, as they can to the test's own.
pub fn create_shared_folder(name: &str) {
    let own = fs::metadata(".").unwrap();
    fs::create_dir(name).unwrap();
    chown(name, None, Some(own.gid())).unwrap();
    fs::set_permissions(name, own.permissions()).unwrap();
}

/// Subtasks and their launchers run from the blobs in the cluster's folder.
pub fn subtask_processes() -> usize {
    let listing = Command::new("ps")
        .args(["-Aww", "-o", "args="])
        .output()
        .unwrap();
    let (listing, folder) = (String::from_utf8_lossy(&listing.stdout), cluster_folder());
    listing
        .lines()
        .filter(|line| line.contains(&folder) && line.contains("/blob_"))
        .count()
}

pub fn wait_until(is_so: impl Fn() -> bool) {
    while !is_so() {
        thread::sleep(Duration::from_millis(50));
    }
}

/// Processes signal to each other with files.
pub fn signal(name: &str) {
    fs::write(name, "").unwrap();
}

pub fn is_signalled(name: &str) -> bool {
    Path::new(name).exists()
}

/// Runs `work` beside the job, in the client only.
pub fn meanwhile<T: Send + 'static>(
    work: impl FnOnce() -> T + Send + 'static,
) -> Option<thread::JoinHandle<T>> {
    (!is_subtask()).then(|| thread::spawn(work))
}

/// Fills the folder `text` with 4 files of 60,000 words each, 40,009 of them different.
pub fn write_text() {
    if is_subtask() {
        return;
    }
    fs::create_dir("text").unwrap();
    for file in 0..4 {
        let word = |n: u64| {
            format!(
                "word{}{}",
                (n + file * 60_000) % 40_009,
                [' ', ' ', '\n'][n as usize % 3]
            )
        };
        fs::write(
            format!("text/{file}.txt"),
            (0..60_000).map(word).collect::<String>(),
        )
        .unwrap();
    }
}

/// The lines of the visible files in a folder.
pub fn committed_lines(folder: &str) -> Vec<String> {
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let visible =
        entries.filter(|entry| !entry.file_name().to_string_lossy().starts_with(['.', '_']));
    sorted(visible.flat_map(|entry| lines(entry.path())).collect())
}

/// The lines of a file, sorted.
pub fn lines(file: impl AsRef<Path>) -> Vec<String> {
    sorted(
        fs::read_to_string(file)
            .unwrap()
            .lines()
            .map(str::to_owned)
            .collect(),
    )
}

pub fn sorted<T: Ord>(mut records: Vec<T>) -> Vec<T> {
    records.sort();
    records
}
