use crate::assert_has;
use jobgraph::prelude::*;
use jobgraph::view::html;
use std::sync::atomic::{AtomicBool, Ordering};
use std::time::Duration;

#[test]
fn a_report_adds_records_attempts_and_a_timeline() {
    let has_failed = AtomicBool::new(false);
    let fail_once = |number: u64| match has_failed.swap(true, Ordering::Relaxed) {
        true => Ok(number),
        false => Err(r#""><script>"#),
    };
    let job = job_graph! {
        vertex numbers = from_iter(0..1500_u64).try_map(fail_once);
        vertex kept [parallelism = auto] = numbers.collect();
        numbers -[rebalance, blocking]-> kept;
    };
    let options = RunOptions::new().restart(RestartPolicy::fixed_delay(1, Duration::ZERO));
    let (_, report) = job.options(options).run_with_report().unwrap();

    assert_has(
        &html(&report).unwrap(),
        &[
            "Restarts<dd>1<",
            ">numbers<td>2<td>0<td>1,500<td>",
            ">kept<td>1<td>1,500<td>1,500<td>",
            "auto: 1 subtask",
            r#"class="cell retried" aria-label="numbers[0]""#,
            "Attempt 0 of 1 subtask: failed",
            "Attempt 1 of 1 subtask: finished",
            "&quot;&gt;&lt;script&gt;",
        ],
    );
}

#[test]
fn a_wide_run_folds_its_timeline() {
    let job = job_graph! { vertex kept [parallelism = 200] = from_iter(0..1000).collect(); };
    let (_, report) = job.run_with_report().unwrap();
    let page = html(&report).unwrap();
    assert_eq!(page.matches(r#"<div class="track">"#).count(), 3);
    assert_has(&page, &["Attempt 0 of 198 subtasks: finished"]);
}

#[test]
fn a_failed_run_is_drawn_with_what_it_never_decided() {
    let job = job_graph! {
        vertex numbers = from_iter([1]).try_map(|_| Err::<u8, _>("no route to host"));
        vertex kept [parallelism = auto] = numbers.collect();
        numbers -[rebalance, blocking]-> kept;
    };
    let handle = job.handle();
    assert!(job.run().is_err());
    let page = html(&handle.report().unwrap()).unwrap();
    assert_has(&page, &["no route to host", "kept[auto]", "0 attempts"]);
}
