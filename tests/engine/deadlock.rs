//! Shapes that hang an engine whose subtasks wait for one input at a time, on more data than fits.

use std::sync::atomic::{AtomicU64, Ordering};

use jobgraph::prelude::*;
use jobgraph::source::{Progress, Source, SplitHint, SplitReader, read};
use jobgraph::stream::{Bounded, Chain, Emitter, Stream};
use jobgraph::{BoxError, Subtask};

use crate::support::{tiny, watched};

const RECORDS: u64 = 30_000;
const SUM: u64 = RECORDS * (RECORDS - 1) / 2;

fn pairs() -> Stream<impl Chain<Item = (u64, u64)>> {
    generate(|index, count| (index as u64..RECORDS).step_by(count).map(|n| (n, n)))
}

fn add_both(sum: u64, (_, (a, b)): (u64, (u64, u64))) -> u64 {
    sum + a + b
}

#[test]
fn one_source_feeds_both_sides_of_a_join() {
    watched(|| {
        let job = job_graph! {
            job self_join [parallelism = 2];
            vertex source = pairs();
            vertex sums = probe.join(build).aggregate(0, add_both).collect();
            source -[hash, as probe]-> sums;
            source -[hash, as build]-> sums;
        };
        assert_eq!(
            job.options(tiny()).run().unwrap().sums.iter().sum::<u64>(),
            2 * SUM
        );
    });
}

#[test]
fn two_sources_cross_into_two_joins() {
    watched(|| {
        let job = job_graph! {
            job crossed [parallelism = 2];
            vertex a = pairs();
            vertex b = pairs();
            vertex ab = a.join(b).aggregate(0, add_both).collect();
            vertex ba = b.join(a).aggregate(0, add_both).collect();
            a -[hash]-> ab;
            b -[hash]-> ab;
            a -[hash]-> ba;
            b -[hash]-> ba;
        };
        let sums = job.options(tiny()).run().unwrap();
        assert_eq!(
            [sums.ab.iter().sum::<u64>(), sums.ba.iter().sum()],
            [2 * SUM; 2]
        );
    });
}

#[test]
fn regions_on_a_cycle_run_as_one() {
    watched(|| {
        let job = job_graph! {
            job triangle [parallelism = 2, allow(region_cycle)];
            vertex a = pairs();
            vertex b = a.map(|(key, value)| (key, 2 * value));
            vertex c = a.join(b).aggregate(0, add_both).collect();
            a -[hash]-> c;
            a -[blocking]-> b -[hash, blocking]-> c;
        };
        assert_eq!(
            job.options(tiny().slots(2))
                .run()
                .unwrap()
                .c
                .iter()
                .sum::<u64>(),
            3 * SUM
        );
    });
}

#[test]
fn a_source_has_no_splits() {
    struct Nothing;

    impl Source for Nothing {
        type Item = (u64, u64);
        type Split = ();
        type Extent = Bounded;

        fn splits(&self, _: &SplitHint) -> Result<Vec<()>, BoxError> {
            Ok(Vec::new())
        }

        fn open(&self, (): (), _: &Subtask) -> Result<impl SplitReader<Self>, BoxError> {
            Ok(Nothing)
        }
    }

    impl SplitReader<Nothing> for Nothing {
        fn read(&mut self, _: &mut Emitter<'_, (u64, u64)>) -> Result<Progress, BoxError> {
            Err("there is no split to read".into())
        }

        fn position(&self) {}
    }

    watched(|| {
        let job = job_graph! {
            vertex nothing [parallelism = auto] = read(Nothing);
            vertex all [parallelism = 2] = pairs();
            vertex unmatched [parallelism = 3] = all.left_join(nothing).filter(|(_, (_, other))| other.is_none()).collect();
            nothing -[hash]-> unmatched;
            all -[hash]-> unmatched;
        };
        let (outputs, report) = job.options(tiny()).run_with_report().unwrap();
        assert_eq!(outputs.unmatched.len() as u64, RECORDS);
        assert_eq!(report.vertex("nothing").unwrap().parallelism(), Some(1));
    });
}

#[test]
fn a_slow_sink_holds_back_a_fast_source() {
    const TOTAL: u64 = 1_000_000;
    watched(|| {
        let [sent, received, most_in_flight] = [(); 3].map(|()| AtomicU64::new(0));
        let job = job_graph! {
            job wide [parallelism = 64];
            vertex fast = generate(|_, count| 0..TOTAL / count as u64).inspect(|_| _ = sent.fetch_add(1, Ordering::SeqCst));
            vertex slow = fast.for_each(|n| {
                let in_flight = sent.load(Ordering::SeqCst).saturating_sub(received.fetch_add(1, Ordering::SeqCst));
                most_in_flight.fetch_max(in_flight, Ordering::SeqCst);
                std::hint::black_box((0..40).fold(n, |a, b| a ^ b));
            });
            fast -[rebalance]-> slow;
        };
        let (_, report) = job.options(tiny()).run_with_report().unwrap();
        assert_eq!(received.into_inner(), TOTAL);
        // 64 × 64 batches of 32 records being filled, and 64 queues of 512 with one batch in hand.
        assert!(most_in_flight.into_inner() <= 64 * 64 * 32 + 64 * (512 + 32));
        assert_eq!(report.vertex("slow").unwrap().counters().bytes_spilled, 0);
    });
}

#[test]
fn two_blocking_inputs_share_one_slot() {
    watched(|| {
        let job = job_graph! {
            job serial [parallelism = 3];
            vertex a = pairs();
            vertex b = pairs();
            vertex sums = a.join(b).aggregate(0, add_both).collect();
            a -[hash, blocking]-> sums;
            b -[hash, blocking]-> sums;
        };
        let (outputs, report) = job.options(tiny().slots(1)).run_with_report().unwrap();
        assert_eq!(outputs.sums.iter().sum::<u64>(), 2 * SUM);
        let mut spans: Vec<_> = report
            .vertices()
            .flat_map(|vertex| vertex.attempts())
            .map(|run| (run.started, run.ended.unwrap()))
            .collect();
        spans.sort();
        assert!(
            spans.windows(2).all(|pair| pair[0].1 <= pair[1].0),
            "{spans:?}"
        );
    });
}

#[test]
fn a_join_is_served_beside_a_stream_that_is_never_idle() {
    watched(|| {
        let (joined, has_joined) = std::sync::mpsc::channel();
        let job = job_graph! {
            vertex source = pairs();
            vertex both = generate(|_, _| std::iter::repeat(0))
                .unbounded()
                .union(probe.join(build).map(|(key, _)| key))
                .for_each(|key| if key == RECORDS - 1 { joined.send(()).unwrap() });
            source -[hash, as probe]-> both;
            source -[hash, as build]-> both;
        };
        let handle = job.handle();
        std::thread::spawn(move || has_joined.recv().map(|()| handle.cancel()));
        assert!(matches!(
            job.options(tiny()).run(),
            Err(jobgraph::Error::Cancelled)
        ));
    });
}
