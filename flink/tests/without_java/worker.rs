//! A subtask's side of checkpoints and failures, with the test in the place of its Flink task.

use std::io;
use std::sync::mpsc::{Receiver, Sender, channel};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::sink::{Commit, Sink, SinkWriter};
use jobgraph::{BoxError, Error, Executor, JobVertexId, Subtask};
use jobgraph_engine::remote::{
    Assignment, Client, Failure, Inbound, Limits, Link, Observation, ObservedAttempt, Outbound,
    Outcome, Submission, decode, work,
};

#[derive(Debug)]
enum Said {
    Batch(Vec<u8>),
    End,
    State(Vec<u8>),
    Decline,
    Closed(Vec<u8>),
    Failure(Failure),
}

struct Recorder(Sender<Said>);

impl Link for Recorder {
    fn send(&self, message: Outbound<'_>) -> io::Result<()> {
        let said = match message {
            Outbound::Batch { bytes, .. } => Said::Batch(bytes.to_vec()),
            Outbound::End => Said::End,
            Outbound::State(_, state) => Said::State(state.to_vec()),
            Outbound::Decline(_) => Said::Decline,
            Outbound::Closed(status) => Said::Closed(status.to_vec()),
            Outbound::Failure(failure) => Said::Failure(failure.clone()),
            Outbound::Status(_) => return Ok(()),
        };
        self.0.send(said).map_err(io::Error::other)
    }
}

struct Task {
    to_worker: Sender<Inbound>,
    from_worker: Receiver<Said>,
    checkpoint: u64,
}

impl Task {
    fn send(&self, message: Inbound) {
        self.to_worker.send(message).unwrap();
    }

    fn receive(&self) -> Said {
        self.from_worker
            .recv_timeout(Duration::from_secs(120))
            .unwrap()
    }

    /// A worker declines until its chain has begun to read.
    fn checkpoint(&mut self) -> (u64, Vec<u8>) {
        loop {
            self.checkpoint += 1;
            self.send(Inbound::Barrier(self.checkpoint));
            match self.receive() {
                Said::State(state) => return (self.checkpoint, state),
                Said::Decline => std::thread::yield_now(),
                other => panic!("{other:?}"),
            }
        }
    }
}

/// Runs one attempt of the only subtask of a vertex, for as long as `script` talks to it.
fn attempt<T>(
    job: &Submission<'_>,
    vertex: usize,
    restored: Option<(u64, Vec<u8>)>,
    script: impl FnOnce(Task) -> T + Send,
) -> T
where
    T: Send,
{
    let splits = Client::new(job).begin(1).unwrap();
    let ((to_worker, inbound), (link, from_worker)) = (channel(), channel());
    let task = Task {
        to_worker,
        from_worker,
        checkpoint: restored.as_ref().map_or(0, |(checkpoint, _)| *checkpoint),
    };
    let assignment = Assignment {
        vertex: JobVertexId::from_index(vertex),
        index: 0,
        parallelism: 1,
        attempt: 0,
        subpartitions: vec![1],
        restored,
        limits: Limits {
            state_bytes: 1000,
            result_bytes: 1000,
        },
    };
    std::thread::scope(|scope| {
        let script = scope.spawn(|| script(task));
        work(
            job,
            &assignment,
            &splits,
            Arc::new(Recorder(link)),
            inbound.into_iter(),
        );
        script.join().unwrap()
    })
}

struct Scripted<F>(F);

impl<F: Fn(&Submission<'_>) -> Result<Outcome, Error> + Send> Executor for Scripted<F> {
    fn execute(&self, job: Submission<'_>) -> Result<Outcome, Error> {
        self.0(&job)
    }
}

/// Logs each value that it is asked to commit.
struct Log<'a>(&'a Mutex<Vec<u32>>);
struct Latest(Option<u32>);

impl Sink<u32> for Log<'_> {
    type Pending = u32;

    fn open(&self, _: &Subtask) -> Result<impl SinkWriter<u32, Pending = u32>, BoxError> {
        Ok(Latest(None))
    }

    fn commit(&self, pending: Vec<u32>, _: &Commit) -> Result<(), BoxError> {
        self.0.lock().unwrap().extend(pending);
        Ok(())
    }
}

impl SinkWriter<u32> for Latest {
    type Pending = u32;

    fn write(&mut self, record: u32) -> Result<(), BoxError> {
        self.0 = Some(record);
        Ok(())
    }

    fn prepare(&mut self) -> Result<Option<u32>, BoxError> {
        Ok(self.0.take())
    }
}

#[test]
fn output_is_committed_on_completion_on_restore_or_at_the_end() {
    let log = Mutex::new(Vec::new());
    let job = job_graph! {
        vertex ones = from_iter([('a', 1_u32)]);
        vertex totals = ones.running_reduce(|a, b| a + b).map(|(_, total)| total).write(Log(&log));
        ones -[hash]-> totals;
    };
    let executor = Scripted(|job: &Submission<'_>| {
        let batch = attempt(job, 0, None, |task| match task.receive() {
            Said::Batch(batch) => batch,
            other => panic!("{other:?}"),
        });
        let feed = |task: &Task| task.send(Inbound::Batch(0, batch.clone()));
        // The worker dies before it hears that its second checkpoint is complete.
        let second = attempt(job, 1, None, |mut task| {
            feed(&task);
            let (first, _) = task.checkpoint();
            feed(&task);
            let second = task.checkpoint();
            task.send(Inbound::Commit(first));
            feed(&task);
            task.checkpoint();
            second
        });
        assert_eq!(*log.lock().unwrap(), [1]);
        let after_the_end = attempt(job, 1, Some(second), |mut task| {
            feed(&task);
            task.send(Inbound::End(0));
            assert!(matches!(task.receive(), Said::End));
            let after_the_end = task.checkpoint();
            task.send(Inbound::Close);
            (after_the_end, task.receive())
        });
        assert_eq!(*log.lock().unwrap(), [1, 1, 2]);

        let (stored, Said::Closed(status)) = after_the_end else {
            panic!("no result")
        };
        let finished = Observation {
            attempts: vec![ObservedAttempt {
                vertex: 1,
                status: decode(&status).unwrap(),
                ..ObservedAttempt::default()
            }],
            ..Observation::default()
        };
        let mut client = Client::new(job);
        client.begin(1)?;
        client.receive(&finished);
        client.commit(&finished)?;
        assert_eq!(*log.lock().unwrap(), [1, 1, 2, 3]);

        attempt(job, 1, Some(stored), |task| {
            assert!(matches!(task.receive(), Said::End))
        });
        Ok(finished.into_outcome(job))
    });
    let options = RunOptions::new().checkpoints(Checkpoints::new("unused"));
    job.options(options).on(executor).run().unwrap();
    assert_eq!(*log.lock().unwrap(), [1, 1, 2, 3, 3]);
}

fn failure<O>(job: Job<'_, O>, is_recoverable: bool) -> String {
    let executor = Scripted(|job: &Submission<'_>| {
        let Said::Failure(failure) = attempt(job, 0, None, |task| task.receive()) else {
            panic!("no failure")
        };
        assert_eq!(failure.is_recoverable, is_recoverable);
        Err(failure.into())
    });
    job.on(executor).run().err().unwrap().to_string()
}

#[test]
fn a_failure_reads_as_it_does_locally() {
    let job =
        || job_graph! { vertex parsed = from_iter(["x"]).try_map(str::parse::<u8>).collect(); };
    assert_eq!(failure(job(), true), job().run().unwrap_err().to_string());
}

#[test]
fn too_much_to_collect_is_final() {
    for count in [1001, u64::MAX] {
        let job = job_graph! { vertex all = from_iter(0..count).map(drop).collect(); };
        assert!(failure(job, false).contains("`collect` returns at most 1000 bytes"));
    }
}
