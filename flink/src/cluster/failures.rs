//! What failed and what restarted, from Flink's exceptions and the attempts of each subtask.
//!
//! Flink does not say what a failure restarts. So an attempt is put down to the last restart before
//! its start, and a subtask that has yet to start again to the last of all.

use jobgraph_engine::remote::{ObservedAttempt, ObservedFailure};
use jobgraph_runtime::graph::JobGraph;

use super::replies::{ExceptionEntry, Job};
use super::trace;

/// The failures, given `incidents` oldest first. `fatal` ended the job, and the `waiting` subtasks are
/// between two attempts.
pub(super) fn failures(
    graph: &JobGraph,
    job: &Job,
    (incidents, fatal): (&[ExceptionEntry], Option<&ExceptionEntry>),
    attempts: &[ObservedAttempt],
    waiting: &[(usize, u32)],
) -> Vec<ObservedFailure> {
    let restart = |incident| ObservedFailure {
        restarted: Some(Vec::new()),
        ..describe(graph, job, incident)
    };
    let mut failures = Vec::from_iter(incidents.iter().map(restart));
    let retries = attempts.iter().filter(|attempt| attempt.number > 0);
    let retries = retries.map(|attempt| ((attempt.vertex, attempt.subtask), Some(attempt.started)));
    for (subtask, started) in retries.chain(waiting.iter().map(|&subtask| (subtask, None))) {
        let mut earlier = (failures.iter_mut())
            .filter(|failure| started.is_none_or(|started| failure.time <= started));
        if let Some(restarted) = earlier.next_back().and_then(|last| last.restarted.as_mut()) {
            restarted.push(subtask);
        }
    }
    for failure in &mut failures {
        let failed = failure.attempt.map(|(vertex, index, _)| (vertex, index));
        failure.restarted.get_or_insert_default().extend(failed);
    }
    failures.extend(fatal.map(|incident| describe(graph, job, incident)));
    failures
}

/// Gives each failed attempt its cause, and adds those that Flink has forgotten.
pub(super) fn add_causes<'i>(
    graph: &JobGraph,
    job: &Job,
    incidents: impl Iterator<Item = &'i ExceptionEntry>,
    attempts: &mut Vec<ObservedAttempt>,
) {
    let key = |attempt: &ObservedAttempt| (attempt.vertex, attempt.subtask, attempt.number);
    attempts.sort_by_key(key);
    for entry in incidents.flat_map(ExceptionEntry::with_concurrent) {
        let failure = describe_entry(graph, job, entry);
        let Some(failed @ (vertex, subtask, number)) = failure.attempt else {
            continue;
        };
        let index = attempts.binary_search_by_key(&failed, key);
        let index = index.unwrap_or_else(|index| {
            let forgotten = ObservedAttempt {
                vertex,
                subtask,
                number,
                started: failure.time,
                ended: Some(failure.time),
                ..ObservedAttempt::default()
            };
            attempts.insert(index, forgotten);
            index
        });
        attempts[index].failure = Some(failure.cause);
    }
}

/// A subtask's own account is better than that of a neighbour which lost its connection to it.
fn describe(graph: &JobGraph, job: &Job, incident: &ExceptionEntry) -> ObservedFailure {
    let mut entries = incident.with_concurrent();
    let own = entries.find(|entry| trace::failure(&entry.stacktrace).is_some());
    ObservedFailure {
        time: job.since_start(incident.timestamp),
        ..describe_entry(graph, job, own.unwrap_or(incident))
    }
}

fn describe_entry(graph: &JobGraph, job: &Job, entry: &ExceptionEntry) -> ObservedFailure {
    let own = trace::failure(&entry.stacktrace);
    let attempt = match &own {
        Some(own) => Some((&*own.vertex, own.subtask, own.attempt)),
        None => entry.task_name.as_deref().and_then(attempt_named),
    };
    ObservedFailure {
        time: job.since_start(entry.timestamp),
        attempt: attempt.and_then(|(vertex, index, number)| {
            Some((graph.vertex_named(vertex)?.id().index(), index, number))
        }),
        cause: match &own {
            Some(own) => own.cause(),
            None => trace::root_cause(&entry.stacktrace),
        },
        location: own.and_then(|own| own.location),
        restarted: None,
    }
}

/// Reads `counts (2/4) - execution #0`, in which subtasks count from 1.
fn attempt_named(task: &str) -> Option<(&str, u32, u32)> {
    let (task, number) = task.rsplit_once(" - execution #")?;
    let (vertex, place) = task.rsplit_once(" (")?;
    let position: u32 = place.split_once('/')?.0.parse().ok()?;
    Some((vertex, position.checked_sub(1)?, number.parse().ok()?))
}

#[cfg(test)]
mod tests {
    use std::time::Duration;

    use jobgraph_runtime::graph::Vertex;
    use serde::Deserialize;
    use serde_json::json;

    use super::*;

    fn cluster() -> (JobGraph, Job) {
        let mut graph = JobGraph::builder();
        graph.vertex(Vertex::new("counts").parallelism(3));
        let job = json!({ "state": "RUNNING", "start-time": 0, "duration": 99, "now": 99, "vertices": [] });
        (graph.build(), Job::deserialize(job).unwrap())
    }

    fn incident(timestamp: i64, task: Option<&str>) -> ExceptionEntry {
        let trace = "java.io.IOException: no room\n\tat a.B.c(B.java:1)";
        let entry = json!({ "stacktrace": trace, "timestamp": timestamp, "taskName": task });
        ExceptionEntry::deserialize(entry).unwrap()
    }

    fn attempt(subtask: u32, number: u32, started: u64) -> ObservedAttempt {
        ObservedAttempt {
            subtask,
            number,
            started: Duration::from_millis(started),
            ..ObservedAttempt::default()
        }
    }

    #[test]
    fn an_attempt_belongs_to_the_last_restart_before_it() {
        let (graph, job) = cluster();
        let incidents = [
            incident(10, Some("counts (1/3) - execution #0")),
            incident(30, None),
        ];
        let attempts = [attempt(2, 0, 1), attempt(1, 1, 20), attempt(1, 2, 40)];
        let fatal = incident(50, Some("counts (2/3) - execution #2"));
        let all = (&incidents[..], Some(&fatal));
        let seen = failures(&graph, &job, all, &attempts, &[(0, 2)]);
        let seen = Vec::from_iter(seen.into_iter().map(|each| (each.attempt, each.restarted)));
        let expected = [
            (Some((0, 0, 0)), Some(vec![(0, 1), (0, 0)])),
            (None, Some(vec![(0, 1), (0, 2)])),
            (Some((0, 1, 2)), None),
        ];
        assert_eq!(seen, expected);
    }

    #[test]
    fn a_failed_attempt_gets_its_cause_even_if_flink_has_forgotten_it() {
        let (graph, job) = cluster();
        let incidents = [
            incident(10, Some("counts (1/3) - execution #0")),
            incident(30, Some("counts (1/3) - execution #1")),
            incident(35, Some("another (0/3) - execution #x")),
        ];
        let mut attempts = vec![attempt(0, 2, 40), attempt(0, 1, 20)];
        add_causes(&graph, &job, incidents.iter(), &mut attempts);
        let seen = attempts
            .iter()
            .map(|each| (each.started.as_millis(), each.failure.as_deref()));
        let expected = [(10, Some("no room")), (20, Some("no room")), (40, None)];
        assert_eq!(Vec::from_iter(seen), expected);
    }
}
