//! The jobs that this program has run on Flink.
//!
//! A subtask runs the same program from its start, so it reaches each earlier job's `run` before its
//! own. The manifest gives it their results, so that it takes the client's path without running them.

use std::sync::{Mutex, MutexGuard, PoisonError};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{JobSplits, SentResult, encode, refusal};
use serde::{Deserialize, Serialize};

const MAX_HISTORY_BYTES: usize = 256 << 20;

static HISTORY: Mutex<History> = Mutex::new(History {
    jobs: Vec::new(),
    bytes: 0,
});

struct History {
    jobs: Vec<EarlierJob>,
    bytes: usize,
}

/// All that a subtask is told by the client.
#[derive(Serialize, Deserialize)]
pub(super) struct Manifest {
    pub(super) outline: Vec<String>,
    /// The name of the thread that runs the job.
    pub(super) thread: Option<String>,
    pub(super) earlier: Vec<EarlierJob>,
    /// Each vertex's parallelism, where it is fixed or the client chose it.
    pub(super) parallelisms: Vec<Option<u32>>,
    pub(super) splits: JobSplits,
}

#[derive(Clone, Serialize, Deserialize)]
pub(super) struct EarlierJob {
    pub(super) outline: Vec<String>,
    /// An encoded [`SentResult`], or `None` while another thread runs the job.
    pub(super) result: Option<Vec<u8>>,
}

/// A job's place in the history.
pub(super) struct HistoryIndex(usize);

impl HistoryIndex {
    pub(super) fn open(outline: Vec<String>) -> Result<Self, Error> {
        let mut history = history();
        if history.bytes > MAX_HISTORY_BYTES {
            return Err(refusal(
                "the jobs that this program has run on Flink have collected more than 256 MiB, which \
                 each later subtask would need again; write to files, or use one program for each job",
            ));
        }
        let is_same = |job: &EarlierJob| job.result.is_none() && job.outline == outline;
        if history.jobs.iter().any(is_same) {
            return Err(refusal(
                "another thread is running a job of the same name and graph on Flink, and a subtask \
                 could not tell the two apart; name them differently, or run one after the other",
            ));
        }
        history.jobs.push(EarlierJob {
            outline,
            result: None,
        });
        Ok(HistoryIndex(history.jobs.len() - 1))
    }

    pub(super) fn manifest(&self, parallelisms: Vec<Option<u32>>, splits: JobSplits) -> Vec<u8> {
        let history = history();
        let mut earlier = history.jobs.clone();
        encode(&Manifest {
            outline: earlier.remove(self.0).outline,
            thread: std::thread::current().name().map(str::to_owned),
            earlier,
            parallelisms,
            splits,
        })
    }

    pub(super) fn close(self, result: &SentResult) {
        let (result, mut history) = (encode(result), history());
        history.bytes += result.len();
        let is_of_use = history.bytes <= MAX_HISTORY_BYTES;
        history.jobs[self.0].result = Some(if is_of_use { result } else { Vec::new() });
    }
}

fn history() -> MutexGuard<'static, History> {
    HISTORY.lock().unwrap_or_else(PoisonError::into_inner)
}
