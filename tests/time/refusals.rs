//! Mistakes with time that the types cannot show.

use std::time::Duration;

use jobgraph::Error;
use jobgraph::prelude::*;
use jobgraph::time::{Aligned, Windows};

use crate::ms;

#[track_caller]
fn assert_refused<O>(job: Job<'_, O>, reason: &str) {
    match job.run().map(drop) {
        Err(Error::Refused(refusal)) => assert!(refusal.contains(reason), "{refusal}"),
        other => panic!("{other:?}"),
    }
}

#[test]
fn windows_that_cannot_be_are_refused() {
    let job = |windows: Windows<Aligned>| {
        let job = job_graph! {
            vertex times = from_iter([(1, 1)]).event_time(|(_, time)| *time, ms(0));
            vertex counts = times.window(EventTime, windows).count().collect();
            times -[hash]-> counts;
        };
        job.map(drop)
    };
    assert_refused(job(tumbling(ms(0)).offset(ms(1))), "size is 0ns");
    assert_refused(
        job(sliding(ms(2), Duration::from_micros(1500))),
        "slide is 1.5ms",
    );
    assert_refused(
        job(sliding(ms(100_001), ms(1))),
        "more than 100000 sliding windows",
    );
}

#[test]
fn a_reversed_interval_is_refused() {
    let job = job_graph! {
        vertex left = from_iter([(1, 1)]).event_time(|(_, time)| *time, ms(0));
        vertex right = from_iter([(1, 1)]).event_time(|(_, time)| *time, ms(0));
        vertex pairs = left.interval_join(right, later(ms(5))..=earlier(ms(5))).collect();
        left -[hash]-> pairs;
        right -[hash]-> pairs;
    };
    assert_refused(job, "write the lower bound first");
}

#[test]
fn a_window_after_an_operator_that_loses_time_is_refused() {
    let job = job_graph! {
        vertex times = from_iter([(1, 1)]).event_time(|(_, time)| *time, ms(0)).sort();
        vertex counts = times.window(EventTime, tumbling(ms(1))).count().collect();
        times -[hash]-> counts;
    };
    assert_refused(
        job,
        "which records lose in a sort; call `event_time` after that",
    );
}

#[test]
fn a_window_after_a_union_with_a_stream_without_time_is_refused() {
    let job = job_graph! {
        vertex times = from_iter([(2, 2)]).union(from_iter([(1, 1)]).event_time(|(_, time)| *time, ms(0)));
        vertex counts = times.window(EventTime, tumbling(ms(1))).count().collect();
        times -[hash]-> counts;
    };
    assert_refused(job, "one side of a `union` has none");
}

#[test]
fn times_at_the_ends_of_the_integers_do_not_panic() {
    let job = job_graph! {
        vertex times = from_iter([((), i64::MIN + 1), ((), i64::MAX)]).event_time(|(_, time)| *time, Duration::MAX);
        vertex slides = times.window(EventTime, sliding(ms(4), ms(2))).count().map(|(_, (_, count))| count).collect();
        vertex visits = times.window(EventTime, sessions(ms(4))).count().map(|(_, (_, count))| count).collect();
        times -[hash]-> slides;
        times -[hash]-> visits;
    };
    let outputs = job.run().unwrap();
    assert_eq!(
        (outputs.slides.iter().sum::<u64>(), outputs.visits),
        (4, vec![1, 1])
    );
}
