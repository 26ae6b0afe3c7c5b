//! The pages of runs. Some are kept for `tests/browser/report.test.js`.

use crate::assert_has;
use jobgraph::prelude::*;
use jobgraph::report::Report;
use jobgraph::view::html;
use std::path::Path;
use std::sync::Mutex;
use std::sync::atomic::{AtomicU32, Ordering};
use std::sync::mpsc::channel;
use std::time::Duration;

const MARKUP: &str = "</script></pre><img src=x onerror=alert(1)> \"&amp;\"\nsecond line";

fn kept_as(name: &str, report: &Report) -> String {
    let page = html(report).unwrap();
    let path = Path::new(env!("CARGO_TARGET_TMPDIR")).join(format!("report-{name}.html"));
    std::fs::write(path, &page).unwrap();
    page
}

fn retrying(restarts: u32) -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(
        restarts,
        Duration::from_millis(1),
    ))
}

fn report_of<O>(job: Job<'_, O>) -> Report {
    let handle = job.handle();
    _ = job.run();
    handle.report().unwrap()
}

/// Fails with `cause` the first `times` times.
fn failing(times: u32, cause: &'static str) -> impl Fn() -> Result<(), &'static str> {
    let calls = AtomicU32::new(0);
    move || match calls.fetch_add(1, Ordering::Relaxed) < times {
        true => Err(cause),
        false => Ok(()),
    }
}

#[test]
fn a_report_adds_records_attempts_and_a_timeline() {
    let fail_once = failing(1, MARKUP);
    let job = job_graph! {
        vertex numbers = from_iter(0..1500_u64).try_inspect(|_| fail_once());
        vertex kept [parallelism = auto] = numbers.collect();
        numbers -[rebalance, blocking]-> kept;
    };
    let page = kept_as("markup", &report_of(job.options(retrying(1))));
    assert_has(
        &page,
        &[
            "Restarts<dd>1<",
            ">numbers<td>2<td>0<td>1,500<td>",
            ">kept<td>1<td>1,500<td>1,500<td>",
            "auto: 1 subtask",
            r#"class="cell faulty" aria-label="numbers[0]""#,
            "Attempt 0, 1 subtask: failed",
            "Attempt 1, 1 subtask: waiting",
            "Attempt 1, 1 subtask: finished",
            "&lt;/script&gt;&lt;/pre&gt;&lt;img",
        ],
    );
    assert!(!page.contains("<img"));
}

#[test]
fn a_wide_run_folds_its_timeline() {
    let job = job_graph! { vertex kept [parallelism = 200] = from_iter(0..1000).collect(); };
    let page = html(&report_of(job)).unwrap();
    let timeline = page.split_once(r#"id="timeline""#).unwrap().1;
    assert_eq!(timeline.matches(r#"<div class="track">"#).count(), 3);
    assert_has(
        &page,
        &["Attempt 0, 198 subtasks: finished", "Nothing failed."],
    );
}

#[test]
fn a_failed_run_is_drawn_with_what_it_never_decided() {
    let job = job_graph! {
        vertex numbers = from_iter([1_u8]).inspect(|_| panic!("no route to host"));
        vertex kept [parallelism = auto] = numbers.collect();
        numbers -[rebalance, blocking]-> kept;
    };
    let page = kept_as("failed", &report_of(job));
    let parts = [
        "<h2>Failed after",
        "no route to host",
        file!(),
        "kept[auto]",
        "Has not started",
    ];
    assert_has(&page, &parts);
}

#[test]
fn a_failed_hook_is_stated() {
    let job = job_graph! { vertex kept = from_iter([1]).collect(); };
    let page = kept_as(
        "hook",
        &report_of(job.before("kept", || Err("no table".into()))),
    );
    let parts = [
        "outside the subtasks",
        "failed: no table",
        "No subtask has reported any time",
    ];
    assert_has(&page, &parts);
}

#[test]
fn earlier_failures_are_folded() {
    let (early, late) = (
        failing(2, "the disk is slow"),
        failing(1, "the table is locked"),
    );
    let job = job_graph! {
        job several [parallelism = 2];
        vertex read = generate(|index, _| [index; 100]);
        vertex check = read.try_inspect(|&index| if index == 1 { early() } else { Ok(()) });
        vertex store [parallelism = 1] = check.try_for_each(|_| late());
        read -[forward]-> check -[rebalance, blocking]-> store;
    };
    let page = kept_as("several", &report_of(job.options(retrying(3))));
    assert_has(&page, &[", with 3 restarts", "<summary>1 earlier failure<"]);
}

#[test]
fn a_page_says_how_many_failures_it_lacks_and_cuts_long_ones() {
    let job =
        job_graph! { vertex work = from_iter([1]).try_for_each(|_| Err("é".repeat(50_000))); };
    let page = html(&report_of(job.options(retrying(120)))).unwrap();
    assert_has(&page, &["the last 100 of 121 failures", "é…</pre>"]);
    assert!(page.len() < 1_000_000);
}

#[test]
fn a_running_job_says_so() {
    let ((arrive, arrived), (release, released)) = (channel(), channel::<()>());
    let (released, fail_once) = (Mutex::new(released), failing(1, "the line dropped"));
    let job = job_graph! {
        vertex numbers = from_iter([1]).try_inspect(|_| fail_once());
        vertex slow = numbers.for_each(|_| {
            arrive.send(()).unwrap();
            _ = released.lock().unwrap().recv();
        });
        numbers -[blocking]-> slow;
    };
    let handle = job.handle();
    let watcher = std::thread::spawn(move || {
        let _release = release;
        arrived.recv_timeout(Duration::from_secs(300)).unwrap();
        handle.report().unwrap()
    });
    job.options(retrying(1)).run().unwrap();
    let page = kept_as("running", &watcher.join().unwrap());
    assert_has(
        &page,
        &["<h2>Still running after", "1 of 2 subtasks had finished"],
    );
}

#[test]
fn a_job_that_was_stopped_is_not_shown_as_unfinished() {
    let folder = tempfile::tempdir().unwrap();
    let (_sender, numbers) = jobgraph::source::channel::<u8>(1);
    let options = RunOptions::new().checkpoints(Checkpoints::new(folder.path()));
    let job = job_graph! { vertex all = numbers.collect(); };
    let handle = job.handle();
    std::thread::spawn(move || {
        handle
            .stop(Duration::from_secs(120))
            .map_err(|_| handle.cancel())
    });
    let (_, report) = job.options(options).run_with_report().unwrap();
    let page = html(&report).unwrap();
    assert_has(
        &page,
        &["<h2>Stopped at a checkpoint", "A later run can go on"],
    );
    assert!(!page.contains("0 of 1"));
}
