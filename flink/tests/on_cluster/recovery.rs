//! A TaskManager is killed in the middle of a job.

use std::time::Duration;

use jobgraph::prelude::*;
use jobgraph::report::VertexReport;

use crate::support::*;

fn three_restarts() -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(3, Duration::from_secs(1)))
}

/// The killed TaskManager takes running consumers with it, and finished producers' results.
#[test]
fn a_batch_job_gives_the_exact_result() {
    write_text();
    let job = |file| {
        let job = job_graph! {
            job batch [parallelism = 4];
            vertex words = read_lines("text").split(|line, emit| line.split(' ').for_each(emit)).tally();
            vertex counts = words.reduce(|a, b| a + b).map(|count| {
                if !is_signalled("killed") {
                    signal("counting");
                    wait_until(|| is_signalled("killed"));
                }
                count
            });
            vertex collected = counts.collect();
            vertex written = counts.map(|(word, count)| format!("{word} {count}")).write_lines(file);
            words -[hash, blocking]-> counts -[forward]-> collected;
            counts -[forward]-> written;
        };
        job.map(|outputs| sorted(outputs.collected))
    };
    meanwhile(|| {
        wait_until(|| is_signalled("counting"));
        kill_a_task_manager();
        signal("killed");
    });
    let (counts, report) = job("remote.txt")
        .options(three_restarts())
        .on(flink())
        .run_with_report()
        .unwrap();
    assert!(counts == job("local.txt").run().unwrap());
    assert_eq!(counts.len(), 40_009);
    assert!(lines("remote.txt") == lines("local.txt"));
    assert_eq!(lines("remote.txt").len(), 40_009);
    assert!(report.restarts() > 0, "{report}");
    wait_until(|| subtask_processes() == 0);
}

/// Output is committed before the kill, and two vertices have ended by then. The rest of the input
/// comes at once, so that most of it is after the last checkpoint.
#[test]
fn a_checkpointed_job_gives_the_exact_result() {
    const COUNT: usize = 80_000;
    let job = job_graph! {
        job checkpointed [parallelism = 4];
        vertex names [parallelism = 1] = from_iter(0..10_usize).map(|digit| (digit, format!("digit{digit}")));
        vertex table [parallelism = 1] = names.collect();
        vertex numbers = generate(|index, count| (index..COUNT).step_by(count))
            .map(|n| {
                if !is_signalled("killed") {
                    std::thread::sleep(Duration::from_millis(20));
                }
                n
            })
            .lookup(names, |n| n % 10)
            .map(|(_, name)| (name.unwrap(), 1_usize));
        vertex running = numbers.running_reduce(|a, b| a + b).map(|(name, count)| format!("{name} {count}")).write_lines("running");
        vertex totals [parallelism = 2] = numbers.reduce(|a, b| a + b).collect();
        names -> table;
        names -[broadcast, blocking]-> numbers -[hash]-> running;
        numbers -[hash]-> totals;
    };
    let killer = meanwhile(|| {
        wait_until(|| committed_lines("running").len() >= 200);
        kill_a_task_manager();
        signal("killed");
        committed_lines("running").len()
    });
    let checkpoints = Checkpoints::new("checkpoints").interval(Duration::from_millis(200));
    let job = job.options(three_restarts().checkpoints(checkpoints));
    let (outputs, report) = job.on(flink()).run_with_report().unwrap();

    assert!(killer.unwrap().join().unwrap() < COUNT);
    let name = |digit| format!("digit{digit}");
    let expected = (0..COUNT).map(|n| format!("{} {}", name(n % 10), n / 10 + 1));
    assert!(committed_lines("running") == sorted(expected.collect()));
    assert!(
        sorted(outputs.totals)
            .into_iter()
            .eq((0..10).map(|digit| (name(digit), COUNT / 10)))
    );
    assert!(
        outputs
            .table
            .into_iter()
            .eq((0..10).map(|digit| (digit, name(digit))))
    );
    assert!(
        report.restarts() > 0 && report.checkpoints().completed > 0,
        "{report}"
    );
    assert!(rest(&format!("{}/checkpoints", last_job()))["counts"]["restored"].as_u64() > Some(0));
    wait_until(|| subtask_processes() == 0);
}

/// Windows fire and are committed before the kill, which takes watermarks over the bridge.
#[test]
fn a_windowed_job_gives_the_exact_result() {
    const COUNT: i64 = 80_000;
    let ms = Duration::from_millis;
    let job = |folder| {
        let job = job_graph! {
            job windowed [parallelism = 3];
            vertex events = generate(|index, count| (index as i64..COUNT).step_by(count))
                .map(|n| {
                    if !is_signalled("killed") {
                        std::thread::sleep(ms(20));
                    }
                    (n % 5, n - n * 7 % 11)
                })
                .event_time(|(_, time)| *time, ms(10));
            vertex counts [parallelism = 2] = events
                .window(EventTime, sliding(ms(20), ms(10)))
                .count()
                .map(|(_, (_, count))| ((), count));
            vertex totals [parallelism = 1] = counts
                .window(EventTime, tumbling(ms(10)))
                .reduce(|a, b| a + b)
                .map(|((), (window, total))| format!("{} {total}", window.start))
                .write_lines(folder);
            events -[hash]-> counts -[hash]-> totals;
        };
        job.map(drop)
    };
    let killer = meanwhile(|| {
        wait_until(|| committed_lines("remote").len() >= 20);
        kill_a_task_manager();
        signal("killed");
        committed_lines("remote").len()
    });
    let checkpoints = Checkpoints::new("checkpoints").interval(ms(200));
    let remote = job("remote").options(three_restarts().checkpoints(checkpoints));
    let ((), report) = remote.on(flink()).run_with_report().unwrap();

    job("local.txt").run().unwrap();
    assert!(killer.unwrap().join().unwrap() < 8000);
    assert!(lines("local.txt").len() > 8000);
    assert!(committed_lines("remote") == lines("local.txt"));
    assert!(report.restarts() > 0, "{report}");
    let is_on_time = |vertex: VertexReport<'_>| vertex.counters().records_late == 0;
    assert!(report.vertices().all(is_on_time));
    wait_until(|| subtask_processes() == 0);
}

/// The same 8.3 MB are stored, restored and returned.
#[test]
fn state_and_results_just_within_their_limits_get_through() {
    let job = job_graph! {
        vertex texts = from_iter(0..10_000)
            .try_map(|n| {
                if !is_signalled("failed") {
                    std::thread::sleep(Duration::from_millis(20));
                    if is_signalled("stored") {
                        signal("failed");
                        return Err("once");
                    }
                }
                Ok(n)
            })
            .filter(|n| *n < 83)
            .map(|_| "x".repeat(100_000))
            .collect();
    };
    let handle = job.handle();
    meanwhile(move || {
        let stored = || Some(handle.report()?.checkpoints().latest?.bytes);
        wait_until(|| stored() > Some(8_300_000));
        signal("stored");
    });
    let checkpoints = Checkpoints::new("checkpoints").interval(Duration::from_millis(500));
    let job = job.options(three_restarts().checkpoints(checkpoints));
    let (outputs, report) = job.on(flink()).run_with_report().unwrap();
    assert!(outputs.texts == vec!["x".repeat(100_000); 83]);
    let attempts = report.vertex("texts").unwrap().attempts();
    let failures: Vec<_> = attempts
        .iter()
        .map(|attempt| attempt.failure.as_deref())
        .collect();
    assert_eq!((report.restarts(), failures), (1, vec![Some("once"), None]));
    assert_eq!(attempts[1].counters.records_out, 0);
}
