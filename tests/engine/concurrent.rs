//! Maps with several calls in flight.

use std::sync::atomic::AtomicUsize;
use std::sync::atomic::Ordering::SeqCst;
use std::sync::{Barrier, mpsc};
#[cfg(target_os = "linux")]
use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::{Cause, Error};

use crate::support::*;

/// Counts the calls in flight.
#[derive(Default)]
struct Gauge {
    now: AtomicUsize,
    most: AtomicUsize,
}

impl Gauge {
    fn enter(&self) {
        self.most
            .fetch_max(self.now.fetch_add(1, SeqCst) + 1, SeqCst);
    }

    fn leave(&self) {
        self.now.fetch_sub(1, SeqCst);
    }
}

#[test]
fn blocking_calls_reach_the_limit_and_keep_their_order() {
    watched(|| {
        let (gauge, all_in_flight) = (Gauge::default(), Barrier::new(20));
        let call = |n: u32| {
            gauge.enter();
            all_in_flight.wait();
            gauge.leave();
            2 * n
        };
        let job =
            job_graph! { vertex doubled = from_iter(0..400).map_blocking(20, call).collect(); };
        let expected = Vec::from_iter((0..400).map(|n| 2 * n));
        assert_eq!(job.run().unwrap().doubled, expected);
        assert_eq!(gauge.most.into_inner(), 20);
    });
}

#[test]
fn futures_reach_the_limit_and_keep_their_order() {
    watched(|| {
        let runtime = tokio::runtime::Runtime::new().unwrap();
        let (gauge, all_in_flight) = (Gauge::default(), tokio::sync::Barrier::new(20));
        let call = async |n: u32| {
            gauge.enter();
            all_in_flight.wait().await;
            let doubled = runtime.spawn(async move { 2 * n }).await;
            gauge.leave();
            doubled.unwrap()
        };
        let job = job_graph! { vertex doubled = from_iter(0..400).map_async(20, call).collect(); };
        let expected = Vec::from_iter((0..400).map(|n| 2 * n));
        assert_eq!(job.run().unwrap().doubled, expected);
        assert_eq!(gauge.most.into_inner(), 20);
    });
}

#[test]
fn several_in_one_vertex_do_not_take_each_others_wake_ups() {
    watched(|| {
        for limits in [[1, 1, 1], [7, 1, 3], [2, 9, 1]] {
            let job = job_graph! {
                vertex numbers = from_iter(0..2000_u32);
                vertex texts = numbers
                    .map_blocking(limits[0], |n| n + 1)
                    .map_blocking(limits[1], |n| n.to_string())
                    .map_async(limits[2], std::future::ready)
                    .collect();
                numbers -> texts;
            };
            let expected = Vec::from_iter((1..=2000).map(|n| n.to_string()));
            assert_eq!(job.options(tiny()).run().unwrap().texts, expected);
        }
    });
}

#[test]
fn a_panic_in_a_call_fails_only_its_attempt() {
    watched(|| {
        let run = |restarts| {
            let flaky = Flaky::times(1);
            let call = |n: u32| {
                if n == 50 && flaky.call().is_err() {
                    panic_quietly("no answer");
                }
                n
            };
            let job =
                job_graph! { vertex all = from_iter(0..100).map_blocking(8, call).collect(); };
            let outputs = job.options(retrying(restarts)).run();
            outputs.map(|outputs| outputs.all)
        };
        assert_eq!(run(1).unwrap(), Vec::from_iter(0..100));
        let Err(Error::Subtask(failure)) = run(0) else {
            panic!("the job has not failed");
        };
        assert!(matches!(failure.cause(), Cause::Panic(message) if message == "no answer"));
    });
}

#[test]
fn a_future_that_never_ends_can_be_cancelled() {
    watched(|| {
        let (started, has_started) = mpsc::channel();
        let call = |_| {
            started.send(()).unwrap();
            std::future::pending::<()>()
        };
        let job = job_graph! { vertex none = from_iter(0..9).map_async(2, call).collect(); };
        let handle = job.handle();
        std::thread::spawn(move || {
            assert_eq!(has_started.iter().take(2).count(), 2);
            handle.cancel();
        });
        assert!(matches!(job.run(), Err(Error::Cancelled)));
    });
}

#[test]
fn a_limit_or_a_size_of_zero_is_refused() {
    let blocking = job_graph! { vertex all = from_iter(0..3).map_blocking(0, |n| n).collect(); };
    let chunks = job_graph! { vertex all = from_iter(0..3).chunks(0).collect(); };
    for error in [blocking.run().unwrap_err(), chunks.run().unwrap_err()] {
        assert!(error.to_string().contains("of 1 or more"), "{error}");
    }
}

#[test]
fn a_counter_counts_each_record_once_across_restarts() {
    let flaky = Flaky::times(1);
    let job = job_graph! {
        vertex numbers [parallelism = 2] = from_iter(0..1000).counter("read", |_| 1);
        vertex all [parallelism = 1] = numbers
            .counter("read", |n| n % 2 == 0)
            .try_inspect(|&n| if n == 700 { flaky.call() } else { Ok(()) })
            .collect();
        numbers -> all;
    };
    let (_, report) = job.options(retrying(1)).run_with_report().unwrap();
    assert_eq!(
        (report.user_counters()["read"], report.restarts()),
        (1500, 1)
    );
    assert_eq!(report.vertex("all").unwrap().user_counters()["read"], 500);
}

#[test]
#[cfg(target_os = "linux")]
fn subtasks_that_sleep_while_others_wait_for_slots_are_pointed_out() {
    let parallelism = 2 * std::thread::available_parallelism().unwrap().get() as u32;
    // The sleep stands for a slow call. Nothing waits for it to end at a given time.
    let slow_call = |index: &usize| std::thread::sleep(Duration::from_secs(u64::from(*index == 0)));
    let notes = |options| {
        let job = job_graph! {
            vertex calls [parallelism = { parallelism }] = generate(|index, _| [index]).inspect(slow_call).collect();
        };
        let (_, report) = job.options(options).run_with_report().unwrap();
        report.notes().concat()
    };
    assert!(notes(RunOptions::new()).contains("`map_blocking`"));
    assert_eq!(notes(RunOptions::new().slots(1)), "");
}
