//! The attempts behind one cell of the picture.

use crate::plan::ExecutionState;
use crate::report::{Attempt, Counters, Wait};
use crate::view::words;

/// How many attempts of one subtask are spelled out, which are the last.
const MAX_LISTED: usize = 4;
const MAX_CAUSE_CHARACTERS: usize = 80;

/// By subtask and then oldest first.
#[derive(Clone, Copy)]
pub struct Attempts<'a>(pub(super) &'a [Attempt]);

impl<'a> Attempts<'a> {
    /// The class of the dot on the cell.
    pub fn mark(self) -> Option<&'static str> {
        let has_failed = self.0.iter().any(|attempt| attempt.failure.is_some());
        let has_restarted = self.0.iter().any(|attempt| attempt.number > 0);
        (has_failed.then_some("faulty")).or(has_restarted.then_some("retried"))
    }

    /// For the panel beside the graph.
    pub fn facts(self) -> Vec<String> {
        let mut facts = match self.by_subtask().count() {
            0 => vec!["Has not started".to_owned()],
            1 => Vec::from_iter(
                self.0[self.0.len().saturating_sub(MAX_LISTED)..]
                    .iter()
                    .map(story),
            ),
            subtasks => vec![format!(
                "{} of {}",
                words::counted(self.count(), "attempt"),
                words::counted(subtasks, "subtask")
            )],
        };
        facts.extend(traffic(self.latest().map(|attempt| attempt.counters).sum()));
        facts
    }

    /// Counted by their numbers, since a report keeps only the last few of each subtask.
    pub(super) fn count(self) -> u64 {
        self.latest()
            .map(|attempt| u64::from(attempt.number) + 1)
            .sum()
    }

    pub(super) fn by_subtask(self) -> impl Iterator<Item = &'a [Attempt]> {
        self.0.chunk_by(|a, b| a.subtask == b.subtask)
    }

    fn latest(self) -> impl Iterator<Item = &'a Attempt> {
        self.by_subtask().filter_map(<[Attempt]>::last)
    }
}

pub(super) fn outcome(attempt: &Attempt) -> &'static str {
    match attempt.state {
        ExecutionState::Finished => "finished",
        ExecutionState::Failed => "failed",
        ExecutionState::Cancelling | ExecutionState::Cancelled => "cancelled",
        _ => "running",
    }
}

pub(super) fn is_delayed(attempt: &Attempt) -> bool {
    attempt.wait == Some(Wait::RestartDelay)
}

/// `Attempt 0 ran for 2 ms, failed: no route to host`
fn story(attempt: &Attempt) -> String {
    let course = match attempt.ended {
        None if is_delayed(attempt) => "waits for the restart delay".to_owned(),
        None => format!("has run since {}", words::duration(attempt.started)),
        Some(ended) => {
            let ran = words::duration(ended.saturating_sub(attempt.started));
            format!("ran for {ran}, {}", outcome(attempt))
        }
    };
    let cause = attempt
        .failure
        .as_deref()
        .and_then(|cause| cause.lines().next());
    let cause = cause.map(|cause| format!(": {}", words::cut(cause, MAX_CAUSE_CHARACTERS)));
    format!(
        "Attempt {} {course}{}",
        attempt.number,
        cause.unwrap_or_default()
    )
}

/// `in: 12 records, 96 B`, and the same for what went out. What was not counted is left out.
pub(super) fn traffic(counters: Counters) -> impl Iterator<Item = String> {
    let sides = [
        ("in", counters.records_in, counters.bytes_in),
        ("out", counters.records_out, counters.bytes_out),
    ];
    let used = sides.into_iter().filter(|&(_, records, _)| records > 0);
    used.map(|(side, records, bytes)| {
        let records = words::counted(records, "record");
        match bytes {
            0 => format!("{side}: {records}"),
            _ => format!("{side}: {records}, {}", words::size(bytes)),
        }
    })
}
