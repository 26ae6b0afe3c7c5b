//! How a run has gone: what failed, why, and what restarted.

use crate::graph::JobGraph;
use crate::plan::{ExecutionState, SubtaskRun, SubtaskSet};
use crate::report::{Failure, Report, VertexReport};
use crate::scheduler::JobStatus;
use crate::view::html::data::{blocks, or_null};
use crate::view::html::markup::text;
use crate::view::words::{self, counted, duration};
use std::fmt::{self, Formatter};

/// Earlier ones are behind a fold.
const MAX_OPEN_FAILURES: usize = 2;
/// A cause can quote a whole record.
const MAX_CAUSE_CHARACTERS: usize = 4000;
const MAX_LISTED_RUNS: usize = 24;

pub(super) fn write(out: &mut Formatter<'_>, report: &Report) -> fmt::Result {
    let finished = match was_stopped(report) {
        true => "Stopped at a checkpoint after",
        false => "Finished in",
    };
    let (tone, verb) = match report.status() {
        JobStatus::Finished if report.restarts() == 0 => ("succeeded", finished),
        JobStatus::Finished => ("recovered", finished),
        JobStatus::Failing | JobStatus::Failed => ("broken", "Failed after"),
        JobStatus::Cancelling | JobStatus::Cancelled => ("cancelled", "Cancelled after"),
        _ => ("unfinished", "Still running after"),
    };
    let elapsed = duration(report.elapsed());
    write!(
        out,
        r#"<section class="status {tone}"><h2>{verb} {elapsed}"#
    )?;
    if report.restarts() > 0 {
        write!(out, ", with {}", counted(report.restarts(), "restart"))?;
    }
    writeln!(out, "</h2><p>{}</p>", progress(report))?;

    let failures = report.failures();
    let fatal = usize::from(failures.last().is_some_and(|last| last.is_fatal));
    let (total, kept) = (report.restarts() as usize + fatal, failures.len());
    if total > kept {
        let total = counted(total, "failure");
        writeln!(out, "<p>The report keeps the last {kept} of {total}.</p>")?;
    }
    for (shown, (index, failure)) in failures.iter().enumerate().rev().enumerate() {
        if shown == MAX_OPEN_FAILURES {
            let earlier = counted(index + 1, "earlier failure");
            write!(out, "<details><summary>{earlier}</summary>")?;
        }
        write!(out, r#"<article class="failure" id="failure-{index}">"#)?;
        write_failure(out, failure, report.plan().job_graph())?;
        if failure.attempt.is_some() || !failure.is_fatal {
            write!(
                out,
                r#"<button data-failure="{index}">Show in the graph</button>"#
            )?;
        }
        writeln!(out, "</article>")?;
    }
    if kept > MAX_OPEN_FAILURES {
        write!(out, "</details>")?;
    }
    writeln!(out, "</section>")
}

/// What the script needs to mark a failure in the picture.
pub(super) fn json(failure: &Failure) -> String {
    let failed = failure.attempt.map(|attempt| attempt.subtask);
    let failed = or_null(failed.map(|subtask| [subtask.vertex.index() as u32, subtask.index]));
    let restarted = or_null((!failure.is_fatal).then(|| blocks(&failure.restarted)));
    format!(r#"{{"failed":{failed},"restarted":{restarted}}}"#)
}

/// A stop is a success for which the subtasks are cancelled.
fn was_stopped(report: &Report) -> bool {
    let mut latest = report.vertices().flat_map(VertexReport::current_attempts);
    report.status() == JobStatus::Finished
        && latest.any(|attempt| attempt.state == ExecutionState::Cancelled)
}

fn progress(report: &Report) -> String {
    let latest = report
        .vertices()
        .flat_map(|vertex| vertex.current_attempts());
    let finished = latest.filter(|attempt| attempt.state == ExecutionState::Finished);
    let (finished, plan) = (words::number(finished.count()), report.plan());
    let total: u32 = plan
        .vertices()
        .filter_map(|vertex| vertex.parallelism())
        .sum();
    let total = counted(
        total,
        if plan.is_complete() {
            "subtask"
        } else {
            "known subtask"
        },
    );
    let failures = if report.failures().is_empty() {
        " Nothing failed."
    } else {
        ""
    };
    match report.status().is_terminal() {
        true if was_stopped(report) => format!("A later run can go on from there.{failures}"),
        true => format!("{finished} of {total} finished.{failures}"),
        false => format!("{finished} of {total} had finished when this page was made.{failures}"),
    }
}

fn write_failure(out: &mut Formatter<'_>, failure: &Failure, graph: &JobGraph) -> fmt::Result {
    let time = duration(failure.time);
    match failure.attempt {
        Some(attempt) => write!(
            out,
            "<h3><code>{}</code> failed on attempt {}, at {time}</h3>",
            text(SubtaskRun::from(attempt.subtask).display(graph)),
            attempt.attempt
        )?,
        None => write!(out, "<h3>A failure outside the subtasks, at {time}</h3>")?,
    }
    let cause = words::cut(&failure.cause, MAX_CAUSE_CHARACTERS);
    // A parser drops the first newline in a `pre`.
    write!(out, "<pre>\n{}</pre>", text(cause))?;
    if let Some(location) = &failure.location {
        write!(out, "<p>At <code>{}</code></p>", text(location))?;
    }
    match failure.is_fatal {
        true => write!(out, "<p>This ended the job.</p>"),
        false => write_restarted(out, &failure.restarted, graph),
    }
}

fn write_restarted(out: &mut Formatter<'_>, set: &SubtaskSet, graph: &JobGraph) -> fmt::Result {
    if set.runs().is_empty() {
        return write!(out, "<p>The cluster does not tell what restarted.</p>");
    }
    let subtasks = counted(set.subtask_count(), "subtask");
    write!(out, r#"<p>It restarted {subtasks}:</p><ul class="chips">"#)?;
    let (listed, rest) = set.runs().split_at(set.runs().len().min(MAX_LISTED_RUNS));
    for run in listed {
        write!(out, "<li>{}", text(run.display(graph)))?;
    }
    if let more @ 1.. = rest.iter().map(|run| run.subtask_count()).sum::<u32>() {
        write!(out, "<li>and {} more", words::number(more))?;
    }
    write!(out, "</ul>")
}
