//! The client side of `run`, in the program that the user started.

use std::path::Path;
use std::time::Duration;
use std::{env, fs};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{
    CacheFolder, Client, Observation, Outcome, Request, SentResult, Submission, decode, encode,
    refusal,
};

use super::blueprint::blueprint;
use super::fit::{AdaptedGraph, fit};
use super::follow::follow;
use super::history::HistoryIndex;
use super::launcher::launcher;
use super::rest::Rest;
use super::scheduler::Scheduler;
use super::toolchain::Toolchain;
use super::upload::upload;
use super::watch::{FlinkJob, Submitted};
use super::{Flink, FlinkError, replies};

pub(super) fn run(flink: &Flink, job: &Submission<'_>) -> Result<Outcome, Error> {
    let entry = HistoryIndex::open(job.outline())?;
    let caches = CacheFolder::new(job, flink.shared_folder.as_deref(), "Flink::shared_folder");
    let result = caches.and_then(|caches| {
        let observation = submit_and_wait(flink, job, &entry, &caches)?;
        Ok((observation, caches))
    });
    let observed = result.as_ref().map(|(observation, _)| observation);
    entry.close(&SentResult::new(observed));
    let (observation, caches) = result?;
    caches.hand_over(job, observation.into_outcome(job))
}

/// Whatever can be refused is refused before any hook or sink has run.
fn submit_and_wait(
    flink: &Flink,
    job: &Submission<'_>,
    entry: &HistoryIndex,
    caches: &CacheFolder,
) -> Result<Observation, Error> {
    let settings = job.settings()?;
    // What needs no cluster to be refused is refused without one.
    fit(job.graph(), &settings, Scheduler::Unset, |_| 1)?;
    let checkpoints = settings.checkpoints.as_ref();
    checkpoints
        .map(|each| check_resumable(&each.folder))
        .transpose()?;
    let folder = env::current_dir().map_err(FlinkError::io("."))?;
    let launcher = launcher(&folder, env::args_os().skip(1), &flink.variables)?;

    let rest = Rest::new(&flink.address)?;
    let version = rest.version()?;
    let scheduler = Scheduler::of(&rest.settings());
    let mut client = Client::new(job);
    if let Some(running) = find_running(&rest, &client)? {
        client.attach(&format!("the Flink job {}", running.id))?;
        let adapted = fit(job.graph(), &settings, scheduler, |source| {
            running.parallelisms[source.index()]
        })?;
        return follow(client, FlinkJob::new(rest, running, adapted, &settings));
    }
    let narrowest = fit(job.graph(), &settings, scheduler, |_| 1)?;
    let available = flink.slots.map_or_else(|| rest.slots(), Ok)?;
    check_slots(&narrowest, available)?;
    let work_folder = tempfile::tempdir().map_err(FlinkError::io(env::temp_dir()))?;
    let toolchain = Toolchain::prepare(flink.home.as_deref(), &version, work_folder.path())?;

    client.open_folder()?;
    let limits = [settings.slots, job.graph().slots()];
    let room = limits.into_iter().flatten().fold(available, u32::min);
    let mut splits = client.begin(room)?;
    caches.share(&mut splits);
    // An `auto` source gets a subtask for each split, as far as the slots go.
    let counts = job
        .graph()
        .vertices()
        .map(|vertex| splits.count(vertex.id()));
    let widest = counts.max().unwrap_or(0).min(room as usize);
    let widened = (1..=widest).rev().find_map(|most| {
        let wanted = |source| splits.count(source).min(most) as u32;
        fit(job.graph(), &settings, scheduler, wanted)
            .ok()
            .filter(|adapted| adapted.slots <= available)
    });
    let adapted = widened.unwrap_or(narrowest);
    let parallelisms = Vec::from_iter(adapted.graph.vertices().map(|each| each.parallelism()));
    let decided = Vec::from_iter(parallelisms.iter().map(|each| each.unwrap_or(1)));
    client.share_folder(decided.clone(), &mut splits)?;
    if client.request_within(Duration::ZERO) == Some(Request::Cancel) {
        return Err(Error::Cancelled);
    }

    let blueprint = blueprint(&adapted.graph, &settings, flink.start_timeout);
    let manifest = entry.manifest(parallelisms, splits);
    let id = upload(
        &rest,
        &toolchain,
        work_folder.path(),
        &blueprint,
        launcher,
        manifest,
    )?;
    drop(work_folder);
    tracing::info!(id, "job submitted to Flink");
    let submitted = Submitted {
        id,
        parallelisms: decided,
        is_detached: false,
    };
    if let Err(error) = client.record(encode(&submitted)) {
        tracing::warn!(%error, "no other client can come back to this job");
    }
    follow(client, FlinkJob::new(rest, submitted, adapted, &settings))
}

/// The job that the checkpoint folder names, if it has not ended.
fn find_running(rest: &Rest, client: &Client<'_>) -> Result<Option<Submitted>, FlinkError> {
    let Some(recorded) = client.recorded().and_then(|job| decode::<Submitted>(&job)) else {
        return Ok(None);
    };
    match rest.get::<replies::Job>(&format!("/jobs/{}", recorded.id)) {
        Ok(job) => Ok((!job.status().is_terminal()).then_some(recorded)),
        // If it runs on another cluster, its subtasks hold the folder.
        Err(FlinkError::Rejected { .. }) => Ok(None),
        Err(error) => Err(error),
    }
}

fn check_slots(adapted: &AdaptedGraph, available: u32) -> Result<(), FlinkError> {
    match adapted.slots {
        needed if needed > available => Err(FlinkError::NotEnoughSlots { needed, available }),
        _ => Ok(()),
    }
}

/// Every run that keeps its state in a folder leaves a lock there. Earlier releases kept it on the cluster
/// and left only a note, and starting over unasked would repeat their output.
fn check_resumable(folder: &Path) -> Result<(), Error> {
    let is_ours = |name: &str| name == "lock" || name.starts_with("checkpoint-");
    let entries = fs::read_dir(folder).into_iter().flatten().flatten();
    let names = Vec::from_iter(entries.map(|entry| entry.file_name()));
    if names.is_empty() || names.iter().any(|name| is_ours(&name.to_string_lossy())) {
        return Ok(());
    }
    Err(refusal(format!(
        "the job cannot resume from `{}`, which holds files but no checkpoint; to start over, empty it \
         or name another",
        folder.display()
    )))
}
