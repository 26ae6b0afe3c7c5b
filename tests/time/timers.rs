//! Timers at the end of the input, and state that they drop.

use jobgraph::prelude::*;
use jobgraph::stream::Unbounded;
use jobgraph::testing;

use crate::clock::records;
use crate::ms;
use crate::support::*;

#[test]
fn timers_of_both_times_fire_at_the_end() {
    let (producers, keys) = testing::input(1);
    let fired = keys.process_with_timers(
        EventTime,
        |_, _: Option<()>, (), timers, _| {
            timers.set(100);
            timers.in_processing_time().set(50);
            timers.in_processing_time().set(200);
            None
        },
        |_, _, timer, timers, out| {
            let is_processing_time = timer.domain == jobgraph::time::TimeDomain::Processing;
            out.emit((timer.time, is_processing_time, timers.is_end()));
            if timer.time == 200 {
                timers.in_processing_time().set(300);
            }
            None
        },
    );
    testing::run(fired, |test| {
        producers[0].send(0, ('a', ()));
        assert_eq!(records(test.step()?), []);
        test.clock().set(50);
        assert_eq!(records(test.step()?), [(50, true, false)]);
        producers[0].finish();
        assert_eq!(
            records(test.step()?),
            [(100, false, true), (200, true, true)]
        );
        Ok(())
    })
    .unwrap();
}

/// Each timer sets the next, until the time `last`.
fn ticks(times: [i64; 2], last: i64) -> Result<usize, jobgraph::Error> {
    let job = job_graph! {
        vertex times = from_iter(times).event_time(|time| *time, ms(0)).map(|time| ((), time));
        vertex ticks = times
            .process_with_timers(
                EventTime,
                |_, _: Option<()>, time, timers, _| {
                    timers.set(time);
                    None
                },
                move |_, _, timer, timers, out| {
                    out.emit(());
                    if timer.time < last {
                        timers.set(timer.time + 1);
                    }
                    None
                },
            )
            .collect();
        times -[hash]-> ticks;
    };
    drive(job, |_| {}).map(|(outputs, _)| outputs.ticks.len())
}

#[test]
fn a_timer_that_always_sets_the_next_fails_the_job_and_does_not_hang() {
    assert_eq!(ticks([1, 5000], 5500).unwrap(), 5500);
    let error = ticks([1, 5000], i64::MAX).unwrap_err().to_string();
    assert!(
        error.contains("while `timers.is_end()` is false"),
        "{error}"
    );
}

#[test]
fn keys_that_time_has_passed_leave_the_state() {
    let (folder, feed) = (tempfile::tempdir().unwrap(), Feed::of(20_000));
    let job = job_graph! {
        vertex events = feed.numbers::<Unbounded>().event_time(|n| *n, ms(0)).map(|n| (n, n));
        vertex copies = events;
        vertex expiring = events.expire_after(EventTime, ms(10)).running_reduce(u64::max).for_each(drop);
        vertex windows = events
            .window(EventTime, sliding(ms(10), ms(5)).allowed_lateness(ms(10)))
            .group()
            .for_each(drop);
        vertex visits = events.window(EventTime, sessions(ms(10))).count().for_each(drop);
        vertex pairs = events.interval_join(copies, earlier(ms(10))..later(ms(10))).for_each(drop);
        events -[hash]-> expiring;
        events -[hash]-> windows;
        events -[hash]-> visits;
        events -> copies -[hash]-> pairs;
        events -[hash]-> pairs;
    };
    let savepoint = folder.path().join("savepoint");
    drive(job, |job| {
        until_report(job, |report| {
            let time = |vertex: jobgraph::report::VertexReport<'_>| vertex.watermark()?.time();
            report.vertices().all(|vertex| time(vertex) > Some(19_990))
        });
        job.stop_with_savepoint(&savepoint, PATIENCE).unwrap();
    })
    .unwrap();
    let bytes = std::fs::metadata(savepoint).unwrap().len();
    assert!(bytes < 5000, "{bytes} bytes");
}

#[test]
fn many_timers_may_each_set_another_after_the_end() {
    let job = job_graph! {
        vertex times = from_iter(0..2000).event_time(|time| *time, ms(0)).map(|time| ((), time));
        vertex fired = times
            .process_with_timers(
                EventTime,
                |_, _: Option<()>, time: i64, timers, _| {
                    timers.set(time);
                    None
                },
                |_, _, timer, timers, out| {
                    out.emit(());
                    if timer.time < 2000 {
                        timers.set(timer.time + 10_000);
                    }
                    None
                },
            )
            .collect();
        times -[hash]-> fired;
    };
    assert_eq!(job.run().unwrap().fired.len(), 4000);
}

/// Each time that a near timer has fired, the far one is the key's next.
#[test]
fn a_far_timer_does_not_pile_up_in_the_queue() {
    let feed = Feed::of(60_000);
    let job = job_graph! {
        vertex events = feed.numbers::<Unbounded>().event_time(|n| *n, ms(0)).map(|n| (n % 50, ()));
        vertex fired = events
            .process_with_timers(
                EventTime,
                |_, _: Option<()>, (), timers, _| {
                    timers.set(timers.time());
                    timers.set(i64::MAX);
                    None
                },
                |_, _, _, _, out| {
                    out.emit(());
                    None
                },
            )
            .collect();
        events -[hash]-> fired;
    };
    feed.close();
    let options = RunOptions::new()
        .memory(4 << 20)
        .flush_interval(std::time::Duration::ZERO);
    let (outputs, report) = drive(job.options(options), |_| {}).unwrap();
    assert_eq!(outputs.fired.len(), 60_050);
    assert_eq!(report.vertex("fired").unwrap().counters().bytes_spilled, 0);
}

#[test]
fn a_later_event_time_does_not_change_the_time_of_the_record() {
    let (producers, keys) = testing::input(1);
    let times = keys.process_with_timers(
        EventTime,
        |_, _: Option<()>, (), timers, out| {
            out.emit(timers.time());
            out.emit(timers.time());
            None
        },
        |_, _, _, _, _| None,
    );
    testing::run(times.event_time(|_| 777, ms(0)), |test| {
        producers[0].send(5, ('a', ()));
        assert_eq!(records(test.step()?), [5, 5]);
        Ok(())
    })
    .unwrap();
}
