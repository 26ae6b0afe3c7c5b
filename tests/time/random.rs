//! Every operator with timers, on random disordered streams, against a sequential computation.

use std::collections::BTreeMap;

use jobgraph::prelude::*;
use jobgraph::stream::{Bounded, Extent, Unbounded};
use serde::{Deserialize, Serialize};

use crate::ms;
use crate::support::*;

/// The events of a seed, and the settings of the operators that read them.
#[derive(Clone, Copy)]
pub struct Case {
    seed: u64,
    keys: u64,
    disorder: i64,
    size: i64,
    slide: i64,
    offset: i64,
    gap: i64,
}

impl Case {
    /// The stored fixture needs one that does not depend on a generator of random numbers.
    pub const FIXED: Case = Case {
        seed: 1,
        keys: 2,
        disorder: 20,
        size: 40,
        slide: 15,
        offset: 7,
        gap: 25,
    };

    fn new(seed: u64, keys: u64) -> Self {
        let mut random = fastrand::Rng::with_seed(seed);
        let span = 12 * keys as i64;
        Case {
            seed,
            keys,
            disorder: random.i64(1..span),
            size: random.i64(span..3 * span),
            slide: random.i64(span / 2..2 * span),
            offset: random.i64(0..span),
            gap: random.i64(1..span),
        }
    }

    /// Each key is in one split, so its events arrive in order. The splits are far apart in time.
    fn event(self, n: u64) -> (u64, i64) {
        let noise = (n + self.seed).wrapping_mul(0x9e37_79b9_7f4a_7c15);
        let noise = (noise ^ noise >> 29).wrapping_mul(0xbf58_476d_1ce4_e5b9) >> 16;
        let time = n as i64 - 300 * (n % 6) as i64 - (noise >> 20) as i64 % (self.disorder + 1);
        (noise % self.keys * 6 + n % 6, time)
    }
}

/// A result, with its key first.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub enum Row {
    Sliding(u64, i64, u64),
    Session(u64, i64, i64, Vec<i64>),
    WindowPair(u64, i64, i64),
    IntervalPair(u64, i64, i64),
    Ranked(u64, i64, u64),
    Streak(u64, u64),
    /// A window over the results of another.
    SessionsEnded(i64, u64),
}

pub fn job<'a, E: Extent>(
    case: Case,
    (feed, fuse, vault): (&'a Feed, &'a Fuse, &'a Vault<Row>),
    parallelism: u32,
) -> Job<'a, ()> {
    let (size, gap) = (ms(case.size), ms(case.gap));
    let job = job_graph! {
        job timed [parallelism = { parallelism }];
        vertex events = feed.numbers::<E>()
            .map(move |n| case.event(n))
            .event_time(|(_, time)| *time, ms(case.disorder))
            .try_inspect(|event| fuse.burn(event));
        vertex even = events.filter(|(_, time)| time % 2 == 0);
        vertex odd = events.filter(|(_, time)| time % 2 != 0);
        vertex counts = events
            .window(EventTime, sliding(size, ms(case.slide)).offset(ms(case.offset)))
            .count()
            .try_inspect(|count| fuse.burn(count))
            .map(|(key, (window, count))| Row::Sliding(key, window.start, count))
            .write(vault);
        vertex visits = events
            .window(EventTime, sessions(gap))
            .group()
            .map(|(key, (window, times))| Row::Session(key, window.start, window.end, sorted(times)));
        vertex ended = visits
            .window(EventTime, tumbling(size))
            .count()
            .map(|((), (window, count))| Row::SessionsEnded(window.start, count))
            .write(vault);
        vertex each_visit = visits.write(vault);
        vertex together = even
            .window(EventTime, tumbling(size))
            .join(odd)
            .map(|(key, (_, (even, odd)))| Row::WindowPair(key, even, odd))
            .write(vault);
        vertex near = even
            .interval_join(odd, earlier(gap)..later(size))
            .try_inspect(|pair| fuse.burn(pair))
            .map(|(key, (even, odd))| Row::IntervalPair(key, even, odd))
            .write(vault);
        vertex ranks = events
            .process_with_timers(
                EventTime,
                |_, rank, time, timers, _| {
                    timers.set(time);
                    rank
                },
                |key, rank: Option<u64>, timer, _, out| {
                    out.emit(Row::Ranked(*key, timer.time, rank.unwrap_or(0)));
                    Some(rank.unwrap_or(0) + 1)
                },
            )
            .write(vault);
        vertex streaks = events
            .expire_after(EventTime, gap)
            .running_fold(0, |length, _| length + 1)
            .map(|(key, length)| Row::Streak(key, length))
            .write(vault);

        events -[forward]-> even -[hash]-> together;
        events -[rebalance]-> odd -[hash]-> together;
        even -[hash]-> near;
        odd -[hash]-> near;
        events -[hash]-> counts;
        events -[hash]-> visits -[hash(|_| ())]-> ended;
        visits -[forward]-> each_visit;
        events -[hash]-> ranks;
        events -[hash]-> streaks;
    };
    job.map(drop)
}

/// What [`job`] writes for the first `count` numbers.
pub fn sequential(case: Case, count: u64) -> Vec<Row> {
    let (mut by_key, mut rows) = (BTreeMap::<u64, Vec<i64>>::new(), Vec::new());
    for (key, time) in (0..count).map(|n| case.event(n)) {
        by_key.entry(key).or_default().push(time);
    }
    let floor = |time: i64, step: i64| time.div_euclid(step) * step;
    let (mut counts, mut ended) = (BTreeMap::new(), BTreeMap::new());
    for (key, arrived) in by_key {
        let (mut latest, mut length) = (i64::MIN, 0);
        for &time in &arrived {
            length = if time < latest + case.gap {
                length + 1
            } else {
                1
            };
            latest = latest.max(time);
            rows.push(Row::Streak(key, length));

            let mut start = floor(time - case.offset, case.slide) + case.offset;
            while start + case.size > time {
                *counts.entry((key, start)).or_default() += 1;
                start -= case.slide;
            }
            for &odd in arrived.iter().filter(|odd| time % 2 == 0 && *odd % 2 != 0) {
                if floor(time, case.size) == floor(odd, case.size) {
                    rows.push(Row::WindowPair(key, time, odd));
                }
                if (-case.gap..case.size).contains(&(odd - time)) {
                    rows.push(Row::IntervalPair(key, time, odd));
                }
            }
        }
        let mut times = sorted(arrived);
        for visit in times.chunk_by(|earlier, later| later - earlier <= case.gap) {
            let end = visit[visit.len() - 1] + case.gap;
            rows.push(Row::Session(key, visit[0], end, visit.to_vec()));
            *ended.entry(floor(end - 1, case.size)).or_default() += 1;
        }
        times.dedup();
        rows.extend((times.into_iter().zip(0..)).map(|(time, rank)| Row::Ranked(key, time, rank)));
    }
    rows.extend((counts.into_iter()).map(|((key, start), count)| Row::Sliding(key, start, count)));
    rows.extend((ended.into_iter()).map(|(start, count)| Row::SessionsEnded(start, count)));
    sorted(rows)
}

#[track_caller]
pub fn assert_rows(vault: &Vault<Row>, case: Case, count: u64) {
    let (rows, expected) = (vault.committed(), sequential(case, count));
    let difference = rows.iter().zip(&expected).find(|(a, b)| a != b);
    assert_eq!(
        (difference, rows.len()),
        (None, expected.len()),
        "seed {}",
        case.seed
    );
}

/// Stops with a savepoint after each third of the input, and goes on at the next parallelism.
/// Returns the restarts, and the bytes spilled.
fn run_in_thirds(case: Case, count: u64, parallelisms: [u32; 3], memory: usize) -> (u32, u64) {
    let folder = tempfile::tempdir().unwrap();
    let (feed, fuse, vault) = (Feed::default(), Fuse::default(), Vault::default());
    let (mut random, mut restarts, mut spilled) = (fastrand::Rng::with_seed(case.seed), 0, 0);
    let path = |kind: &str, third: u64| folder.path().join(format!("{kind}-{third}"));
    for (third, parallelism) in (1..).zip(parallelisms) {
        let mut options = retrying(checkpointing(&path("checkpoints", third))).memory(memory);
        if third > 1 {
            options = options.restore(path("savepoint", third - 1));
        }
        let job = job::<Unbounded>(case, (&feed, &fuse, &vault), parallelism);
        let ((), report) = drive(job.options(options), |job| {
            let end = count * third / 3;
            feed.release(end - count / 6);
            next_checkpoint(job);
            fuse.light(random.u64(1..count / 6));
            feed.release(end);
            until_report(job, |report| report.restarts() > 0);
            next_checkpoint(job);
            if third == 3 {
                feed.close();
                return;
            }
            job.stop_with_savepoint(path("savepoint", third), PATIENCE)
                .unwrap();
        })
        .unwrap();
        restarts += report.restarts();
        for counters in report.vertices().map(|vertex| vertex.counters()) {
            assert_eq!(counters.records_late, 0, "seed {}\n{report}", case.seed);
            spilled += counters.bytes_spilled;
        }
    }
    assert_rows(&vault, case, count);
    (restarts, spilled)
}

#[test]
fn streams_with_failures_and_rescaling_equal_a_sequential_computation() {
    for (seed, parallelisms) in (0..6).zip([[1, 1, 1], [1, 4, 2], [3, 2, 7]].into_iter().cycle()) {
        let (restarts, _) = run_in_thirds(Case::new(seed, 1 + seed), 3000, parallelisms, 1 << 30);
        assert_eq!(restarts, 3);
    }
}

#[test]
fn so_do_streams_whose_state_and_timers_exceed_the_budget() {
    let (_, spilled) = run_in_thirds(Case::new(7, 1500), 24_000, [1, 2, 1], 0);
    assert!(spilled > 0);
}

#[test]
fn so_do_batch_jobs() {
    for (seed, keys, count, parallelism) in
        [(8, 2, 2000, 1), (9, 5, 2000, 4), (10, 1000, 20_000, 2)]
    {
        let (case, feed, fuse) = (Case::new(seed, keys), Feed::of(count), Fuse::default());
        let vault = Vault::default();
        fuse.light(count / 2);
        let job = job::<Bounded>(case, (feed.close(), &fuse, &vault), parallelism);
        drive(job.options(retrying(RunOptions::new().memory(0))), |_| {}).unwrap();
        assert_rows(&vault, case, count);
    }
}
