//! A cluster with Flink's own settings. Under root, its TaskManagers run as another user.

use std::fs;
use std::os::unix::fs::MetadataExt;
use std::time::Duration;

use jobgraph::flink::is_subtask;
use jobgraph::prelude::*;

use crate::support::*;

fn three_restarts() -> RunOptions {
    RunOptions::new().restart(RestartPolicy::fixed_delay(3, Duration::from_millis(100)))
}

#[test]
fn a_file_belongs_to_the_user_who_ran_the_job() {
    let job = job_graph! {
        vertex written [parallelism = 3] = generate(|index, _| [format!("line {index}")]).write_lines("out.txt");
    };
    job.on(flink()).run().unwrap();
    assert_eq!(lines("out.txt"), ["line 0", "line 1", "line 2"]);
    signal("own");
    let [written, own] = ["out.txt", "own"].map(|name| {
        let file = fs::metadata(name).unwrap();
        (file.uid(), file.gid(), file.mode())
    });
    assert_eq!(written, own);
    assert!(!is_signalled(".out.txt.staging"));
}

/// A TaskManager's heap is 512 MiB. `few` reads several subpartitions over one channel.
#[test]
fn a_record_may_be_larger_than_the_heap() {
    fn text(n: usize, mebibytes: usize) -> (usize, String) {
        (n, n.to_string().repeat(mebibytes << 20))
    }
    fn check((n, found): (usize, String)) -> (usize, usize, bool) {
        let mebibytes = found.len() >> 20;
        (n, mebibytes, found == text(n, mebibytes).1)
    }
    let pipelined = job_graph! {
        vertex texts = from_iter([0]).map(|n| text(n, 550));
        vertex checked = texts.map(check).collect();
        texts -[rebalance]-> checked;
    };
    let blocking = job_graph! {
        vertex texts = from_iter(0..6).map(|n| text(n, 20));
        vertex few [parallelism = auto] = texts.map(check).collect();
        texts -[hash, blocking]-> few;
    };
    let one = pipelined.on(flink()).run().unwrap().checked;
    let several = blocking.on(flink()).run().unwrap().few;
    assert_eq!(one, [(0, 550, true)]);
    assert!(
        sorted(several)
            .into_iter()
            .eq((0..6).map(|n| (n, 20, true)))
    );
}

/// The JobManager goes on for 10 to 20 s without knowing of the loss.
#[test]
fn one_lost_task_manager_takes_one_restart() {
    const COUNT: usize = 50_000;
    if !is_subtask() {
        create_shared_folder("out");
    }
    let job = job_graph! {
        job lost [parallelism = 3];
        vertex numbers = generate(|index, count| (index..COUNT).step_by(count)).map(|n| {
            if !is_signalled("killed") {
                std::thread::sleep(Duration::from_millis(20));
            }
            n
        });
        vertex written [slot_group = other] = numbers.map(|n| n.to_string()).write_lines("out");
        numbers -[rebalance]-> written;
    };
    meanwhile(|| {
        wait_until(|| !committed_lines("out").is_empty());
        kill_a_task_manager();
        signal("killed");
        replace_task_managers();
    });
    let checkpoints = Checkpoints::new("checkpoints").interval(Duration::from_millis(200));
    let job = job.options(three_restarts().checkpoints(checkpoints));
    let (_, report) = job.on(flink()).run_with_report().unwrap();

    assert!(committed_lines("out") == sorted((0..COUNT).map(|n| n.to_string()).collect()));
    assert_eq!(report.restarts(), 1, "{report}");
    let history = &rest(&format!("{}/checkpoints", last_job()))["history"];
    let (begun, counts) = (history[0]["id"].as_u64().unwrap(), report.checkpoints());
    assert!(counts.completed + counts.failed <= begun, "{report}");
}
