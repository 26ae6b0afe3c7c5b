//! "Why is my job stuck?"

use std::time::Duration;

use jobgraph::JobHandle;
use jobgraph::prelude::*;
use jobgraph::report::{Activity, Wait};

use crate::support::*;

fn await_diagnosis(job: &JobHandle, expected: &str) {
    until(|| {
        let text = job.diagnose().map(|diagnosis| diagnosis.to_string());
        println!("{}", text.as_deref().unwrap_or_default());
        text.is_some_and(|text| text == expected)
    });
}

#[test]
fn the_vertex_behind_the_back_pressure_is_named() {
    let latch = Latch::default();
    let job = job_graph! {
        vertex events [parallelism = 2] = generate(|_, _| 0_u64..).unbounded();
        vertex enrich [parallelism = 1] = events.inspect(|_| latch.pass());
        vertex store = enrich.for_each(drop);
        events -> enrich -> store;
    };
    let outcome = drive(job.options(RunOptions::new().memory(1)), |job| {
        await_diagnosis(
            job,
            "bottleneck: `enrich`, whose subtask 0 is in user code 100% of the time\n\
             region 0 is running\n  \
               events[0..2]: waits for room in its output `events -> enrich`\n  \
               enrich[0]: is in user code\n  \
               store[0]: waits for input from `enrich`",
        );
        let counters = |name| job.report().unwrap().vertex(name).unwrap().counters();
        let sampled = Duration::from_millis(100);
        assert!(counters("events").back_pressured >= sampled);
        assert!(counters("enrich").busy >= sampled / 2 && counters("store").idle >= sampled / 2);
        job.cancel();
        latch.open();
    });
    assert!(matches!(outcome, Err(jobgraph::Error::Cancelled)));
}

#[test]
fn regions_say_whether_they_wait_for_slots_or_input() {
    let latch = Latch::default();
    let job = job_graph! {
        vertex load [parallelism = 2] = generate(|index, _| [index]).inspect(|_| latch.pass());
        vertex gather [parallelism = 1] = load.collect();
        load -[blocking]-> gather;
    };
    drive(job.options(RunOptions::new().slots(1)), |job| {
        await_diagnosis(
            job,
            "bottleneck: `load`, whose subtask 0 is in user code 100% of the time\n\
             region 0 is running\n  load[0]: is in user code\n\
             region 1 waits for slots\n  load[1]: waits for a slot\n\
             region 2 waits for a blocking input\n  gather[0]: waits for the end of `load`",
        );
        latch.open();
    })
    .unwrap();
}

#[test]
fn an_idle_job_has_no_bottleneck() {
    let (sender, silence) = jobgraph::source::channel::<u8>(1);
    let job = job_graph! { vertex listen = silence.collect(); };
    assert!(job.handle().diagnose().is_none());
    drive(job, |job| {
        until(|| {
            job.diagnose().is_some_and(|diagnosis| {
                let activities = diagnosis.subtasks().map(|subtask| subtask.activity);
                activities.eq([Activity::Waiting(Wait::Input)]) && diagnosis.bottleneck().is_none()
            })
        });
        drop(sender);
    })
    .unwrap();
}
