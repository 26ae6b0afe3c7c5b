//! The client side of `run`, in the program that the user started.

use std::path::Path;
use std::sync::Arc;
use std::time::Duration;
use std::{env, fs};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Client, Observation, Outcome, SentResult, Submission, refusal};

use super::blueprint::blueprint;
use super::fit::{AdaptedGraph, fit};
use super::history::HistoryIndex;
use super::launcher::launcher;
use super::rest::Rest;
use super::scheduler::Scheduler;
use super::toolchain::Toolchain;
use super::upload::upload;
use super::watch::FlinkJob;
use super::{Flink, FlinkError};

pub(super) fn run(flink: &Flink, job: &Submission<'_>) -> Result<Outcome, Error> {
    let entry = HistoryIndex::open(job.outline())?;
    let result = submit_and_wait(flink, job, &entry);
    entry.close(&SentResult::new(result.as_ref()));
    Ok(result?.into_outcome(job))
}

/// Whatever can be refused is refused before any hook or sink has run.
fn submit_and_wait(
    flink: &Flink,
    job: &Submission<'_>,
    entry: &HistoryIndex,
) -> Result<Observation, Error> {
    let settings = job.settings()?;
    // What needs no cluster to be refused is refused without one.
    fit(job.graph(), &settings, Scheduler::Unset, |_| 1)?;
    let checkpoint_folder = settings
        .checkpoints
        .as_ref()
        .map(|checkpoints| &*checkpoints.folder);
    checkpoint_folder.map(check_unused).transpose()?;
    let folder = env::current_dir().map_err(FlinkError::io("."))?;
    let launcher = launcher(&folder, env::args_os().skip(1), &flink.variables)?;

    let rest = Rest::new(&flink.address)?;
    let version = rest.version()?;
    let scheduler = Scheduler::of(&rest.settings());
    let narrowest = fit(job.graph(), &settings, scheduler, |_| 1)?;
    let available = flink.slots.map_or_else(|| rest.slots(), Ok)?;
    check_slots(&narrowest, available)?;
    let work_folder = tempfile::tempdir().map_err(FlinkError::io(env::temp_dir()))?;
    let toolchain = Toolchain::prepare(flink.home.as_deref(), &version, work_folder.path())?;

    let mut client = Client::new(job);
    let limits = [settings.slots, job.graph().slots()];
    let room = limits.into_iter().flatten().fold(available, u32::min);
    let splits = client.begin(room)?;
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
    if client.is_cancelled_within(Duration::ZERO) {
        return Err(Error::Cancelled);
    }

    let blueprint = blueprint(&adapted.graph, &settings, flink.start_timeout);
    let parallelisms = adapted.graph.vertices().map(|vertex| vertex.parallelism());
    let manifest = entry.manifest(parallelisms.collect(), splits);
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
    if let Some(Err(error)) = checkpoint_folder.map(|folder| mark_used(folder, &id)) {
        tracing::warn!(%error, "the checkpoint folder does not show that the job has run");
    }

    let running = Arc::new(FlinkJob::new(rest, id, adapted, &settings));
    client.watch(running.clone());
    let (observation, outcome) = running.await_end(|limit| client.is_cancelled_within(limit))?;
    // A checkpoint may hold the pending output of a job that has failed, and so have committed it.
    if outcome.is_ok() || settings.checkpoints.is_none() {
        client.receive(&observation);
    }
    outcome?;
    client.commit(&observation)?;
    Ok(observation)
}

fn check_slots(adapted: &AdaptedGraph, available: u32) -> Result<(), FlinkError> {
    match adapted.slots {
        needed if needed > available => Err(FlinkError::NotEnoughSlots { needed, available }),
        _ => Ok(()),
    }
}

/// A local run would resume from the folder. Starting over unasked would repeat committed output.
fn check_unused(folder: &Path) -> Result<(), Error> {
    let is_used = fs::read_dir(folder).is_ok_and(|mut entries| entries.next().is_some());
    if !is_used {
        return Ok(());
    }
    Err(refusal(format!(
        "the checkpoint folder `{}` is not empty, and a job on Flink cannot resume an earlier run; \
         to start over, empty it or name another",
        folder.display()
    )))
}

fn mark_used(folder: &Path, job: &str) -> std::io::Result<()> {
    fs::create_dir_all(folder)?;
    let text =
        format!("The Flink job {job} ran with this folder. Its checkpoints were on the cluster.\n");
    fs::write(folder.join("flink-job.txt"), text)
}
