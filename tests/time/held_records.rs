//! Operators that emit a record later than it came: chunks, concurrent maps and idle operators.

use std::time::Duration;

use jobgraph::BoxError;
use jobgraph::prelude::*;
use jobgraph::stream::{Emitter, Operator};
use jobgraph::testing::Element::{Finished, Idle, Record, Watermark};
use jobgraph::testing::{input, run};
use tokio::sync::oneshot;

#[test]
fn a_watermark_waits_for_the_calls_before_it() {
    let (producers, requests) = input::<(), oneshot::Receiver<char>>(1);
    let answers = requests.map_async(4, |((), answer)| answer);
    run(answers.map(Result::unwrap), |test| {
        let ((first, a), (second, b)) = (oneshot::channel(), oneshot::channel());
        producers[0].send(5, ((), a));
        producers[0].watermark(5);
        assert_eq!(test.step()?, []);
        producers[0].send(7, ((), b));
        producers[0].watermark(7);
        second.send('b').unwrap();
        assert_eq!(test.step()?, []);
        first.send('a').unwrap();
        assert_eq!(test.step()?, [Record(5, 'a'), Record(7, 'b'), Watermark(7)]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn a_chunk_leaves_when_it_is_full_or_old_and_is_never_late() {
    let (producers, pairs) = input::<(), u8>(1);
    let numbers = pairs.map_blocking(2, |((), n)| n);
    run(
        numbers.chunks_timeout(3, Duration::from_millis(10)),
        |test| {
            (1..=4).for_each(|n| producers[0].send(n.into(), ((), n)));
            assert_eq!(test.step()?, [Record(3, vec![1, 2, 3])]);
            test.clock().set(9);
            producers[0].send(5, ((), 5));
            producers[0].watermark(20);
            assert_eq!(test.step()?, [Watermark(20)]);
            test.clock().set(10);
            assert_eq!(test.step()?, [Record(21, vec![4, 5])]);
            test.clock().set(100);
            producers[0].send(30, ((), 6));
            assert_eq!(test.step()?, []);
            producers[0].finish();
            assert_eq!(test.step()?, [Record(30, vec![6]), Finished]);
            Ok(())
        },
    )
    .unwrap();
}

#[test]
fn a_chunk_leaves_before_time_goes_on_without_its_input() {
    let (producers, pairs) = input::<(), u8>(1);
    run(pairs.map(|((), n)| n).chunks(3), |test| {
        producers[0].send(5, ((), 1));
        producers[0].idle();
        assert_eq!(test.step()?, [Record(5, vec![1]), Idle]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn an_operator_cannot_emit_when_idle_before_the_watermarks_of_splits() {
    let (_sender, records) = jobgraph::source::channel::<u8>(1);
    let job = job_graph! {
        vertex beats = records.apply(|_| Heartbeat).event_time(|&n| i64::from(n), Duration::ZERO).collect();
    };
    let error = job.run().unwrap_err().to_string();
    assert!(
        error.contains("call `event_time` before `apply`"),
        "{error}"
    );
}

/// Emits how many records it has seen, at the start of each pause and every 10 ms in it.
struct Heartbeat;

impl<T> Operator<T> for Heartbeat {
    type Out = u32;
    type State = u32;

    fn process(&mut self, seen: &mut u32, _: T, _: &mut Emitter<'_, u32>) -> Result<(), BoxError> {
        *seen += 1;
        Ok(())
    }

    fn idle(
        &mut self,
        seen: &mut u32,
        out: &mut Emitter<'_, u32>,
    ) -> Result<Option<Duration>, BoxError> {
        out.emit(*seen);
        Ok(Some(Duration::from_millis(10)))
    }
}

#[test]
fn an_operator_hears_of_each_pause_and_again_when_it_asks() {
    let (producers, pairs) = input::<(), ()>(1);
    run(pairs.apply(|_| Heartbeat), |test| {
        assert_eq!(test.step()?, [Record(i64::MIN, 0)]);
        producers[0].send(4, ((), ()));
        producers[0].send(2, ((), ()));
        assert_eq!(test.step()?, [Record(4, 2)]);
        test.clock().set(9);
        assert_eq!(test.step()?, []);
        test.clock().set(10);
        assert_eq!(test.step()?, [Record(4, 2)]);
        Ok(())
    })
    .unwrap();
}

#[test]
fn distinct_forgets_a_key_that_has_expired() {
    let (producers, pairs) = input::<char, u8>(1);
    let recent = pairs.expire_after(EventTime, Duration::from_millis(10));
    run(recent.distinct_by_key(), |test| {
        for (time, value) in [(0, 1), (5, 2), (15, 3)] {
            producers[0].send(time, ('a', value));
        }
        assert_eq!(test.step()?, [Record(0, ('a', 1)), Record(15, ('a', 3))]);
        Ok(())
    })
    .unwrap();
}
