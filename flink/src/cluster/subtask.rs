//! The worker side of `run`, in a program that a TaskManager started.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, process, thread};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Assignment, Limits, Outcome, SentResult, Submission, decode, work};
use jobgraph_runtime::graph::JobVertexId;

use super::history::Manifest;
use super::protocol::{FrameReader, FrameWriter, Start};

const SOCKET: &str = "JOBGRAPH_FLINK_SOCKET";
const MANIFEST: &str = "JOBGRAPH_FLINK_MANIFEST";

/// States and results go to the JobManager in one message each, which by default holds 10 MiB.
const MAX_MESSAGE_BYTES: usize = 8 << 20;
/// The JobManager holds all results, several times over.
const MAX_VERTEX_RESULT_BYTES: usize = 32 << 20;
const READ_BUFFER_BYTES: usize = 256 << 10;

/// Whether a TaskManager started this process, to run one subtask.
///
/// Such a process goes through the program from its start to the job's `run`. Use this to skip what
/// must happen only once, and has no part in building the job.
///
/// ```
/// if !jobgraph::flink::is_subtask() {
///     println!("Counting words on the cluster");
/// }
/// ```
pub fn is_subtask() -> bool {
    env::var_os(SOCKET).is_some()
}

/// Runs this process's subtask and exits or, for an earlier job of the program, returns its result.
pub(super) fn run(job: &Submission<'_>) -> Result<Outcome, Error> {
    static UNUSED: Mutex<Option<Option<Manifest>>> = Mutex::new(None);
    let mut guard = UNUSED.lock().unwrap_or_else(PoisonError::into_inner);
    let unused = guard
        .get_or_insert_with(|| Some(read_manifest().unwrap_or_else(|error| exit_with(&error))));
    let outline = job.outline();
    if let Some(manifest) = unused {
        if let Some(position) = manifest
            .earlier
            .iter()
            .position(|earlier| earlier.outline == outline)
        {
            let result = manifest.earlier.remove(position).result;
            if let Some(result) = result.and_then(|result| decode::<SentResult>(&result)) {
                return result.replay(job);
            }
        } else if let Some(manifest) = unused.take_if(|manifest| is_own_job(manifest, &outline)) {
            drop(guard);
            serve(job, &manifest, &outline).unwrap_or_else(|error| exit_with(&error));
            process::exit(0);
        }
    }
    // The job is another thread's, and had not ended when the client submitted ours.
    drop(guard);
    loop {
        thread::park();
    }
}

/// On the thread that the client used, any job that is not an earlier one has to be ours.
fn is_own_job(manifest: &Manifest, outline: &[String]) -> bool {
    let name = manifest.thread.as_deref();
    manifest.outline == outline || (name.is_some() && thread::current().name() == name)
}

fn read_manifest() -> io::Result<Manifest> {
    let bytes = fs::read(env::var_os(MANIFEST).unwrap_or_default())?;
    decode(&bytes).ok_or_else(|| io::Error::other("the manifest is of another program"))
}

fn serve(job: &Submission<'_>, manifest: &Manifest, outline: &[String]) -> io::Result<()> {
    let socket = UnixStream::connect(env::var_os(SOCKET).unwrap_or_default())?;
    let mut frames = FrameReader::new(BufReader::with_capacity(
        READ_BUFFER_BYTES,
        socket.try_clone()?,
    ));
    let link = Arc::new(FrameWriter::new(socket));
    let start = frames.start()?;
    let mismatch = difference(&manifest.outline, outline).or_else(|| rescaling(manifest, &start));
    if let Some(message) = mismatch {
        return link.fail(&message, false);
    }
    let result_bytes = MAX_VERTEX_RESULT_BYTES / start.parallelism as usize;
    let assignment = Assignment {
        vertex: JobVertexId::from_index(start.vertex),
        index: start.index,
        parallelism: start.parallelism,
        attempt: start.attempt,
        subpartitions: start.subpartitions,
        restored: start.restored,
        limits: Limits {
            state_bytes: MAX_MESSAGE_BYTES,
            result_bytes: result_bytes.min(MAX_MESSAGE_BYTES),
        },
    };
    work(job, &assignment, &manifest.splits, link, frames);
    Ok(())
}

fn difference(submitted: &[String], rebuilt: &[String]) -> Option<String> {
    let lines = 0..submitted.len().max(rebuilt.len());
    let mut pairs = lines.map(|line| {
        [submitted, rebuilt].map(|outline| outline.get(line).map_or("nothing", String::as_str))
    });
    let [submitted, rebuilt] = pairs.find(|[submitted, rebuilt]| submitted != rebuilt)?;
    Some(format!(
        "on a TaskManager the program built another job: it has `{rebuilt}` for `{submitted}`; \
         build the job from the arguments, shared files and `Flink::env` alone"
    ))
}

fn rescaling(manifest: &Manifest, start: &Start) -> Option<String> {
    let stated =
        manifest.parallelisms[start.vertex].filter(|&stated| stated != start.parallelism)?;
    Some(format!(
        "Flink changed a parallelism from {stated} to {}; use a cluster whose `jobmanager.scheduler` is not `adaptive`",
        start.parallelism
    ))
}

/// The Flink task reports the standard error of a program that exits unexpectedly.
fn exit_with(error: &io::Error) -> ! {
    eprintln!("jobgraph: `{SOCKET}` is set, but this process cannot talk to a Flink task: {error}");
    process::exit(1)
}
