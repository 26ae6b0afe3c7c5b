//! The client's loop while its job runs: it passes on what the handles ask for, and waits for the end.

use std::sync::Arc;
use std::time::{Duration, Instant};

use jobgraph_engine::Error;
use jobgraph_engine::remote::{Client, Observation, Request, encode};
use jobgraph_runtime::scheduler::JobStatus;

use super::FlinkError;
use super::watch::{CLIENT_TIMEOUT, End, FlinkJob, MAX_POLL_INTERVAL, Submitted, Triggered};

const HEARTBEAT_INTERVAL: Duration = Duration::from_secs(10);
/// How long a detached job goes on without a client.
const FOREVER: Duration = Duration::from_hours(24 * 365 * 100);
const MIN_POLL_INTERVAL: Duration = Duration::from_millis(100);

pub(super) fn follow(mut client: Client<'_>, job: FlinkJob) -> Result<Observation, Error> {
    let job = Arc::new(job);
    client.watch(job.clone());
    let mut follower = Follower {
        job: &job,
        last_heartbeat: None,
        trigger: None,
    };
    let start = Instant::now();
    let (mut last_answer, mut request) = (start, None);
    loop {
        request = client.request_within(match request {
            Some(_) => MIN_POLL_INTERVAL,
            None => (start.elapsed() / 50).clamp(MIN_POLL_INTERVAL, MAX_POLL_INTERVAL),
        });
        match follower.step(&mut client, request) {
            Ok(Step::Ended(end)) => return client.end(end.0, end.1),
            Ok(Step::Detached) => {
                client.record(encode(&Submitted {
                    is_detached: true,
                    ..job.submitted.clone()
                }))?;
                return Err(client.detach());
            }
            Ok(Step::Running) => last_answer = Instant::now(),
            Err(error) if last_answer.elapsed() > CLIENT_TIMEOUT => {
                // The job may still be writing.
                if job.has_checkpoints {
                    client.detach();
                }
                return Err(error.into());
            }
            Err(error) => tracing::warn!(%error, "no news of the job"),
        }
    }
}

enum Step {
    Running,
    Detached,
    Ended(Box<End>),
}

struct Follower<'j> {
    job: &'j FlinkJob,
    last_heartbeat: Option<Instant>,
    /// Flink's id of the checkpoint that was asked for, and when that was.
    trigger: Option<(String, Instant)>,
}

impl Follower<'_> {
    /// Flink refuses requests for a job that has just ended or not yet begun. The next step shows which.
    fn step(
        &mut self,
        client: &mut Client<'_>,
        request: Option<Request>,
    ) -> Result<Step, FlinkError> {
        let (job, details) = (self.job, self.job.details()?);
        if details.status().is_terminal() {
            return Ok(Step::Ended(Box::new(job.conclude(&details)?)));
        }
        match request.filter(|_| details.status() == JobStatus::Running) {
            Some(Request::Cancel) => _ = job.cancel(),
            Some(Request::Checkpoint) => self.advance_checkpoint(client),
            Some(Request::Detach) if job.keep_alive(&details, FOREVER).is_ok() => {
                return Ok(Step::Detached);
            }
            _ => {}
        }
        let is_due = (self.last_heartbeat).is_none_or(|sent| sent.elapsed() > HEARTBEAT_INTERVAL);
        if is_due && !job.submitted.is_detached && job.keep_alive(&details, CLIENT_TIMEOUT).is_ok()
        {
            self.last_heartbeat = Some(Instant::now());
        }
        Ok(Step::Running)
    }

    /// A checkpoint that fails is asked for again, until its request times out.
    fn advance_checkpoint(&mut self, client: &mut Client<'_>) {
        let Some((trigger, time)) = self.trigger.take() else {
            let time = Instant::now();
            self.trigger = self.job.trigger_checkpoint().ok().map(|id| (id, time));
            return;
        };
        match self.job.triggered(&trigger) {
            Ok(Triggered::InProgress) => self.trigger = Some((trigger, time)),
            Ok(Triggered::Completed(id)) => client.checkpoint_completed(id, time),
            Ok(Triggered::Failed) | Err(_) => {}
        }
    }
}
