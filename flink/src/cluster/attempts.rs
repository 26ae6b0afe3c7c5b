//! The attempts of a job's subtasks, as Flink remembers them.

use std::collections::{BTreeMap, HashMap};

use base64::Engine;
use base64::prelude::BASE64_STANDARD;
use jobgraph_engine::remote::{ObservedAttempt, Status, decode};
use jobgraph_runtime::graph::JobGraph;

use super::FlinkError;
use super::blueprint::vertex_id;
use super::replies::{self, Task};
use super::rest::Rest;

/// How many attempts of a subtask a report has.
const ATTEMPTS_KEPT: u32 = 16;
/// Each earlier attempt takes a request, so one look asks for at most this many new ones.
const MAX_REQUESTS: usize = 1000;

/// The attempts that others have followed. They change no more, so each is asked for once.
/// One that Flink has forgotten is `None`.
#[derive(Default)]
pub(super) struct EarlierAttempts(BTreeMap<(usize, u32, u32), Option<Task>>);

#[derive(Default)]
pub(super) struct Attempts {
    pub(super) started: Vec<ObservedAttempt>,
    /// The subtasks that are between two attempts, by vertex and index.
    pub(super) waiting: Vec<(usize, u32)>,
    /// Of each vertex, once Flink has decided it.
    pub(super) parallelisms: Vec<Option<u32>>,
}

impl Attempts {
    /// Asks for those of the job at `path`.
    pub(super) fn fetch(
        (rest, path): (&Rest, &str),
        graph: &JobGraph,
        job: &replies::Job,
        earlier: &mut EarlierAttempts,
    ) -> Result<Self, FlinkError> {
        let mut all = Attempts::default();
        // A job that has failed to start has no vertices.
        if job.vertices.is_empty() {
            return Ok(all);
        }
        let mut statuses = statuses(rest.get(&format!("{path}/accumulators"))?);
        let (mut kept, mut requests) = (BTreeMap::new(), 0);
        for (index, vertex) in graph.vertices().enumerate() {
            let path = format!("{path}/vertices/{}", vertex_id(index));
            let seen: replies::Vertex = rest.get(&path)?;
            all.parallelisms.push(seen.parallelism.try_into().ok());
            for task in &seen.subtasks {
                let (subtask, latest) = (task.subtask, task.attempt);
                for number in latest.saturating_sub(ATTEMPTS_KEPT - 1)..latest {
                    let key = (index, subtask, number);
                    if let Some(known) = earlier.0.remove(&key) {
                        kept.insert(key, known);
                    } else if requests < MAX_REQUESTS {
                        requests += 1;
                        match rest.get(&format!("{path}/subtasks/{subtask}/attempts/{number}")) {
                            Ok(task) => _ = kept.insert(key, Some(task)),
                            Err(FlinkError::Rejected { .. }) => _ = kept.insert(key, None),
                            // The job's result does not depend on these, so they can wait.
                            Err(_) => requests = MAX_REQUESTS,
                        }
                    }
                }
                if task.is_between_attempts(job) {
                    all.waiting.push((index, subtask));
                }
                let status = statuses.remove(&format!("`{vertex}[{subtask}]`"));
                all.started.extend(observe(job, index, task, status));
            }
        }
        for (&(vertex, ..), task) in &kept {
            all.started.extend(
                task.iter()
                    .filter_map(|task| observe(job, vertex, task, None)),
            );
        }
        earlier.0 = kept;
        Ok(all)
    }
}

fn statuses(reply: replies::Accumulators) -> HashMap<String, Status> {
    let decoded = |replies::Accumulator { name, value }| {
        Some((name, decode(&BASE64_STANDARD.decode(value).ok()?)?))
    };
    reply.all.into_iter().filter_map(decoded).collect()
}

fn observe(
    job: &replies::Job,
    vertex: usize,
    task: &Task,
    status: Option<Status>,
) -> Option<ObservedAttempt> {
    (task.start >= 0).then(|| ObservedAttempt {
        vertex,
        subtask: task.subtask,
        number: task.attempt,
        started: job.since_start(task.start),
        ended: (task.end >= 0).then(|| job.since_start(task.end)),
        has_finished: task.status == "FINISHED",
        failure: (task.status == "FAILED").then(|| "its task or process was lost".to_owned()),
        status: status.unwrap_or_default(),
    })
}

#[cfg(test)]
mod tests {
    use std::io::{BufRead, BufReader, Write};
    use std::net::TcpListener;
    use std::sync::mpsc::channel;

    use jobgraph_runtime::graph::Vertex;
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;

    fn task(subtask: u32, attempt: u32, status: &str, start: i64, end: i64) -> Value {
        json!({
            "subtask": subtask, "attempt": attempt, "status": status,
            "start-time": start, "end-time": end,
        })
    }

    fn answer(path: &str) -> Value {
        match path.split_once("/subtasks/").map(|(_, rest)| rest) {
            Some("0/attempts/1") => task(0, 1, "FAILED", 20, 30),
            Some("1/attempts/0") => task(1, 0, "FINISHED", 1, 5),
            Some(_) => json!({ "errors": ["forgotten"] }),
            None if path.ends_with("/accumulators") => json!({ "user-task-accumulators": [] }),
            None => json!({
                "parallelism": 2,
                "subtasks": [task(0, 2, "RUNNING", 40, -1), task(1, 1, "CREATED", -1, -1)],
            }),
        }
    }

    #[test]
    fn earlier_attempts_are_asked_for_once_and_may_be_missing() {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let rest = Rest::new(&listener.local_addr().unwrap().to_string()).unwrap();
        let (asked, paths) = channel();
        std::thread::spawn(move || {
            for mut connection in listener.incoming().flatten() {
                let mut lines = BufReader::new(&connection).lines().map_while(Result::ok);
                let path = lines.next().unwrap().split(' ').nth(1).unwrap().to_owned();
                lines.find(String::is_empty);
                let body = answer(&path);
                let status = body.get("errors").map_or("200 OK", |_| "404 Not Found");
                asked.send(path).unwrap();
                _ = write!(
                    connection,
                    "HTTP/1.1 {status}\r\nConnection: close\r\n\r\n{body}"
                );
            }
        });
        let mut graph = JobGraph::builder();
        graph.vertex(Vertex::new("counts").parallelism(2));
        let graph = graph.build();
        let job = json!({ "state": "RUNNING", "start-time": 0, "duration": 50, "now": 50, "vertices": [1] });
        let (job, mut earlier) = (replies::Job::deserialize(job).unwrap(), Default::default());

        for requests in [5, 2] {
            let seen = Attempts::fetch((&rest, "/jobs/1"), &graph, &job, &mut earlier).unwrap();
            let started =
                (seen.started.iter()).map(|each| (each.subtask, each.number, each.has_finished));
            let expected = [(0, 2, false), (0, 1, false), (1, 0, true)];
            assert_eq!(Vec::from_iter(started), expected);
            assert_eq!(seen.waiting, [(0, 1)]);
            assert_eq!(paths.try_iter().count(), requests);
        }
    }
}
