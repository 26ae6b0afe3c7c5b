//! User code that does not end, or that fails where the engine cleans up.

use std::sync::Mutex;
use std::sync::atomic::{AtomicBool, Ordering::SeqCst};
use std::sync::mpsc::channel;

use jobgraph::prelude::*;
use jobgraph::sink::{Commit, Sink, SinkWriter};
use jobgraph::stream::{Boxed, Emitter, Stream};
use jobgraph::{BoxError, Subtask};
use serde::{Deserialize, Serialize};

use crate::support::{panic_quietly, retrying, watched};

/// Another vertex fails once `endless` has emitted its first record.
fn ends_with_the_job(endless: Stream<Boxed<'static, u64>>) {
    watched(|| {
        let (started, start) = channel();
        let start = Mutex::new(start);
        let job = job_graph! {
            vertex endless = endless.filter(|&n| n == 0).for_each(|_| started.send(()).unwrap());
            vertex failing = from_iter([()]).try_for_each(|()| start.lock().unwrap().recv().map(|()| Err("failed")).unwrap());
        };
        let error = job.options(RunOptions::new().slots(2)).run().unwrap_err();
        assert!(error.to_string().ends_with("failed"), "{error}");
    });
}

#[test]
#[expect(clippy::infinite_iter, reason = "only the job's end stops these loops")]
fn one_record_that_expands_without_end_is_stopped() {
    let one = || from_iter([0_u64]);
    ends_with_the_job(one().flat_map(|n| n..).boxed());
    ends_with_the_job(one().split(|n, emit| emit(n)).flat_map(|&n| n..).boxed());
    ends_with_the_job(
        one()
            .split(|&n, emit| (n..).for_each(|n| emit(&n)))
            .owned()
            .boxed(),
    );
    ends_with_the_job(one().process((), |(), n, out| out.extend(n..)));
    ends_with_the_job(one().process((), |(), n, out| (n..).for_each(|n| out.emit(n))));
}

#[test]
fn records_that_panic_when_dropped_do_not_hide_a_failure() {
    #[derive(Serialize, Deserialize)]
    struct Guarded(u32);
    impl Drop for Guarded {
        fn drop(&mut self) {
            panic_quietly("dropped");
        }
    }
    watched(|| {
        let job = job_graph! {
            vertex input [parallelism = 2] = generate(|_, _| 0..).map(Guarded);
            vertex output [parallelism = 2] = input.try_for_each(|record| {
                std::mem::forget(record);
                Err("failed")
            });
            input -[rebalance]-> output;
        };
        let error = job.run().unwrap_err();
        assert!(error.to_string().ends_with("failed"), "{error}");

        let pairs = || {
            from_iter(0..1000).try_map(|n| {
                if n < 999 {
                    Ok((n, Guarded(n)))
                } else {
                    Err("failed")
                }
            })
        };
        let sorting =
            job_graph! { vertex held = pairs().sort_by_key(|pair| pair.0).for_each(drop); };
        let collecting = job_graph! { vertex held = pairs().collect(); };
        let keyed = job_graph! {
            vertex keys = from_iter(0..1000).map(|n| (n, ()));
            vertex held = keys
                .try_inspect(|pair| if pair.0 < 999 { Ok(()) } else { Err("failed") })
                .process_by_key(|&n, _, (), _: &mut Emitter<'_, ()>| Some(Guarded(n)))
                .for_each(drop);
            keys -[hash]-> held;
        };
        for job in [sorting.map(drop), collecting.map(drop), keyed.map(drop)] {
            let error = job.run().unwrap_err();
            assert!(error.to_string().ends_with("failed"), "{error}");
        }
        let stored = job_graph! {
            vertex input = from_iter(0..10).map(Guarded);
            vertex output = input.for_each(std::mem::forget);
            input -[blocking]-> output;
        };
        assert!(stored.run().unwrap_err().to_string().ends_with("dropped"));
    });
}

/// Logs what becomes of each attempt's output. The first writer panics when it is dropped.
#[derive(Default)]
struct Log(Mutex<Vec<String>>, AtomicBool);
struct Writer(u32, bool);

impl Sink<u8> for &Log {
    type Pending = u32;

    fn open(&self, subtask: &Subtask) -> Result<impl SinkWriter<u8, Pending = u32>, BoxError> {
        Ok(Writer(subtask.attempt(), !self.1.swap(true, SeqCst)))
    }

    fn commit(&self, pending: Vec<u32>, _: &Commit) -> Result<(), BoxError> {
        self.0.lock().unwrap().push(format!("commit {pending:?}"));
        Ok(())
    }

    fn discard(&self, pending: Vec<u32>) {
        self.0.lock().unwrap().push(format!("discard {pending:?}"));
    }
}

impl SinkWriter<u8> for Writer {
    type Pending = u32;

    fn write(&mut self, _: u8) -> Result<(), BoxError> {
        Ok(())
    }

    fn prepare(&mut self) -> Result<Option<u32>, BoxError> {
        Ok(Some(self.0))
    }
}

impl Drop for Writer {
    fn drop(&mut self) {
        if self.1 {
            panic_quietly("dropped");
        }
    }
}

#[test]
fn output_of_a_writer_that_panics_when_dropped_is_discarded() {
    for (restarts, expected) in [
        (0, &["discard [0]"][..]),
        (1, &["discard [0]", "commit [1]"]),
    ] {
        let log = Log::default();
        let job = job_graph! { vertex output = from_iter([1]).write(&log); };
        assert_eq!(job.options(retrying(restarts)).run().is_ok(), restarts > 0);
        assert_eq!(*log.0.lock().unwrap(), expected);
    }
}
