//! A run, as a program that a TaskManager started sees it.

use std::io::{self, BufReader};
use std::os::unix::net::UnixStream;
use std::sync::{Arc, Mutex, PoisonError};
use std::{env, fs, process, thread};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Assignment, Ending, Limits, Outcome, Submission, decode, work};
use jobgraph_runtime::graph::JobVertexId;

use super::history::Briefing;
use super::protocol::{FrameReader, FrameWriter, Start};

const SOCKET: &str = "JOBGRAPH_FLINK_SOCKET";
const BRIEFING: &str = "JOBGRAPH_FLINK_BRIEFING";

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

/// Returns only from a job that came before this process's own.
pub(super) fn arrive(job: &Submission<'_>) -> Result<Outcome, Error> {
    static UNUSED: Mutex<Option<Option<Briefing>>> = Mutex::new(None);
    let mut guard = UNUSED.lock().unwrap_or_else(PoisonError::into_inner);
    let unused =
        guard.get_or_insert_with(|| Some(read_briefing().unwrap_or_else(|error| give_up(&error))));
    let outline = job.outline();
    if let Some(briefing) = unused {
        if let Some(position) = briefing
            .earlier
            .iter()
            .position(|earlier| earlier.outline == outline)
        {
            let ending = briefing.earlier.remove(position).ending;
            if let Some(ending) = ending.and_then(|ending| decode::<Ending>(&ending)) {
                return ending.replay(job);
            }
        } else if let Some(briefing) = unused.take_if(|briefing| is_its_turn(briefing, &outline)) {
            drop(guard);
            serve(job, &briefing, &outline).unwrap_or_else(|error| give_up(&error));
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
fn is_its_turn(briefing: &Briefing, outline: &[String]) -> bool {
    let name = briefing.thread.as_deref();
    briefing.outline == outline || (name.is_some() && thread::current().name() == name)
}

fn read_briefing() -> io::Result<Briefing> {
    let bytes = fs::read(env::var_os(BRIEFING).unwrap_or_default())?;
    decode(&bytes).ok_or_else(|| io::Error::other("the briefing is of another program"))
}

fn serve(job: &Submission<'_>, briefing: &Briefing, outline: &[String]) -> io::Result<()> {
    let socket = UnixStream::connect(env::var_os(SOCKET).unwrap_or_default())?;
    let mut frames = FrameReader::new(BufReader::with_capacity(
        READ_BUFFER_BYTES,
        socket.try_clone()?,
    ));
    let link = Arc::new(FrameWriter::new(socket));
    let start = frames.start()?;
    let mismatch = difference(&briefing.outline, outline).or_else(|| rescaling(briefing, &start));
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
    work(job, &assignment, &briefing.splits, link, frames);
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

fn rescaling(briefing: &Briefing, start: &Start) -> Option<String> {
    let stated =
        briefing.parallelisms[start.vertex].filter(|&stated| stated != start.parallelism)?;
    Some(format!(
        "Flink changed a parallelism from {stated} to {}; use a cluster whose `jobmanager.scheduler` is not `adaptive`",
        start.parallelism
    ))
}

/// The task shows the last words of a program that ends unasked.
fn give_up(error: &io::Error) -> ! {
    eprintln!("jobgraph: `{SOCKET}` is set, but this process cannot talk to a Flink task: {error}");
    process::exit(1)
}
