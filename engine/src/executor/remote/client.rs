//! The process that submits a job, and takes it through its lifecycle.

use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};
use std::{fs, io, thread};

use jobgraph_runtime::graph::JobVertexId;
use jobgraph_runtime::plan::ExecutionGraph;
use jobgraph_runtime::scheduler::JobStatus;
use serde::{Deserialize, Serialize};

use super::requests::{Request, Requests, save, unwritable};
use super::{Observation, decode, encode, refusal};
use crate::base::{Error, Run, lock};
use crate::checkpoint::{CheckpointStore, FolderLock, Moment, SharedFolder};
use crate::job::{CheckedJob, Lifecycle, Listing, Monitor, Submission, collected_in};
use crate::report::Report;

/// How long the workers of a job that has ended may take to exit.
const EXIT_TIMEOUT: Duration = Duration::from_secs(60);

/// What every worker is told: the splits of the job, by vertex and then by source, and its run.
#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct JobSplits {
    pub(super) listings: Vec<Vec<Listing>>,
    /// The two ids of the run.
    run: (u64, u64),
    folder: Option<SharedFolder>,
    /// Of each vertex in the checkpoint that the job starts from.
    stored_parallelisms: Vec<usize>,
    pub(super) cache_folder: Option<PathBuf>,
}

impl JobSplits {
    /// How many the sources of a vertex have together. A restored vertex has one for each old subtask.
    pub fn count(&self, vertex: JobVertexId) -> usize {
        let listings = self.listings[vertex.index()].iter();
        let listed: usize = listings.map(|(splits, _)| splits.len()).sum();
        listed.max(self.stored_parallelisms[vertex.index()])
    }

    pub(super) fn run(&self) -> Run {
        let (id, first_id) = self.run;
        Run { id, first_id }
    }

    pub(super) fn folder(&self, job: &CheckedJob<'_>) -> Option<SharedFolder> {
        let mut folder = self.folder.clone()?;
        folder.path = job.options.state.checkpoints.as_ref()?.folder.clone();
        Some(folder)
    }
}

/// An executor's live view of its job.
pub trait Watch: Send + Sync {
    /// Where the job stands.
    fn status(&self) -> JobStatus;
    /// What it has done so far.
    fn observe(&self) -> Observation;
}

struct Watched {
    watch: Arc<dyn Watch>,
    /// As it was written.
    plan: ExecutionGraph,
    notes: Vec<String>,
    folder: Option<SharedFolder>,
    restored: Option<u64>,
}

impl Monitor for Watched {
    fn status(&self) -> JobStatus {
        self.watch.status()
    }

    fn report(&self) -> Report {
        let mut observation = self.watch.observe();
        observation.add_stored(self.folder.as_ref(), self.restored);
        let mut report = observation.report(&self.plan, self.watch.status());
        report.notes.extend_from_slice(&self.notes);
        report
    }
}

/// What the checkpoint folder keeps for a client that comes back.
#[derive(Serialize, Deserialize)]
struct RunRecord {
    outline: Vec<String>,
    folder: SharedFolder,
    executor: Vec<u8>,
}

/// Dropping it discards what was not committed, and ends the sinks.
pub struct Client<'p> {
    job: &'p Submission<'p>,
    lifecycle: Lifecycle<'p>,
    /// Holds the folder's lock for a client that submits, as `lock` does for one that comes back.
    store: Option<CheckpointStore>,
    lock: Option<FolderLock>,
    folder: Option<SharedFolder>,
    requests: Requests,
}

/// Starting a job.
impl<'p> Client<'p> {
    /// Call [`begin`](Self::begin) or [`attach`](Self::attach) next.
    pub fn new(job: &'p Submission<'p>) -> Self {
        Client {
            job,
            lifecycle: Lifecycle::new(&job.job, true),
            store: None,
            lock: None,
            folder: None,
            requests: Requests::default(),
        }
    }

    /// Takes the job's checkpoint folder, if it has one, and finds the state to start from. Without this
    /// call, the job starts afresh, and workers send their state whole.
    pub fn open_folder(&mut self) -> Result<(), Error> {
        let job = &self.job.job;
        let Some(path) = self.folder_path() else {
            return Ok(());
        };
        if !path.exists() {
            create_shared(path).map_err(unwritable(path))?;
        }
        let (layouts, notes) = (job.layouts()?, &mut lock(&job.notes));
        let store = CheckpointStore::open(&job.graph, layouts, &job.options.state, notes)?;
        notes.iter().for_each(|note| tracing::warn!("{note}"));
        self.store = Some(store);
        Ok(())
    }

    /// Runs the `before` hooks, lists the splits for a cluster of `slots`, and begins the sinks.
    pub fn begin(&mut self, slots: u32) -> Result<JobSplits, Error> {
        let (graph, store) = (self.job.graph(), self.store.as_ref());
        let mut listings = vec![Vec::new(); graph.vertices().len()];
        for vertex in graph.topological_order().map(|vertex| vertex.id()) {
            listings[vertex.index()] = self.lifecycle.initialize(vertex, slots as usize, store)?;
        }
        let stored = |vertex| store.map_or(0, |store| store.snapshots_of(vertex).len());
        Ok(JobSplits {
            listings,
            run: (self.lifecycle.run.id, self.lifecycle.run.first_id),
            folder: None,
            cache_folder: None,
            stored_parallelisms: graph.vertices().map(|each| stored(each.id())).collect(),
        })
    }

    /// Makes the folder ready for the workers, if it is open, and adds that to `splits`.
    pub fn share_folder(
        &mut self,
        parallelisms: Vec<u32>,
        splits: &mut JobSplits,
    ) -> Result<(), Error> {
        if let Some(store) = &mut self.store {
            self.folder = store.share(parallelisms, create_shared)?;
            splits.folder = self.folder.clone();
        }
        Ok(())
    }

    /// Keeps what the executor needs to find its job again, for [`recorded`](Self::recorded).
    pub fn record(&self, executor: Vec<u8>) -> Result<(), Error> {
        let Some(folder) = self.folder.clone() else {
            return Ok(());
        };
        let (path, outline) = (SharedFolder::record_in(&folder.path), self.outline()?);
        let record = encode(&RunRecord {
            outline,
            folder,
            executor,
        });
        let unfinished = path.with_extension("unfinished");
        let written = fs::write(&unfinished, record).and_then(|()| fs::rename(&unfinished, &path));
        written.map_err(unwritable(&path))
    }

    /// What the last run on the job's folder has [recorded](Self::record), unless its client saw it end.
    pub fn recorded(&self) -> Option<Vec<u8>> {
        self.read_record().map(|record| record.executor)
    }

    /// Becomes the client of the recorded job, which is still running as `name`.
    pub fn attach(&mut self, name: &str) -> Result<(), Error> {
        let (Some(path), Some(mut record)) = (self.folder_path(), self.read_record()) else {
            return Err(refusal(format!("{name} has just ended; try again")));
        };
        if record.outline != self.outline()? {
            return Err(refusal(format!(
                "{name} is running on the checkpoint folder `{}`, with another graph or other \
                 state; stop or cancel it, and this job will resume from its last checkpoint",
                path.display()
            )));
        }
        self.lock = Some(FolderLock::take(path)?);
        let (id, first_id) = record.folder.run;
        (self.lifecycle.run, record.folder.path) = (Run { id, first_id }, path.to_owned());
        self.folder = Some(record.folder);
        self.job.job.warn(format!(
            "attached to {name}, which goes on with the program that it was submitted with"
        ));
        Ok(())
    }

    /// With the types and identities of its state, since a client commits the job's output when it stops it.
    fn outline(&self) -> Result<Vec<String>, Error> {
        let layouts = self.job.job.layouts()?.into_iter();
        let kinds = layouts.flat_map(|layout| layout.sections.into_iter().chain(layout.pending));
        let kinds = kinds.map(|kind| format!("{} {} {:?}", kind.role, kind.schema, kind.identity));
        Ok(self.job.outline().into_iter().chain(kinds).collect())
    }

    fn read_record(&self) -> Option<RunRecord> {
        decode(&fs::read(SharedFolder::record_in(self.folder_path()?)).ok()?)
    }

    fn folder_path(&self) -> Option<&'p Path> {
        Some(&self.job.job.options.state.checkpoints.as_ref()?.folder)
    }
}

/// Following a job to its end.
impl Client<'_> {
    /// Lets the job's handles see it.
    pub fn watch(&self, watch: Arc<dyn Watch>) {
        self.job.handle.watch(Arc::new(Watched {
            watch,
            plan: self.job.job.plan.clone(),
            notes: lock(&self.job.job.notes).clone(),
            folder: self.folder.clone(),
            restored: self.restored_id(),
        }));
    }

    /// Waits up to `limit` for a call on a handle. A request stands until it has been served.
    pub fn request_within(&mut self, limit: Duration) -> Option<Request> {
        self.requests.next(self.job, self.folder.is_some(), limit)
    }

    /// Writes the savepoints that were asked for before this checkpoint was `triggered`.
    pub fn checkpoint_completed(&mut self, checkpoint: u64, triggered: Instant) {
        if let Some(folder) = &self.folder {
            (self.requests).serve(folder, folder.last_id_before + checkpoint, triggered);
        }
    }

    /// Leaves the job and its sinks as they are. Returns what `run` is to return.
    pub fn detach(&mut self) -> Error {
        self.lifecycle.detach();
        Error::Detached
    }

    /// Takes over the pending output of a job that has ended, however it did.
    pub fn receive(&mut self, ended: &Observation) {
        for (subtask, result) in ended.results() {
            if let Some(output) = self.lifecycle.output(subtask) {
                output.add(0, result.pending.clone());
            }
        }
    }

    /// Commits the output of a job that has succeeded, and runs the `after` hooks.
    pub fn commit(&mut self, finished: &Observation) -> Result<(), Error> {
        let last = finished.results().map(|(_, result)| result.last_checkpoint);
        let last = last.max().unwrap_or(0);
        match &self.folder {
            Some(folder) => {
                let id = folder.last_id_before + last + 1;
                folder.complete(Moment::End, id)?;
                self.lifecycle
                    .commit_checkpoint(&folder.stored(id)?, drop)?;
                _ = folder.prune(id);
            }
            None => self.lifecycle.commit_rest(last)?,
        }
        let mut vertices = self.job.graph().topological_order();
        vertices.try_for_each(|vertex| self.lifecycle.finalize(vertex.id()))
    }

    /// Concludes a job that has ended with `outcome`. One that was cancelled to stop it has succeeded.
    pub fn end(
        mut self,
        mut ended: Observation,
        outcome: Result<(), Error>,
    ) -> Result<Observation, Error> {
        let deadline = Instant::now() + EXIT_TIMEOUT;
        let has_workers = || self.folder.as_ref().is_some_and(SharedFolder::has_workers);
        while has_workers() && Instant::now() < deadline {
            thread::sleep(Duration::from_millis(20));
        }
        ended.add_stored(self.folder.as_ref(), self.restored_id());
        // With a folder, only checkpoints hold output, and workers leave none.
        self.receive(&ended);
        let (stop, mut answer) = (self.requests.stop.take(), None);
        let outcome = match (outcome, stop, &self.folder) {
            (Err(Error::Cancelled), Some((asked, request)), Some(folder)) => {
                // Workers may have committed later checkpoints than the one that was asked for.
                let last = folder.newest()?;
                self.lifecycle.commit_checkpoint(&last, drop)?;
                let snapshots_of = |id: JobVertexId| &*last.vertices[id.index()].snapshots;
                ended.set_stopped(collected_in(&self.job.job, snapshots_of)?)?;
                answer = Some((save(folder, &last, request.path.as_deref(), asked), request));
                Ok(())
            }
            (outcome, ..) => outcome.and_then(|()| self.commit(&ended)),
        };
        self.folder.iter().for_each(SharedFolder::end);
        // The caller of `stop` may start the next job at once, which needs the locks.
        drop(self);
        if let Some((answer, request)) = answer {
            request.answer(answer);
        }
        outcome.map(|()| ended)
    }

    fn restored_id(&self) -> Option<u64> {
        self.store.as_ref()?.restored_id()
    }
}

/// Creates a folder in which those may write who may in the one around it, as the workers' user may.
pub(super) fn create_shared(folder: &Path) -> io::Result<()> {
    fs::create_dir_all(folder)?;
    #[cfg(unix)]
    drop(crate::connector::files::admit_writers(folder));
    Ok(())
}
