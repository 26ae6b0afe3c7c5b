//! Processing time.

use std::sync::Mutex;

use jobgraph::prelude::*;
use jobgraph::testing::{self, Element, ManualClock};

use crate::ms;
use crate::splits::Splits;
use crate::support::*;

#[test]
fn a_window_fires_by_the_clock_without_input_and_outlasts_a_savepoint() {
    let (folder, splits, clock) = (
        tempfile::tempdir().unwrap(),
        Splits::new(1),
        ManualClock::new(),
    );
    let (savepoint, fired) = (folder.path().join("savepoint"), Mutex::new(Vec::new()));
    let job = |options: RunOptions| {
        let job = job_graph! {
            vertex numbers = splits.times().map(|number| ((), number));
            vertex sums = numbers
                .window(ProcessingTime, tumbling(ms(10)))
                .reduce(|a, b| a + b)
                .for_each(|((), (window, sum))| fired.lock().unwrap().push((window.start, sum)));
            numbers -[hash]-> sums;
        };
        job.map(drop).options(options.clock(&clock))
    };
    drive(job(RunOptions::new()), |job| {
        splits.send(0, [1, 2]);
        until_report(job, |report| {
            report.vertex("sums").unwrap().counters().records_in == 2
        });
        // The barrier follows the records through the window.
        job.savepoint(folder.path().join("between"), PATIENCE)
            .unwrap();
        clock.set(10);
        until(|| *fired.lock().unwrap() == [(0, 3)]);
        splits.send(0, [4]);
        until_report(job, |report| {
            report.vertex("sums").unwrap().counters().records_in == 3
        });
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    })
    .unwrap();
    assert_eq!(*fired.lock().unwrap(), [(0, 3)]);

    clock.set(35);
    drive(job(RunOptions::new().restore(&savepoint)), |_| {
        until(|| fired.lock().unwrap().len() == 2);
        splits.send(0, [8]);
        splits.end_all();
    })
    .unwrap();
    assert_eq!(*fired.lock().unwrap(), [(0, 3), (10, 4), (30, 8)]);
}

#[test]
fn a_timer_fires_by_the_system_clock() {
    let (sender, keys) = jobgraph::source::channel(1);
    let (fired, wait) = std::sync::mpsc::channel();
    let job = job_graph! {
        vertex incoming = keys;
        vertex timers = incoming
            .process_with_timers(
                ProcessingTime,
                |_: &char, _: Option<()>, (), timers, _| {
                    timers.set(timers.now() + 5);
                    None
                },
                |_, _, timer, timers, out| {
                    out.emit(timers.now() >= timer.time && !timers.is_end());
                    None
                },
            )
            .try_for_each(move |is_due| fired.send(is_due));
        incoming -[hash]-> timers;
    };
    drive(job, move |_| {
        sender.send(('a', ())).unwrap();
        assert_eq!(wait.recv_timeout(PATIENCE), Ok(true));
    })
    .unwrap();
}

pub fn records<T>(elements: Vec<Element<T>>) -> Vec<T> {
    let records = elements.into_iter().filter_map(|element| match element {
        Element::Record(_, record) => Some(record),
        _ => None,
    });
    records.collect()
}

#[test]
fn a_session_ends_a_gap_after_its_last_record() {
    let (producers, keys) = testing::input(1);
    let counts = keys.window(ProcessingTime, sessions(ms(10))).count();
    testing::run(
        counts.map(|(_, (window, count))| (window.end, count)),
        |test| {
            for (now, has_record, fired) in [
                (0, true, None),
                (9, true, None),
                (18, false, None),
                (19, false, Some((19, 2))),
            ] {
                test.clock().set(now);
                if has_record {
                    producers[0].send(0, ('a', ()));
                }
                assert_eq!(records(test.step()?), Vec::from_iter(fired), "at {now}");
            }
            Ok(())
        },
    )
    .unwrap();
}

#[test]
fn state_expires_by_the_clock() {
    let (producers, keys) = testing::input(1);
    let sums = keys
        .expire_after(ProcessingTime, ms(10))
        .running_reduce(|a, b| a + b);
    testing::run(sums, |test| {
        for (now, sum) in [(0, 1), (9, 2), (18, 3), (28, 1)] {
            test.clock().set(now);
            producers[0].send(0, ('a', 1));
            assert_eq!(records(test.step()?), [('a', sum)], "at {now}");
        }
        Ok(())
    })
    .unwrap();
}
