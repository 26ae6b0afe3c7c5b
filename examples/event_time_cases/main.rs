//! Answers the cases of `tests/flink-windows` with jobgraph's operators, a step at a time.
//!
//! `cargo run --example event_time_cases < cases.jsonl` prints a line for each case. That folder's
//! README has the format, and its `check.py` compares the answers with Flink's.

mod case;
#[cfg(test)]
mod stored;

use std::collections::HashSet;
use std::io::{self, BufRead};
use std::ops::Bound;
use std::sync::Mutex;
use std::time::Duration;

use case::{Action, Case, Event, Kind, Op, Reaction};
use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::stream::{Chain, Stream};
use jobgraph::testing::{self, Element, Producer};
use jobgraph::time::{RelativeTime, Side, Timers, Windows};
use serde_json::{Value, json};

fn main() -> Result<(), BoxError> {
    for line in io::stdin().lock().lines() {
        println!("{}", json!(answer(&serde_json::from_str(&line?)?)?));
    }
    Ok(())
}

/// The outputs of each step.
type Answer = Result<Vec<Vec<Value>>, BoxError>;

fn answer(case: &Case) -> Answer {
    let ms = Duration::from_millis;
    let aligned = |size, slide: u64, offset: i64, lateness| {
        let offset = offset.rem_euclid(slide.cast_signed()).cast_unsigned();
        sliding(ms(size), ms(slide))
            .offset(ms(offset))
            .allowed_lateness(ms(lateness))
    };
    match case.kind {
        Kind::Tumbling {
            size,
            offset,
            lateness,
        } => window(case, aligned(size, size, offset, lateness)),
        Kind::Sliding {
            size,
            slide,
            offset,
            lateness,
        } => window(case, aligned(size, slide, offset, lateness)),
        Kind::Session { gap, lateness } => {
            window(case, sessions(ms(gap)).allowed_lateness(ms(lateness)))
        }
        Kind::WindowJoin {
            size,
            offset,
            lateness,
        } => window_join(case, aligned(size, size, offset, lateness)),
        Kind::IntervalJoin {
            lower,
            upper,
            lower_inclusive,
            upper_inclusive,
        } => {
            let offset = |time: i64| match time < 0 {
                true => earlier(ms(time.unsigned_abs())),
                false => later(ms(time.unsigned_abs())),
            };
            let bound = |time, is_inclusive| match is_inclusive {
                true => Bound::Included(offset(time)),
                false => Bound::Excluded(offset(time)),
            };
            interval_join(
                case,
                (bound(lower, lower_inclusive), bound(upper, upper_inclusive)),
            )
        }
        Kind::Timers { ref on_timer } => timers(case, on_timer),
        Kind::Valve => {
            let (producers, events) = testing::input(case.inputs);
            play(case, &producers, events.map(|_| Value::Null))
        }
    }
}

fn window<W>(case: &Case, windows: Windows<W>) -> Answer {
    let (producers, events) = testing::input(1);
    let results = events
        .window(EventTime, windows)
        .group()
        .keep_late_records();
    let outputs = results.map(|result| match result {
        Ok((key, (window, events))) => {
            let mut values = Vec::from_iter(events.iter().map(|event: &Event| event.value));
            values.sort_unstable();
            json!({"out": "window", "key": key, "start": window.start, "end": window.end, "values": values})
        }
        Err((key, event)) => late(0, key, event),
    });
    play(case, &producers, outputs)
}

fn window_join<W>(case: &Case, windows: Windows<W>) -> Answer {
    let ((mut producers, lefts), (others, rights)) = (testing::input(1), testing::input(1));
    producers.extend(others);
    let pairs = lefts.window(EventTime, windows).join(rights);
    play(
        case,
        &producers,
        pairs.map(|(key, (_, events))| pair(key, events)),
    )
}

fn interval_join(case: &Case, interval: (Bound<RelativeTime>, Bound<RelativeTime>)) -> Answer {
    let ((mut producers, lefts), (others, rights)) = (testing::input(1), testing::input(1));
    producers.extend(others);
    let results = lefts.interval_join(rights, interval).keep_late_records();
    let outputs = results.map(|result| match result {
        Ok((key, events)) => pair(key, events),
        Err((key, Side::Left(left))) => late(0, key, left),
        Err((key, Side::Right(right))) => late(1, key, right),
    });
    play(case, &producers, outputs)
}

fn timers(case: &Case, reactions: &[Reaction]) -> Answer {
    let perform = |actions: &[Action], timers: &mut Timers<'_>| {
        for action in actions {
            match action.op.as_str() {
                "set" => timers.set(action.time),
                _ => timers.delete(action.time),
            }
        }
    };
    let ((producers, events), fired) = (testing::input(1), Mutex::new(HashSet::new()));
    let outputs = events.process_with_timers(
        EventTime,
        |_: &String, _, event: Event, timers, _| {
            perform(&event.actions, timers);
            None::<()>
        },
        |key, _, timer, timers, out| {
            out.emit(json!({"out": "timer", "key": key, "watermark": timers.now()}));
            let is_first = fired.lock().unwrap().insert((key.clone(), timer.time));
            let is_due = |reaction: &&Reaction| {
                is_first && (&reaction.key, reaction.time) == (key, timer.time)
            };
            (reactions.iter().filter(is_due))
                .for_each(|reaction| perform(&reaction.actions, timers));
            None
        },
    );
    play(case, &producers, outputs)
}

fn pair(key: String, (left, right): (Event, Event)) -> Value {
    json!({"out": "pair", "key": key, "left": left.value, "right": right.value})
}

fn late(input: usize, key: String, event: Event) -> Value {
    json!({"out": "late", "input": input, "key": key, "value": event.value})
}

fn play<D, E>(
    case: &Case,
    producers: &[Producer<(String, Event)>],
    outputs: Stream<impl Chain<Item = Value>, D, E>,
) -> Answer {
    testing::run(outputs, |test| {
        let mut answer = Vec::new();
        for step in &case.steps {
            let producer = producers
                .get(step.input)
                .ok_or("a step names no input of its case")?;
            match &step.op {
                Op::Record { key, time, event } => {
                    producer.send(*time, (key.clone(), event.clone()))
                }
                Op::Watermark { time } => producer.watermark(*time),
                Op::End => producer.watermark(i64::MAX),
                Op::Idle => producer.idle(),
                Op::Active => producer.active(),
            }
            answer.push(test.step()?.into_iter().map(output).collect());
        }
        Ok(answer)
    })
}

fn output(element: Element<Value>) -> Value {
    match element {
        Element::Record(time, mut output) => {
            output["time"] = time.into();
            output
        }
        Element::Watermark(time) => json!({"out": "watermark", "time": time}),
        Element::Idle => json!({"out": "idle"}),
        Element::Active => json!({"out": "active"}),
        _ => json!({"out": "end"}),
    }
}
